"""Metal, for Apple silicon. The core requires it there, as a stock build includes it."""

from __future__ import annotations

import re

from llama_build.errors import PrerequisiteError
from llama_build.plugin import Backend, Option, Recipe, Request


def _macos(text: str) -> str:
    if not re.fullmatch(r"\d\d(\.\d)?", text) or float(text) < 13.3:
        raise ValueError("it must be a macOS version from 13.3, such as 14.0")
    return text


def _recipe(request: Request) -> Recipe:
    source, target = request.source, request.options["deployment-target"]
    return Recipe(
        defines={
            source.option("GGML_METAL", "LLAMA_METAL"): True,
            # Otherwise ggml looks for its shaders beside the Python executable.
            source.option("GGML_METAL_EMBED_LIBRARY", "LLAMA_METAL_EMBED_LIBRARY"): True,
            "CMAKE_OSX_ARCHITECTURES": "arm64",
            "CMAKE_OSX_DEPLOYMENT_TARGET": target,
        },
        module="ggml-metal",
        definition="GGML_USE_METAL",
        symbol="ggml_backend_metal_init",
    )


def _preflight(request: Request) -> None:
    if request.host.translated:
        raise PrerequisiteError(
            "this Python is an Intel program under Rosetta, so it could neither verify nor use "
            "an arm64 wheel.",
            "install an arm64 Python, then: arch -arm64 python3 -m llama_build build metal",
        )
    if not request.host.platform.startswith("macos"):
        raise PrerequisiteError(
            "metal builds only on macOS, because it needs Apple's SDK.",
            "on a Mac: llama-build build metal\n"
            "to prepare its project here: llama-build stage metal --platform macos-arm64 --out DIR",
        )


BACKEND = Backend(
    name="metal",
    summary="Apple silicon GPUs",
    recipe=_recipe,
    preflight=_preflight,
    platforms=("macos-arm64",),
    default_on=("macos-arm64",),
    options=(
        Option("deployment-target", "The oldest macOS to run on", default="13.3", parse=_macos),
    ),
    load_order=20,
    no_device="Virtual machines often have no Metal device; set LLAMA_CPP_BACKEND=cpu there.",
)
