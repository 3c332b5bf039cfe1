"""The core: `cpu` for any machine, and `cpu-native` for this one."""

from __future__ import annotations

from llama_build.errors import InputError
from llama_build.plugin import Backend, Recipe, Request

# ggml's x86 switches, each with the CPU features that it makes the compiler use.
_X86 = {
    "GGML_SSE42": ("sse4_2",),
    "GGML_AVX": ("avx",),
    "GGML_F16C": ("f16c",),
    "GGML_FMA": ("fma",),
    "GGML_BMI2": ("bmi2",),
    "GGML_AVX2": ("avx2",),
    "GGML_AVX_VNNI": ("avx_vnni",),
    "GGML_AVX512": ("avx512f", "avx512cd", "avx512vl", "avx512dq", "avx512bw"),
    "GGML_AVX512_VBMI": ("avx512vbmi",),
    "GGML_AVX512_VNNI": ("avx512_vnni",),
    "GGML_AVX512_BF16": ("avx512_bf16",),
    "GGML_AMX_TILE": ("amx_tile",),
    "GGML_AMX_INT8": ("amx_int8",),
}
_ARM = {"asimddp", "asimdhp", "atomics", "bf16", "i8mm", "sme", "sve", "sve2"}


def _portable(request: Request) -> Recipe:
    every_level = {"GGML_CPU_ALL_VARIANTS": True} if request.source.modular else {}
    return Recipe(
        defines={request.source.option("GGML_NATIVE", "LLAMA_NATIVE"): False},
        wheel_defines=every_level,
    )


def _native(request: Request) -> Recipe:
    if request.platform != request.host.platform:
        raise InputError(
            f"cpu-native is tuned to this machine, so it cannot be built for {request.platform}.",
            f"llama-build build cpu --platform {request.platform}",
        )
    defines = {request.source.option("GGML_NATIVE", "LLAMA_NATIVE"): True}
    features = request.host.cpu_features
    if not request.source.modular:
        return Recipe(defines=defines, cpu_features=tuple(sorted(features)))
    if not request.platform.endswith("x86_64"):
        return Recipe(defines=defines, cpu_features=tuple(sorted(features & _ARM)))
    # Named switches in place of -march=native: the module can then test a CPU for exactly the
    # instructions that it uses, and refuse it instead of crashing.
    switches = {
        name: features.issuperset(needs)
        for name, needs in _X86.items()
        if name in request.source.options
    }
    return Recipe(
        defines=defines,
        wheel_defines={"GGML_NATIVE": False, **switches},
        cpu_features=tuple(need for name, on in switches.items() if on for need in _X86[name]),
    )


BACKENDS = [
    Backend(
        name="cpu",
        summary="The portable core, with one module per CPU level",
        recipe=_portable,
        layout="core",
        proof={"linux-x86_64": "ran on hardware"},
    ),
    Backend(
        name="cpu-native",
        summary="The core with one module, for this machine's CPU; quickest to build",
        recipe=_native,
        layout="core",
        portable=False,
        proof={"linux-x86_64": "ran on hardware"},
    ),
]
