"""Names that wheels share with the loader and the gate, and the manifest inside each wheel."""

from __future__ import annotations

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


def wheel_version(upstream: str, source_hash: str, bundled: str = "") -> str:
    """PyPI refuses local versions, so no stranger's upload can satisfy a pin on this."""
    return str(Version(f"{upstream}+{bundled + '.' if bundled else ''}b.0.{source_hash[:10]}"))
