"""Run by the loader around the RPC module: it connects to the servers in LLAMA_CPP_RPC_SERVERS.

`python -m llama_cpp_backend_rpc.hook HOST:PORT` serves this machine's CPU, so that the gate has a
device. The protocol has no authentication.
"""

from __future__ import annotations

import ctypes
import os
import sys
from pathlib import Path
from typing import Any

_POINTER, _SIZE, _TEXT = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p


def _servers() -> list[str]:
    return os.environ.get("LLAMA_CPP_RPC_SERVERS", "").replace(",", " ").split()


def before_load(manifest: dict[str, Any]) -> str | None:
    return None if _servers() else "it has no server. Set LLAMA_CPP_RPC_SERVERS=HOST:PORT."


def after_load(function: Any, registry: int) -> list[int]:
    find = function("ggml_backend_reg_get_proc_address", _POINTER, _POINTER, _TEXT)
    add = ctypes.CFUNCTYPE(_POINTER, _TEXT)(find(registry, b"ggml_backend_rpc_add_server"))
    registries = []
    for server in _servers():
        if server_registry := add(server.encode()):
            function("ggml_backend_register", None, _POINTER)(server_registry)
            registries.append(server_registry)
    return registries


def _serve(endpoint: str) -> None:
    from llama_cpp._ggml import libggml

    libggml.ggml_backend_dev_by_name.restype = _POINTER
    devices = (_POINTER * 1)(libggml.ggml_backend_dev_by_name(b"CPU"))
    [module] = Path(__file__).parent.glob("*ggml-rpc.*")
    start = ctypes.CDLL(str(module)).ggml_backend_rpc_start_server
    start.argtypes = [_TEXT, _TEXT, _SIZE, _SIZE, _POINTER]
    start(endpoint.encode(), None, max((os.cpu_count() or 1) // 2, 1), 1, devices)


if __name__ == "__main__":
    _serve(sys.argv[1])
