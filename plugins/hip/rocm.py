"""Finds the machine's ROCm."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from llama_build.errors import PrerequisiteError

HOOK = Path(__file__).with_name("hook.py")
_USUAL = ("/opt/rocm", "/usr")
_CURE = "install ROCm's hipcc, hipblas and rocblas development packages, or pass -o rocm=DIR"
_OTHERWISE = "\nor, with no SDK at all: llama-build build vulkan"


@dataclass(frozen=True)
class Rocm:
    root: Path
    version: tuple[int, int]
    compiler: Path | None


def _places(given: str) -> list[Path]:
    named = given or os.environ.get("ROCM_PATH")
    return [Path(place).expanduser().resolve() for place in ([named] if named else _USUAL)]


def find(given: str) -> Rocm | None:
    for root in _places(given):
        if (header := root / "include/hip/hip_version.h").is_file():
            numbers = re.findall(rb"#define HIP_VERSION_M(?:AJ|IN)OR (\d+)", header.read_bytes())
            if len(numbers) == 2:
                return Rocm(root, (int(numbers[0]), int(numbers[1])), _compiler(root))
    return None


def _compiler(root: Path) -> Path | None:
    # AMD's packages have their own clang. A distribution's has the device libraries added to it.
    shared = sorted(root.glob("lib*/llvm-*/lib/clang/*/amdgcn"))
    folders = [root / "lib/llvm", root / "llvm", root / "lib64/rocm/llvm"]
    folders += [path.parents[3] for path in reversed(shared)]
    return next((path for f in folders if (path := f / "bin/clang++").exists()), None)


def require(given: str) -> Rocm:
    found = find(given)
    if found is None:
        looked = " or ".join(map(str, _places(given)))
        raise PrerequisiteError(f"there is no ROCm in {looked}.", _CURE + _OTHERWISE)
    lacking = [
        name for name in ("hipblas", "rocblas") if not (found.root / "include" / name).is_dir()
    ]
    if lacking or not found.compiler:
        what = lacking[0] if lacking else "clang"
        raise PrerequisiteError(f"the ROCm in {found.root} has no {what}.", _CURE + _OTHERWISE)
    return found
