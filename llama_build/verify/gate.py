"""Runs the checks on one wheel."""

from __future__ import annotations

import pickle
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from packaging.tags import sys_tags

from llama_build import manifest, process
from llama_build.errors import InputError
from llama_build.files import digest, digest_files, sha256, walk
from llama_build.progress import redact
from llama_build.registry import blaming
from llama_build.verify import emulator, environment
from llama_build.verify import wheel as wheels
from llama_build.verify.report import Check, Report
from llama_build.verify.subject import Device, Failed, NotRun, Subject
from llama_build.verify.wheel import Damaged, Wheel
from llama_build.workspace import Workspace

# Each check's module, and its time limit in seconds.
CHECKS = {
    "audit": ("audit", 600),
    "import": ("imports", 120),
    "abi": ("abi", 300),
    "load-cancel": ("load_cancel", 600),
    "kernels": ("kernels", 1200),
    "inference": ("inference", 600),
    "cpu-levels": ("cpu_levels", 900),
    "bindings": ("bindings", 900),
}
# These are about the bindings and the CPU modules, which a backend's wheel does not hold.
_OF_THE_CORE = ("abi", "cpu-levels", "bindings")
_HERE = Path(__file__).parent


@dataclass(frozen=True, kw_only=True)
class Scope:
    only: tuple[str, ...] = ()
    model: Path | None = None
    full: bool = False
    python: Path | None = None
    """An environment that has the wheel already, in place of a clean one."""

    def __post_init__(self) -> None:
        for name in self.only:
            if name not in CHECKS:
                raise InputError.unknown("check", name, CHECKS)

    def limit(self, check: str) -> float:
        seconds: float = CHECKS[check][1]
        if self.full and check == "kernels":
            seconds *= 24
        if self.model and self.model.is_file() and check in ("load-cancel", "inference"):
            seconds *= 1 + self.model.stat().st_size / 1e9
        return seconds

    def key(self) -> str:
        """Changes with anything that could change the outcome, the gate's own code included."""
        model = sha256(self.model) if self.model and self.model.is_file() else str(self.model)
        return digest(digest_files(dict(walk(_HERE))), self.only, model, self.full)


def verify(path: Path, scope: Scope, nearby: Sequence[Path], space: Workspace) -> Report:
    """`nearby` are the wheels among which to look for its core and its test programs."""
    with space.cache.scratch("gate") as scratch, ExitStack() as stack:
        run = _Run(scope, space, scratch, stack)
        try:
            wheel = wheels.read(path)
        except Damaged as error:
            checks = [Check("audit", "failed", "hardware", str(error))]
            checks += [_not_run(name, "the file is damaged") for name in CHECKS if name != "audit"]
        else:
            if wheel.name != manifest.CORE and not wheel.manifest:
                raise InputError(
                    f"{path.name} is not a wheel of llama-cpp-python or of one of its backends.",
                    "give a wheel such as those that `llama-build build` makes",
                )
            checks = list(run.checks(wheel, nearby))
    # A report is published with its wheel, so it names no path of this machine.
    hidden = re.compile(
        "|".join(re.escape(str(p)) for p in (scratch, space.cache.root, _HERE.parent))
    )
    cleaned = (replace(c, detail=redact(hidden.sub("...", c.detail))) for c in checks)
    return Report(path, sha256(path), tuple(cleaned), run.device_missing)


def tiny_model(space: Workspace) -> Path:
    """The model that the gate uses by default."""
    with space.cache.scratch("gate") as scratch, ExitStack() as stack:
        return _Run(Scope(), space, scratch, stack).tiny()


def _or_static(installed: Callable[[], Subject], plain: Subject) -> Subject:
    try:
        return installed()
    except NotRun:
        return plain


def _not_run(name: str, reason: str) -> Check:
    return Check(name, "not-run", "none", reason)


@dataclass
class _Run:
    scope: Scope
    space: Workspace
    scratch: Path
    stack: ExitStack
    device_missing: bool = False
    absent: str = ""

    def checks(self, wheel: Wheel, nearby: Sequence[Path]) -> Iterator[Check]:
        private = (f"{self.space.cache.root}/builds/", f"{self.space.cache.root}/toolchains/")
        subject = Subject(wheel=wheel, scratch=self.scratch, private_paths=private)
        yield self._check("audit", lambda: subject)
        if wheel.kind == "checks":
            return
        ready: list[Subject | Exception] = []

        def installed() -> Subject:
            if not ready:
                try:
                    ready.append(self._install(subject, nearby))
                except (Failed, NotRun) as error:
                    ready.append(NotRun(str(error)))
                    raise
            if isinstance(ready[0], Exception):
                raise ready[0]
            return ready[0]

        for name in CHECKS:
            if name == "cpu-levels" and not wheel.is_backend:
                # Its scan needs no machine that can run the wheel.
                yield self._check(name, lambda: _or_static(installed, subject))
            elif name != "audit" and not (wheel.is_backend and name in _OF_THE_CORE):
                yield self._check(name, installed)

    def _check(self, name: str, get: Callable[[], Subject]) -> Check:
        if self.scope.only and name not in self.scope.only:
            return _not_run(name, "not selected")
        ran_on: Literal["hardware", "emulator"] = "hardware"
        try:
            subject = get()
            if self.absent and name not in ("audit", "import"):
                raise NotRun(self.absent)
            emulated = subject.emulated or (subject.device and subject.device.software)
            ran_on = "emulator" if emulated else "hardware"
            limit = self.scope.limit(name) * (emulator.SLOWDOWN if emulated else 1)
            if name in ("load-cancel", "inference"):
                subject = replace(subject, model=self.model(), users_model=bool(self.scope.model))
            elif name in ("cpu-levels", "bindings"):
                subject = replace(subject, model=self.tiny())
            label = subject.wheel.manifest.get("backend", subject.wheel.name)
            label = "checks" if subject.wheel.kind == "checks" else label
            with self.space.cache.progress.step(f"Checking {label}: {name}"):
                detail = self._call(f"checks.{CHECKS[name][0]}:run", subject, limit)
            under = f"; under {subject.emulated}" if subject.emulated else ""
            return Check(name, "passed", ran_on, detail + under)
        except Failed as error:
            return Check(name, "failed", ran_on, str(error))
        except NotRun as error:
            return _not_run(name, str(error))

    def _install(self, subject: Subject, nearby: Sequence[Path]) -> Subject:
        wheel = subject.wheel
        emulated = emulator.for_wheel(wheel)
        if not (emulated.program() if emulated else wheel.tags & set(sys_tags())):
            self.device_missing = True
            cure = f"; install {emulated.PACKAGE} to emulate one" if emulated else ""
            platform = min(tag.platform for tag in wheel.tags)
            raise NotRun(f"this is not a {platform} machine{cure}")
        try:
            group = with_requirements(wheel, nearby)
            tests = wheels.find(manifest.CHECKS, wheel, nearby)
            files = [*group, *([wheels.read(tests)] if tests else [])]
            if emulated:
                channel = self.space.settings.conda_channel
                made = emulated.create(self.scratch / "env", files, channel, self.space.cache)
                python, variables = self.stack.enter_context(made)
                subject = replace(subject, env=variables)
            else:
                python = (
                    str(self.scope.python or environment.create(self.scratch / "env", files)),
                )
        except Damaged as error:
            raise Failed(f"installing it with its core and test programs: {error}") from None
        subject = replace(
            subject,
            core=next((other for other in group[1:] if other.kind == "core"), None),
            python=python,
            emulated=emulated.NAME if emulated else "",
            full=self.scope.full,
            has_kernel_tests=bool(tests),
        )
        if not wheel.accelerated:
            return subject
        backend = self.space.registry.names.get(wheel.manifest["backend"])
        if backend and backend.test_device:
            with blaming(backend):
                variables = self.stack.enter_context(backend.test_device(python))
            subject = replace(subject, env={**subject.env, **variables})
        asked = replace(subject, model=self.tiny())
        found: Device | str = self._call("device:find", asked, self.scope.limit("import"))
        if isinstance(found, Device):
            return replace(subject, device=found)
        self.absent, self.device_missing = found, True
        return subject

    def model(self) -> Path:
        if self.scope.model and not self.scope.model.is_file():
            raise Failed(f"there is no model file {self.scope.model.name}")
        return self.scope.model or self.tiny()

    def tiny(self) -> Path:
        def make(entry: Path) -> None:
            self._call("tiny:write", entry / "tiny.gguf", 120)

        entry = self.space.cache.path("downloads", "tiny-model", sha256(_HERE / "tiny.py"))
        return self.space.cache.ensure(entry, make) / "tiny.gguf"

    def _call(self, step: str, argument: object, limit: float) -> Any:
        question, answer = self.scratch / "question", self.scratch / "answer"
        question.write_bytes(pickle.dumps(argument))
        answer.unlink(missing_ok=True)
        command = process.worker("llama_build.verify.child", step, question, answer)
        result = process.run(command, timeout=limit)
        if result.timed_out:
            raise Failed(f"it did not finish within {limit:.0f} s")
        if result.status:
            last = result.output.strip().rpartition("\n")[2]
            raise Failed(f"the check {result.ending}: {last}")
        outcome = pickle.loads(answer.read_bytes())
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def with_requirements(wheel: Wheel, nearby: Sequence[Path]) -> list[Wheel]:
    """`wheel`, then those of our wheels that it cannot be installed without."""
    group = [wheel]
    for member in group:
        for requirement in environment.applicable(member.requires):
            name = requirement.name.lower().replace("-", "_")
            if manifest.is_ours(name) and all(name != other.name for other in group):
                if not (found := wheels.find(name, wheel, nearby)):
                    raise NotRun(f"put {name} {wheel.version} beside the wheel")
                group.append(wheels.read(found))
    return group
