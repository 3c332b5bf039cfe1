from __future__ import annotations

from llama_build.plugin import Host, Request
from llama_build.toolchain import llvm, zig
from llama_build.toolchain.base import Toolchain
from llama_build.toolchain.system import System


def default(host: Host, target: str) -> str:
    if target == zig.TARGET:
        return "zig"
    return "llvm" if host.glibc and llvm.serves(host.platform, target) else "system"


def for_request(request: Request) -> Toolchain:
    kinds: dict[str, type[llvm.Llvm | zig.Zig | System]] = {"llvm": llvm.Llvm, "zig": zig.Zig}
    return kinds.get(request.toolchain, System)(request.host.platform, request.platform)
