"""The finished wheels beside each other: size, import, speed and behaviour."""

from __future__ import annotations

import json
import os
import shutil
import statistics
import tarfile
import zipfile
from pathlib import Path
from typing import Any

import runs
import smollm
import stock

_IMPORT = "import time; t = time.perf_counter(); import llama_cpp; print(time.perf_counter() - t)"


def _wheels(home: Path) -> dict[str, Path]:
    built = runs.ours("build", "--json", cache=home / "portable/cache")
    return {"stock": stock.wheel(), "ours": Path(json.loads(built.out)["wheels"][0])}


def _installed(home: Path, *packages: str) -> dict[str, Path]:
    pythons = {}
    for name, wheel in _wheels(home).items():
        shutil.rmtree(home / f"env-{name}", ignore_errors=True)
        runs.run(runs.PYTHON, "-m", "venv", "--without-pip", home / f"env-{name}")
        pythons[name] = home / f"env-{name}/bin/python"
        uv = (runs.PYTHON, "-m", "uv", "pip", "install", "--system-certs", "--compile-bytecode")
        runs.run(*uv, "--python", pythons[name], wheel, *packages)
    return pythons


def sizes(home: Path) -> dict[str, Any]:
    found = {}
    for name, wheel in _wheels(home).items():
        with zipfile.ZipFile(wheel) as archive:
            installed = sum(member.file_size for member in archive.infolist())
        found[name] = {"wheel": wheel.stat().st_size, "installed": installed}
    return found


def importing(home: Path) -> dict[str, Any]:
    pythons = _installed(home)
    pairs = [[float(runs.run(p, "-c", _IMPORT).out) for p in pythons.values()] for _ in range(31)]
    theirs, ours = map(statistics.median, zip(*pairs, strict=True))
    return {"stock": theirs, "ours": ours, "more": statistics.median(b - a for a, b in pairs)}


def speed(home: Path) -> dict[str, Any]:
    wheels, one_core = _wheels(home).values(), ("taskset", "-c", str(min(os.sched_getaffinity(0))))

    def compare(weights: str, *flags: str, under: tuple[str, ...] = ()) -> Any:
        command = (runs.PYTHON, "-m", "llama_build", "bench", "--json", *map(str, wheels), *flags)
        return json.loads(runs.run(*under, *command, "--model", smollm.model(weights)).out)

    return {
        "Q8_0": compare("Q8_0", "--rounds=41"),
        "Q4_0": compare("Q4_0", "--rounds=41"),
        "crowded": compare("Q8_0", "--rounds=3", "--threads=8", under=one_core),
    }


def behaviour(home: Path) -> dict[str, Any]:
    with tarfile.open(stock.sdist()) as archive:
        wanted = [
            m for m in archive if m.name.split("/")[1:2] == ["tests"] or "llama-spm" in m.name
        ]
        archive.extractall(home / "sdist", wanted, filter="data")
    [folder] = (home / "sdist").iterdir()
    text = (
        "import sys; from llama_cpp import Llama; llama = Llama(sys.argv[1], verbose=False); "
        f"print(llama({smollm.PROMPT!r}, max_tokens=6, temperature=0)['choices'][0]['text'])"
    )
    found: dict[str, Any] = {}
    for name, python in _installed(home, "pytest", "scipy", "huggingface-hub").items():
        found[name] = {}
        for cpu, under in (("here", ()), ("old", ("qemu-x86_64-static", "-cpu", "Nehalem"))):
            # NumPy's own OpenBLAS would crash on the emulated CPU if it were told its kind.
            result = runs.run(
                "env",
                "-u",
                "OPENBLAS_CORETYPE",
                *under,
                python,
                "-c",
                text,
                smollm.model(),
                check=False,
            )
            found[name][cpu] = result.status or result.out.rstrip()
        offline = {"HF_HUB_OFFLINE": "1"}  # Its other tests download models of their own.
        tested = runs.run(
            python, "-m", "pytest", "-rp", "tests", cwd=folder, env=offline, check=False
        )
        found[name]["passed"] = [
            line for line in tested.out.splitlines() if line.startswith("PASSED")
        ]
    return found
