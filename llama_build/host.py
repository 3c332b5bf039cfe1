"""Facts about the building machine."""

from __future__ import annotations

import functools
import platform
import re
import sys
import sysconfig

from llama_build import process
from llama_build.plugin import Host

_MACHINES = {"amd64": "x86_64", "x64": "x86_64", "arm64": "aarch64"}


def platform_name(system: str, machine: str) -> str:
    machine = _MACHINES.get(machine.lower(), machine.lower())
    if system == "Darwin":
        return f"macos-{machine.replace('aarch64', 'arm64')}"
    return f"{system.lower()}-{machine}"


@functools.cache
def current() -> Host:
    from archspec.cpu.detect import detected_info

    translated = False
    if sys.platform == "darwin":
        answer = process.run(["/usr/sbin/sysctl", "-in", "sysctl.proc_translated"], timeout=5)
        translated = answer.output.strip() == "1"
    return Host(
        platform=platform_name(platform.system(), platform.machine()),
        cpu_features=frozenset(detected_info().features),
        translated=translated,
        glibc=sys.platform != "linux" or platform.libc_ver()[0] == "glibc",
        tag=re.sub(r"[-. ]", "_", sysconfig.get_platform()).lower(),
    )
