"""Chooses the wheels of a variant from a folder."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from llama_build import manifest
from llama_build.engine import ARCHITECTURES
from llama_build.errors import InputError
from llama_build.files import sha256
from llama_build.release import shelf
from llama_build.release.shelf import Entry, Shelf
from llama_build.verify import wheel as wheels


def groups(folder: Path, backend: str, platform: str, number: int) -> Sequence[Sequence[Entry]]:
    """For each platform. It takes this build's wheels, or else those that have no number."""
    paths: dict[str, list[Path]] = {}
    versions = set()
    for path in shelf.listed([folder]):
        name, version, _ = wheels.name_of(path)
        if manifest.is_ours(name) and name != manifest.CHECKS:
            paths.setdefault(version, []).append(path)
            if _provides(name, version, backend):
                versions.add(version)
    fitting = {v for v in versions if manifest.build_number(v) == number}
    fitting = fitting or {v for v in versions if not number or not manifest.build_number(v)}
    if len(fitting) > 1:
        raise InputError(
            f"{folder} holds {backend} in several versions: {', '.join(sorted(fitting))}.",
            "give --wheels a folder that holds one",
        )
    entries = [shelf.describe(path, sha256(path)) for v in fitting for path in paths[v]]
    platforms = [platform] if platform else list(ARCHITECTURES)
    found = {
        entry.platform: Shelf(entries).group(entry)
        for entry in entries
        if entry.backend == backend
        and entry.platform in platforms
        and entry.platform in ARCHITECTURES
    }
    if not found:
        raise InputError(
            f"{folder} has no {backend} wheel of this build for {' or '.join(platforms)}.",
            f"llama-build build {backend}",
        )
    return list(found.values())


def _provides(name: str, version: str, backend: str) -> bool:
    if name != manifest.CORE:
        return name == manifest.backend_package(backend)
    bundled = f"+{backend.replace('-', '.')}.b." in version
    return bundled or (backend == "cpu" and "+b." in version)
