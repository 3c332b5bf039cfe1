"""Compiles one plan into a wheel in the cache."""

from __future__ import annotations

import json
import shutil
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from llama_build import process
from llama_build.build import environment
from llama_build.build.log import Follower
from llama_build.cache import Cache
from llama_build.errors import BuildError
from llama_build.files import digest, remove, sha256
from llama_build.plan.model import Plan
from llama_build.plan.options import as_text
from llama_build.plugin import Sdk, Setup
from llama_build.progress import redact
from llama_build.settings import Settings
from llama_build.stage import project
from llama_build.toolchain import choice, conda, jobs
from llama_build.verify import wheel as wheels


@dataclass(frozen=True)
class Job:
    plan: Plan
    compile_key: str
    """Names the build folder. It leaves out the version, so a new one recompiles nothing."""
    package_key: str
    """Names the finished wheel."""


def prepare(plan: Plan) -> Job:
    """Checks that this machine can build `plan`. Fetches and compiles nothing."""
    found = plan.backend.preflight(plan.request) if plan.backend.preflight else None
    tools = choice.for_request(plan.request).identity()
    sdks = [conda.key(sdk, _platform(sdk, plan)) for sdk in plan.recipe.sdks]
    machine = found, tools, sdks, dict(plan.recipe.env), plan.recipe.cpu_features
    settings = {k: v for k, v in plan.defines.items() if k != "LLAMA_BUILD_COMMIT"}
    compile_key = digest(plan.source.origin, machine, settings)
    code = getattr(plan.recipe.setup, "__code__", None)
    setup = sha256(Path(code.co_filename)) if code and Path(code.co_filename).is_file() else ""
    packer = version("scikit-build-core")
    return Job(plan, compile_key, digest(machine, setup, project.key(plan), plan.tag, packer))


def _platform(sdk: Sdk, plan: Plan) -> str:
    return plan.request.host.platform if sdk.runs_on == "host" else plan.request.platform


def wheel(job: Job, settings: Settings, cache: Cache) -> Path:
    def make(entry: Path) -> None:
        work = cache.path("builds", job.plan.label, job.compile_key)
        with cache.locked(work):
            shutil.move(_compile(job.plan, work, settings, cache), entry)

    entry = cache.ensure(cache.path("wheels", job.plan.label, job.package_key), make)
    return entry / job.plan.filename


def _compile(plan: Plan, work: Path, settings: Settings, cache: Cache) -> Path:
    tools = choice.for_request(plan.request).provide(settings.conda_channel, cache)
    sdks = {
        sdk.name: conda.provide(sdk, _platform(sdk, plan), settings.conda_channel, cache)
        for sdk in plan.recipe.sdks
    }
    setup = plan.recipe.setup(sdks) if plan.recipe.setup else Setup()
    count = _jobs(plan, settings.jobs, cache)
    project.write(plan, work / "project")
    for folder in ("tmp", "out"):
        remove(work / folder)
        (work / folder).mkdir()

    host_tools = [sdks[sdk.name] for sdk in plan.recipe.sdks if sdk.runs_on == "host"]
    env = environment.for_compile(tools, plan.request.toolchain, host_tools, count, work / "tmp")
    env |= {**plan.recipe.env, **setup.env}
    defines = {
        "CMAKE_MAKE_PROGRAM": str(tools.ninja),
        "CMAKE_FIND_ROOT_PATH": ";".join(map(str, sdks.values())),
        "CMAKE_PREFIX_PATH": ";".join(
            filter(None, [plan.defines.get("CMAKE_PREFIX_PATH"), *map(str, sdks.values())])
        ),
        "WHEEL_FILES": ";".join(map(str, setup.bundle)),
        "WHEEL_LICENSES": ";".join(map(str, setup.licenses)),
        **{name: as_text(value) for name, value in setup.defines.items()},
    }
    # CMake remembers old defaults, and a killed run can leave its cache half written. Starting
    # afresh takes seconds and keeps the compiled objects.
    config = {
        "build-dir": str(work / "build").replace("{", "{{").replace("}", "}}"),
        "cmake.fresh": "true",
        "wheel.tags": f"py3-none-{plan.tag}",
        **{f"cmake.define.{name}": value for name, value in defines.items()},
    }
    command = process.worker("llama_build.build.hook", work / "out", json.dumps(config))
    follower, log_path = Follower(), work / "build.log"
    title = f"Building {plan.label} with {count} job{'s' * (count > 1)}"
    with log_path.open("w", 1, "utf-8") as log, cache.progress.step(title) as advance:

        def on_line(line: str) -> None:
            log.write(redact(line))
            follower.feed(line)
            if follower.total:
                advance(follower.done, follower.total)

        cache.progress.note(f"  log: {log_path}")
        result = process.run(command, cwd=work / "project", env=env, on_line=on_line)
        if result.status:
            raise BuildError(
                f"building {plan.label} failed:\n{redact(follower.first_error)}",
                f"read the full log: {log_path}",
            )
    built = work / "out" / plan.filename
    if missing := wheels.lacks_its_backend(wheels.read(built)):
        raise BuildError(f"{missing}.", f"look in the log for an SDK that was not found: {log_path}")
    return built


def _jobs(plan: Plan, wanted: int | None, cache: Cache) -> int:
    capacity, each = jobs.capacity(), plan.recipe.job_memory_mb
    count = capacity.jobs(each, wanted)
    if count < (wanted or capacity.cores):
        cache.progress.note(
            f"Using {count} of {wanted or capacity.cores} jobs: there are {capacity.cores} cores "
            f"and {capacity.memory >> 20} MB, and a job can take {each} MB."
        )
    return count
