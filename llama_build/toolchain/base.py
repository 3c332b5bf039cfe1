from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from llama_build.cache import Cache


@dataclass(frozen=True)
class Tools:
    """A toolchain that is ready to use."""

    cmake: Path
    ninja: Path
    path: list[str]
    env: dict[str, str]


class Toolchain(Protocol):
    def identity(self) -> str:
        """Changes whenever the output could. Fetches nothing; raises if it cannot build."""

    def provide(self, channel: str, cache: Cache) -> Tools: ...
