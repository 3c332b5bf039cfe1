"""Packs all that a machine with a GPU, Python and no network needs in order to prove our wheels.

Copy the output folder there, in as many steps as it takes, and run: python3 prove.py
"""

from __future__ import annotations

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from llama_build import api
from llama_build.cli.options import name_and_value
from llama_build.errors import LlamaBuildError
from llama_build.platforms import Platform
from llama_build.toolchain import pypi
from llama_build.verify import environment, test_model
from llama_build.wheel import reader

_ROOT = Path(__file__).resolve().parents[2]
_FORMAT = 1
_PART_BYTES = 59_000_000


def _pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


def _gather(folder: Path, built: list[Path], python_version: str, model: Path | None) -> None:
    """Fills `folder` with our wheels, llama-build, the dependencies of both, and a model."""
    (folder / "wheels").mkdir()
    for wheel in built:
        shutil.copy(wheel, folder / "wheels")
    _pip("wheel", "--no-deps", "--wheel-dir", folder / "packages", _ROOT)
    [tool] = (folder / "packages").iterdir()
    wheels = list(map(reader.read, built))
    needed = list(map(str, environment.foreign_requirements(wheels)))
    target = pypi.platform_flags(Platform.named(wheels[0].platform.name))
    target += [f"--python-version={python_version}", "--only-binary=:all:"]
    # pip judges markers by the Python that runs it, so name what only an older one needs.
    _pip("download", *target, "--dest", folder / "packages", tool, "tomli", *needed)
    if model:
        shutil.copyfile(model, folder / "model.gguf")
    else:
        test_model.write(folder / "model.gguf")


def _split(archive: Path, out: Path) -> dict[str, str]:
    """Writes the archive in parts, and returns the sha256 of each by its name."""
    hashes: dict[str, str] = {}
    with archive.open("rb") as stream:
        while content := stream.read(_PART_BYTES):
            part = out / f"kit.tar.{len(hashes) + 1:02}"
            part.write_bytes(content)
            hashes[part.name] = hashlib.sha256(content).hexdigest()
    return hashes


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="nox -s gpu-proof --", description=__doc__)
    parser.add_argument("backends", nargs="*", default=["cuda13", "vulkan"], metavar="BACKEND")
    parser.add_argument(
        "-o",
        dest="options",
        action="append",
        type=name_and_value,
        default=[],
        metavar="NAME=VALUE",
        help="an option of a backend; name the GPU's own architecture, as in arch=90-real",
    )
    parser.add_argument(
        "--python-version",
        default=f"{sys.version_info.major}.{sys.version_info.minor}",
        help="the Python of the machine with the GPU (default: %(default)s)",
    )
    parser.add_argument("--model", type=Path, help="a GGUF for `bench`, in place of a tiny one")
    parser.add_argument("--out", type=Path, default=Path("build/gpu-proof"))
    arguments = parser.parse_args()
    if arguments.model and not arguments.model.is_file():
        parser.error(f"there is no model file {arguments.model}")
    return arguments


def main() -> None:
    arguments = _parse_arguments()
    out: Path = arguments.out
    with tempfile.TemporaryDirectory() as name:
        scratch, kit = Path(name), Path(name, "kit")
        result = api.build(*arguments.backends, options=dict(arguments.options), out=scratch)
        manifests = [reader.read(wheel).manifest for wheel in result.wheels]
        kit.mkdir()
        _gather(kit, list(result.wheels), arguments.python_version, arguments.model)
        with tarfile.open(scratch / "kit.tar", "w") as archive:
            archive.add(kit, ".")
        out.mkdir(parents=True, exist_ok=True)
        for earlier in out.glob("kit.tar.*"):
            earlier.unlink()
        parts = _split(scratch / "kit.tar", out)
    record = {
        "format": _FORMAT,
        "python": arguments.python_version,
        "backends": [manifest.backend for manifest in manifests if manifest.kind.is_backend],
        "parts": parts,
    }
    (out / "kit.json").write_text(json.dumps(record, indent=1), "utf-8")
    shutil.copy(Path(__file__).with_name("prove.py"), out)
    print(f"Copy {out}, with its {len(parts)} parts, to the machine. There, run: python3 prove.py")


if __name__ == "__main__":
    try:
        main()
    except LlamaBuildError as error:
        sys.exit(f"error: {error}\n{error.cure}")
