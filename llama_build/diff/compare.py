"""The comparison, and its Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

from llama_build.diff import python, side
from llama_build.diff.change import Change, between
from llama_build.diff.side import Side
from llama_build.errors import InputError
from llama_build.workspace import Workspace

_TITLES = {
    "python": "Python API",
    "symbols": "C symbols",
    "options": "CMake options",
    "dependencies": "Dependencies",
    "files": "Files",
}
_SHOWN = 60


@dataclass(frozen=True)
class Comparison:
    old: str
    new: str
    old_size: int
    new_size: int
    changes: dict[str, list[Change]]
    notes: list[str]

    @property
    def breaking(self) -> bool:
        return any(change.breaking for found in self.changes.values() for change in found)


def compare(old_name: str, new_name: str, space: Workspace) -> Comparison:
    if old_name.endswith(".whl") != new_name.endswith(".whl"):
        raise InputError("a wheel and a source cannot be compared.", "give two of one kind")
    with space.cache.scratch("diff") as scratch:
        old = side.read(old_name, space, scratch / "old")
        new = side.read(new_name, space, scratch / "new")
        api, notes = python.changes(old.root, new.root)

    def drops_a_python(name: str) -> bool:
        before, after = (SpecifierSet(each.dependencies["Python"]) for each in (old, new))
        versions = (f"3.{minor}.99" for minor in range(40))
        return name == "Python" and any(v in before and v not in after for v in versions)

    def loses_an_extra(name: str) -> bool:
        extra = re.search(r'extra == "[^"]*"', name)
        return bool(extra and not any(extra[0] in other for other in new.dependencies))

    changes = {
        "python": api,
        "symbols": between(old.symbols, new.symbols, lambda _: True, lambda _: True),
        # A source's option that is gone breaks build scripts, and CMake hardly says so.
        "options": between(old.options, new.options, lambda _: not old.is_wheel, lambda _: False),
        "dependencies": between(old.dependencies, new.dependencies, loses_an_extra, drops_a_python),
        "files": _files(old, new),
    }
    sizes = [sum(size for size, _ in each.files.values()) for each in (old, new)]
    listed = {key: list(found) for key, found in changes.items()}
    notes = list(dict.fromkeys([*old.notes, *new.notes, *notes]))
    return Comparison(old.title, new.title, sizes[0], sizes[1], listed, notes)


def _files(old: Side, new: Side) -> Iterator[Change]:
    """The largest change of size first."""

    def size(of: Side, name: str) -> int:
        return of.files[name][0] if name in of.files else 0

    names = sorted(old.files.keys() | new.files.keys())
    for name in sorted(names, key=lambda name: -abs(size(new, name) - size(old, name))):
        before, after = size(old, name), size(new, name)
        if name not in old.files:
            yield Change(name, "added", f"{after:,} bytes")
        elif name not in new.files:
            yield Change(name, "removed", f"{before:,} bytes")
        elif old.files[name] != new.files[name]:
            yield Change(name, "changed", f"{before:,} -> {after:,} bytes")


def _code(text: str) -> str:
    return "`" + re.sub(r"[`\s]+", " ", text) + "`"


def markdown(found: Comparison) -> str:
    lines = [f"# {found.old} to {found.new}", ""]
    broken = sum(change.breaking for changes in found.changes.values() for change in changes)
    lines += [
        f"Breaking changes found: {broken}. "
        f"Unpacked size: {found.old_size / 1e6:.1f} MB to {found.new_size / 1e6:.1f} MB."
    ]
    for key, changes in found.changes.items():
        lines += ["", f"## {_TITLES[key]}", "", *([] if changes else ["No change."])]
        others = [change for change in changes if not change.breaking]
        for change in (*(c for c in changes if c.breaking), *others[:_SHOWN]):
            detail = _code(change.detail) if key not in ("files", "python") else change.detail
            mark = "**Breaking:** " if change.breaking else ""
            ending = f": {detail}" if change.detail else ""
            lines.append(f"- {mark}{change.change.capitalize()} {_code(change.name)}{ending}")
        if len(others) > _SHOWN:
            lines.append(f"- And {len(others) - _SHOWN} more, none of them breaking.")
    return "\n".join([*lines, *(f"\n{note}" for note in found.notes)])
