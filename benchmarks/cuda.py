"""Compiles the whole CUDA module in our way and in upstream's, and compares times and kernels."""

from __future__ import annotations

import functools
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

import building
import runs
import stock
from elftools.elf.elffile import ELFFile

from llama_build.compile import compiler, cross
from llama_build.plan.model import Plan
from llama_build.plan.session import open_session
from llama_build.platforms import LINUX_X86_64
from llama_build.plugin import Sdk, SetupContext
from llama_build.system import progress
from llama_build.toolchain import conda, sdk

_MODULE = "libggml-cuda.so"
_INSTRUCTION_BYTES, _STUB_INSTRUCTIONS = 16, 40
_TRAP = b"\x5c\x79"  # The instruction BPT.TRAP begins with these bytes.
# These are the needs of a Q4_K_M model of 7 or 8 billion weights.
FOR_MODEL = {"weight-types": "q4_k,q6_k", "head-sizes": "128"}


def measure(home: Path, backend: str, arch: str) -> dict[str, Any]:
    """Measures three cold builds: upstream's, and beside it ours, whole and for one model."""
    plan = building.fetch_tools(backend, arch=arch)
    folder = home / "cuda-stock"
    shutil.rmtree(folder, ignore_errors=True)
    ours, theirs = runs.side_by_side(
        lambda: (
            build_ours(home / "cuda-whole", backend, arch=arch),
            build_ours(home / "cuda-for-model", backend, arch=arch, **FOR_MODEL),
        ),
        lambda: build_stock(plan, folder),
    )
    whole, for_model = ours
    times = {"ours": whole.cpu, "for_model": for_model.cpu, "stock": theirs.cpu}
    return {"backend": backend, "arch": arch, **times, **compare(whole.folder, folder)}


def build_ours(home: Path, backend: str, **options: str) -> runs.Run:
    """Builds only the backend's wheel, in a new cache."""
    pairs = [f"{name}={value}" for name, value in options.items()]
    env = {"LLAMA_BUILD_CACHE": str(building.cold_cache(home))}
    return runs.run(runs.PYTHON, __file__, backend, *pairs, env=env)


def build_stock(plan: Plan, folder: Path) -> runs.Run:
    """Builds upstream's module with its own flags and the system's compiler, and our toolkit."""
    channel = stock.SETTINGS.conda_channel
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
    ours = {**plan.defines, **plan.recipe.setup(context).defines}
    scripts = Path(sysconfig.get_path("scripts"))
    flags = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={scripts / 'ninja'}", "-DCMAKE_BUILD_TYPE=Release"]
    flags += ["-DGGML_CUDA=ON", "-DGGML_CCACHE=OFF"]
    for name in ("CMAKE_CUDA_ARCHITECTURES", "CMAKE_CUDA_COMPILER", "CUDAToolkit_ROOT"):
        flags.append(f"-D{name}={ours[name]}")
    for name in ("COMMON", "TESTS", "TOOLS", "EXAMPLES", "APP"):
        flags.append(f"-DLLAMA_BUILD_{name}=OFF")
    with open_session({"patches": "none"}, progress.Progress()) as session:
        llama_cpp = session.source().tree / "vendor/llama.cpp"
    runs.run(scripts / "cmake", "-S", llama_cpp, "-B", folder / "build", *flags)
    return runs.run(scripts / "ninja", "-C", folder / "build", f"-j{runs.HALF}", "ggml-cuda")


def compare(our_folder: Path, stock_folder: Path) -> dict[str, int]:
    """Counts upstream's distinct kernels, and those whose machine code our module lacks.

    Stubs are left out. They print an error and stop, and hold the place of that text in their
    file, which moves when files are grouped.
    """
    ours, theirs = (
        kernel_code(next((folder / "build").rglob(_MODULE)))
        for folder in (our_folder, stock_folder)
    )
    kernels = {code for code in theirs if not _is_stub(code)}
    return {"kernels": len(kernels), "changed": len(kernels - ours)}


def _is_stub(code: bytes) -> bool:
    starts = range(0, len(code), _INSTRUCTION_BYTES)
    return len(starts) <= _STUB_INSTRUCTIONS and any(code.startswith(_TRAP, at) for at in starts)


def kernel_code(file: Path) -> set[bytes]:
    """Returns each kernel's machine code. Names are left out: they depend on the file."""
    tool = Sdk("cuobjdump", ("cuda-cuobjdump=13.0",))
    prefix = conda.provide(tool, LINUX_X86_64, stock.SETTINGS.conda_channel, stock.CACHE)
    kernels = set()
    with tempfile.TemporaryDirectory() as folder:
        runs.run(prefix / "bin/cuobjdump", "--extract-elf", "all", file, cwd=Path(folder))
        for cubin in Path(folder).iterdir():
            with cubin.open("rb") as stream:
                sections = ELFFile(stream).iter_sections("SHT_PROGBITS")
                kernels |= {each.data() for each in sections if each.name.startswith(".text.")}
    return kernels


def _build_module(backend: str, *pairs: str) -> None:
    with open_session({"jobs": runs.HALF}, progress.Lines()) as session:
        [plan] = session.plans([backend], dict(pair.split("=") for pair in pairs), {})
        job = compiler.prepare(plan, session.settings)
        compiler.build_wheel(job, session.settings, session.cache)


if __name__ == "__main__":
    _build_module(*sys.argv[1:])
