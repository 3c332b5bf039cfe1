from __future__ import annotations

from llama_build.plugin import Request
from llama_build.toolchain import llvm
from llama_build.toolchain.base import Toolchain
from llama_build.toolchain.system import System


def default(host: str, target: str) -> str:
    return "llvm" if llvm.serves(host, target) else "system"


def for_request(request: Request) -> Toolchain:
    kind = llvm.Llvm if request.toolchain == "llvm" else System
    return kind(request.host.platform, request.platform)
