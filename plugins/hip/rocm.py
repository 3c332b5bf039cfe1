"""Finds the machine's ROCm."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from llama_build.errors import PrerequisiteError
from llama_build.plugin import InstalledSdk

HOOK = Path(__file__).with_name("hook.py")
IMAGE_RELEASES = {6: "6.4", 7: "7.2"}  # Those whose images are used.
IMAGES = {
    major: f"docker.io/rocm/dev-ubuntu-24.04:{release}-complete"
    for major, release in IMAGE_RELEASES.items()
}
# AMD's installer does not always tell the dynamic linker about its folder.
LIBRARY_FOLDERS = ("$ROCM_PATH/lib", "$ROCM_PATH/core*/lib", "/opt/rocm/lib", "/opt/rocm/core*/lib")
_SDK = InstalledSdk(
    "ROCm",
    header="include/hip/hip_version.h",
    folders=("/opt/rocm", "/usr"),
    subfolders=("core*",),
    cure="install AMD's package rocm-hip-sdk, or Debian's hipcc, libhipblas-dev and librocblas-dev"
    "\nor name its folder with -o rocm=DIR"
    f"\nor run llama-build in the image {IMAGES[7]}"
    "\nor, with no SDK at all: llama-build build vulkan",
)


@dataclass(frozen=True)
class Rocm:
    root: Path
    version: tuple[int, int]
    compiler: Path | None


def find(given: str) -> Rocm | None:
    """Returns the ROCm in the given folder, or in ROCM_PATH or a default folder."""
    root = _SDK.find(_named_folder(given))
    return _describe(root) if root else None


def require(given: str) -> Rocm:
    """Returns what `find` does, and raises an error if it cannot build ggml."""
    install = _describe(_SDK.require(_named_folder(given)))
    missing = [
        name for name in ("hipblas", "rocblas") if not (install.root / "include" / name).is_dir()
    ]
    if missing or not install.compiler:
        part = missing[0] if missing else "clang"
        raise PrerequisiteError(f"the ROCm in {install.root} has no {part}.", _SDK.cure)
    return install


def _named_folder(given: str) -> str:
    return given or os.environ.get("ROCM_PATH", "")


def _describe(root: Path) -> Rocm:
    major, minor = (_SDK.number(root, f"HIP_VERSION_{part}") for part in ("MAJOR", "MINOR"))
    return Rocm(root, (major, minor), _compiler(root))


def _compiler(root: Path) -> Path | None:
    # AMD's packages have their own clang. A distribution's has the device libraries added to it.
    device_libraries = sorted(root.glob("lib*/llvm-*/lib/clang/*/amdgcn"))
    folders = [root / "lib/llvm", root / "llvm", root / "lib64/rocm/llvm"]
    folders += [path.parents[3] for path in reversed(device_libraries)]
    return next((path for f in folders if (path := f / "bin/clang++").exists()), None)
