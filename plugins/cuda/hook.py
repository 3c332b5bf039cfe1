"""Run by the loader before the CUDA module: explains what would otherwise abort inside ggml."""

from __future__ import annotations

import ctypes
import os
import sys
from pathlib import Path
from typing import Any

_NO_DEVICE = 100
_CAPABILITY = (75, 76)  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR


def before_load(manifest: dict[str, Any]) -> str | None:
    missing = [name for name in manifest["hook"]["runtime"] if not _preload(name, manifest)]
    if missing and missing[0] not in manifest["system_libraries"]:
        extra = f"llama-cpp-python[{manifest['backend']}]=={manifest['version']}"
        raise OSError(f'{missing[0]} is missing. Set CUDA_HOME, or run: pip install "{extra}"')
    cure = manifest["system_libraries"]["libcuda.so.1"]
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return f"the NVIDIA driver (libcuda.so.1) is missing. {cure}"
    if missing:
        return f"{missing[0]} is missing. {cure}"
    return _examine(driver, manifest, cure)


def _preload(name: str, manifest: dict[str, Any]) -> bool:
    """Prefers the extra's copy, then the linker's, then a toolkit's."""
    sites = [Path(__file__).absolute().parents[1], *filter(Path.is_absolute, map(Path, sys.path))]
    packaged = [site / f / name for site in sites for f in manifest["hook"].get("folders", ())]
    homes = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    for candidate in (*packaged, name, *(Path(home, "lib64", name) for home in homes if home)):
        try:
            ctypes.CDLL(str(candidate))
        except OSError:
            continue
        return True
    return False


def _examine(driver: Any, manifest: dict[str, Any], cure: str) -> str | None:
    def ask(function: Any, *arguments: int) -> int:
        answer = ctypes.c_int()
        function(ctypes.byref(answer), *arguments)
        return answer.value

    version = ask(driver.cuDriverGetVersion)
    offered, needed = (version // 1000, version % 1000 // 10), tuple(manifest["hook"]["cuda"])
    if version and offered[0] < needed[0]:
        other = ' or run: pip install "llama-cpp-python[cuda12]=={version}"'.format(**manifest)
        return (
            f"the NVIDIA driver supports CUDA {offered[0]}.{offered[1]}, and this wheel needs "
            f"{needed[0]}. Update it to {manifest['minimum_driver']} or later"
            + (f",{other}" if offered[0] == 12 and manifest["backend"] == "cuda13" else ".")
        )
    status = driver.cuInit(0)
    if status == _NO_DEVICE:
        return f"it found no device. {manifest['no_device']}"
    if status:
        return f"the NVIDIA driver did not start (error {status}). {cure}"
    for index in range(ask(driver.cuDeviceGetCount)):
        device = ask(driver.cuDeviceGet, index)
        major, minor = (ask(driver.cuDeviceGetAttribute, which, device) for which in _CAPABILITY)
        gpu, built = major * 10 + minor, manifest["architectures"]
        if not covers(built, gpu, ptx=offered >= needed):
            name = ctypes.create_string_buffer(256)
            driver.cuDeviceGetName(name, len(name), device)
            backend = "cuda12" if gpu < 75 and needed[0] > 12 else manifest["backend"]
            return (
                f"GPU {index} ({name.value.decode(errors='replace')}) has architecture {gpu}, and "
                f"with this driver can run none of the wheel's code ({', '.join(built)}). Hide it "
                f"with CUDA_VISIBLE_DEVICES, or run: llama-build build {backend} -o arch={gpu}"
            )
    return None


def covers(architectures: list[str], gpu: int, *, ptx: bool) -> bool:
    """`ptx` says whether the driver is new enough to compile this toolkit's PTX."""
    for name in architectures:
        form, _, target = name.partition("_")
        number = int(target.rstrip("a"))
        if target.endswith("a"):
            fits = gpu == number
        else:
            fits = gpu >= number and (form == "compute" or gpu // 10 == number // 10)
        if fits and (form == "sm" or ptx):
            return True
    return False
