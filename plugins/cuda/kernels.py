"""The options that leave kernels out of the module, and their values for given models."""

from __future__ import annotations

import re
from dataclasses import replace

from llama_build.errors import InputError
from llama_build.plugin import ModelFacts, Option, Recipe, Request

# The types that ggml has matrix kernels of their own for, apart from F32.
_TYPES = (
    *("F16", "BF16", "F8_E4M3", "MXFP4", "NVFP4", "Q1_0", "Q2_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1"),
    *("Q8_0", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ1_M", "IQ1_S", "IQ2_S", "IQ2_XS"),
    *("IQ2_XXS", "IQ3_S", "IQ3_XXS", "IQ4_NL", "IQ4_XS"),
)
_CACHE_TYPES = ("F16", "BF16", "F8_E4M3", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0")
_TYPES_DEFINE, _HEADS_DEFINE = "GGML_CUDA_ONLY_TYPES", "GGML_CUDA_ONLY_HEADS"
# Each of these is a share of the time of a whole build.
_FIXED_SHARE, _TYPE_SHARE, _HEAD_SHARE = 0.12, 0.02, 0.04


def _words(text: str) -> list[str]:
    return sorted(set(re.findall(r"[^\s,;]+", text.upper())))


def _parse_types(text: str, known: tuple[str, ...] = _TYPES) -> list[str]:
    for word in _words(text):
        if word not in known:
            raise ValueError(f"there is no type {word}; there are {', '.join(known)}")
    return _words(text)


def _parse_sizes(text: str) -> list[int]:
    for word in _words(text):
        if not re.fullmatch(r"[1-9][0-9]{0,4}", word):
            raise ValueError(f"{word!r} is not a size such as 128")
    return sorted(map(int, _words(text)))


OPTIONS = (
    Option(
        "weight-types",
        "Compile kernels only for these types, such as q4_k,q6_k; --for-model sets it",
        parse=_parse_types,
    ),
    Option(
        "head-sizes",
        "With weight-types, the head sizes that get FlashAttention; --for-model sets it",
        parse=_parse_sizes,
    ),
    Option(
        "cache-types",
        "With weight-types, the types of KV cache that get kernels besides f16, such as q8_0",
        parse=lambda text: _parse_types(text, _CACHE_TYPES),
    ),
)


def model_options(models: ModelFacts) -> dict[str, str]:
    """Returns the options for these models. The kernels of F16 serve F32 too."""
    types = sorted(models.weight_types.intersection(_TYPES)) or ["F16"]
    sizes = map(str, sorted(models.head_sizes))
    return {"weight-types": ",".join(types).lower(), "head-sizes": ",".join(sizes)}


def restrict(recipe: Recipe, request: Request) -> Recipe:
    """Returns the recipe with only the kernels that the request's options name, if any do."""
    weights, sizes, caches = (request.options[option.name] for option in OPTIONS)
    if not weights:
        if sizes or caches:
            problem = "head-sizes and cache-types only add to what weight-types names."
            raise InputError(problem, "add --for-model FILE, or leave them out")
        return recipe
    if _TYPES_DEFINE not in request.source.options:
        raise InputError(
            f"this llama-cpp-python {request.source.version} lacks cuda-kernel-choice.patch, so "
            "it cannot leave kernels out.",
            "build every kernel, or use the default source with its patches",
        )
    # Without FlashAttention, a quantised cache is multiplied as weights are.
    types = sorted({*weights, *(name for name in caches if name.startswith("Q"))})
    caches = sorted({"F16", *caches})
    heads = ", ".join(map(str, sizes))
    share = _FIXED_SHARE + _TYPE_SHARE * len(types) + _HEAD_SHARE * len(sizes)
    return replace(
        recipe,
        wheel_defines={
            **recipe.wheel_defines,
            _TYPES_DEFINE: ";".join(types),
            _HEADS_DEFINE: ";".join(map(str, sizes)),
            "GGML_CUDA_FA_QUANTS": ";".join(f"{name}-{name}" for name in caches).lower(),
        },
        restriction=f"weights of {', '.join(weights)}; heads of {heads or 'no size'}; "
        f"caches of {', '.join(caches)}",
        cpu_minutes=recipe.cpu_minutes * min(share, 1),
    )
