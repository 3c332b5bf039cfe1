"""What the commands' handlers have in common."""

from __future__ import annotations

import json
from argparse import Namespace
from contextlib import AbstractContextManager

from llama_build import progress, settings, workspace

_SETTINGS = {key.replace("-", "_") for key in (*settings.KEYS, "config", "build-number")}


def opened(
    arguments: Namespace, shared: bool = True
) -> AbstractContextManager[workspace.Workspace]:
    flags = {key: value for key, value in vars(arguments).items() if key in _SETTINGS}
    llama_cpp = getattr(arguments, "llama_cpp", None)
    return workspace.opened(flags, progress.for_stderr(), llama_cpp, shared)


def dump(data: object) -> None:
    print(json.dumps(data, indent=2, default=str))
