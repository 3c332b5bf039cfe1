"""Turns a release's configuration into jobs, each of which one machine can build."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from llama_build.errors import InputError
from llama_build.plan import planner
from llama_build.plan.model import Plan
from llama_build.plugin import Backend
from llama_build.release.config import Release, Target
from llama_build.workspace import Workspace

_RUNNERS = {
    "linux-x86_64": "ubuntu-24.04",
    "linux-aarch64": "ubuntu-24.04-arm",
    "windows-x86_64": "windows-2025",
    "macos-arm64": "macos-15",
    "macos-x86_64": "macos-15-intel",
}


@dataclass
class Job:
    plans: list[Plan]
    """A core with what it requires, a backend with its variants, or a bundled wheel."""
    target: Target
    core: Job | None = None
    targets: dict[str, Target] = field(default_factory=dict)
    """Those of the plans' backends that the file names."""

    @property
    def platform(self) -> str:
        return self.plans[0].request.platform

    @property
    def name(self) -> str:
        first = self.plans[0]
        return f"{first.backend.name}-{self.platform}-{first.source.provenance.version}"

    @property
    def outputs(self) -> list[Plan]:
        first = self.plans[0]
        return [*self.plans, *([planner.checks_for(first)] if first.kind == "core" else [])]

    def as_json(self, folder: str) -> dict[str, Any]:
        first = self.plans[0]
        # The llvm toolchain builds for every Linux from x86.
        host = "linux-x86_64" if first.request.toolchain == "llvm" else self.platform
        files = (f"{folder}/{plan.stem}-*" for plan in self.outputs)
        return {
            "job": self.name,
            "backend": first.backend.name,
            "platform": self.platform,
            "core": self.core.name if self.core else "",
            "runner": self.target.runner or _RUNNERS[host],
            "device_runner": self.target.device_runner.get(self.platform, ""),
            "files": "\n".join(files),
            "wheels": "\n".join(f"{folder}/{plan.stem}-*.whl" for plan in self.plans),
        }


def targets(space: Workspace, config: Release) -> dict[str, tuple[str, Target]]:
    """By each backend's own name: what the file calls it, and its settings."""
    found: dict[str, tuple[str, Target]] = {}
    for name, target in config.backends.items():
        with _about(space, name):
            # An alias means the same on every machine here, whichever SDK is installed.
            backend = space.registry.get(name)
            if not backend.portable:
                raise InputError(
                    f"{name} suits one machine only, and is never released.", "use cpu"
                )
            if backend.name in found:
                raise InputError(f"{backend.name} is listed twice.", "keep one of its names")
        found[backend.name] = name, target
    return found


def jobs(space: Workspace, config: Release) -> list[Job]:
    """Every core comes before the backends."""
    listed = targets(space, config)
    made: dict[tuple[str, str, str], Job] = {}

    def job(backend: Backend, source: str, platform: str, inherited: Target) -> Job:
        if (key := (backend.name, source, platform)) in made:
            return made[key]
        name, target = listed.get(backend.name, (backend.name, inherited))
        with _about(space, name):
            plan = _plan(space, backend, source, platform, target)
        core = None
        if plan.kind == "backend":
            core = job(space.registry.get("cpu"), source, platform, Target())
            if key in made:  # The core requires it, and so has planned it.
                return made[key]
        if plan.kind == "variant":
            made[key] = job(space.registry.get(plan.recipe.base), source, platform, target)
            made[key].plans.append(plan)
        elif core and platform in backend.default_on:
            made[key] = core
            core.plans.append(plan)
        else:
            made[key] = Job([plan], target, core)
        if backend.name in listed:
            made[key].targets[backend.name] = target
        for other in space.registry.backends if plan.kind == "core" else ():
            if platform in other.default_on:
                job(other, source, platform, Target())
        return made[key]

    for backend_name, (name, target) in listed.items():
        backend = space.registry.get(backend_name)
        platforms = target.platforms or [p for p in config.platforms if p in backend.platforms]
        with _about(space, name):
            if not platforms:
                raise InputError(
                    f"{name} is not available for {', '.join(config.platforms)}.",
                    f"give it: platforms: [{backend.platforms[0]}]",
                )
        for source in _sources(space, config, backend, target):
            for platform in platforms:
                job(backend, source, platform, Target())
    found = list({id(each): each for each in made.values()}.values())
    _refuse_twins(found)
    return sorted(found, key=lambda each: each.core is not None)


def _sources(space: Workspace, config: Release, backend: Backend, target: Target) -> list[str]:
    settings = space.settings
    own = [backend.source] if backend.source else []
    if not (named := target.sources or own or config.sources):
        return [settings.source or settings.default_source]
    paths = {name: settings.file.parent / name for name in named if name not in settings.pins}
    return [str(paths[n].resolve()) if n in paths and paths[n].exists() else n for n in named]


def _plan(space: Workspace, backend: Backend, source: str, platform: str, target: Target) -> Plan:
    settings = space.settings
    # The toolchain follows from the platform alone, so that every machine makes the same plans.
    usual = {"linux": "llvm", "windows": "zig"}.get(platform.partition("-")[0], "system")
    # On a Mac it is cibuildwheel that runs delocate, and nothing else reads the binaries.
    builder = "cibuildwheel" if platform.startswith("macos") else settings.builder
    local = space.changed(
        source=source,
        platform=platform,
        toolchain=target.toolchain or settings.toolchain or backend.toolchain or usual,
        builder=target.builder or builder,
        build_image=target.build_image or settings.build_image,
    )
    switches = {o.name for o in backend.options if set(o.choices) == {"on", "off"}}
    words = {"true": "on", "yes": "on", "false": "off", "no": "off"}
    options = {
        k: words.get(v.lower(), v) if k in switches else v for k, v in target.options.items()
    }
    return local.plans([backend.name], options, target.defines)[0]


def _refuse_twins(found: list[Job]) -> None:
    names = [job.name for job in found]
    for name in names:
        if names.count(name) > 1:
            raise InputError(
                f"two sources have the same version, so both would make the wheel of {name}.",
                "release one of them",
            )


@contextmanager
def _about(space: Workspace, backend: str) -> Iterator[None]:
    """Adds the place in the file to an error in this backend's settings."""
    try:
        yield
    except InputError as error:
        if not (section := space.settings.release) or f" in {section.path}, line" in str(error):
            raise
        entry = section.at("backends", backend)
        # The error quotes the name that it is about, or begins with it.
        word = re.search(r"'([^']+)'|^([\w-]+)=|$", str(error))
        culprit = (word and (word[1] or word[2])) or ""
        parents = [entry.at(key) for key in ("options", "defines", "sources")]
        places = (p.at(culprit) for p in (*parents, section.at("sources")) if p.at(culprit) != p)
        raise InputError(f"{next(places, entry).where[3:]}: {error}", error.cure) from None
