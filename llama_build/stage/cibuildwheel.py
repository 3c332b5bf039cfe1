"""The [tool.cibuildwheel] table of a staged project."""

from __future__ import annotations

import shlex
from typing import Any

from llama_build.plan.model import Plan

_PLACES = "{dest_dir} {wheel}"


def table(plan: Plan) -> dict[str, Any]:
    system, _, machine = plan.request.platform.partition("-")
    # The wheel suits every Python 3, so one builds it.
    settings = {
        "build": "cp311-*",
        "skip": "*-musllinux_*",
        "archs": ["AMD64" if system == "windows" else machine],
        "repair-wheel-command": _repair(plan, system, machine),
    }
    if system == "linux" and plan.build_image:
        settings[f"manylinux-{machine}-image"] = plan.build_image
    if system == "macos":
        target = plan.defines["CMAKE_OSX_DEPLOYMENT_TARGET"]
        return settings | {"environment": {"MACOSX_DEPLOYMENT_TARGET": target}}
    return settings


def _repair(plan: Plan, system: str, machine: str) -> str:
    """What other wheels or the machine provide must not be copied into this one."""
    if plan.kind == "variant" or not plan.backend.portable or system == "windows":
        return ""
    elsewhere = ["libggml"] if plan.kind in ("backend", "checks") else []
    if system == "macos":
        flags = "".join(f"--exclude {name} --ignore-missing-dependencies " for name in elsewhere)
        return f"delocate-wheel --require-archs {machine} {flags}-w {_PLACES}"
    patterns = [f"{name}*" for name in elsewhere]
    patterns += [*plan.recipe.system_libraries, *plan.recipe.runtime_libraries]
    flags = "".join(f"--exclude {shlex.quote(pattern)} " for pattern in patterns)
    return f"auditwheel repair {flags}-w {_PLACES}"
