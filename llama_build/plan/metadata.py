"""The [project] table of each kind of wheel."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from llama_build import manifest
from llama_build.plugin import Backend, Recipe
from llama_build.registry import Registry
from llama_build.settings import Settings
from llama_build.source.model import Source, pin_hash


@dataclass(frozen=True)
class Catalog:
    """What else could be built, which the bindings' wheel offers as extras."""

    registry: Registry
    releases: dict[str, tuple[str, str]]
    """Each pinned release's version and hash."""
    default: str
    build_number: int

    @classmethod
    def of(cls, registry: Registry, settings: Settings) -> Catalog:
        releases = {name: (pin.version, pin_hash(pin)) for name, pin in settings.pins.items()}
        return cls(registry, releases, settings.default_source, settings.build_number)

    def version(self, upstream: str, source_hash: str, bundled: str = "") -> str:
        return manifest.wheel_version(upstream, source_hash, self.build_number, bundled)

    def requirement(
        self, backend: Backend, source: Source, building: Backend, runtime: bool = True
    ) -> str:
        """The wheel that provides `backend`, for a user who holds `building`'s."""
        own = source.provenance.version, source.provenance.hash
        if backend.name == building.name and not source.facts.modular:
            return f"{manifest.CORE}=={self.version(*own, backend.name)}"
        if backend.layout == "bundled":
            release = self.releases.get(backend.source, own)
            return f"{manifest.CORE}=={self.version(*release, backend.name)}"
        release = own if source.facts.modular else self.releases[self.default]
        extra = f"[{manifest.RUNTIME_EXTRA}]" if runtime and backend.optional_runtime else ""
        return f"{manifest.backend_package(backend.name)}{extra}=={self.version(*release)}"


def bindings(
    source: Source, version: str, backend: Backend, recipe: Recipe, catalog: Catalog
) -> dict[str, Any]:
    """Upstream's table, with our version and an extra for each backend."""
    project = {key: value for key, value in source.project.items() if key != "dynamic"}
    # No markers: an extra that cannot be met must fail the install, not fall back to the CPU.
    extras = {
        name: [] if other.layout == "core" else [catalog.requirement(other, source, backend)]
        for name, other in sorted(catalog.registry.names.items())
    }
    for name, other in catalog.registry.local_extras.items():
        extras[name] = [catalog.requirement(other, source, backend, runtime=False)]
    required = [*project.get("dependencies", []), *recipe.requires]
    for other in catalog.registry.backends if source.facts.modular else ():
        for platform in other.default_on:
            marker = manifest.marker(platform)
            required.append(f"{catalog.requirement(other, source, backend)}; {marker}")
    points = dict(project.get("entry-points", {}))
    if source.facts.modular and backend.layout == "core":
        points["pyinstaller40"] = {"hook-dirs": "llama_cpp._pyinstaller:hook_dirs"}
    return project | {
        "version": version,
        "entry-points": points,
        "dependencies": required,
        "optional-dependencies": project.get("optional-dependencies", {}) | extras,
    }


def companion(name: str, summary: str, source: Source, version: str) -> dict[str, Any]:
    """For a wheel that goes with exactly one core."""
    kept = ("requires-python", "license", "urls")
    return {key: source.project[key] for key in kept if key in source.project} | {
        "name": name,
        "version": version,
        "description": summary,
        "dependencies": [f"{manifest.CORE}=={version}"],
    }


def accelerator(source: Source, version: str, backend: Backend, recipe: Recipe) -> dict[str, Any]:
    package = manifest.backend_package(backend.name)
    project = companion(package, f"For llama-cpp-python: {backend.summary}", source, version)
    if recipe.base:
        project["dependencies"].append(f"{manifest.backend_package(recipe.base)}=={version}")
    if backend.optional_runtime:
        project["optional-dependencies"] = {manifest.RUNTIME_EXTRA: list(recipe.requires)}
    else:
        project["dependencies"] += recipe.requires
    return project | {"entry-points": {manifest.ENTRY_POINTS: {backend.name: package}}}
