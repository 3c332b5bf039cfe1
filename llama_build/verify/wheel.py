"""Reads what a wheel says about itself."""

from __future__ import annotations

import email
import json
import re
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from llama_build import manifest
from llama_build.errors import InputError

MAX_EXPANDED = 8 << 30
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError)

_LIBRARY = re.compile(r"\.(so(\.\d+)*|dylib|dll)$")
_MANIFEST_KEYS = {"kind", "backend", "version", "modules", "symbol", "system_libraries"}


class Damaged(Exception):
    pass


@dataclass(frozen=True)
class Wheel:
    path: Path
    name: str
    version: str
    tags: frozenset[Tag]
    dist_info: str
    requires: tuple[Requirement, ...]
    manifest: dict[str, Any]
    """Empty in a wheel that is not ours."""

    @property
    def kind(self) -> str:
        return str(self.manifest.get("kind", "foreign"))

    @property
    def is_backend(self) -> bool:
        return self.kind in ("backend", "variant")

    @property
    def package(self) -> str:
        return manifest.CORE_PACKAGE if self.name == manifest.CORE else self.name

    @property
    def accelerated(self) -> bool:
        return self.is_backend or bool(self.manifest.get("symbol"))


def is_library(name: str) -> bool:
    return bool(_LIBRARY.search(name))


def name_of(path: Path) -> tuple[str, str, frozenset[Tag]]:
    try:
        name, version, _, tags = parse_wheel_filename(path.name)
    except InvalidWheelFilename:
        raise InputError(
            f"{path.name} is not the name of a wheel.",
            "give a NAME-VERSION-PYTHON-ABI-PLATFORM.whl file, under its original name",
        ) from None
    return name.replace("-", "_"), str(version), tags


def read(path: Path) -> Wheel:
    name, version, tags = name_of(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_EXPANDED:
                raise Damaged(f"it expands to more than {MAX_EXPANDED >> 30} GB")
            names = archive.namelist()
            found = [n for n in names if re.fullmatch(r"[^/]+\.dist-info/METADATA", n)]
            if len(found) != 1:
                raise Damaged("it must hold exactly one .dist-info/METADATA")
            metadata = email.message_from_bytes(archive.read(found[0]))
            package = manifest.CORE_PACKAGE if name == manifest.CORE else name
            ours = f"{package}/{manifest.FILE}"
            stated = json.loads(archive.read(ours)) if ours in names else None
        requires = tuple(Requirement(line) for line in metadata.get_all("Requires-Dist", []))
    except ZIP_ERRORS as error:
        raise Damaged(f"it is not an intact zip file ({error})") from None
    except ValueError as error:
        raise Damaged(f"its metadata or manifest cannot be read ({error})") from None
    inner = canonicalize_name(metadata.get("Name", "")).replace("-", "_"), metadata["Version"]
    if inner != (name, version):
        raise Damaged(f"its name says {name} {version}, but its metadata {inner[0]} {inner[1]}")
    if stated is not None:
        _check_manifest(path, stated)
    return Wheel(path, name, version, tags, found[0].partition("/")[0], requires, stated or {})


def _check_manifest(path: Path, stated: Any) -> None:
    number = stated.get("format") if isinstance(stated, dict) else None
    if isinstance(number, int) and number > manifest.FORMAT:
        raise InputError(f"{path.name} was made by a newer llama-build.", "upgrade llama-build")
    if number is None or not stated.keys() >= _MANIFEST_KEYS:
        raise Damaged("its manifest is incomplete")


def lacks_its_backend(wheel: Wheel) -> str:
    """Says so if no library of an accelerator's wheel holds that accelerator's code."""
    if not wheel.accelerated or wheel.kind == "variant":
        return ""
    symbol = wheel.manifest["symbol"].encode() + b"\0"
    with zipfile.ZipFile(wheel.path) as archive:
        for name in filter(is_library, archive.namelist()):
            with archive.open(name) as stream:
                tail = b""
                while chunk := stream.read(1 << 20):
                    if symbol in tail + chunk:
                        return ""
                    tail = chunk[-len(symbol) :]
    backend = wheel.manifest["backend"]
    return f"the {backend} backend is not in the wheel: no library has {wheel.manifest['symbol']}"


def find(name: str, like: Wheel, candidates: Iterable[Path]) -> Path | None:
    """The first wheel of this name that has the version and the processor of `like`."""

    def machines(tags: Iterable[Tag]) -> set[str]:
        return {
            re.sub(r"^(many|musl)?(linux|macosx)[\d_]*_(?=[a-z])", r"\2", t.platform) for t in tags
        }

    for path in candidates:
        try:
            other, version, tags = name_of(path)
        except InputError:
            continue
        if (other, version) == (name, like.version) and machines(tags) & machines(like.tags):
            return path
    return None
