"""Decides what an install will take and build. It changes nothing but the cache."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from llama_build.errors import PrerequisiteError
from llama_build.install import supply
from llama_build.install.supply import Demand, Supply
from llama_build.machine.detection import Detection
from llama_build.plan.model import Plan
from llama_build.plan.planner import checks_for
from llama_build.plugin import Backend, Fit
from llama_build.toolchain import jobs
from llama_build.workspace import Workspace


@dataclass(frozen=True)
class Decision:
    backends: list[Backend]
    fit: Fit
    options: dict[str, str]
    plans: list[Plan]
    """The core first, and its test programs last."""
    supply: Supply
    index: str

    @property
    def to_build(self) -> list[Plan]:
        """Test programs can be built only for our own version of the core."""
        own = self.supply.version == self.plans[0].version
        return [plan for plan in self.plans if own and plan.label not in self.supply.offers]

    @property
    def minutes(self) -> float:
        capacity = jobs.capacity()
        recipes = (plan.recipe for plan in self.to_build)
        return sum(each.cpu_minutes / capacity.jobs(each.job_memory_mb) for each in recipes)

    @property
    def requirement(self) -> str:
        extras = ",".join(backend.name for backend in self.backends if backend.layout != "core")
        return f"llama-cpp-python{f'[{extras}]' if extras else ''}=={self.supply.version}"


def choose(
    space: Workspace, found: Detection, names: Sequence[str], verb: str = "install"
) -> list[Backend]:
    """Asking for a GPU, or having one, never ends in a CPU build."""
    on_cpu = f"or, to do without the GPU: llama-build {verb} cpu"
    if not names and space.registry.get(found.backend).layout == "core":
        for fit in found.unusable:
            problem = f"{', '.join(fit.devices)} was found, but cannot be used: {fit.reason}."
            raise PrerequisiteError(problem, f"{fit.cure}\n{on_cpu}".strip())
    backends = [found.resolve(space.registry, name) for name in names or [found.backend]]
    for backend in backends:
        fit = found.fits[backend.name]
        if backend.layout != "core" and not fit.rank and fit.certain:
            cure = fit.cure or f"llama-build {verb} {fit.instead or found.backend}"
            raise PrerequisiteError(
                f"{backend.name} cannot be used: {fit.reason}.",
                f"{cure}\nfor another machine: llama-build build {backend.name}",
            )
    return backends


def decide(
    space: Workspace,
    found: Detection,
    backends: list[Backend],
    given: Mapping[str, str],
    defines: Mapping[str, str],
    index: str,
) -> Decision:
    fit = found.fits[backends[0].name]
    detected = {k: v for backend in backends for k, v in found.options_for(backend).items()}
    options = detected | dict(given)
    # What is built here need suit this CPU only, which takes half the time.
    names = ["cpu-native" if backend.name == "cpu" else backend.name for backend in backends]

    def planned(chosen: Mapping[str, str]) -> list[Plan]:
        return space.plans_with_companions(names, chosen, defines, "cpu-native")

    plans = planned(options)
    free = {
        key
        for narrow, wide in zip(plans, planned(given), strict=True)
        for key in narrow.defines
        if narrow.defines[key] != wide.defines.get(key)
    }
    twins = {}
    if plans[0].kind == "core":
        plans.append(checks_for(plans[0]))
        if "cpu-native" not in (backend.name for backend in backends):
            own = defines if "cpu-native" in names else {}
            twins[plans[0].label] = space.plans(["cpu"], {}, own)[0]
    demand = Demand(
        plans=plans,
        fit=fit,
        free=frozenset(free),
        exact=bool(given or defines),
        any_source=not (space.settings.source or space.llama_cpp),
    )
    remote = None
    if index:
        from llama_build.install.remote import Remote

        remote = Remote.at(index, space.cache)
    offered = supply.find(space, demand, twins, remote)
    return Decision(backends, fit, options, plans, offered, remote.url if remote else "")
