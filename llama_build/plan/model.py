from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from llama_build.plugin import Backend, Recipe, Request
from llama_build.source.model import Source

Kind = Literal["core", "bundled", "backend", "variant", "checks"]
"""A variant is a backend wheel with no module of its own: it loads another backend's."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    kind: Kind
    backend: Backend
    request: Request
    recipe: Recipe
    source: Source
    defines: dict[str, str]
    """All that CMake is told, but for this machine's paths."""
    package: str
    project: dict[str, Any]
    manifest: dict[str, Any]
    tag: str
    warnings: tuple[str, ...]
    builder: str = "local"
    build_image: str = ""
    """Where cibuildwheel builds on Linux; empty for its own manylinux image."""

    @property
    def label(self) -> str:
        return "checks" if self.kind == "checks" else self.backend.name

    @property
    def version(self) -> str:
        return str(self.project["version"])

    @property
    def stem(self) -> str:
        name = str(self.project["name"]).replace("-", "_").lower()
        return f"{name}-{self.version}-py3-none"

    @property
    def filename(self) -> str:
        """Under cibuildwheel, the container decides the tag."""
        return f"{self.stem}-{self.tag}.whl"
