"""Environments for wheels that were built for another kind of machine than this one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from llama_build import host
from llama_build.cache import Cache
from llama_build.toolchain import llvm
from llama_build.verify.emulator import qemu, wine
from llama_build.verify.wheel import Wheel

SLOWDOWN = 10


class Emulator(Protocol):
    NAME: str
    PACKAGE: str

    def program(self) -> str | None: ...

    def create(
        self, folder: Path, wheels: Sequence[Wheel], channel: str, cache: Cache
    ) -> AbstractContextManager[tuple[tuple[str, ...], Mapping[str, str]]]:
        """Yields the command that starts the environment's Python, and its variables."""


def for_wheel(wheel: Wheel) -> Emulator | None:
    platforms = [tag.platform for tag in wheel.tags]
    if host.current().platform not in llvm.HOSTS:
        return None
    if all("linux" in platform and platform.endswith("aarch64") for platform in platforms):
        return qemu
    return wine if platforms == ["win_amd64"] else None
