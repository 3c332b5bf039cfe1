"""Checks that a cuda12 module runs with the oldest driver and runtime that its wheel accepts."""

from __future__ import annotations

from pathlib import Path

from llama_build.errors import BuildError

from . import fatbin, limits, windows

# The functions that the runtime and cuBLAS of 12.9 export, and the oldest accepted ones do not.
# The cuda proof compares the list with those libraries.
NEWER_SYMBOLS = Path(__file__).with_name("newer-symbols.txt")


def read_cuda12_architectures(library: Path) -> set[str]:
    """Returns a library's device code, and refuses one that needs more than the wheel states."""
    if fatbin.uses_zstd(library):
        raise BuildError(
            f"{library.name} is compressed in a way that needs driver 550, and cuda12 accepts 525.",
            "build it again, and leave GGML_CUDA_COMPRESSION_MODE alone",
        )
    if too_new := sorted(imported_symbols(library) & set(NEWER_SYMBOLS.read_text("ascii").split())):
        raise BuildError(
            f"{library.name} imports {', '.join(too_new)}, which CUDA "
            f"{limits.dotted(limits.OLDEST_RUNTIME_12)} lacks, and cuda12 accepts that runtime.",
            "build another source, or: llama-build build cuda13",
        )
    return fatbin.architectures(library)


def imported_symbols(library: Path) -> set[str]:
    """Returns the symbols that a shared library needs from others."""
    if library.suffix == ".dll":
        return windows.imported_functions(library)
    from elftools.elf.elffile import ELFFile  # It is slow to import, and every command loads this.
    from elftools.elf.sections import SymbolTableSection

    with library.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".dynsym")
        if not isinstance(table, SymbolTableSection):
            return set()
        return {symbol.name for symbol in table.iter_symbols() if symbol["st_shndx"] == "SHN_UNDEF"}
