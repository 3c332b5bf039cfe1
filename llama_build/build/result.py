from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from llama_build.verify.report import Report


@dataclass(frozen=True)
class BuildResult:
    """What `build` made."""

    wheels: tuple[Path, ...]
    """The core first, and its test programs last."""
    reports: tuple[Report, ...]
    """In the same order; empty if the gate was skipped."""
    install: tuple[str, ...]
    """Commands that install them."""
