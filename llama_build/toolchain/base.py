from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from llama_build.cache import Cache
from llama_build.plugin import Compiler


@dataclass(frozen=True)
class Tools:
    """A toolchain that is ready to use."""

    cmake: Path
    ninja: Path
    path: list[str]
    env: dict[str, str]
    compiler: Compiler


class Toolchain(Protocol):
    def identity(self) -> str:
        """Changes whenever the output could. Fetches nothing; raises if it cannot build."""

    def provide(self, channel: str, cache: Cache, work: Path, sysroot: Path | None) -> Tools: ...
