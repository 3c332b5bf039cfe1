"""Proofs that take too long for every change. Each is a nox session: prove(NAME)."""

import shutil
from pathlib import Path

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
def debian_root(needs):
    """Makes a Debian file system once, and keeps it."""

    def make(name, suite, packages, *options):
        root = smollm.FOLDER / name
        if not (root / "complete").exists():
            shutil.rmtree(root, ignore_errors=True)
            root.parent.mkdir(parents=True, exist_ok=True)
            # Fetch packages as this machine's own apt is set up to.
            settings = run("apt-config", "dump", "Acquire").stdout.splitlines()
            own = [f"--aptopt={line}" for line in settings if "Check-" in line or "Proxy" in line]
            options = options or ("--variant=apt",)
            run(
                needs("mmdebstrap", "mmdebstrap"),
                *own,
                *options,
                f"--include={packages}",
                suite,
                root,
            )
            (root / "complete").touch()
        return root

    return make


@pytest.fixture(scope="session")
def podman(needs):
    """Gives podman a store of its own, no network and no pulls. Returns a way to import a root."""
    for program in ("podman", "runc"):
        needs(program, program)
    folder = smollm.FOLDER / "containers"
    folder.mkdir(parents=True, exist_ok=True)
    store = (
        f'[storage]\ndriver="overlay"\ngraphroot="{folder}/store"\nrunroot="/run/llama-proofs"\n'
    )
    (folder / "storage.conf").write_text(store)

    def load(root, name, architecture="amd64", *changes):
        if run("podman", "image", "exists", name, status=None).returncode:
            run("tar", "-C", root, "-cf", folder / "root.tar", ".")
            flags = [f"--change={c}" for c in ("ENV PATH=/usr/sbin:/usr/bin:/sbin:/bin", *changes)]
            run("podman", "import", f"--arch={architecture}", *flags, folder / "root.tar", name)
            (folder / "root.tar").unlink()
        return name

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTAINERS_CONF", str(Path(__file__).with_name("containers.conf")))
        patch.setenv("CONTAINERS_STORAGE_CONF", str(folder / "storage.conf"))
        patch.setenv("LLAMA_BUILD_ENGINE", "podman")
        yield load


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
    import stock

    return stock.wheel()
