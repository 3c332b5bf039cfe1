"""Finds folders by patterns such as `$ROCM_PATH/core*/lib`."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

SITE = Path(__file__).absolute().parents[1]
"""The site-packages folder that holds this package."""


def matching(pattern: str) -> list[Path]:
    """Returns the folders that exist and match, with the newest version first.

    A pattern is an absolute path, or begins with a variable. It may hold `*`.
    """
    if pattern.startswith("$"):
        variable, _, rest = pattern[1:].partition("/")
        start = os.environ.get(variable, "")
    else:
        start = Path(pattern).anchor
        rest = pattern[len(start) :]
    return inside(Path(start).expanduser(), rest) if start else []


def sites() -> list[Path]:
    """Returns the folders that may hold other packages, with this package's own first."""
    return [SITE, *map(Path, filter(os.path.isabs, sys.path))]


def inside(folder: Path, pattern: str) -> list[Path]:
    """Returns the folders in `folder` that match. One with no version comes before the newest."""

    def newest_first(path: Path) -> list[int]:
        return [-int(number) for number in re.findall(r"\d+", str(path.relative_to(folder)))]

    found = folder.glob(pattern) if "*" in pattern else [folder / pattern]
    return sorted(filter(os.path.isdir, found), key=newest_first)
