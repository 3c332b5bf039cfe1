"""The default on Linux: a pinned clang and an old sysroot, so no compiler need be installed."""

from __future__ import annotations

import os
import platform
from dataclasses import dataclass
from pathlib import Path

from llama_build.cache import Cache
from llama_build.errors import PrerequisiteError
from llama_build.files import digest, sha256
from llama_build.plugin import Sdk
from llama_build.toolchain import conda
from llama_build.toolchain.base import Tools

_HERE = Path(__file__).parent
_FILE = _HERE / "llvm.cmake"
HOSTS = ("linux-x86_64",)

# libllvm 22.1.2 never finishes compiling ggml's AMX kernels; 22.1.8 does.
LLVM = Sdk(
    "llvm",
    (
        "clang-22=22.1",
        "libllvm22=22.1.8",
        "lld=22.1",
        "binutils_impl_linux-64",
        "cmake=4.4",
        "ninja=1.13",
    ),
    runs_on="host",
    lock=_HERE / "locks/llvm.json",
)
# gcc 8's libstdc++ is the newest that manylinux_2_28 systems have.
SYSROOTS = {
    "linux-x86_64": Sdk(
        "sysroot-x86_64",
        (
            "sysroot_linux-64=2.28",
            "libstdcxx-devel_linux-64=8.5",
            "libgcc-devel_linux-64=8.5",
            "libstdcxx-ng=8.5",
            "libgcc-ng=8.5",
        ),
        lock=_HERE / "locks/sysroot-x86_64.json",
    ),
}
TARGETS = tuple(SYSROOTS)
SDKS = (LLVM, *SYSROOTS.values())


def serves(host: str, target: str) -> bool:
    return host in HOSTS and target in SYSROOTS


def _link_runtime(root: Path) -> None:
    """conda keeps libgcc_s in lib/, where clang does not look."""
    for folder in root.glob("lib/gcc/*/*"):
        for library in root.glob("lib/libgcc_s.so*"):
            (folder / library.name).symlink_to(f"../../../{library.name}")


@dataclass(frozen=True)
class Llvm:
    host: str
    target: str

    def identity(self) -> str:
        if not serves(self.host, self.target):
            raise PrerequisiteError(
                f"the llvm toolchain cannot build for {self.target} on {self.host}.",
                f"on a {self.target} machine, use: --toolchain system",
            )
        library, version = platform.libc_ver()
        if library != "glibc" or tuple(map(int, version.split(".")[:2])) < (2, 28):
            raise PrerequisiteError(
                "the llvm toolchain runs only on glibc 2.28 or later.", "use: --toolchain system"
            )
        sysroot = SYSROOTS[self.target]
        return digest(conda.key(LLVM, self.host), conda.key(sysroot, self.target), sha256(_FILE))

    def provide(self, channel: str, cache: Cache) -> Tools:
        llvm = conda.provide(LLVM, self.host, channel, cache)
        sysroot = conda.provide(SYSROOTS[self.target], self.target, channel, cache, _link_runtime)
        return Tools(
            cmake=llvm / "bin/cmake",
            ninja=llvm / "bin/ninja",
            path=[str(llvm / "bin"), *os.defpath.split(os.pathsep)],
            env={
                "CMAKE_TOOLCHAIN_FILE": str(_FILE),
                "WHEEL_LLVM": str(llvm),
                "WHEEL_TARGET_ROOT": str(sysroot),
                "WHEEL_MACHINE": self.target.partition("-")[2],
            },
        )
