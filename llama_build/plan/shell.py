"""Writes defines as a CMAKE_ARGS value, and as the line that sets it in each shell."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping

from llama_build.errors import InputError

SHELLS = ("sh", "cmd", "powershell")


def cmake_args(defines: Mapping[str, str]) -> str:
    """scikit-build-core splits this by POSIX rules on every system, and a ; means nothing to it."""
    arguments = (f"-D{name}={value}" for name, value in defines.items())
    return " ".join(shlex.quote(a) if re.search(r"""[\s'"\\]""", a) else a for a in arguments)


def assignment(name: str, value: str, shell: str) -> str:
    if shell == "sh":
        return f"export {name}={shlex.quote(value)}"
    if shell == "powershell":
        # PowerShell takes typographic single quotes for the plain one.
        doubled = re.sub("(['\u2018-\u201b])", r"\1\1", value)
        return f"$env:{name} = '{doubled}'"
    if found := re.search(r'["%!\r\n]', value):
        raise InputError(f"cmd has no safe way to quote {found[0]!r}.", "use --shell powershell")
    return f'set "{name}={value}"'
