"""Proves the packed wheels on this machine's GPU, and writes report.md and report.json.

It needs only Python's standard library, and no network. Its exit status is 1 if a step fails.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
import venv
from dataclasses import asdict, dataclass
from pathlib import Path

_HERE = Path(__file__).resolve().parent
_WORK = _HERE / "work"
_FORMAT = 1
_DRIVER_QUERIES = (
    ("nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv"),
    ("vulkaninfo", "--summary"),
)


@dataclass(frozen=True)
class Step:
    command: str
    status: int
    seconds: int
    output: str


def _unpack(parts: dict[str, str]) -> None:
    """Joins the parts, and unpacks them into a new work folder."""
    if missing := [name for name in parts if not (_HERE / name).is_file()]:
        sys.exit(f"error: {', '.join(missing)} must be copied to {_HERE} too.")
    shutil.rmtree(_WORK, ignore_errors=True)
    _WORK.mkdir()
    with (_WORK / "kit.tar").open("wb") as joined:
        for name, sha256 in parts.items():
            content = (_HERE / name).read_bytes()
            if hashlib.sha256(content).hexdigest() != sha256:
                sys.exit(f"error: {name} is damaged, or belongs to another kit. Copy it again.")
            joined.write(content)
    with tarfile.open(_WORK / "kit.tar") as archive:
        archive.extractall(_WORK)
    (_WORK / "kit.tar").unlink()


def _offline_env() -> dict[str, str]:
    """Returns this environment, with pip and llama-build kept to what was packed."""
    ignored = ("PIP_", "UV_", "LLAMA_BUILD_", "LLAMA_CPP_")
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(ignored)},
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": (_WORK / "packages").as_uri(),
        "LLAMA_BUILD_CACHE": str(_WORK / "cache"),
        "PATH": os.pathsep.join([str(_WORK / "tool/bin"), os.environ.get("PATH", os.defpath)]),
    }


def _run(*command: str) -> Step:
    print("$", *command, flush=True)
    start = time.monotonic()
    result = subprocess.run(
        command,
        cwd=_WORK,
        env=_offline_env(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    print(result.stdout, flush=True)
    seconds = round(time.monotonic() - start)
    return Step(" ".join(command), result.returncode, seconds, result.stdout)


def _wheel(pattern: str, folder: str = "wheels") -> str:
    return f"{folder}/{next((_WORK / folder).glob(f'{pattern}-*.whl')).name}"


def _install_tool() -> None:
    """Installs llama-build with the packed pip, since Debian's Python may have none."""
    venv.create(_WORK / "tool", symlinks=True)
    pip = f"{_wheel('pip', 'packages')}/pip"
    if _run("tool/bin/python", pip, "install", "--quiet", "llama-build").status:
        sys.exit("error: llama-build could not be installed from the packed files.")


def _prove(backend: str, bench_flags: list[str]) -> list[Step]:
    wheel, user = _wheel(f"llama_cpp_backend_{backend.replace('-', '_')}"), f"user-{backend}"
    venv.create(_WORK / user, symlinks=True)
    where = ("--wheels", "wheels", "--python", user, "--installer", "pip")
    core = _wheel("llama_cpp_python")
    return [
        _run("llama-build", "install", backend, *where),
        _run("llama-build", "verify", "--require-device", wheel),
        _run("llama-build", "bench", core, wheel, "--model", "model.gguf", *bench_flags),
    ]


def _write_report(folder: Path, drivers: list[Step], steps: list[Step]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    gate = [json.loads(file.read_bytes()) for file in sorted(_WORK.glob("wheels/*.json"))]
    record = {"drivers": list(map(asdict, drivers)), "steps": list(map(asdict, steps))}
    text = json.dumps({"format": _FORMAT, **record, "gate": gate}, indent=1)
    (folder / "report.json").write_text(text, "utf-8")
    lines = ["# Proof on a GPU", "", "| Step | Result | Seconds |", "|---|---|---|"]
    for step in steps:
        lines.append(
            f"| `{step.command}` | {'failed' if step.status else 'passed'} | {step.seconds} |"
        )
    for step in (*drivers, *steps):
        lines += ["", f"## `{step.command}`", "", "```text", step.output.strip(), "```"]
    (folder / "report.md").write_text("\n".join(lines) + "\n", "utf-8")


def main() -> int:
    kit = json.loads((_HERE / "kit.json").read_bytes())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=kit["backends"], help="prove this backend alone")
    parser.add_argument("--rounds", default="3", help="the rounds of `bench` (default: 3)")
    parser.add_argument("--out", type=Path, default=_HERE, help="the folder for the report")
    arguments = parser.parse_args()
    if f"{sys.version_info.major}.{sys.version_info.minor}" != kit["python"]:
        sys.exit(
            f"error: this kit is for Python {kit['python']}. Run it with that one, or pack it "
            f"again with --python-version {sys.version_info.major}.{sys.version_info.minor}."
        )
    _unpack(kit["parts"])
    _install_tool()
    drivers = [_run(*query) for query in _DRIVER_QUERIES if shutil.which(query[0])]
    steps = [_run("llama-build", "detect")]
    for backend in [arguments.only] if arguments.only else kit["backends"]:
        steps += _prove(backend, ["--rounds", arguments.rounds])
        _write_report(arguments.out, drivers, steps)  # A time limit may end the next one.
    failed = sum(bool(step.status) for step in steps)
    print(f"{len(steps) - failed} of {len(steps)} steps passed. See {arguments.out / 'report.md'}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
