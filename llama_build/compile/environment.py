"""The environment of a compile. It starts empty, so that no stray variable changes a wheel."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from llama_build.logs.build_output import NINJA_STATUS
from llama_build.plan.model import Plan
from llama_build.toolchain.base import Toolchain, Tools

_WINDOWS_VARIABLES = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "PROCESSOR_ARCHITECTURE")
_INHERITED_VARIABLES = ("HOME", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", *_WINDOWS_VARIABLES)
# The system toolchain may need these in order to run or to find an SDK.
_SYSTEM_TOOLCHAIN_VARIABLES = (
    "LD_LIBRARY_PATH",
    "DEVELOPER_DIR",
    "SDKROOT",
    "INCLUDE",
    "LIB",
    "LIBPATH",
)
_BUILD_VARIABLES = re.compile(
    r"(CMAKE|SKBUILD|CIBW)_\w+|(C|CXX|CPP|LD|CUDA|HIP|ARCH)FLAGS|CC|CXX|CUDACXX|CUDAARCHS"
    r"|FORCE_CMAKE|CPATH|C(PLUS)?_INCLUDE_PATH|MACOSX_DEPLOYMENT_TARGET|SOURCE_DATE_EPOCH"
)
# Compilers make many small allocations. With huge pages and no trimming, glibc serves them faster.
_MALLOC_TUNABLES = "hugetlb=1 top_pad=0x4000000 trim_threshold=0x40000000 tcache_count=4096"


def ignored_variables(environ: Mapping[str, str], plan: Plan) -> list[str]:
    """Returns the variables that the user may expect to affect the build, but that will not."""
    honoured = ("CC", "CXX") if plan.builder == "local" and not plan.toolchain.is_fetched else ()
    return sorted(
        name
        for name, value in environ.items()
        if value and _BUILD_VARIABLES.fullmatch(name) and name not in honoured
    )


def reproducible_env(jobs: int) -> dict[str, str]:
    """Returns the variables that make a build reproducible and its output easy to parse."""
    return {
        "NO_COLOR": "1",
        "PYTHONUNBUFFERED": "1",
        "SOURCE_DATE_EPOCH": "315532800",
        "NINJA_STATUS": NINJA_STATUS,
        "CMAKE_BUILD_PARALLEL_LEVEL": str(jobs),
    }


def for_compile(
    tools: Tools, toolchain: Toolchain, path: Iterable[Path], jobs: int, temp_dir: Path
) -> dict[str, str]:
    """Returns the whole environment of a local compile. `path` comes first on its PATH."""
    inherited = list(_INHERITED_VARIABLES)
    if not toolchain.is_fetched:
        inherited += _SYSTEM_TOOLCHAIN_VARIABLES
    return {
        **{name: os.environ[name] for name in inherited if name in os.environ},
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temp_dir)),
        "PATH": os.pathsep.join([*map(str, path), *tools.path]),
        "LC_ALL": "C",
        "GLIBC_TUNABLES": ":".join(
            f"glibc.malloc.{setting}" for setting in _MALLOC_TUNABLES.split()
        ),
        **reproducible_env(jobs),
        "CMAKE_EXECUTABLE": str(tools.cmake),
        "CMAKE_GENERATOR": "Ninja",
        "CMAKE_MAKE_PROGRAM": str(tools.ninja),
        **tools.env,
    }
