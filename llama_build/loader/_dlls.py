"""Finds out why Windows cannot load a DLL. Its own message does not name what is missing."""

from __future__ import annotations

import ctypes
import mmap
import struct
from pathlib import Path


def imported_dlls(library: Path) -> list[str]:
    """Returns the names in the import table of a 64-bit DLL; none if the file is no such DLL."""
    try:
        with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as pe:
            return _import_table(pe)
    except (OSError, ValueError, struct.error):
        return []


def _import_table(pe: mmap.mmap) -> list[str]:
    (header,) = struct.unpack_from("<I", pe, 0x3C)
    signature, section_count, optional_size = struct.unpack_from("<4s2xH12xH", pe, header)
    if signature != b"PE\0\0":
        return []
    first_section = header + 24 + optional_size
    sections = [
        struct.unpack_from("<III", pe, first_section + 40 * index + 12)
        for index in range(section_count)
    ]

    def file_offset(address: int) -> int:
        for start, size, offset in sections:
            if start <= address < start + size:
                return int(offset + address - start)
        raise ValueError("the address is in no section")

    entry = file_offset(struct.unpack_from("<I", pe, header + 144)[0])
    names: list[str] = []
    while True:
        (address,) = struct.unpack_from("<I", pe, entry + 12)
        if not address:
            return names
        start = file_offset(address)
        names.append(pe[start : start + 260].partition(b"\0")[0].decode("latin-1"))
        entry += 20


def load_failure(library: Path, error: OSError) -> str:
    """Returns why a DLL did not load. A missing dependency is worded as Linux words it."""
    dependents = [library]
    for dependent in dependents:  # The list grows with those that exist and do not load.
        for name in imported_dlls(dependent):
            sibling = dependent.with_name(name)
            if sibling in dependents or _loads(name):
                continue
            if not sibling.is_file():
                return f"{name}: cannot open it, and {dependent.name} needs it"
            if not _loads(str(sibling)):
                dependents.append(sibling)
    return f"{dependents[-1].name}: {error}"


def _loads(name: str) -> bool:
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True
