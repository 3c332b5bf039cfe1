"""Measures ours beside the stock build, and writes docs/benchmarks.md with its chart."""

from __future__ import annotations

import argparse
import json
import platform
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import building
import cuda
import page
import running
import runs
import smollm
import stock

HOME = smollm.FOLDER / "bench"


def _machine(_: Path) -> dict[str, Any]:
    stated = dict(re.findall(r"(?m)^(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    return {
        "cpu": f"{stated['model name']} (family {stated['cpu family']}, model {stated['model']})",
        "cores": runs.CORES,
        "system": platform.freedesktop_os_release()["PRETTY_NAME"],
        "compiler": "gcc " + runs.run("g++", "-dumpversion").out.strip(),
        "source": stock.SETTINGS.default_source,
    }


def main() -> None:
    parts: dict[str, Callable[[Path], dict[str, Any]]] = {
        "machine": _machine,
        "cold": building.cold,
        "warm": building.warm,
        "release": building.release,
        "cuda": lambda home: cuda.measure(home, arguments.cuda_every),
        "sizes": running.sizes,
        "importing": running.importing,
        "speed": running.speed,
        "behaviour": running.behaviour,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=parts, help="keep the last run's other parts")
    parser.add_argument("--cuda-every", type=int, default=8, metavar="N", help="1 for every file")
    arguments = parser.parse_args()
    HOME.mkdir(parents=True, exist_ok=True)
    kept = HOME / "results.json"
    results = json.loads(kept.read_bytes()) if arguments.only is not None and kept.exists() else {}
    for name in parts if arguments.only is None else arguments.only:
        print(f"Measuring: {name}", flush=True)
        results[name] = parts[name](HOME)
        kept.write_text(json.dumps(results, indent=1))
    if missing := [name for name in parts if name not in results]:
        raise SystemExit(f"The page also needs: --only {' '.join(missing)}")
    print(f"Wrote {page.write(results)}")


if __name__ == "__main__":
    main()
