"""Verifies wheels that lie in the user's folders."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from llama_build.errors import InputError
from llama_build.verify import gate
from llama_build.verify import report as reports
from llama_build.verify.wheel import name_of
from llama_build.workspace import Workspace


def refuse_missing(paths: Sequence[Path]) -> None:
    for path in paths:
        if not path.is_file():
            raise InputError(f"there is no file {path}.", "give wheels, such as wheels/*.whl")
        name_of(path)


def nearby(path: Path, given: Sequence[Path]) -> list[Path]:
    """Where the wheels that go with this one may be."""
    folders = (path.parent, path.parent / "native", path.parent.parent)
    return [*given, *(wheel for folder in folders for wheel in sorted(folder.glob("*.whl")))]


def verify_all(paths: Sequence[Path], scope: gate.Scope, space: Workspace) -> list[reports.Report]:
    refuse_missing(paths)
    results = []
    for path in paths:
        tests = sorted(space.cache.root.glob("wheels/checks-*/*.whl"))
        results.append(gate.verify(path, scope, [*nearby(path, paths), *tests], space))
        # Part of the gate, or the gate on some other model, says too little about the wheel.
        if not scope.only and not scope.model:
            try:
                reports.store(results[-1])
            except OSError as error:
                space.cache.progress.warn(
                    f"cannot save the report beside {path}: {error.strerror}."
                )
    return results
