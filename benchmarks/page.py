"""Holds the results against their targets, and writes the page and its chart."""

from __future__ import annotations

import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

_DOCS = Path(__file__).parents[1] / "docs"
_ARCHITECTURES = 8 + 10  # The defaults of cuda13 and of cuda12.
_SPEEDS = [(w, phase) for w in ("Q8_0", "Q4_0") for phase in ("prompt", "generation")]


@dataclass(frozen=True)
class Row:
    name: str
    ours: float
    stock: float
    unit: str
    ratio: float
    target: float
    more_is_better: bool = False
    sound: bool = True
    quartiles: tuple[float, ...] = ()

    @property
    def met(self) -> bool:
        reached = self.ratio >= self.target if self.more_is_better else self.ratio <= self.target
        return reached and self.sound


def rows(results: dict[str, Any]) -> list[Row]:
    def cost(
        name: str, ours: float, stock: float, unit: str, target: float, sound: bool = True
    ) -> Row:
        return Row(name, ours, stock, unit, ours / stock, target, sound=sound)

    cold, cuda, sizes = results["cold"], results["cuda"], results["sizes"]
    found = [
        cost("Cold cpu-native build", cold["native"], cold["stock"], "s of CPU", 0.30),
        cost("Cold portable build", cold["portable"], cold["stock"], "s of CPU", 0.85),
        cost("CUDA files", sum(cuda["ours"]), sum(cuda["stock"]), "s", 0.75, cuda["same"]),
    ]
    for name, key, target in (("Portable wheel", "wheel", 0.33), ("Installed", "installed", 0.35)):
        found.append(cost(name, sizes["ours"][key] / 1e6, sizes["stock"][key] / 1e6, "MB", target))
    for weights, phase in _SPEEDS:
        theirs, ours = (wheel[phase] for wheel in results["speed"][weights]["wheels"])
        rates = ours["tokens_per_second"], theirs["tokens_per_second"]
        rounds = [own / other for own, other in zip(ours["runs"], theirs["runs"], strict=True)]
        low, ratio, high = statistics.quantiles(rounds)
        name = f"{weights} {phase}"
        found.append(Row(name, *rates, "tokens/s", ratio, 1, True, quartiles=(low, high)))
    return found


def _chart(found: list[Row], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "bench"})
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    titles = ("Cost, ours / stock (less is better)", "Speed, ours / stock (more is better)")
    for more, axes in enumerate(figure.subplots(1, 2)):
        own = [row for row in reversed(found) if row.more_is_better == more]
        names, colours = [r.name for r in own], ["#2a78b5" if r.met else "#d9822b" for r in own]
        bars = axes.barh(names, [row.ratio for row in own], color=colours, height=0.6)
        labels = [f"{row.ratio:.2f}" + " missed" * (not row.met) for row in own]
        axes.bar_label(bars, labels, label_type="center", color="white")
        axes.scatter([row.target for row in own], names, marker="|", s=400, c="black", zorder=3)
        axes.set(title=titles[more], xlabel="The black mark is the target")
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def write(results: dict[str, Any]) -> Path:
    found, cuda = rows(results), results["cuda"]
    _chart(found, _DOCS / "benchmarks.svg")
    template = jinja2.Template(
        Path(__file__).with_name("page.md.jinja").read_text(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    minutes = sum(cuda["ours"]) / len(cuda["ours"]) * cuda["files"] / 60
    text = template.render(**results, rows=found, minutes=minutes, architectures=_ARCHITECTURES)
    (_DOCS / "benchmarks.md").write_text(text)
    return _DOCS / "benchmarks.md"
