"""Gives a plugin what it needs in order to build for a machine that is not at hand."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from llama_build.errors import BuildError
from llama_build.platforms import Platform
from llama_build.system import host, process
from llama_build.system.cache import Cache
from llama_build.toolchain.base import Toolchain, Tools
from llama_build.toolchain.llvm import Llvm


def host_toolchain(toolchain: Toolchain, channel: str, cache: Cache, work: Path) -> Path:
    """Returns a CMake toolchain file that builds for the machine on which `toolchain` runs."""
    # zig would first take minutes to compile its runtimes for this machine too.
    llvm = Llvm(toolchain.host, toolchain.host)
    native = (
        llvm
        if llvm.can_build and host.current().glibc
        else replace(toolchain, target=toolchain.host)
    )
    env = native.provide(channel, cache, work, None).env
    file = work / "host.cmake"
    # CMake's own test compiles fail if this variable names another file than the one in use.
    variables = {**env, "CMAKE_TOOLCHAIN_FILE": file.as_posix()}
    lines = [f"set(ENV{{{name}}} [==[{value}]==])" for name, value in variables.items()]
    if included := env.get("CMAKE_TOOLCHAIN_FILE"):
        lines.append(f"include([==[{Path(included).as_posix()}]==])")
    _write_if_changed(file, "\n".join(lines) + "\n")
    return file


def link_stub(
    tools: Tools, platform: Platform, work: Path, name: str, functions: Iterable[str]
) -> Path:
    """Builds a library of empty functions, and returns the file that a linker takes for it."""
    folder = work / "stubs"
    source, library = folder / f"{name}.c", folder / name
    if platform.is_windows:
        prefix, linked = "__declspec(dllexport) ", library.with_suffix(".lib")
        flags = ["-O2", f"-Wl,--out-implib,{linked}"]
    else:
        prefix, linked = "", library
        flags = ["-fPIC", "-nostdlib", f"-Wl,-soname,{name}"]
    text = "".join(f"{prefix}void {function}(void) {{}}\n" for function in sorted(set(functions)))
    if _write_if_changed(source, text) or not linked.exists():
        linked.unlink(missing_ok=True)
        command = [*tools.compiler.c, "-shared", *flags, str(source), "-o", str(library)]
        result = process.run(command, env={**os.environ, **tools.env})
        if result.status:
            raise BuildError(
                f"cannot make a stand-in for {name}:\n{result.transcript}",
                "check the compiler with: llama-build build cpu",
            )
    return linked


def _write_if_changed(file: Path, text: str) -> bool:
    """Writes a file unless it has this text, so that nothing is rebuilt. Says whether it wrote."""
    if file.is_file() and file.read_text("utf-8") == text:
        return False
    file.parent.mkdir(exist_ok=True)
    file.write_text(text, "utf-8")
    return True
