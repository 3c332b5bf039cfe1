"""Compares wheels' tokens per second, each in a clean environment of its own."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from packaging.tags import sys_tags

from llama_build import manifest
from llama_build.errors import InputError, PrerequisiteError, VerificationError
from llama_build.verify import batch, environment, gate, offload
from llama_build.verify import wheel as wheels
from llama_build.verify.subject import NotRun, Subject
from llama_build.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class Workload:
    model: str
    threads: int
    prompt: int
    generate: int


@dataclass(frozen=True)
class Rate:
    tokens_per_second: float
    ratio: float
    """To the first wheel. It is the median of each round's ratio, so a slow spell cancels out."""
    runs: list[float]


@dataclass(frozen=True)
class Speed:
    path: Path
    weights_on: list[str]
    prompt: Rate
    generation: Rate


def rate(runs: list[float], first: Sequence[float]) -> Rate:
    ratios = [own / other for own, other in zip(runs, first, strict=True)]
    return Rate(statistics.median(runs), statistics.median(ratios), runs)


def compare(paths: Sequence[Path], work: Workload, rounds: int, space: Workspace) -> list[Speed]:
    _refuse_model(Path(work.model))
    batch.refuse_missing(paths)
    groups = [group for path in paths if (group := _group(path, paths, space))]
    if not groups:
        raise InputError("there is no wheel to measure.", "give a core's or a backend's wheel")
    progress = space.cache.progress
    with space.cache.scratch("bench") as scratch:
        with progress.step("Installing each wheel"):
            subjects = [_install(group, scratch / str(n)) for n, group in enumerate(groups)]
        runs: list[list[dict[str, float]]] = [[] for _ in subjects]
        places: list[list[str]] = [[] for _ in subjects]
        for number in range(rounds):
            with progress.step(f"Round {number + 1} of {rounds}"):
                for turn in range(len(subjects)):
                    index = (number + turn) % len(subjects)  # Each goes first in turn.
                    rates, places[index] = _measure(subjects[index], work)
                    runs[index].append(rates)

    def phase(own: list[dict[str, float]], name: str) -> Rate:
        return rate([run[name] for run in own], [run[name] for run in runs[0]])

    return [
        Speed(subject.wheel.path, place, phase(own, "prompt"), phase(own, "generation"))
        for subject, place, own in zip(subjects, places, runs, strict=True)
    ]


def _refuse_model(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"there is no model file {path}.", "give --model a .gguf file")
    with path.open("rb") as stream:
        if stream.read(4) != b"GGUF":
            raise InputError(f"{path} is not a GGUF model.", "give --model a .gguf file")


def _group(path: Path, given: Sequence[Path], space: Workspace) -> list[wheels.Wheel]:
    """The wheel and those that it needs. Empty for test programs, which `*.whl` takes in too."""
    try:
        wheel = wheels.read(path)
        if wheel.kind == "checks":
            return []
        if wheel.name != manifest.CORE and not wheel.manifest:
            cure = "give wheels of llama-cpp-python or of its backends"
            raise InputError(f"{path.name} cannot run a model.", cure)
        if not wheel.tags & set(sys_tags()):
            cure = "measure it on a machine of its kind"
            raise PrerequisiteError(f"{path.name} is not for this machine or Python.", cure)
        return gate.with_requirements(wheel, batch.nearby(path, given))
    except wheels.Damaged as error:
        raise InputError(f"{path.name} is refused: {error}.", "build or fetch it again") from None
    except NotRun as error:
        raise InputError(f"{path.name} cannot run alone.", str(error)) from None


def _install(group: list[wheels.Wheel], folder: Path) -> Subject:
    try:
        python = environment.create(folder / "env", group)
    except wheels.Damaged as error:
        cure = "build or fetch it again"
        raise InputError(f"{group[0].path.name} is refused: {error}.", cure) from None
    # A backend is demanded, so that it cannot be measured on the CPU. A core has what it requires.
    env = {} if group[0].is_backend else {"LLAMA_CPP_BACKEND": ""}
    return Subject(wheel=group[0], scratch=folder, python=(str(python),), env=env)


def _measure(subject: Subject, work: Workload) -> tuple[dict[str, float], list[str]]:
    probed = subject.probe("speed", **asdict(work))
    if probed.answer is None or probed.result.status:
        raise VerificationError(
            f"{subject.wheel.path.name} could not run the model; {probed.last_words}",
            "find out why with: llama-build verify WHEEL --model FILE",
        )
    return probed.answer, offload.devices_with_weights(probed.result.output) or ["CPU"]
