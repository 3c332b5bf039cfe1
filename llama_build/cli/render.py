"""Results as plain text. Nothing is wrapped or cut, so names and commands can be copied."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from llama_build.plugin import PLATFORMS, Backend

if TYPE_CHECKING:
    from llama_build import api
    from llama_build.verify.speed import Rate, Speed, Workload


def table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(indent + "  ".join(map(str.ljust, row, widths)).rstrip())


def size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


def _short(path: Path) -> str:
    return str(path).removeprefix(f"{Path.cwd()}{os.sep}")


def backends(found: Sequence[Backend]) -> None:
    for backend in found:
        aliases = f" (also {', '.join(backend.aliases)})" if backend.aliases else ""
        platforms = "all" if backend.platforms == PLATFORMS else ", ".join(backend.platforms)
        print(f"{backend.name}{aliases}: {backend.summary}")
        print(f"  layout: {backend.layout}; platforms: {platforms}")
        for option in backend.options:
            default = f" Default: {option.default}." if option.default else ""
            values = "|".join(option.choices) or "VALUE"
            print(f"  -o {option.name}={values}\n      {option.help}.{default}")


def speeds(found: Sequence[Speed], work: Workload) -> None:
    def cell(rate: Rate) -> str:
        spread = f"{min(rate.runs):.1f} to {max(rate.runs):.1f}"
        return f"{rate.tokens_per_second:.1f} ({spread})  x{rate.ratio:.2f}"

    print(
        f"Tokens per second, median (range), and ratio to the first. Threads: {work.threads}; "
        f"prompt: {work.prompt} tokens; generation: {work.generate}."
    )
    rows = [
        (cell(s.prompt), cell(s.generation), ", ".join(s.weights_on), _short(s.path)) for s in found
    ]
    table([("PROMPT", "GENERATION", "WEIGHTS ON", "WHEEL"), *rows])


def report(found: api.Report) -> None:
    print(f"{_short(found.path)}  {size(found.path.stat().st_size)}  {found.verdict}")
    rows = [
        (c.name, c.status + (" (emulator)" if c.ran_on == "emulator" else ""), c.detail)
        for c in found.checks
    ]
    repeated = [False, *(a[2] == b[2] and len(a[2]) > 30 for a, b in pairwise(rows))]
    table(
        [(*row[:2], "as above") if same else row for row, same in zip(rows, repeated, strict=True)],
        "  ",
    )


def built(result: api.BuildResult) -> None:
    for found in result.reports:
        report(found)
    for wheel in () if result.reports else result.wheels:
        print(f"{_short(wheel)}  {size(wheel.stat().st_size)}  not verified")
    print("\nInstall with:")
    for command in result.install:
        print(f"  {command}")
    if any("[" in command for command in result.install):
        print("Then pass n_gpu_layers=-1: the bindings offload nothing by default.")


def pins(found: Sequence[api.Pin]) -> None:
    rows = [("SOURCE", "SHA256 OR PATH", "PATCHES")]
    for pin in found:
        patches = " ".join(patch.name for patch in pin.patches)
        rows.append((pin.name, str(pin.path or pin.sha256[:16]), patches))
    table(rows)


def cache(heading: str, entries: Sequence[api.CacheEntry]) -> None:
    print(f"{heading}: {size(sum(entry.size for entry in entries))}")
    rows = [
        (e.area, e.path.name, size(e.size), time.strftime("%Y-%m-%d", time.localtime(e.last_used)))
        for e in entries
    ]
    if rows:
        table([("AREA", "ENTRY", "SIZE", "LAST USED"), *rows], "  ")
