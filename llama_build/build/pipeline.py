"""Compiles each plan, passes it through the gate, and only then puts it in the output folder."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from llama_build import host
from llama_build.build import compiler, environment
from llama_build.errors import InputError, VerificationError
from llama_build.files import digest, sha256, write_atomic
from llama_build.plan.model import Plan
from llama_build.plan.planner import checks_for
from llama_build.verify import gate
from llama_build.verify import report as reports
from llama_build.verify.report import Report
from llama_build.workspace import Workspace


@dataclass(frozen=True)
class BuildResult:
    """What `build` made."""

    wheels: tuple[Path, ...]
    """The core first, and its test programs last."""
    reports: tuple[Report, ...]
    """In the same order; empty if the gate was skipped."""
    install: tuple[str, ...]
    """Commands that install them."""


def build(
    space: Workspace, plans: list[Plan], scope: gate.Scope | None, require_device: bool
) -> BuildResult:
    """With no `scope` the gate is skipped."""
    progress, out = space.cache.progress, space.settings.out
    # Accelerators first: their own reason for refusing this machine says more than the core's.
    jobs = [compiler.prepare(plan) for plan in reversed(plans)][::-1]
    core = next((plan for plan in plans if plan.kind == "core"), None)
    checks = compiler.prepare(checks_for(core)) if core and scope else None
    for warning in dict.fromkeys(warning for plan in plans for warning in plan.warnings):
        progress.warn(warning)
    if stray := environment.ignored(os.environ, plans[0].request.toolchain):
        progress.warn(
            f"ignoring {', '.join(stray)} from the environment. "
            "Name a backend, or pass -D NAME=VALUE, so that the manifest records it."
        )
    _make_folder(out)

    def folder(plan: Plan) -> Path:
        place = out if scope else out / "unverified"
        return place if plan.backend.portable else place / "native"

    built: list[Path] = []
    wheels: list[Path] = []
    results: list[Report] = []

    def deliver(wheel: Path, place: Path) -> None:
        report = _gate(space, wheel, scope, built, require_device) if scope else None
        wheels.append(place / wheel.name)
        if report:
            # The report goes first, so that a wheel is never seen without one.
            results.append(reports.store(replace(report, path=wheels[-1])))
        if not wheels[-1].is_file() or sha256(wheels[-1]) != sha256(wheel):
            write_atomic(wheels[-1], wheel)

    # A core is delivered before a long accelerator build starts, unless it requires that one.
    first = [j for j in jobs if j.plan is core or space.platform in j.plan.backend.default_on]
    for job in [*first, *([checks] if checks else [])]:
        built.append(compiler.wheel(job, space.settings, space.cache))
    for job in jobs:
        built.append(compiler.wheel(job, space.settings, space.cache))
        deliver(built[-1], folder(job.plan))
        if checks and job.plan is core:
            deliver(compiler.wheel(checks, space.settings, space.cache), folder(job.plan))
    if checks:
        wheels.append(wheels.pop(1))
        results.append(results.pop(1))
    commands = _install_commands(plans, [folder(plan) for plan in plans])
    return BuildResult(tuple(wheels), tuple(results), commands)


def _make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot use {out} as the output folder: {error.strerror}.", "choose another with --out"
        ) from None
    if not os.access(out, os.W_OK):
        raise InputError(f"{out} is not writable.", "choose another folder with --out")


def _gate(
    space: Workspace, wheel: Path, scope: gate.Scope, nearby: Sequence[Path], require_device: bool
) -> Report:
    machine = host.current()
    # The entries' names are hashes of what the core and the test programs were made from.
    together = sorted({p.parent.name for p in nearby if "_backend_" not in p.name})
    key = digest(scope.key(), together, sorted(machine.cpu_features), sys.version)
    kept = wheel.with_name(f"report-{key[:16]}.json")
    report = reports.read(kept, wheel, sha256(wheel))
    # A failure may have been the machine's, and a missing device may have been plugged in.
    if report is None or report.verdict == "failed" or report.device_missing:
        report = gate.verify(wheel, scope, nearby, space)
        reports.write(kept, report)
    if error := refusal([report], require_device):
        raise VerificationError(
            str(error), f"{error.cure}\nit was not put in the output folder; it is at {wheel}"
        )
    return report


def refusal(results: Sequence[Report], require_device: bool) -> VerificationError | None:
    """The error that these results amount to, if any."""
    for report in results:
        if failed := [check for check in report.checks if check.status == "failed"]:
            lines = "".join(f"\n  {check.name}: {check.detail}" for check in failed)
            return VerificationError(
                f"{report.path.name} failed the gate:{lines}",
                f"repeat one check with: llama-build verify WHEEL --only {failed[0].name}",
            )
        skipped = [c for c in report.checks if c.status == "not-run" and c.detail != "not selected"]
        unproven = [check for check in skipped if check.name in ("import", "inference")]
        if require_device and (report.device_missing or unproven):
            reason = f": {(unproven or skipped)[-1].detail}" if skipped else "."
            return VerificationError(
                f"a device is required, but {report.path.name} was not run on one{reason}",
                "verify it on a machine that has the device, or leave out --require-device",
            )
    return None


def _install_commands(plans: list[Plan], folders: list[Path]) -> tuple[str, ...]:
    def shown(path: Path) -> str:
        return shlex.quote(
            str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
        )

    placed = list(zip(plans, folders, strict=True))
    modules = [(plan, folder) for plan, folder in placed if plan.kind in ("backend", "variant")]
    commands = []
    for plan, folder in placed:
        if plan.kind in ("core", "bundled"):
            added = modules if plan.kind == "core" else []
            own = [plan.backend.name] if plan.backend.layout != "core" else []
            extras = ",".join([*own, *(module.backend.name for module, _ in added)])
            places = dict.fromkeys([folder, *(place for _, place in added)])
            links = " ".join(f"--find-links {shown(place)}" for place in places)
            extras = f"[{extras}]" if extras else ""
            commands.append(f'pip install {links} "llama-cpp-python{extras}=={plan.version}"')
    return tuple(commands)
