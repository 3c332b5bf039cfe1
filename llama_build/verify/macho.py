"""Compares a macOS wheel's binaries with what its tag promises."""

from __future__ import annotations

import hashlib
import posixpath
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from macholib import mach_o
from macholib.MachO import MachO

from llama_build.wheel.reader import Wheel

Version = tuple[int, int]

_PROCESSORS = {0x01000007: "x86_64", 0x0100000C: "arm64"}
_MACOS = 1
_SYSTEM_FOLDERS = ("/usr/lib/", "/System/Library/")
_LOAD_COMMANDS = (mach_o.LC_LOAD_DYLIB, mach_o.LC_LOAD_WEAK_DYLIB, mach_o.LC_REEXPORT_DYLIB)
_CODE_DIRECTORY = 0xFADE0C02
_HASHES = {1: "sha1", 2: "sha256", 3: "sha256", 4: "sha384"}


class NotMachO(ValueError):
    """A file is not a whole Mach-O binary."""


@dataclass(frozen=True)
class Binary:
    """One processor's part of a Mach-O file."""

    processor: str
    content: bytes
    commands: list[tuple[int, Any, Any]]
    """Each load command's kind, its fields, and the data that follows them."""

    def fields(self, kind: int) -> list[Any]:
        return [fields for other, fields, _ in self.commands if other == kind]

    def paths(self, *kinds: int) -> list[str]:
        texts = (data for kind, _, data in self.commands if kind in kinds)
        return [text.partition(b"\0")[0].decode(errors="replace") for text in texts]

    @property
    def minimum_system(self) -> Version | None:
        """The oldest macOS that loads it; None if it is for another of Apple's systems."""
        numbers = [f.minos for f in self.fields(mach_o.LC_BUILD_VERSION) if f.platform == _MACOS]
        numbers += [f.version for f in self.fields(mach_o.LC_VERSION_MIN_MACOSX)]
        return (numbers[0] >> 16, numbers[0] >> 8 & 0xFF) if numbers else None


def read(path: Path) -> list[Binary]:
    try:
        headers = MachO(str(path), allow_unknown_load_commands=True).headers
    except (ValueError, OSError, struct.error, MemoryError, OverflowError) as error:
        raise NotMachO(str(error)) from None
    content = path.read_bytes()
    return [
        Binary(
            _PROCESSORS.get(header.header.cputype, "another processor"),
            content[header.offset : header.offset + header.size],
            [(command.cmd, fields, data) for command, fields, data in header.commands],
        )
        for header in headers
    ]


def problems(wheel: Wheel, root: Path, libraries: list[str]) -> Iterator[str]:
    """Yields each way in which these libraries break the promise of the wheel's tag."""
    processor = wheel.platform.processor
    for name in libraries:
        try:
            parts = {binary.processor: binary for binary in read(root / name)}
        except NotMachO:
            yield f"{name} is not a valid macOS library"
            continue
        if processor not in parts:
            yield f"{name} is built for {' and '.join(parts)}, not for {processor}"
            continue
        binary = parts[processor]
        for problem in (
            *_system_problems(wheel, binary),
            *_link_problems(wheel, name, binary, libraries),
            *_signature_problems(binary),
        ):
            yield f"{name} {problem}"


def _promised_system(wheel: Wheel) -> Version:
    """Returns the oldest macOS that the wheel claims. From 11, a tag has only the major version."""
    versions = re.findall(r"macosx_(\d+)_(\d+)", wheel.platform_tag)
    major, minor = min(((int(major), int(minor)) for major, minor in versions), default=(0, 0))
    stated = wheel.manifest.defines.get("CMAKE_OSX_DEPLOYMENT_TARGET", "").split(".")
    if stated[0] == str(major) and len(stated) > 1 and stated[1].isdecimal():
        minor = int(stated[1])
    return major, minor


def _system_problems(wheel: Wheel, binary: Binary) -> Iterator[str]:
    needed, promised = binary.minimum_system, _promised_system(wheel)
    if needed is None:
        yield "is not built for macOS"
    elif needed > promised:
        yield "needs macOS {}.{}, and the wheel promises {}.{}".format(*needed, *promised)


def _link_problems(wheel: Wheel, name: str, binary: Binary, libraries: list[str]) -> Iterator[str]:
    """Yields each install name and search path that would not hold on another Mac."""
    folder, folders = posixpath.dirname(name), []
    for entry in binary.paths(mach_o.LC_RPATH):
        if entry.partition("/")[0] == "@loader_path":
            folders.append(entry.replace("@loader_path", folder))
        else:
            yield "has an RPATH that is not relative to itself"
    # delocate gives what it bundles a name under /DLC, which no Mac has.
    for own_name in binary.paths(mach_o.LC_ID_DYLIB):
        if own_name.startswith("/") and not own_name.startswith("/DLC/"):
            yield "has an install name that is an absolute path"
    present = {*libraries, *(f"llama_cpp/lib/lib{n}.dylib" for n in wheel.kind.core_libraries)}
    declared = {*wheel.manifest.system_libraries, *wheel.manifest.runtime_libraries}
    for needed in binary.paths(*_LOAD_COMMANDS):
        start, _, rest = needed.partition("/")
        searched = {"@rpath": folders, "@loader_path": [folder]}.get(start, [])
        is_present = any(posixpath.normpath(f"{each}/{rest}") in present for each in searched)
        file = posixpath.basename(needed)
        if not (is_present or needed.startswith(_SYSTEM_FOLDERS) or file in declared):
            yield f"needs {file} from a place that neither the wheel nor macOS has"


def _signature_problems(binary: Binary) -> Iterator[str]:
    """Yields a problem if macOS would refuse the code. Only Apple silicon demands a signature."""
    signatures = binary.fields(mach_o.LC_CODE_SIGNATURE)
    if not signatures and binary.processor == "arm64":
        yield "has no signature, without which Apple silicon does not load it"
    elif signatures and not _is_signature_valid(binary.content, signatures[0].dataoff):
        yield "was changed after it was signed"


def _is_signature_valid(content: bytes, start: int) -> bool:
    """Says whether each code directory of the signature at `start` has the hash of every page."""
    try:
        (count,) = struct.unpack_from(">I", content, start + 8)
        index = struct.iter_unpack(">4xI", content[start + 12 : start + 12 + 8 * count])
        blobs = [content[start + offset :] for (offset,) in index]
        directories = [blob for blob in blobs if blob[:4] == _CODE_DIRECTORY.to_bytes(4, "big")]
        return bool(directories) and all(_hashes_match(content[:start], d) for d in directories)
    except (struct.error, KeyError):
        return False


def _hashes_match(code: bytes, directory: bytes) -> bool:
    offset, limit, size, algorithm, page_bits = struct.unpack_from(">16xI12xIBBxB", directory)
    page_size = 1 << page_bits
    hashes = b"".join(
        hashlib.new(_HASHES[algorithm], code[page : page + page_size]).digest()[:size]
        for page in range(0, len(code), page_size)
    )
    return bool(limit == len(code) and directory.startswith(hashes, offset))


def executable_sections(path: Path) -> tuple[str, list[bytes]]:
    """Returns the processor, and the stretches of code without the jump tables that lie in it."""
    binary = read(path)[0]
    entries = b"".join(
        binary.content[fields.dataoff : fields.dataoff + fields.datasize]
        for fields in binary.fields(mach_o.LC_DATA_IN_CODE)
    )
    tables = sorted(struct.iter_unpack("<IH2x", entries))
    stretches = []
    for kind, _, sections in binary.commands:
        if kind != mach_o.LC_SEGMENT_64:
            continue
        for section in sections:
            if section.sectname.rstrip(b"\0") == b"__text":
                start, end = section.offset, section.offset + section.size
                for offset, length in tables:
                    if start <= offset < end:
                        stretches.append(binary.content[start:offset])
                        start = offset + length
                stretches.append(binary.content[start:end])
    return binary.processor.replace("arm64", "aarch64"), stretches
