"""Finds a plan's wheel among those that an earlier run, or another machine, has delivered."""

from __future__ import annotations

import glob
import json
from pathlib import Path

from llama_build.files import sha256
from llama_build.plan.model import Plan
from llama_build.verify import report as reports
from llama_build.verify import wheel as wheels
from llama_build.verify.report import Report

_ADDED_BY_CMAKE = ("modules",)


def find(plan: Plan, folder: Path) -> Report | None:
    """The report of a wheel that was made to this very plan."""
    for path in sorted(folder.glob(f"{glob.escape(plan.stem)}-*.whl")):
        if report := reports.read(reports.beside(path), path, sha256(path)):
            stated = wheels.read(path).manifest
            if all(stated.get(k) == v for k, v in _as_stored(plan).items()):
                return report
    return None


def _as_stored(plan: Plan) -> dict[str, object]:
    stored: dict[str, object] = json.loads(json.dumps(plan.manifest))
    return {key: value for key, value in stored.items() if key not in _ADDED_BY_CMAKE}
