"""Chooses the best CPU module that this processor can run."""

from __future__ import annotations

import _ctypes
import ctypes
import os
from pathlib import Path

from ._dlls import load_failure

_REINSTALL = "Reinstall llama-cpp-python."


def best_module(folder: Path, cpu_features: list[str]) -> Path:
    """Returns the best module in `folder`. A native build also needs `cpu_features`."""
    rebuild = "Install the portable wheel (llama-build build cpu), or build on this machine."
    missing = _missing_features(cpu_features)
    if missing:
        raise ImportError(
            "This llama-cpp-python was tuned for another machine, and needs instructions that "
            f"this CPU lacks: {', '.join(missing)}. {rebuild}"
        )
    scores, errors = {}, []
    for module in sorted(folder.glob("*ggml-cpu*")):
        if module.suffix in (".so", ".dll"):
            try:
                scores[module] = _score(module)
            except OSError as error:
                errors.append(load_failure(module, error) if os.name == "nt" else str(error))
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    if errors or not scores:
        cause = errors[0] if errors else f"there is none in {folder}"
        raise ImportError(f"llama-cpp-python cannot load a CPU module: {cause}. {_REINSTALL}")
    needs = ", ".join(cpu_features)
    raise ImportError(
        f"This llama-cpp-python needs instructions that this CPU lacks (of: {needs}). {rebuild}"
        if needs
        else f"No CPU module in {folder} can run on this CPU. {_REINSTALL}"
    )


def _score(module: Path) -> int:
    """Returns 0 if the module cannot run on this CPU, and more the better it fits."""
    library = ctypes.CDLL(str(module))
    try:
        return int(library.ggml_backend_score()) if hasattr(library, "ggml_backend_score") else 1
    finally:
        getattr(_ctypes, "FreeLibrary" if os.name == "nt" else "dlclose")(library._handle)


def _missing_features(needed: list[str]) -> list[str]:
    """Returns the features that this CPU lacks. Arm's native module has no score to ask."""
    if needed and Path("/proc/cpuinfo").exists():
        with Path("/proc/cpuinfo").open(errors="replace") as lines:
            for line in lines:
                key, _, value = line.partition(":")
                if key.strip() in ("flags", "Features"):
                    return sorted(set(needed) - set(value.split()))
    return []
