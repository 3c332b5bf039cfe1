"""Verified wheels, as the index and the images need to know them."""

from __future__ import annotations

import email
import hashlib
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from llama_build import manifest
from llama_build.build.pipeline import refusal
from llama_build.errors import InputError, VerificationError
from llama_build.verify import report as reports
from llama_build.verify import wheel as wheels

BINDINGS = canonicalize_name(manifest.CORE)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """An index stores these fields."""

    file: str
    project: str
    version: str
    sha256: str
    size: int
    metadata_sha256: str
    requires_python: str
    requires: list[str]
    kind: str
    backend: str
    platform: str
    architectures: list[str]
    minimum_driver: str
    system_libraries: list[str]
    verdict: str
    checks: list[dict[str, str]]
    url: str = ""
    """Absolute, or relative to the top of the index."""
    summary: str = ""

    def needs(self, extras: Iterable[str] = ()) -> list[Requirement]:
        """What pip would install with it on its platform. Third parties' markers are kept."""
        found = []
        for requirement in map(Requirement, self.requires):
            values = manifest.marker_values(self.platform)
            marker = requirement.marker
            if marker and (manifest.is_ours(requirement.name) or "extra" in str(marker)):
                if not any(marker.evaluate({**values, "extra": e}) for e in ("", *extras)):
                    continue
                requirement.marker = None
            found.append(requirement)
        return found


class Shelf:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries = {(e.project, e.version, e.platform): e for e in entries}

    def group(self, entry: Entry) -> list[Entry]:
        """`entry`, then those of our wheels that it cannot be installed without."""
        group = [entry]
        for member in group:
            for name in (r.name for r in member.needs() if manifest.is_ours(r.name)):
                found = self._entries.get((canonicalize_name(name), entry.version, entry.platform))
                if not found:
                    what = "its core" if canonicalize_name(name) == BINDINGS else "its companion"
                    raise InputError(
                        f"{member.file} is without {what}, {name} {entry.version}.",
                        f"put them in one folder, as this does: llama-build build {entry.backend}",
                    )
                if found not in group:
                    group.append(found)
        return group


def third_parties(group: Sequence[Entry], extras: Iterable[str] = ()) -> list[str]:
    """What these wheels require of other projects, an accelerator's runtime included."""
    needed = (r for entry in group for r in entry.needs([manifest.RUNTIME_EXTRA, *extras]))
    return sorted({str(r) for r in needed if not manifest.is_ours(r.name)})


def listed(places: Sequence[Path]) -> list[Path]:
    """The wheels that these files and folders are or hold."""
    found = []
    for place in places:
        inside = sorted(place.glob("*.whl")) if place.is_dir() else [place] * place.is_file()
        if not inside:
            raise InputError(f"there is no wheel in {place}.", "llama-build build")
        found += inside
    return found


def outcome(path: Path, sha256: str) -> dict[str, Any]:
    """The fields that come from the report. Refuses a wheel that is not fit to publish."""
    report = reports.read(reports.beside(path), path, sha256)
    if report is None or not report.checks:
        raise VerificationError(
            f"{path.name} has no report for its sha256, so nothing shows that it works.",
            f"llama-build verify {path}",
        )
    if error := refusal([report], require_device=False):
        raise error
    return {"verdict": report.verdict, "checks": [asdict(check) for check in report.checks]}


def metadata(path: Path, dist_info: str = "") -> bytes:
    with zipfile.ZipFile(path) as archive:
        return archive.read(f"{dist_info or wheels.read(path).dist_info}/METADATA")


def describe(path: Path, sha256: str) -> Entry:
    found = outcome(path, sha256)
    try:
        wheel = wheels.read(path)
    except wheels.Damaged as error:
        raise VerificationError(f"{path.name} is damaged: {error}.", "build it again") from None
    stated, text = wheel.manifest, metadata(path, wheel.dist_info)
    if not stated:
        raise InputError(f"{path.name} was not made by llama-build.", "move it out of that folder")
    if not stated["portable"]:
        raise InputError(
            f"{path.name} is a native wheel, which suits only the machine that built it.",
            "move it out of that folder, and publish the portable one: llama-build build cpu",
        )
    return Entry(
        file=path.name,
        project=canonicalize_name(wheel.name),
        version=wheel.version,
        sha256=sha256,
        size=path.stat().st_size,
        metadata_sha256=hashlib.sha256(text).hexdigest(),
        requires_python=email.message_from_bytes(text).get("Requires-Python", ""),
        # Extras that name our own wheels follow from the version.
        requires=[str(r) for r in wheel.requires if not _own_extra(r)],
        system_libraries=list(stated["system_libraries"]),
        **{key: stated[key] for key in _FROM_THE_MANIFEST},
        **found,
    )


_FROM_THE_MANIFEST = ("kind", "backend", "platform", "architectures", "minimum_driver")


def _own_extra(requirement: Requirement) -> bool:
    return manifest.is_ours(requirement.name) and "extra" in str(requirement.marker)
