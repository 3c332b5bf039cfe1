"""Joins settings, plugins and sources into plans."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from llama_build import host, registry
from llama_build import settings as configuration
from llama_build.cache import Cache
from llama_build.plan import options, planner
from llama_build.plan.metadata import Catalog
from llama_build.plan.model import Plan
from llama_build.plugin import Backend, Defines, Request
from llama_build.progress import Progress
from llama_build.source.model import Source
from llama_build.source.prepare import prepare
from llama_build.toolchain import choice


@dataclass
class Workspace:
    settings: configuration.Settings
    cache: Cache
    registry: registry.Registry
    llama_cpp: Path | None
    _sources: dict[str, Source] = field(default_factory=dict)

    @property
    def platform(self) -> str:
        return self.settings.platform or host.current().platform

    def changed(self, **settings: Any) -> Workspace:
        """The same cache, plugins and prepared sources, with other settings."""
        return replace(self, settings=replace(self.settings, **settings))

    def source(self, preferred: str = "") -> Source:
        name = self.settings.source or preferred or self.settings.default_source
        if name not in self._sources:
            self._sources[name] = prepare(name, self.llama_cpp, self.settings, self.cache)
            for warning in self._sources[name].warnings:
                self.cache.progress.warn(warning)
        return self._sources[name]

    def _backend(self, name: str) -> Backend:
        backend = self.registry.get(name)
        here = self.platform == host.current().platform
        if name.lower() != backend.name and here and backend.follow and (fit := backend.follow()):
            self.cache.progress.note(f"{name} means {fit} here, to suit what is installed.")
            return self.registry.get(fit)
        return backend

    def requests(
        self, names: Sequence[str], given: Mapping[str, str]
    ) -> list[tuple[Backend, Request, Source]]:
        backends = list({b.name: b for b in map(self._backend, names)}.values())
        values = options.share_out(backends, given)
        for backend in backends:
            # A backend for other machines only, such as a board's, names its platform by itself.
            elsewhere = self.platform not in backend.platforms and backend.layout != "core"
            if elsewhere and not self.settings.platform:
                self.settings = replace(self.settings, platform=backend.platforms[0])
        for backend in backends:
            planner.refuse_platform(backend, self.platform)
        return list(map(self._request, backends, values))

    def _request(self, backend: Backend, values: dict[str, Any]) -> tuple[Backend, Request, Source]:
        source, machine = self.source(backend.source), host.current()
        toolchain = self.settings.toolchain or backend.toolchain
        if self.settings.builder == "cibuildwheel":
            toolchain = "system"  # The container's, or the runner's.
        request = Request(
            platform=self.platform,
            host=machine,
            source=source.facts,
            toolchain=toolchain or choice.default(machine, self.platform),
            options=values,
        )
        return backend, request, source

    def plans(self, names: Sequence[str], given: Mapping[str, str], defines: Defines) -> list[Plan]:
        catalog = Catalog.of(self.registry, self.settings)
        plans = (planner.plan(*asked, defines, catalog) for asked in self.requests(names, given))
        builder, image = self.settings.builder, self.settings.build_image
        return [replace(p, builder=builder, build_image=image or p.build_image) for p in plans]

    def plans_with_companions(
        self, names: Sequence[str], given: Mapping[str, str], defines: Defines, core: str = "cpu"
    ) -> list[Plan]:
        """Also the wheels that these cannot be installed without; each after what it needs."""
        plans = self.plans(names, given, defines)
        bases = {plan.recipe.base for plan in plans if plan.kind == "variant"}
        for base in sorted(bases - {plan.backend.name for plan in plans}):
            known = {option.name for option in self.registry.get(base).options}
            plans += self.plans([base], {k: v for k, v in given.items() if k in known}, defines)
        if any(p.kind == "backend" for p in plans) and not any(p.kind == "core" for p in plans):
            plans += self.plans([core], {}, {})
        if any(plan.kind == "core" for plan in plans):
            named = {plan.backend.name for plan in plans}
            required = [b.name for b in self.registry.backends if self.platform in b.default_on]
            plans += self.plans([name for name in required if name not in named], {}, {})
        return sorted(plans, key=lambda plan: (plan.kind != "core", plan.kind == "variant"))


@contextmanager
def opened(
    flags: Mapping[str, object], progress: Progress, llama_cpp: str | Path | None, shared: bool
) -> Iterator[Workspace]:
    """`shared` says that the caller will read or fill the cache's entries."""
    settings = configuration.load({key.replace("_", "-"): value for key, value in flags.items()})
    found = registry.discover()
    for problem in found.problems:
        progress.warn(problem)
    cache = Cache(settings.cache, progress)
    with cache.in_use() if shared else nullcontext():
        yield Workspace(settings, cache, found, Path(llama_cpp).resolve() if llama_cpp else None)
