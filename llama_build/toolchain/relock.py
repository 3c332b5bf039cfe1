"""Rewrites the lock files of the built-in toolchain and SDKs: `nox -s lock [-- NAME...]`."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.metadata import entry_points

from llama_build import progress, registry, workspace
from llama_build.toolchain import conda, llvm


def main(names: list[str]) -> None:
    with workspace.opened({}, progress.Lines(), None, True) as space:
        modules = {point.module for point in entry_points(group=registry.GROUP)}
        ours = sorted(module for module in modules if module.startswith("llama_build."))
        sdks = [*llvm.SDKS, *(s for m in ours for s in getattr(import_module(m), "SDKS", ()))]
        for sdk in dict.fromkeys(sdks):
            if sdk.lock and (not names or sdk.name in names):
                platforms = list(llvm.HOSTS if sdk.runs_on == "host" else llvm.TARGETS)
                missing = conda.write_lock(
                    sdk, platforms, space.settings.conda_channel, space.cache
                )
                print(sdk.name, f"(no solution for {', '.join(missing)})" if missing else "")


if __name__ == "__main__":
    main(sys.argv[1:])
