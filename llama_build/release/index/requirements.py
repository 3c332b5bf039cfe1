"""One pinned and hashed requirements file per backend of a release."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from llama_build import indexes, manifest
from llama_build.cache import Cache
from llama_build.errors import FetchError
from llama_build.process import last_lines
from llama_build.release import shelf
from llama_build.release.shelf import Entry, Shelf


def name(entry: Entry) -> str:
    return f"requirements-{entry.backend}-{entry.version.partition('+')[0]}.txt"


def by_backend(entries: Sequence[Entry]) -> list[list[Entry]]:
    """The wheels that differ only in their platform, together."""
    found: dict[str, list[Entry]] = {}
    for entry in sorted(entries, key=lambda entry: entry.file):
        if entry.kind != "checks":
            found.setdefault(name(entry), []).append(entry)
    return list(found.values())


@dataclass
class Locker:
    cache: Cache
    _resolved: dict[tuple[str, ...], str] = field(default_factory=dict)

    def text(self, entries: Sequence[Entry], available: Shelf) -> str:
        groups = [available.group(entry) for entry in entries]
        members = [member for group in groups for member in group]
        oldest = re.search(r">=\s*(3\.\d+)", entries[0].requires_python)
        others = self._resolve(oldest[1] if oldest else "3.8", *shelf.third_parties(members))
        return "".join(_own(members, {entry.platform for entry in entries})) + others

    def _resolve(self, python: str, *requirements: str) -> str:
        """For every platform and every Python from that one on."""
        if requirements and (key := (python, *requirements)) not in self._resolved:
            with self.cache.scratch("requirements") as scratch:
                (scratch / "in").write_text("\n".join(requirements), "utf-8")
                flags = ["--universal", "--generate-hashes", "--no-header", "--no-annotate"]
                flags += [f"--python-version={python}", "--output-file=out"]
                result = indexes.uv("pip", "compile", *flags, "in", cwd=scratch)
                if result.status:
                    raise FetchError(
                        f"cannot pin the wheels' dependencies:\n{last_lines(result.output)}",
                        "check the network and `pip config list`",
                    )
                self._resolved[key] = (scratch / "out").read_text("utf-8")
        return self._resolved.get((python, *requirements), "")


def _own(members: Sequence[Entry], platforms: set[str]) -> Iterator[str]:
    for project in sorted({member.project for member in members}):
        files = [member for member in members if member.project == project]
        markers = ""
        if (needed_on := {file.platform for file in files}) != platforms:
            markers = " ; " + " or ".join(map(manifest.marker, sorted(needed_on)))
        hashes = "".join(f" \\\n    --hash=sha256:{h}" for h in sorted({f.sha256 for f in files}))
        yield f"{project}=={files[0].version}{markers}{hashes}\n"
