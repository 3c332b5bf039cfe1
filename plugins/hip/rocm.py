"""Finds the machine's ROCm."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from llama_build.errors import PrerequisiteError

from . import hook

HOOK = Path(__file__).with_name("hook.py")
_DEFAULT_ROOTS = ("/opt/rocm", "/usr")
IMAGE_RELEASES = {6: "6.4", 7: "7.2"}  # Those whose images are used.
IMAGES = {
    major: f"docker.io/rocm/dev-ubuntu-24.04:{release}-complete"
    for major, release in IMAGE_RELEASES.items()
}
_CURE = (
    "install AMD's package rocm-hip-sdk, or Debian's hipcc, libhipblas-dev and librocblas-dev\n"
    "or name its folder with -o rocm=DIR\n"
    f"or run llama-build in the image {IMAGES[7]}"
)
_VULKAN_CURE = "\nor, with no SDK at all: llama-build build vulkan"


@dataclass(frozen=True)
class Rocm:
    root: Path
    version: tuple[int, int]
    compiler: Path | None


def _candidate_roots(given: str) -> list[Path]:
    named = given or os.environ.get("ROCM_PATH")
    return [Path(place).expanduser().resolve() for place in ([named] if named else _DEFAULT_ROOTS)]


def find(given: str) -> Rocm | None:
    """Returns the ROCm in the given folder, or in ROCM_PATH or a default folder."""
    for root in (root for folder in _candidate_roots(given) for root in hook.roots_in(folder)):
        if (header := root / "include/hip/hip_version.h").is_file():
            numbers = re.findall(rb"#define HIP_VERSION_M(?:AJ|IN)OR (\d+)", header.read_bytes())
            if len(numbers) == 2:
                return Rocm(root, (int(numbers[0]), int(numbers[1])), _compiler(root))
    return None


def _compiler(root: Path) -> Path | None:
    # AMD's packages have their own clang. A distribution's has the device libraries added to it.
    device_libraries = sorted(root.glob("lib*/llvm-*/lib/clang/*/amdgcn"))
    folders = [root / "lib/llvm", root / "llvm", root / "lib64/rocm/llvm"]
    folders += [path.parents[3] for path in reversed(device_libraries)]
    return next((path for f in folders if (path := f / "bin/clang++").exists()), None)


def require(given: str) -> Rocm:
    """Returns what `find` does, and raises an error if it cannot build ggml."""
    install = find(given)
    if install is None:
        searched = " or ".join(map(str, _candidate_roots(given)))
        raise PrerequisiteError(f"there is no ROCm in {searched}.", _CURE + _VULKAN_CURE)
    missing = [
        name for name in ("hipblas", "rocblas") if not (install.root / "include" / name).is_dir()
    ]
    if missing or not install.compiler:
        part = missing[0] if missing else "clang"
        raise PrerequisiteError(f"the ROCm in {install.root} has no {part}.", _CURE + _VULKAN_CURE)
    return install
