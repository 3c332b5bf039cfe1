"""Compiles the whole CUDA module in our way and in upstream's, and compares times and kernels."""

from __future__ import annotations

import functools
import sysconfig
from pathlib import Path

import building
import runs
import stock

from llama_build.compile import cross
from llama_build.plugin import SetupContext
from llama_build.toolchain import sdk

ARCHITECTURE = "90"
_MODULE = "libggml-cuda.so"


def build_stock(folder: Path, jobs: int, *more_flags: str) -> runs.Run:
    """Builds upstream's module with its own flags and the system's compiler, and our toolkit."""
    plan, channel = building.fetch_tools("cuda13", arch=ARCHITECTURE), stock.SETTINGS.conda_channel
    (folder / "toolkit").mkdir(parents=True, exist_ok=True)
    tools = plan.toolchain.provide(channel, stock.CACHE, folder, None)
    context = SetupContext(
        sdks={s.name: sdk.provide(s, plan.request, channel, stock.CACHE) for s in plan.recipe.sdks},
        folder=folder / "toolkit",
        build=folder,
        compiler=tools.compiler,
        link_stub=functools.partial(cross.link_stub, tools, plan.platform, folder),
    )
    assert plan.recipe.setup
    ours = plan.recipe.setup(context).defines
    scripts = Path(sysconfig.get_path("scripts"))
    flags = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={scripts / 'ninja'}", "-DCMAKE_BUILD_TYPE=Release"]
    flags += ["-DGGML_CUDA=ON", f"-DCMAKE_CUDA_ARCHITECTURES={ARCHITECTURE}", "-DGGML_CCACHE=OFF"]
    flags += [f"-D{name}={ours[name]}" for name in ("CMAKE_CUDA_COMPILER", "CUDAToolkit_ROOT")]
    flags += [
        f"-DLLAMA_BUILD_{name}=OFF" for name in ("COMMON", "TESTS", "TOOLS", "EXAMPLES", "APP")
    ]
    llama_cpp = plan.source.tree / "vendor/llama.cpp"
    runs.run(scripts / "cmake", "-S", llama_cpp, "-B", folder / "build", *flags, *more_flags)
    return runs.run(scripts / "ninja", "-C", folder / "build", f"-j{jobs}", "ggml-cuda")
