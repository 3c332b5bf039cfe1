"""An example of a plugin: a plain backend, with its detection and one known failure.

It builds ggml's RPC module, because that needs no SDK. For real use there is the built-in `rpc`.
"""

from __future__ import annotations

from llama_build.plugin import Backend, DeviceMatch, KnownFailure, Machine, Recipe, Request


def recipe(request: Request) -> Recipe:
    return Recipe(
        defines={request.source.option("GGML_RPC", "LLAMA_RPC"): True},
        module="ggml-rpc",
        symbol="ggml_backend_rpc_init",
        cpu_minutes=1,
    )


def detect(machine: Machine) -> DeviceMatch:
    servers = machine.read("/etc/my-rpc/servers", keep=r"^\S+:\d+$").splitlines()
    if not servers:
        return DeviceMatch("/etc/my-rpc/servers names no server")
    return DeviceMatch("/etc/my-rpc/servers names a server", rank=10, devices=servers)


BACKEND = Backend(
    name="my-rpc",
    summary="An example: devices of other machines",
    recipe=recipe,
    platforms=("linux-x86_64", "linux-aarch64"),
    detect=detect,
    no_device="This example connects to no server. Use: llama-build install rpc",
    signatures=(
        KnownFailure(
            r"RPC handshake failed for (\S+)",
            cause=r"What listens at \1 is no RPC server.",
            fix="Check the port in /etc/my-rpc/servers.",
            examples=("RPC handshake failed for 127.0.0.1:80",),
        ),
    ),
)
