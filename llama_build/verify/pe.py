"""Compares a Windows wheel's libraries with what its tag promises."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import pefile

from llama_build.wheel.reader import Wheel

_MACHINES = {0x8664: "win_amd64", 0xAA64: "win_arm64", 0x14C: "win32"}
_PROCESSORS = {0x8664: "x86_64", 0xAA64: "aarch64"}
# Windows 10 or CPython provides these. Neither provides MSVC's C++ library.
_SYSTEM_DLLS = re.compile(
    r"(api-ms-win-.*|kernel32|ntdll|advapi32|user32|shell32|ole32|ws2_32|bcrypt|msvcrt|ucrtbase"
    r"|crypt32|vcruntime140(_1)?)\.dll"
)


def problems(wheel: Wheel, root: Path, libraries: list[str]) -> Iterator[str]:
    """Yields each way in which these libraries break the promise of the wheel's tag."""
    declared = (
        *wheel.manifest.system_libraries,
        *wheel.manifest.runtime_libraries,
    )
    available = {PurePosixPath(name).name.lower() for name in (*libraries, *declared)}
    core = {f"{prefix}{name}.dll" for name in wheel.kind.core_libraries for prefix in ("", "lib")}
    for name in libraries:
        try:
            binary = pefile.PE(data=(root / name).read_bytes(), fast_load=True)
            binary.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]])
        except pefile.PEFormatError:
            yield f"{name} is not a valid Windows library"
            continue
        machine = _MACHINES.get(binary.FILE_HEADER.Machine, "another processor")
        if {tag.platform for tag in wheel.tags} != {machine}:
            yield f"{name} is built for {machine}, which its tag does not say"
        for entry in getattr(binary, "DIRECTORY_ENTRY_IMPORT", ()):
            needed = entry.dll.decode(errors="replace").lower()
            if needed not in available | core and not _SYSTEM_DLLS.fullmatch(needed):
                yield f"{name} needs {needed}, which neither the wheel nor Windows has"
            if wheel.kind.is_backend:
                yield from _boundary_problems(name, needed, needed in core, entry.imports)


def _boundary_problems(name: str, needed: str, is_core: bool, imports: Any) -> Iterator[str]:
    """Yields what would tie a backend's module to a core from the same compiler."""
    functions = [(symbol.name or b"").decode(errors="replace") for symbol in imports]
    if is_core and (mangled := [f for f in functions if f.startswith(("?", "_Z"))]):
        yield f"{name} calls C++ code in {needed} ({mangled[0]}), which only one compiler can"
    if needed == "msvcrt.dll" and "malloc" in functions:
        yield f"{name} allocates from msvcrt.dll, whose heap is not the core's"


def executable_sections(path: Path) -> tuple[str, list[bytes]]:
    """Returns the processor, and the contents of the executable sections."""
    binary = pefile.PE(data=path.read_bytes(), fast_load=True)
    sections = (
        section.get_data()[: section.Misc_VirtualSize]
        for section in binary.sections
        if section.IMAGE_SCN_MEM_EXECUTE
    )
    return _PROCESSORS.get(binary.FILE_HEADER.Machine, ""), list(sections)
