"""What the commands' handlers have in common."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from llama_build import progress, settings, workspace
from llama_build.errors import InputError

if TYPE_CHECKING:
    from llama_build.advice.translate import Translation
    from llama_build.machine.detection import Detection
    from llama_build.verify.report import Report

_SETTINGS = {key.replace("-", "_") for key in (*settings.KEYS, "config", "build-number")}


def opened(
    arguments: Namespace, shared: bool = True
) -> AbstractContextManager[workspace.Workspace]:
    flags = {key: value for key, value in vars(arguments).items() if key in _SETTINGS}
    llama_cpp = getattr(arguments, "llama_cpp", None)
    return workspace.opened(flags, progress.for_stderr(), llama_cpp, shared)


def detected(space: workspace.Workspace, file: str | None = None) -> Detection:
    """Of this machine, or of a snapshot."""
    from llama_build.machine import detection, reader, snapshot

    machine = reader.Replay(snapshot.load(Path(file).expanduser())) if file else reader.Live()
    return detection.detect(machine, space.registry)


def requested(arguments: Namespace, space: workspace.Workspace) -> Translation:
    """The backends, options and defines that were given outright or as pasted flags."""
    from llama_build.advice.translate import Translation, translate

    found = (
        Translation() if arguments.cmake_args is None else translate(arguments.cmake_args, space)
    )
    for warning in found.warnings:
        space.cache.progress.warn(warning)
    named = [space.registry.get(name) for name in arguments.backends]
    switches = {backend.spelling.switches[:1] or backend.name for backend in named}
    for backend in map(space.registry.get, found.backends if named else ()):
        if (
            backend.layout != "core"
            and (backend.spelling.switches[:1] or backend.name) not in switches
        ):
            raise InputError(
                f"--cmake-args turns {backend.name} on, which you did not name.",
                "leave the names out, or name that one too",
            )
    found.backends = arguments.backends or found.backends
    found.options |= dict(arguments.options or ())
    found.extra |= dict(arguments.defines or ())
    return found


@contextmanager
def exported(arguments: Namespace) -> Iterator[list[Report]]:
    """Writes the reports that are added to the list, or a failed wheel's, where CI shows them."""
    from llama_build.verify import export

    reports: list[Report] = []
    try:
        yield reports
    except export.Refused as error:
        reports += error.reports
        raise
    finally:
        if reports and getattr(arguments, "junit", None):
            export.junit(reports, Path(arguments.junit).expanduser())
        if reports and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
            export.summary(reports, Path(summary))


def dump(data: object) -> None:
    print(json.dumps(data, indent=2, default=str))
