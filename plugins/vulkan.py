"""Vulkan: one module for GPUs of every vendor."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from llama_build.errors import PrerequisiteError
from llama_build.plugin import Backend, Image, Recipe, Request, Sdk, Setup, Workbench

_LOCKS = Path(__file__).with_name("locks")
# Two prefixes, since spirv-tools and spirv-headers do not always solve together.
SDKS = (
    Sdk(
        "shader-tools",
        ("shaderc=2026.3", "spirv-tools>=2026.3"),
        runs_on="host",
        lock=_LOCKS / "shader-tools.json",
    ),
    Sdk(
        "vulkan",
        ("libvulkan-headers=1.4", "libvulkan-loader", "spirv-headers"),
        lock=_LOCKS / "vulkan.json",
    ),
)
_DRIVER = "Install your GPU's Vulkan driver (on Debian: libvulkan1 and mesa-vulkan-drivers)."
_TOO_OLD = 239  # Debian 12's headers pass CMake's test, and then do not compile.


def _setup(bench: Workbench) -> Setup:
    return Setup(
        licenses=(bench.sdks["vulkan"] / "licenses/libvulkan-headers",) if bench.sdks else (),
        env={} if bench.sdks else {"VULKAN_SDK": os.environ.get("VULKAN_SDK", "")},
    )


def _recipe(request: Request) -> Recipe:
    return Recipe(
        defines={request.source.option("GGML_VULKAN", "LLAMA_VULKAN"): True},
        module="ggml-vulkan",
        definition="GGML_USE_VULKAN",
        symbol="ggml_backend_vk_init",
        sdks=SDKS if request.toolchain == "llvm" else (),
        setup=_setup,
        cpu_minutes=9,
        job_memory_mb=3072,
        system_libraries={"libvulkan.so.1": _DRIVER},
    )


def _preflight(request: Request) -> str | None:
    if request.toolchain == "llvm":
        return None
    cure = "llama-build build vulkan --toolchain llvm\nor install the Vulkan SDK and set VULKAN_SDK"
    roots = [Path(root) for root in (os.environ.get("VULKAN_SDK"), "/usr/local", "/usr") if root]
    headers = [h for root in roots if (h := root / "include/vulkan/vulkan_core.h").is_file()]
    compiler = shutil.which("glslc", path=roots[0] / "bin") or shutil.which("glslc")
    if not headers or not compiler:
        missing = "glslc" if headers else "the Vulkan headers"
        raise PrerequisiteError(f"the system toolchain cannot find {missing}.", cure)
    version = re.search(rb"#define VK_HEADER_VERSION (\d+)", headers[0].read_bytes())
    if not version or int(version[1]) <= _TOO_OLD:
        raise PrerequisiteError(f"{headers[0]} is too old to compile ggml's Vulkan code.", cure)
    return f"{compiler} {int(version[1])}"


BACKEND = Backend(
    name="vulkan",
    summary="GPUs of any vendor, through Vulkan",
    recipe=_recipe,
    preflight=_preflight,
    platforms=("linux-x86_64", "linux-aarch64", "windows-x86_64"),
    image=Image(
        packages=("libvulkan1", "mesa-vulkan-drivers", "libegl1", "libxext6"),
        env={"NVIDIA_DRIVER_CAPABILITIES": "compute,utility,graphics"},
    ),
    load_order=80,
    no_device=f"{_DRIVER} A software device is used only if GGML_VK_VISIBLE_DEVICES names it.",
    emulators=r"(?i)llvmpipe|swiftshader",
    proof={"linux-x86_64": "ran in an emulator (lavapipe)"},
)
