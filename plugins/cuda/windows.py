"""The names and places of CUDA's libraries on Windows."""

from __future__ import annotations

from pathlib import Path

from . import limits, toolkit

DRIVER = "nvcuda.dll"


def runtime_libraries(version: limits.Version) -> list[str]:
    """Returns the DLLs of the runtime, each after those that it needs."""
    return [f"{name}64_{version[0]}.dll" for name in ("cudart", "cublasLt", "cublas")]


def runtime_folders(version: limits.Version) -> list[str]:
    """Returns where NVIDIA's wheels put those DLLs, relative to site-packages."""
    if version[0] == 12:
        return ["nvidia/cuda_runtime/bin", "nvidia/cublas/bin"]
    return [f"nvidia/cu{version[0]}/bin/x86_64"]


def exported_functions(version: limits.Version, site: Path, root: Path) -> dict[str, list[str]]:
    """Returns the functions of each DLL of the runtime, and then those of the driver.

    NVIDIA's wheels have no import library for cuBLAS, and their others need MSVC's own runtime.
    """
    import pefile  # It is slow to import, and every command loads this module.

    functions = {}
    for name in runtime_libraries(version):
        [file] = site.glob(f"nvidia/*/bin/**/{name}")
        with pefile.PE(str(file), fast_load=True) as library:
            library.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_EXPORT"]])
            names = (symbol.name or b"" for symbol in library.DIRECTORY_ENTRY_EXPORT.symbols)
            functions[name] = [text for text in map(bytes.decode, names) if text.isidentifier()]
    return functions | {DRIVER: toolkit.driver_functions(root)}


def imported_functions(dll: Path) -> set[str]:
    """Returns the functions that a DLL needs from others."""
    import pefile

    with pefile.PE(str(dll), fast_load=True) as library:
        library.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]])
        entries = getattr(library, "DIRECTORY_ENTRY_IMPORT", ())
        return {(symbol.name or b"").decode() for entry in entries for symbol in entry.imports}
