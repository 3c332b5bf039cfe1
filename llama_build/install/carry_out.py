"""Builds what is missing, verifies it on the device, and installs it."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from llama_build import manifest
from llama_build.build import compiler, pipeline
from llama_build.errors import LlamaBuildError
from llama_build.files import digest, remove
from llama_build.install import undo
from llama_build.install.decide import Decision
from llama_build.install.installer import Installer
from llama_build.install.target import Target
from llama_build.progress import duration
from llama_build.verify import environment, gate
from llama_build.verify import wheel as wheels
from llama_build.verify.report import Report
from llama_build.verify.wheel import Wheel
from llama_build.workspace import Workspace

_ON_CPU = "to do without the accelerator: llama-build install cpu"


@dataclass(frozen=True)
class Installed:
    reports: list[Report]
    replaced: dict[str, str]
    proof: str
    """What the installed packages were seen to do."""


def install(space: Workspace, decision: Decision, target: Target, installer: str) -> Installed:
    progress = space.cache.progress
    jobs = {p.label: compiler.prepare(p, space.settings) for p in reversed(decision.to_build)}
    pipeline.warn(space, decision.plans)
    if jobs:
        names = ", ".join(plan.label for plan in decision.to_build)
        progress.note(f"Building {names} takes about {duration(decision.minutes * 60)} at first.")
    paths = {label: offer.get() for label, offer in decision.supply.offers.items()}
    for plan in decision.to_build:
        paths[plan.label] = compiler.wheel(jobs[plan.label], space.settings, space.cache)
    for name, value in decision.fit.env.items():
        os.environ.setdefault(name, value)
    plans = [plan for plan in decision.plans if plan.kind != "checks"]
    group, reports = [wheels.read(paths[plan.label]) for plan in plans], []
    for wheel in group:
        others = [path for path in paths.values() if wheel.is_backend or "checks" in path.name]
        others = [*others, *(w.path for w in group if _requires(wheel, w))]
        reports.append(
            pipeline.gated(space, wheel.path, gate.Scope(), others, decision.fit.devices)
        )
        if error := pipeline.refusal(reports[-1:], require_device=True):
            raise type(error)(f"{error}\nNothing was installed.", f"llama-build doctor\n{_ON_CPU}")
    lock = space.cache.path("scratch", "install", digest(str(target.sites[0])))
    with space.cache.locked(lock), space.cache.scratch("install") as scratch:
        if undo.recover(target):
            progress.note("An earlier install was killed; its changes have been undone.")
        with progress.step(f"Installing with {installer} into {target.prefix}"):
            replaced, proof = _replace(space, group, Installer(installer, target, scratch))
    return Installed(reports, replaced, proof)


def _requires(wheel: Wheel, other: Wheel) -> bool:
    needed = (canonicalize_name(r.name) for r in environment.applicable(wheel.requires))
    return canonicalize_name(other.name) in needed


def _replace(
    space: Workspace, group: list[Wheel], installer: Installer
) -> tuple[dict[str, str], str]:
    target, folder = installer.target, installer.scratch / "wheels"
    folder.mkdir()
    for wheel in group:
        shutil.copyfile(wheel.path, folder / wheel.path.name)
    needed = [environment.unmarked(r) for r in environment.foreign_requirements(group)]
    # Another backend would be loaded first, or be stranded by the new core.
    old = {n: each.version for n, each in target.distributions().items() if manifest.is_ours(n)}
    changing = installer.would_change(needed) if needed else set()
    try:
        with undo.on_failure(target, {*changing, *old}):
            if changing:
                installer.add(needed)
            if old:
                installer.remove(list(old))
            for leftover in undo.own_entries(target):
                remove(leftover)
            installer.add_files(folder, [f"{wheel.name}=={wheel.version}" for wheel in group])
            return old, _prove(space, group, target.python)
    except LlamaBuildError as error:
        raise type(error)(f"{error}\nThe environment is as it was.", error.cure) from None


def _prove(space: Workspace, group: list[Wheel], python: Path) -> str:
    """The environment's own packages can still break what passed the gate in a clean one."""
    scope, proofs = gate.Scope(only=("inference",), python=python), []
    bases = {wheel.manifest["base"] for wheel in group}
    for wheel in [w for w in group if w.is_backend and w.manifest["backend"] not in bases] or group:
        report = gate.verify(wheel.path, scope, [each.path for each in group], space)
        if error := pipeline.refusal([report], require_device=True):
            raise type(error)(f"once installed, {error}", f"llama-build doctor --python {python}")
        proofs += [check.detail for check in report.checks if check.name == "inference"]
    return "; ".join(proofs)
