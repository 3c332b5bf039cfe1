"""Proofs that take too long for every change. Each is a nox session: prove(NAME)."""

import shutil

import pytest
import smollm
from support import run


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("wheels")


@pytest.fixture(scope="session")
def needs():
    """Fails, and does not skip, where a program from a Debian package is missing."""

    def find(program, package):
        return shutil.which(program) or pytest.fail(f"This proof needs: apt install {package}")

    return find


@pytest.fixture(scope="session")
def continues():
    """Has SmolLM2 continue a prompt in an environment; returns what was written to stderr."""
    code = (
        "import sys; from llama_cpp import Llama\n"
        "llama = Llama(sys.argv[1], n_gpu_layers=-1, verbose=len(sys.argv) > 2)\n"
        f"print(llama({smollm.PROMPT!r}, max_tokens=6, temperature=0)['choices'][0]['text'])"
    )

    def check(user, *, under=(), verbose=False, **settings):
        result = run(*under, user.python, "-c", code, smollm.model(), *["v"] * verbose, **settings)
        assert result.stdout == f"{smollm.CONTINUATION}\n"
        return result.stderr

    return check


@pytest.fixture(scope="session")
def stock():
    """Upstream's own build, made once."""
    import compare

    return compare.stock()[0]
