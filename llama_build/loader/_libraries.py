"""Loads the libraries that a module needs from folders that the dynamic linker does not search."""

from __future__ import annotations

import ctypes

from . import _folders


def preload(name: str, patterns: list[str]) -> bool:
    """Loads the first copy of a library that the patterns lead to, and says whether one loaded."""
    for pattern in patterns:
        for candidate in _candidates(name, pattern):
            try:
                ctypes.CDLL(candidate)
            except OSError:
                continue
            return True
    return False


def _candidates(name: str, pattern: str) -> list[str]:
    if not pattern:
        return [name]  # The dynamic linker looks for it.
    if pattern.startswith(("$", "/")):
        folders = _folders.matching(pattern)
    else:
        folders = [folder for site in _folders.sites() for folder in _folders.inside(site, pattern)]
    return [str(folder / name) for folder in folders if (folder / name).exists()]
