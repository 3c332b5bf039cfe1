"""Run by the loader before the HIP module: sets ROCm's variables, unless the user has."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

_TOPOLOGY = Path("/sys/class/kfd/kfd/topology/nodes")
_OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"
_UNIFIED = "GGML_CUDA_ENABLE_UNIFIED_MEMORY"
_HIP_DEVICES = "HIP_VISIBLE_DEVICES"
_CUDA_DEVICES = "CUDA_VISIBLE_DEVICES"  # HIP reads it if it lacks its own.


class Gpu(NamedTuple):
    target: str
    uuid: str = ""


def before_load(manifest: dict[str, Any]) -> str | None:
    """Sets ROCm's variables, and returns why the module cannot be used, if it cannot."""
    gpus = visible(kernel_gpus(_TOPOLOGY), dict(os.environ))
    roots = _roots_in(Path(os.environ.get("ROCM_PATH") or "/opt/rocm"))
    runtime = next(iter(manifest["system_libraries"]))
    rocm = next((root for root in roots if (root / "lib" / runtime).exists()), roots[0])
    variables, problem, warning = decide(manifest, gpus, _rocblas_targets(rocm), dict(os.environ))
    if problem:
        return problem
    os.environ.update(variables)
    if warning:
        warnings.warn(warning, RuntimeWarning, stacklevel=2)
    return None


def _roots_in(folder: Path) -> list[Path]:
    """Returns the places of ROCm's files. Newer releases use `core` or `core-VERSION` inside."""
    return [folder, *map(Path, newest_first(map(str, folder.glob("core*"))))]


def newest_first(cores: Iterable[str]) -> list[str]:
    """Sorts `core-VERSION` folders. Plain `core`, which is the chosen one, comes before all."""

    def key(path: str) -> list[int]:
        return [-int(number) for number in re.findall(r"\d+", Path(path).name)]

    return sorted(cores, key=key)


def kernel_gpus(topology: Path) -> list[Gpu]:
    """Returns the GPUs in ROCm's order. It asks the kernel, since ROCm must not start yet."""
    gpus = []
    for node in sorted(topology.glob("[0-9]*"), key=lambda path: int(path.name)):
        try:
            text = (node / "properties").read_text("latin-1")
        except OSError:  # A container is denied the nodes that it was not given.
            continue
        properties = {name: int(value) for name, value in re.findall(r"(?m)^(\w+) (\d+)$", text)}
        if properties.get("gfx_target_version"):
            uuid = f"gpu-{properties['unique_id']:016x}" if properties.get("unique_id") else ""
            gpus.append(Gpu(target_name(properties["gfx_target_version"]), uuid))
    return gpus


def target_name(number: int) -> str:
    """Returns the target for the kernel's `gfx_target_version`: 90402 is gfx942."""
    return f"gfx{number // 10000}{number // 100 % 100}{number % 100:x}"


def override_for(name: str) -> str:
    """Returns the value of HSA_OVERRIDE_GFX_VERSION that selects a target."""
    return f"{name[3:-2]}.{name[-2]}.{int(name[-1], 16)}"


def visible(gpus: list[Gpu], environ: dict[str, str]) -> list[str]:
    """Returns the targets of the GPUs that the environment's variables leave visible."""
    if "ROCR_VISIBLE_DEVICES" in environ:
        gpus = _listed(gpus, environ["ROCR_VISIBLE_DEVICES"], repeat_ends_list=True)
    hip_list = environ.get(_HIP_DEVICES) or environ.get(_CUDA_DEVICES)
    if hip_list:
        gpus = _listed(gpus, hip_list, repeat_ends_list=False)
    return [gpu.target for gpu in gpus]


def _listed(gpus: list[Gpu], text: str, *, repeat_ends_list: bool) -> list[Gpu]:
    """Reads a list of indexes and UUIDs, which ends at the first entry that names no GPU."""
    chosen: list[int] = []
    for entry in text.lower().split(","):
        word = entry.strip()
        is_uuid = word.startswith("gpu-") and word != "gpu-"  # It may be cut short.
        matches = [
            index
            for index, gpu in enumerate(gpus)
            if word == str(index) or (is_uuid and gpu.uuid.startswith(word))
        ]
        if len(matches) != 1 or (repeat_ends_list and matches[0] in chosen):
            break
        if matches[0] not in chosen:
            chosen.append(matches[0])
    return [gpus[index] for index in chosen]


def _rocblas_targets(rocm: Path) -> set[str]:
    """Returns the targets that rocBLAS has kernels for; empty if they cannot be found."""
    override = os.environ.get("ROCBLAS_TENSILE_LIBPATH")
    folders = [Path(override)] if override else [rocm / "lib/rocblas/library"]
    folders += Path("/usr").glob("lib*/*-linux-gnu/rocblas/*/library")
    folders += Path("/usr").glob("lib*/rocblas/library")
    files = next((list(folder.iterdir()) for folder in folders if folder.is_dir()), [])
    return {name for file in files for name in re.findall(r"gfx[0-9a-f]{3,4}", file.name)}


def decide(
    manifest: dict[str, Any], gpus: list[str], rocblas: set[str], environ: dict[str, str]
) -> tuple[dict[str, str], str, str]:
    """Returns the variables to set, why the module must not load, and a warning."""
    data, built = manifest["hook"], set(manifest["architectures"])
    usable = built & rocblas if rocblas else built
    variables, warning = {}, ""
    if _OVERRIDE not in environ and not set(gpus) <= usable:
        cards = [gpu for gpu in gpus if gpu not in data["apus"]]
        may_hide = _HIP_DEVICES not in environ and _CUDA_DEVICES not in environ
        # Beside a card, the processor's own graphics would only slow it down.
        if cards and cards != gpus and may_hide:
            indexes = [str(index) for index, gpu in enumerate(gpus) if gpu in cards]
            variables[_HIP_DEVICES] = ",".join(indexes)
            gpus = cards
        unsupported = [gpu for gpu in gpus if gpu not in usable]
        if unsupported:
            # The override applies to every GPU, so all of them must be able to share it.
            stand_ins = {data["stand_ins"].get(gpu, gpu) for gpu in gpus}
            if len(stand_ins) > 1 or not stand_ins <= usable:
                return {}, _unsupported_gpu_message(manifest, unsupported[0], rocblas), ""
            variables[_OVERRIDE] = override_for(stand_ins.pop())
    if data["uma"] and _UNIFIED not in environ:
        variables[_UNIFIED] = "1"
        discrete = [gpu for gpu in gpus if gpu not in data["apus"]]
        if discrete:
            warning = (
                f"Unified memory is on, but {discrete[0]} is a discrete card, which it slows "
                f"badly. Set {_UNIFIED}=0, or uninstall llama-cpp-backend-{manifest['backend']}."
            )
    return variables, "", warning


def _unsupported_gpu_message(manifest: dict[str, Any], gpu: str, rocblas: set[str]) -> str:
    target = gpu if not rocblas or gpu in rocblas else manifest["hook"]["stand_ins"].get(gpu, gpu)
    hide = "Hide it with HIP_VISIBLE_DEVICES, or run: llama-build build"
    if rocblas and target not in rocblas:
        return f"this rocBLAS has no kernels for the GPU ({gpu}). {hide} vulkan"
    return (
        f"the GPU is a {gpu}, and this wheel has code for {', '.join(manifest['architectures'])}. "
        f"{hide} {manifest['backend']} -o arch={target}"
    )
