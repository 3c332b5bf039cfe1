"""Applies unified diffs exactly: a hunk may have moved, but no line of it may differ."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

_HUNK = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_NOTHING = "/dev/null"


class PatchError(Exception):
    pass


@dataclass(frozen=True)
class Hunk:
    start: int
    old: list[bytes]
    new: list[bytes]


@dataclass(frozen=True)
class Change:
    name: str
    hunks: list[Hunk]
    creates: bool
    deletes: bool


def _lines(content: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


def parse(diff: bytes) -> list[Change]:
    if re.search(rb"(?m)^\+\+\+ .*\r$", diff):  # It was saved or checked out on Windows.
        diff = diff.replace(b"\r\n", b"\n")
    lines = _lines(diff)
    changes: list[Change] = []
    index = 0
    while index < len(lines):
        line = lines[index]
        index += 1
        if line.startswith(b"--- ") and lines[index:] and lines[index].startswith(b"+++ "):
            old, new = _name(line), _name(lines[index])
            name = old if new == _NOTHING else new
            changes.append(Change(name, [], old == _NOTHING, new == _NOTHING))
            index += 1
        elif line.startswith((b"rename from ", b"copy from ", b"GIT binary patch")):
            raise PatchError("renames, copies and binary changes are not supported")
        elif line.startswith(b"@@ ") and changes:
            hunk, index = _hunk(line, lines, index)
            changes[-1].hunks.append(hunk)
    if not changes or not all(change.hunks for change in changes):
        raise PatchError("it is not a unified diff")
    return changes


def _name(header: bytes) -> str:
    text = header[4:].split(b"\t")[0].strip().decode(errors="replace")
    if text == _NOTHING:
        return text
    parts = PurePosixPath(text).parts[1:]
    if not parts or ".." in parts or text.startswith("/") or re.search(r"[\\:\0]", text):
        raise PatchError(f"{text!r} is not of the form a/PATH, inside the source")
    return "/".join(parts)


def _hunk(header: bytes, lines: list[bytes], index: int) -> tuple[Hunk, int]:
    if not (match := _HUNK.match(header)):
        raise PatchError(f"line {index} is not a valid hunk header")
    start, old_count, new_count = (int(number or 1) for number in match.groups())
    old: list[bytes] = []
    new: list[bytes] = []
    while len(old) < old_count or len(new) < new_count:
        # Editors strip the space from an empty line of context.
        line = b"" if index >= len(lines) else b" \n" if lines[index] == b"\n" else lines[index]
        mark, text = line[:1], line[1:]
        if mark not in (b" ", b"-", b"+"):
            raise PatchError(f"the hunk is cut short at line {index + 1}")
        index += 1
        if index < len(lines) and lines[index].startswith(b"\\"):
            text = text.removesuffix(b"\n")
            index += 1
        if mark != b"+":
            old.append(text)
        if mark != b"-":
            new.append(text)
    return Hunk(start - 1 if old_count else start, old, new), index


def patched(content: bytes, change: Change) -> bytes:
    lines = _lines(content)
    result: list[bytes] = []
    done = shift = 0
    for hunk in change.hunks:
        size = len(hunk.old)
        places = [i for i in range(done, len(lines) - size + 1) if lines[i : i + size] == hunk.old]
        if hunk.start + shift in places:
            place = hunk.start + shift
        elif len(places) == 1:
            place = places[0]
        else:
            problem = "fits in several places" if places else "does not match"
            raise PatchError(f"the hunk for line {hunk.start + 1} of {change.name} {problem}")
        result += lines[done:place] + hunk.new
        done, shift = place + size, place - hunk.start
    return b"".join(result + lines[done:])


def _patched_either_way(content: bytes, change: Change) -> bytes:
    """git on Windows checks files out with CRLF, which the file then keeps."""
    try:
        return patched(content, change)
    except PatchError:
        if content.count(b"\r\n") != content.count(b"\n"):
            raise
        return patched(content.replace(b"\r\n", b"\n"), change).replace(b"\n", b"\r\n")


def apply(diff: bytes, root: Path) -> None:
    """Changes every file or, on any mismatch, none."""
    results: dict[Path, bytes | None] = {}
    for change in parse(diff):
        path = root / change.name
        before = results.get(path, path.read_bytes() if path.is_file() else None)
        if (before is None) != change.creates:
            raise PatchError(f"{change.name} {'exists' if change.creates else 'is missing'}")
        after = _patched_either_way(before or b"", change)
        results[path] = None if change.deletes and not after else after
    for path, content in results.items():
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
