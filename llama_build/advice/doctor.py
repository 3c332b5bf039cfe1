"""Checks a machine, a backend's tools, and the llama-cpp-python that is installed."""

from __future__ import annotations

import platform
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from llama_build.advice import installed
from llama_build.build import compiler
from llama_build.errors import LlamaBuildError
from llama_build.install.target import Target
from llama_build.machine.detection import Detection
from llama_build.plan.model import Plan
from llama_build.plugin import Backend
from llama_build.toolchain import jobs
from llama_build.workspace import Workspace

_DISK_GB, _DISK_GB_PER_SDK = 2, 1


@dataclass(frozen=True)
class Finding:
    topic: str
    status: Literal["ok", "warning", "error"]
    detail: str
    fix: str = ""


def examine(
    space: Workspace, found: Detection, backend: Backend, given: Mapping[str, str], target: Target
) -> Iterator[Finding]:
    yield from _device(found, backend)
    yield from (Finding("machine", "warning", note, "llama-build detect") for note in found.notes)
    try:
        chosen = found.options_for(backend) | dict(given)
        plans = space.plans_with_companions([backend.name], chosen, {})
    except LlamaBuildError as error:
        yield Finding("plan", "error", str(error), error.cure)
    else:
        yield from (_tools(space, plan, found) for plan in reversed(plans))
        yield from _room(space, plans)
    if (target.base / "compiler_compat/ld").exists():
        yield Finding(
            "linker",
            "warning",
            "This Python has conda's linker, which does not search the system's libraries. "
            "It often breaks a build by pip, and llama-build does not use it.",
            "llama-build install; or, for pip: export LDFLAGS=-B/usr/bin",
        )
    yield from (
        Finding("installed", *row) for row in installed.examine(space, target, backend, found)
    )


def _device(found: Detection, backend: Backend) -> Iterator[Finding]:
    fit = found.fits[backend.name]
    if backend.layout == "core":
        library = " ".join(platform.libc_ver()).strip()
        features = " ".join(found.cpu_features) or "no feature that could be read"
        yield Finding("cpu", "ok", f"{found.machine.platform}, {library or 'no glibc'}, {features}")
    elif fit.rank:
        yield Finding("device", "ok", f"{backend.name}: {fit.reason}")
    else:
        cure = fit.cure or f"llama-build install {found.backend}"
        status: Literal["error", "warning"] = "error" if fit.certain else "warning"
        yield Finding("device", status, f"{backend.name}: {fit.reason}", cure)
    for other in found.unusable:
        if other.devices != fit.devices:
            status = "error" if found.fit.rank <= 1 and backend.name == found.backend else "warning"
            yield Finding(
                "device", status, f"{', '.join(other.devices)}: {other.reason}", other.cure
            )


def _tools(space: Workspace, plan: Plan, found: Detection) -> Finding:
    """The very checks that a build starts with: toolkit, compiler, glibc and architectures."""
    try:
        compiler.prepare(plan, space.settings)
    except LlamaBuildError as error:
        cure = error.cure
        if "system toolchain needs c" in str(error) and "cmake" not in str(error):
            cure = found.machine.to_install(apt="g++", dnf="gcc-c++", pacman="gcc") + f"\n{cure}"
        return Finding("tools", "error", f"{plan.label}: {error}", cure)
    fetched = plan.request.toolchain == "llvm"
    tools = "the fetched toolchain" if fetched else "this machine's compiler"
    return Finding("tools", "ok", f"{plan.label}: nothing stands against a build with {tools}")


def _room(space: Workspace, plans: list[Plan]) -> Iterator[Finding]:
    free = shutil.disk_usage(space.cache.root).free / 1e9
    needed = _DISK_GB + _DISK_GB_PER_SDK * sum(len(plan.recipe.sdks) for plan in plans)
    detail = f"{free:.1f} GB free for the cache; a first build takes up to {needed}"
    cure = "llama-build cache prune --all, or set LLAMA_BUILD_CACHE to a larger disk"
    yield (
        Finding("disk", "ok", detail) if free >= needed else Finding("disk", "error", detail, cure)
    )
    capacity, each = jobs.capacity(), max(plan.recipe.job_memory_mb for plan in plans)
    detail = f"{capacity.memory >> 20} MB free, and a job can take {each}"
    if capacity.memory >> 20 >= each:
        yield Finding("memory", "ok", f"{detail}: {capacity.jobs(each)} at once")
    else:
        yield Finding(
            "memory", "error", detail, "add swap, or build elsewhere with: build --for FILE"
        )
