"""Run by the loader before the CUDA module: explains what would otherwise abort inside ggml."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_NO_DEVICE = 100
_CAPABILITY = (75, 76)  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR
# The architectures at which ggml's kernels gain instructions; see its common.cuh.
_KERNEL_LEVELS = (60, 61, 70, 75, 80, 89, 90, 120)


def before_load(manifest: dict[str, Any]) -> str | None:
    """Returns why the module cannot be used, if it cannot. On Windows, it loads the runtime."""
    driver_name = "libcuda.so.1"
    if os.name == "nt":
        driver_name = "nvcuda.dll"
        for name in manifest["hook"]["runtime"]:
            if not _preload_dll(name, manifest):
                extra = f"llama-cpp-python[{manifest['backend']}]=={manifest['version']}"
                raise OSError(f'{name} is missing. Set CUDA_PATH, or run: pip install "{extra}"')
    cure = manifest["system_libraries"][driver_name]
    try:
        driver = ctypes.CDLL(driver_name)
    except OSError:
        return f"the NVIDIA driver ({driver_name}) is missing. {cure}"
    return _check_driver(driver, manifest, cure)


def after_model(function: Any, registry: int) -> str | None:
    """Returns a warning if a model has needed a kernel that was left out of the module."""
    find = function(
        "ggml_backend_reg_get_proc_address", ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p
    )
    address = find(registry, b"ggml_backend_get_kernel_warning")
    warning = address and ctypes.CFUNCTYPE(ctypes.c_char_p)(address)()
    return warning.decode() if warning else None


def _in_packages(folders: Iterable[str], name: str) -> list[Path]:
    """Returns where a file would be in these folders of each site-packages."""
    sites = [Path(__file__).absolute().parents[1], *filter(Path.is_absolute, map(Path, sys.path))]
    return [site / folder / name for folder in folders for site in sites]


def _preload_dll(name: str, manifest: dict[str, Any]) -> bool:
    """Loads a DLL by its full path: PyTorch's copy, or else the extra's, or else a toolkit's.

    Windows gives every later importer the first copy that was loaded. PyTorch may need all that
    its own has, so that comes first.
    """
    if ctypes.CDLL("kernel32").GetModuleHandleW(name):
        return True
    # Each toolkit's installer sets a variable such as CUDA_PATH_V13_0.
    homes = [value for key, value in sorted(os.environ.items()) if key.startswith("CUDA_PATH")]
    homes = [home.strip().strip('"') for home in homes]
    candidates = _in_packages(["torch/lib", *manifest["hook"]["folders"]], name)
    candidates += [Path(home, folder, name) for home in homes for folder in ("bin", "bin/x64", "")]
    for candidate in candidates:
        if candidate.is_absolute() and candidate.is_file():
            try:
                ctypes.CDLL(str(candidate))
            except OSError as error:
                raise OSError(error.errno, error.strerror or str(error), str(candidate)) from None
            return True
    return False


def _check_driver(driver: Any, manifest: dict[str, Any], cure: str) -> str | None:
    """Returns why the driver or a GPU cannot run the wheel, if it cannot."""

    def query(function: Any, *arguments: int) -> int:
        answer = ctypes.c_int()
        function(ctypes.byref(answer), *arguments)
        return answer.value

    version = query(driver.cuDriverGetVersion)
    driver_cuda, wheel_cuda = (
        (version // 1000, version % 1000 // 10),
        tuple(manifest["hook"]["cuda"]),
    )
    if version and driver_cuda[0] < wheel_cuda[0]:
        problem = (
            f"the NVIDIA driver supports CUDA {driver_cuda[0]}.{driver_cuda[1]}, and this wheel "
            f"needs {wheel_cuda[0]}. Update it to {manifest['minimum_driver']} or later"
        )
        if driver_cuda[0] == 12 and manifest["backend"] == "cuda13":
            requirement = f"llama-cpp-python[cuda12]=={manifest['version']}"
            return f'{problem}, or run: pip install "{requirement}"'
        return f"{problem}."
    status = driver.cuInit(0)
    if status == _NO_DEVICE:
        return f"it found no device. {manifest['no_device']}"
    if status:
        return f"the NVIDIA driver did not start (error {status}). {cure}"
    for index in range(query(driver.cuDeviceGetCount)):
        device = query(driver.cuDeviceGet, index)
        major, minor = (query(driver.cuDeviceGetAttribute, key, device) for key in _CAPABILITY)
        gpu, built = major * 10 + minor, manifest["architectures"]
        if not covers(built, gpu, ptx=driver_cuda >= wheel_cuda):
            name = ctypes.create_string_buffer(256)
            driver.cuDeviceGetName(name, len(name), device)
            backend = "cuda12" if gpu < 75 and wheel_cuda[0] > 12 else manifest["backend"]
            target = gpu if gpu in manifest["hook"]["buildable"] else "90-virtual"
            return (
                f"GPU {index} ({name.value.decode(errors='replace')}) has architecture {gpu}, and "
                f"the wheel's code ({', '.join(built)}) does not cover it with this driver. Hide "
                "it with CUDA_VISIBLE_DEVICES, or run: "
                f"llama-build build {backend} -o arch={target}"
            )
    return None


def covers(architectures: list[str], gpu: int, *, ptx: bool) -> bool:
    """Says whether a GPU can run this code, with every kernel that ggml will choose for it.

    `ptx` says whether the driver is new enough to compile this toolkit's PTX. ggml chooses kernels
    by the newest architecture in the wheel that is not newer than the GPU, even if the GPU cannot
    run that code. Older PTX lacks those kernels.
    """
    assumed = max((n for n in map(_number, architectures) if n <= gpu), default=0)
    needed = max((level for level in _KERNEL_LEVELS if level <= assumed), default=0)
    return any(_runs(name, gpu, ptx) and _number(name) >= needed for name in architectures)


def _number(name: str) -> int:
    return int(name.partition("_")[2].rstrip("af"))


def _runs(name: str, gpu: int, ptx: bool) -> bool:
    """Says whether the driver can run one piece of code, such as `sm_120f`, on a GPU."""
    number, is_ptx = _number(name), name.startswith("compute")
    if gpu < number or (is_ptx and not ptx):
        return False
    if name.endswith("a"):
        return gpu == number
    return gpu // 10 == number // 10 or (is_ptx and not name.endswith("f"))
