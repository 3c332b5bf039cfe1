"""Compiles each plan, passes it through the gate, and only then puts it in the output folder."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from llama_build import host
from llama_build.build import compiler, delivered, environment
from llama_build.build.result import BuildResult
from llama_build.errors import InputError, VerificationError
from llama_build.files import digest, sha256, write_atomic
from llama_build.plan.model import Plan
from llama_build.plan.planner import checks_for
from llama_build.verify import gate
from llama_build.verify import report as reports
from llama_build.verify.export import Refused
from llama_build.verify.report import Report
from llama_build.workspace import Workspace


def build(
    space: Workspace,
    plans: list[Plan],
    scope: gate.Scope | None,
    require_device: bool,
    reuse: bool = False,
) -> BuildResult:
    """With no `scope` the gate is skipped. `reuse` takes wheels that the output folder has."""
    out = space.settings.out
    core = next((plan for plan in plans if plan.kind == "core"), None)
    tests = [checks_for(core)] if core and scope else []
    found = {plan.label: delivered.find(plan, out) for plan in (*plans, *tests) if reuse}
    results = {label: r for label, r in found.items() if r and r.verdict != "failed"}
    wheels = {label: report.path for label, report in results.items()}
    # Accelerators first: their own reason for refusing this machine says more than the core's.
    pending = (plan for plan in (*reversed(plans), *tests) if plan.label not in wheels)
    jobs = {plan.label: compiler.prepare(plan, space.settings) for plan in pending}
    warn(space, plans)
    _make_folder(out)

    def made(plan: Plan) -> Path:
        job = jobs.get(plan.label)
        return compiler.wheel(job, space.settings, space.cache) if job else wheels[plan.label]

    def folder(plan: Plan) -> Path:
        place = out if scope else out / "unverified"
        owner = core if core and plan.kind == "checks" else plan
        return place if owner.backend.portable else place / "native"

    def installed_with(plan: Plan) -> list[Path]:
        if plan.kind in ("bundled", "checks"):
            return []
        required = (
            other
            for other in plans
            if other is core
            or other.backend.name == plan.recipe.base
            or plan.request.platform in other.backend.default_on
        )
        return [made(other) for other in (*required, *tests)]

    # The core and its test programs are delivered before a long accelerator build starts.
    for plan in (plans[0], *tests, *plans[1:]):
        wheel, label = made(plan), plan.label
        wheels[label] = target = folder(plan) / wheel.name
        if scope and label in jobs:
            report = gated(space, wheel, scope, installed_with(plan))
            if error := refusal([report], require_device):
                cure = f"{error.cure}\nit was not put in the output folder; it is at {wheel}"
                raise Refused(str(error), cure, [*results.values(), report])
            # The report goes first, so that a wheel is never seen without one.
            results[label] = reports.store(replace(report, path=target))
        if not target.is_file() or sha256(target) != sha256(wheel):
            write_atomic(target, wheel)

    order = [plan.label for plan in (*plans, *tests)]
    return BuildResult(
        wheels=tuple(wheels[label] for label in order),
        reports=tuple(results[label] for label in order if scope),
        install=_install_commands(plans, [folder(plan) for plan in plans]),
    )


def warn(space: Workspace, plans: list[Plan]) -> None:
    for warning in dict.fromkeys(warning for plan in plans for warning in plan.warnings):
        space.cache.progress.warn(warning)
    tools = plans[0].request.toolchain if plans[0].builder == "local" else plans[0].builder
    if stray := environment.ignored(os.environ, tools):
        space.cache.progress.warn(
            f"ignoring {', '.join(stray)} from the environment. "
            "Name a backend, or pass -D NAME=VALUE, so that the manifest records it."
        )


def _make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot use {out} as the output folder: {error.strerror}.", "choose another with --out"
        ) from None
    if not os.access(out, os.W_OK):
        raise InputError(f"{out} is not writable.", "choose another folder with --out")


def gated(
    space: Workspace,
    wheel: Path,
    scope: gate.Scope,
    nearby: Sequence[Path],
    devices: Sequence[str] = (),
) -> Report:
    """The gate's report, which is kept until anything that could change it changes."""
    own, together = sha256(wheel), sorted({sha256(path) for path in nearby})
    machine = sorted(host.current().cpu_features), sys.version, list(devices)
    key = digest(own, scope.key(), [other for other in together if other != own], machine)
    entry = space.cache.path("wheels", "report", key)
    report = reports.read(entry / "report.json", wheel, own)
    # A failure may have been the machine's, and a missing device may have been plugged in.
    if report is None or report.verdict == "failed" or report.device_missing:
        report = gate.verify(wheel, scope, nearby, space)
        reports.write(entry / "report.json", report)
    entry.touch()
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
        text = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
        # cmd knows only double quotes, and Windows allows none in a path.
        return f'"{text}"' if os.name == "nt" else shlex.quote(text)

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
