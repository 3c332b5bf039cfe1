"""Measures our wheel beside the stock `pip wheel` of the same sdist. See docs/measurements.md."""

from __future__ import annotations

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import smollm

from llama_build import api, progress, settings
from llama_build.cache import Cache
from llama_build.source.prepare import sdist

_SETTINGS = settings.load({})
_PAIRS = 7


def _run(*command: str | Path, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)


def _must(*command: str | Path) -> str:
    result = _run(*command)
    if result.returncode:
        sys.exit(result.stdout + result.stderr)
    return result.stdout


def _cpu_seconds(work: Callable[[], object]) -> float:
    def used() -> float:
        both = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in both)

    before = used()
    work()
    return used() - before


def _sdist() -> Path:
    pin = _SETTINGS.pins[_SETTINGS.default_source]
    named = smollm.FOLDER / f"llama_cpp_python-{pin.version}.tar.gz"
    if not named.exists():
        named.write_bytes(sdist(pin, Cache(_SETTINGS.cache, progress.Lines())).read_bytes())
    return named


def stock() -> tuple[Path, float]:
    """The stock wheel and the CPU time that it took. Built once, and kept."""
    folder = smollm.FOLDER / "stock"
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "seconds").exists():
        pip = [sys.executable, "-m", "pip", "wheel", "--no-cache-dir", "--no-deps"]
        source = _sdist()
        (folder / "seconds").write_text(
            str(_cpu_seconds(lambda: _must(*pip, "-w", folder, source)))
        )
    return next(folder.glob("*.whl")), float((folder / "seconds").read_text())


def _builds(scratch: Path, pythons: dict[str, Path]) -> None:
    # A cache that has the toolchain, and nothing compiled.
    (scratch / "cache").mkdir()
    for area in ("toolchains", "downloads"):
        (scratch / "cache" / area).symlink_to(_SETTINGS.cache / area)
    ours = _cpu_seconds(
        lambda: api.build("cpu-native", verify=False, out=scratch, cache=scratch / "cache")
    )
    theirs = stock()[1]
    print(f"cold cpu-native: {ours:.0f} s of CPU; stock: {theirs:.0f} s; {ours / theirs:.2f}")


def _repeat(scratch: Path, pythons: dict[str, Path]) -> None:
    times = []
    for _ in range(_PAIRS):
        start = time.perf_counter()
        _must(sys.executable, "-m", "llama_build", "build", "--out", scratch)
        times.append(time.perf_counter() - start)
    print(f"repeating an unchanged build: {statistics.median(times):.2f} s")


def _speed(scratch: Path, pythons: dict[str, Path]) -> None:
    one = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
    cases = {
        "one core, default threads": (one, 0),
        "one core, 8 threads": (one, 8),
        "every core, one thread each": ((), len(os.sched_getaffinity(0))),
    }
    script = Path(__file__).with_name("speed.py")
    for title, (pinning, threads) in cases.items():
        runs = [
            [
                json.loads(_must(*pinning, p, script, smollm.model(), str(threads)))
                for p in pythons.values()
            ]
            for _ in range(_PAIRS)
        ]
        for index, phase in enumerate(("prompt", "generation")):
            ours, theirs = (statistics.median(run[side][index] for run in runs) for side in (0, 1))
            ratio = statistics.median(run[0][index] / run[1][index] for run in runs)
            print(f"{title}, {phase}: {ours:.0f} tokens/s; stock: {theirs:.0f}; {ratio:.2f}")


def _behaviour(scratch: Path, pythons: dict[str, Path]) -> None:
    with tarfile.open(_sdist()) as archive:
        for member in archive:
            name = member.name.partition("/")[2]
            if member.isfile() and (name.startswith("tests/") or name.endswith("llama-spm.gguf")):
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).write_bytes(archive.extractfile(member).read())  # type: ignore[union-attr]
    text = (
        "import sys; from llama_cpp import Llama; llama = Llama(sys.argv[1], verbose=False); "
        f"print(llama({smollm.PROMPT!r}, max_tokens=6, temperature=0)['choices'][0]['text'])"
    )
    passed = {}
    for name, python in pythons.items():
        for emulator in ((), ("qemu-x86_64-static", "-cpu", "Nehalem")):
            result = _run(*emulator, python, "-c", text, smollm.model())
            outcome = repr(result.stdout.rstrip()) if not result.returncode else result.returncode
            print(f"{name} on {'Nehalem' if emulator else 'this CPU'}: {outcome}")
        # Its other tests download models of their own.
        offline = ("env", "HF_HUB_OFFLINE=1")
        lines = _run(*offline, python, "-m", "pytest", "-rp", "tests", cwd=scratch).stdout
        passed[name] = {line for line in lines.splitlines() if line.startswith("PASSED")}
    lost = passed["stock"] - passed["ours"]
    print(
        f"the sdist's tests: {len(passed['stock'])} pass on stock; of those, ours fails {len(lost)}"
    )


def main() -> None:
    parts = {"builds": _builds, "repeat": _repeat, "speed": _speed, "behaviour": _behaviour}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts)
    chosen = parser.parse_args().only or parts
    with tempfile.TemporaryDirectory() as folder:
        scratch, pythons = Path(folder), {}
        for name, wheel in (("ours", api.build(out=scratch).wheels[0]), ("stock", stock()[0])):
            print(f"{name}: {wheel.stat().st_size / 1e6:.1f} MB")
            pythons[name] = scratch / name / "bin/python"
            _must(sys.executable, "-m", "venv", "--without-pip", scratch / name)
            uv = (sys.executable, "-m", "uv", "--native-tls", "pip", "install", "--python")
            _must(*uv, pythons[name], wheel, "pytest", "scipy", "huggingface-hub")
        for name in chosen:
            parts[name](scratch, pythons)


if __name__ == "__main__":
    main()
