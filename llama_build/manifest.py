"""Names that wheels share with the loader and the gate, and the manifest inside each wheel."""

from __future__ import annotations

import re

from packaging.version import Version

FORMAT = 1
FILE = "manifest.json"

CORE = "llama_cpp_python"
CORE_PACKAGE = "llama_cpp"
CHECKS = "llama_cpp_checks"
BACKEND_PREFIX = "llama_cpp_backend_"
RUNTIME_EXTRA = "runtime"
ENTRY_POINTS = "llama_cpp.backends"


def backend_package(name: str) -> str:
    return BACKEND_PREFIX + name.replace("-", "_")


def wheel_version(upstream: str, source_hash: str, number: int, bundled: str = "") -> str:
    """PyPI refuses local versions, so no stranger's upload can satisfy a pin on this."""
    build = f"b.{number}" if number else f"b.0.{source_hash[:10]}"
    return str(Version(f"{upstream}+{bundled + '.' if bundled else ''}{build}"))


def build_number(version: str) -> int:
    """0 for a build that is not part of a release."""
    return int(match[1]) if (match := re.search(r"[+.]b\.(\d+)$", version)) else 0


def is_ours(project: str) -> bool:
    name = project.lower().replace("-", "_")
    return name in (CORE, CHECKS) or name.startswith(BACKEND_PREFIX)


def marker(platform: str) -> str:
    return " and ".join(f"{name} == '{value}'" for name, value in marker_values(platform).items())


def marker_values(platform: str) -> dict[str, str]:
    """What Python on this platform gives two of the markers that requirements test."""
    system, _, machine = platform.partition("-")
    return {
        "sys_platform": {"windows": "win32", "macos": "darwin"}.get(system, system),
        "platform_machine": "AMD64" if system == "windows" else machine,
    }
