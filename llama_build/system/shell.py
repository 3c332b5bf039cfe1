"""Writes commands, paths and variables as they are typed in each shell."""

from __future__ import annotations

import functools
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from llama_build.errors import InputError

SHELLS = ("sh", "cmd", "powershell")
_PROGRAMS = {"cmd": "cmd", "powershell": "powershell", "pwsh": "powershell", "bash": "sh"}


def cmake_args(defines: Mapping[str, str]) -> str:
    """Returns the value of CMAKE_ARGS that sets these defines.

    scikit-build-core splits it by POSIX rules on every system, and a ; means nothing to it.
    """
    arguments = (f"-D{name}={value}" for name, value in defines.items())
    return " ".join(
        shlex.quote(argument) if re.search(r"""[\s'"\\]""", argument) else argument
        for argument in arguments
    )


def build_assignments(defines: Mapping[str, str], env: Mapping[str, str], shell: str) -> str:
    """Returns the lines that set CMAKE_ARGS and these other variables."""
    variables = {"CMAKE_ARGS": cmake_args(defines), **env}
    return "\n".join(assignment(name, value, shell) for name, value in variables.items())


def assignment(name: str, value: str, shell: str) -> str:
    """Returns the line that sets an environment variable in this shell."""
    if shell == "sh":
        return f"export {name}={shlex.quote(value)}"
    if shell == "powershell":
        return f"$env:{name} = {_powershell_string(value)}"
    if unsafe := re.search(r'["%!\r\n]', value):
        raise InputError(f"cmd has no safe way to quote {unsafe[0]!r}.", "use --shell powershell")
    return f'set "{name}={value}"'


@functools.cache
def current() -> str:
    """Returns the kind of shell that the user types into. Only Windows has several."""
    if os.name != "nt":
        return "sh"
    import psutil

    with suppress(psutil.Error, OSError):
        for parent in psutil.Process().parents():
            if shell := _PROGRAMS.get(parent.name().lower().removesuffix(".exe")):
                return shell
    return "cmd"


def quote(word: str) -> str:
    """Returns an argument as it is typed in the user's shell."""
    if current() == "sh":
        return shlex.quote(word)
    # PowerShell would end a word such as -DX=1.0 at its dot.
    if re.fullmatch(r"-[\w=-]*|(?!-)[\w.:\\/=+-]+", word):
        return word
    # cmd knows only double quotes, and Windows allows none in a path.
    return f'"{word}"' if current() == "cmd" else _powershell_string(word)


def join(words: Iterable[str]) -> str:
    """Returns a command as it is typed in the user's shell."""
    return " ".join(map(quote, words))


def quote_path(path: Path) -> str:
    """Returns a path as it is typed in the user's shell, relative if it lies in this folder."""
    return quote(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))


def quote_program(path: Path) -> str:
    """Returns the start of a command that runs the program at this path."""
    text = quote_path(path)
    if text == path.name:  # Only cmd would look for it in this folder.
        return f".{os.sep}{text}" if current() != "sh" else f"./{text}"
    # To PowerShell, a quoted path by itself is only a string.
    return f"& {text}" if current() == "powershell" and text.startswith("'") else text


def _powershell_string(text: str) -> str:
    # PowerShell takes typographic single quotes for the plain one.
    return "'" + re.sub("(['\u2018-\u201b])", r"\1\1", text) + "'"
