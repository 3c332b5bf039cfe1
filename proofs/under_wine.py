"""Fixtures for the proofs that run under Wine."""

import sys
from pathlib import Path

import pytest
import smollm
from support import ROOT, build, run

from llama_build.system.files import read_toml
from llama_build.verify.emulator import wine

GENERATE = (
    "import sys; from llama_cpp import Llama; "
    "llama = Llama(sys.argv[1], n_gpu_layers=-1, verbose=len(sys.argv) > 2); "
    f"print(llama({smollm.PROMPT!r}, max_tokens=6, temperature=0)['choices'][0]['text'])"
)


@pytest.fixture(scope="module")
def windows_core(needs, out):
    needs("wine", "wine wine64")
    return build("--platform", "windows-x86_64", "--out", out)[0]


@pytest.fixture(scope="module")
def windows(cache, zig_cc, tmp_path_factory):
    """Runs a Windows Python that has llama-build and what its tests need."""
    folder = tmp_path_factory.mktemp("windows") / "env"
    site = folder / "Lib/site-packages"
    wanted = [*read_toml(ROOT / "pyproject.toml")["project"]["dependencies"], "numpy<2", "cmake"]
    wanted += [
        "ninja",
        "pytest",
        "hypothesis",
        "jsonschema",
        "cyclonedx-python-lib[json-validation]",
    ]
    with wine.create(folder, [], "conda-forge", cache) as (python, env):
        uv = (sys.executable, "-m", "uv", "pip", "install", "--system-certs", "--target", site)
        run(*uv, "--python-version=3.11", "--python-platform=windows", *wanted)
        run(*uv, "--no-deps", ROOT)
        shim = Path(__file__).with_name("bcryptprimitives.c").read_text()
        zig_cc(shim, folder / "bcryptprimitives.dll", "-ladvapi32")
        # A Python that is laid out by a ._pth file ignores PYTHONPATH, which the tests set.
        with (folder / "python._pth").open("a") as file:
            file.write("import site\n")
        (site / "sitecustomize.py").write_text(
            "import os, sys; sys.path[:0] = filter(None, os.getenv('PYTHONPATH', '').split(';'))"
        )

        def call(*arguments, cwd=None, status=0, **variables):
            own = {**env, "LLAMA_BUILD_CACHE": f"Z:{cache.root}", **variables}
            result = run(*python, *arguments, cwd=cwd, env=own, status=status)
            return result.stderr if status else result.stdout

        yield call, site
