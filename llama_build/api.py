"""The commands as functions. See docs/commands.md.

Failures are the exceptions of `llama_build.errors`. Settings that are left out come from
`LLAMA_BUILD_*` variables and `llama-build.yaml`, as they do on the command line.
What only one function needs is imported there, so that the quick ones start quickly.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from typing_extensions import Unpack

from llama_build import progress, workspace
from llama_build.build.result import BuildResult
from llama_build.cache import Entry as CacheEntry
from llama_build.errors import InputError
from llama_build.plan import planner
from llama_build.plugin import Backend
from llama_build.settings import Pin
from llama_build.source import prepare
from llama_build.verify.report import Check, Report

__all__ = [
    "BuildResult",
    "CacheEntry",
    "Check",
    "Flags",
    "Pin",
    "Report",
    "Settings",
    "backends",
    "build",
    "cache_entries",
    "export_source",
    "flags",
    "pin_source",
    "prune_cache",
    "sources",
    "stage",
    "verify",
]


class Settings(TypedDict, total=False):
    """Keyword arguments that every function takes."""

    source: str | Path | None
    llama_cpp: str | Path | None
    platform: str | None
    toolchain: str | None
    builder: str | None
    build_image: str | None
    engine: str | None
    build_number: int | None
    jobs: int | None
    cache: str | Path | None
    compiler_cache: str | None
    remote_cache: str | None
    distribute: bool | None
    config: str | Path | None
    quiet: bool


@dataclass(frozen=True)
class Flags:
    """What turns a backend on in a plain build of upstream's source."""

    backend: str
    defines: dict[str, str]
    env: dict[str, str]
    warnings: list[str]


def _open(
    settings: Settings, out: str | Path | None = None, *, shared: bool = True
) -> AbstractContextManager[workspace.Workspace]:
    for name in settings.keys() - Settings.__annotations__.keys():
        raise InputError.unknown("setting", name, Settings.__annotations__)
    reporter = progress.Progress() if settings.get("quiet") else progress.for_stderr()
    return workspace.opened({**settings, "out": out}, reporter, settings.get("llama_cpp"), shared)


def _path(given: str | Path) -> Path:
    return Path(given).expanduser().resolve()


def backends(**settings: Unpack[Settings]) -> list[Backend]:
    """Every registered backend."""
    with _open(settings, shared=False) as space:
        return list(space.registry.backends)


def flags(
    backend: str,
    *,
    options: Mapping[str, str] | None = None,
    defines: Mapping[str, str | bool] | None = None,
    **settings: Unpack[Settings],
) -> Flags:
    """The CMake defines that turn `backend` on for the chosen source."""
    with _open(settings) as space:
        [(found, request, source)] = space.requests([backend], options or {})
        recipe = planner.recipe_for(found, request)
        wanted = planner.flags(found, recipe, source, defines or {})
        return Flags(found.name, wanted, dict(recipe.env), list(recipe.warnings))


def stage(
    backend: str,
    out: str | Path,
    *,
    options: Mapping[str, str] | None = None,
    defines: Mapping[str, str | bool] | None = None,
    **settings: Unpack[Settings],
) -> Path:
    """Writes the project of one wheel, for `pip wheel` or cibuildwheel."""
    from llama_build.stage import project

    # The project is built by whatever it finds, so it must not count on our SDKs.
    with _open(settings | {"toolchain": settings.get("toolchain") or "system"}) as space:
        [plan] = space.plans([backend], options or {}, defines or {})
        for warning in plan.warnings:
            space.cache.progress.warn(warning)
        project.write(plan, _path(out))
    return _path(out)


def build(
    *backends: str,
    out: str | Path | None = None,
    options: Mapping[str, str] | None = None,
    defines: Mapping[str, str | bool] | None = None,
    verify: bool = True,
    model: str | Path | None = None,
    full: bool = False,
    require_device: bool = False,
    **settings: Unpack[Settings],
) -> BuildResult:
    """Builds and verifies wheels; `cpu` by default. An accelerator brings its core."""
    from llama_build.build import pipeline
    from llama_build.verify import gate

    if not verify and (model or full or require_device):
        raise InputError(
            "--model, --full and --require-device need the gate, which --no-verify skips.",
            "leave out one or the other",
        )
    scope = gate.Scope(model=_path(model) if model else None, full=full) if verify else None
    with _open(settings, out) as space:
        plans = space.plans_with_companions(backends or ["cpu"], options or {}, defines or {})
        return pipeline.build(space, plans, scope, require_device)


def verify(
    *wheels: str | Path,
    only: Sequence[str] = (),
    model: str | Path | None = None,
    full: bool = False,
    **settings: Unpack[Settings],
) -> list[Report]:
    """Runs the gate. A wheel that fails is a report with that verdict, not an exception."""
    from llama_build.verify import batch, gate

    scope = gate.Scope(only=tuple(only), model=_path(model) if model else None, full=full)
    paths = [Path(wheel).expanduser().absolute() for wheel in wheels]
    with _open(settings) as space:
        return batch.verify_all(paths, scope, space)


def sources(**settings: Unpack[Settings]) -> list[Pin]:
    """Every pinned source, the default first."""
    with _open(settings, shared=False) as space:
        default = space.settings.source or space.settings.default_source
        return sorted(space.settings.pins.values(), key=lambda pin: pin.name != default)


def pin_source(version: str, *, default: bool = False, **settings: Unpack[Settings]) -> Pin:
    """Adds a release of llama-cpp-python, or the `latest`, to the configuration file."""
    from llama_build.source.pinning import pin_release

    with _open(settings) as space:
        return pin_release(version, space.settings, space.cache, default)


def export_source(out: str | Path | None = None, **settings: Unpack[Settings]) -> Path:
    """Writes the source, pruned and patched, as an archive that `source=` accepts."""
    with _open(settings) as space:
        source, target = space.source(), _path(out or ".")
        if target.is_dir() or str(out).endswith(("/", "\\")):
            target /= f"llama_cpp_python-{source.provenance.version}-export.tar.gz"
        prepare.export(source, target)
    return target


def cache_entries(**settings: Unpack[Settings]) -> list[CacheEntry]:
    """What the cache holds."""
    with _open(settings, shared=False) as space:
        return space.cache.entries()


def prune_cache(days: float = 30, **settings: Unpack[Settings]) -> list[CacheEntry]:
    """Removes and returns what has not been used for `days`."""
    if not days >= 0:
        raise InputError(f"{days} is not a number of days.", "give 0 or more")
    with _open(settings, shared=False) as space:
        return space.cache.prune(days)
