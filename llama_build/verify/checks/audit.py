"""audit: the file is intact, its tag is true, and it holds nothing that it should not."""

from __future__ import annotations

import base64
import csv
import email
import hashlib
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from packaging.tags import parse_tag

from llama_build import registry
from llama_build.verify import elf, leaks, pe
from llama_build.verify import wheel as wheels
from llama_build.verify.subject import Failed, NotRun, Subject
from llama_build.verify.wheel import Wheel


def run(subject: Subject) -> str:
    wheel, root = subject.wheel, subject.scratch / "unpacked"
    try:
        hashes = _unpack(wheel, root)
    except wheels.ZIP_ERRORS as error:
        raise Failed(f"it is not an intact zip file ({error})") from None
    libraries = [name for name in hashes if wheels.is_library(name)]
    linux = all("linux" in tag.platform for tag in wheel.tags)
    windows = all(tag.platform.startswith("win") for tag in wheel.tags)
    problems = [
        *_record(wheel, root, hashes),
        *_layout(wheel, hashes, libraries),
        *(elf.problems(wheel, root, libraries) if linux else ()),
        *(pe.problems(wheel, root, libraries) if windows else ()),
        *leaks.problems(root, hashes, subject.private_paths),
    ]
    if problems:
        more = f"; and {len(problems) - 8} more" if len(problems) > 8 else ""
        raise Failed("; ".join(problems[:8]) + more)
    if any(tag.platform == "any" for tag in wheel.tags) and libraries:
        raise Failed("it holds libraries, but its tag promises any platform")
    code = _device_code(wheel, root, libraries)
    if not linux and not windows:
        raise NotRun("the contents are sound, but only Linux and Windows binaries are read")
    return f"{len(hashes)} files intact; {len(libraries)} binaries true to the tag{code}"


def _device_code(wheel: Wheel, root: Path, libraries: list[str]) -> str:
    """Fails unless the binaries hold exactly the architectures that the manifest states."""
    stated = set(wheel.manifest.get("architectures", ()))
    if not stated:
        return ""
    backend = registry.discover().names.get(wheel.manifest["backend"])
    if not backend or not backend.read_architectures:
        raise NotRun(f"reading its device code needs the {wheel.manifest['backend']} plugin")
    found = {name for library in libraries for name in backend.read_architectures(root / library)}
    if found != stated:
        raise Failed(
            f"its manifest states {', '.join(sorted(stated))}, "
            f"but it holds code for {', '.join(sorted(found)) or 'no device'}"
        )
    return f"; code for {', '.join(sorted(found))}"


def _unpack(wheel: Wheel, root: Path) -> dict[str, str]:
    """Each file's hash, as RECORD writes it."""
    hashes = {}
    with zipfile.ZipFile(wheel.path) as archive:
        for member in archive.infolist():
            name = member.filename
            if name.startswith("/") or ".." in name.split("/") or "\\" in name or ":" in name:
                raise Failed(f"{name} leads out of the install folder")
            if name in hashes:
                raise Failed(f"{name} is stored twice")
            if not member.is_dir():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                hasher = hashlib.sha256()
                with archive.open(member) as stream, (root / name).open("wb") as file:
                    while chunk := stream.read(1 << 20):
                        hasher.update(chunk)
                        file.write(chunk)
                encoded = base64.urlsafe_b64encode(hasher.digest()).rstrip(b"=").decode()
                hashes[name] = f"sha256={encoded}"
    return hashes


def _record(wheel: Wheel, root: Path, hashes: dict[str, str]) -> Iterator[str]:
    record, description = f"{wheel.dist_info}/RECORD", f"{wheel.dist_info}/WHEEL"
    if record not in hashes or description not in hashes:
        yield "RECORD or WHEEL is missing"
        return
    rows = csv.reader((root / record).read_text("utf-8", "replace").splitlines())
    listed = {row[0]: row[1:] for row in rows if row and not row[0].endswith("/")}
    for name in sorted((listed.keys() | hashes.keys()) - {record}):
        if name not in hashes:
            yield f"{name} is in RECORD but missing"
        elif name not in listed:
            yield f"{name} is not in RECORD"
        elif listed[name] != [hashes[name], str((root / name).stat().st_size)]:
            yield f"{name} does not match RECORD"
    stated = email.message_from_bytes((root / description).read_bytes()).get_all("Tag", [])
    if any(line.count("-") != 2 for line in stated) or wheel.tags != {
        tag for line in stated for tag in parse_tag(line.strip())
    }:
        yield f"the file name's tags are not WHEEL's ({', '.join(stated)})"


def _layout(wheel: Wheel, hashes: dict[str, str], libraries: list[str]) -> Iterator[str]:
    allowed = {wheel.package, wheel.dist_info, f"{wheel.name}.libs"}
    if stray := sorted({name.partition("/")[0] for name in hashes} - allowed):
        yield f"stray top-level entries: {', '.join(stray)}"
    if repeated := [n for n in Counter(hashes[name] for name in libraries).values() if n > 1]:
        yield f"{len(repeated)} libraries are stored more than once, up to {max(repeated)} times"
    if not libraries and wheel.kind != "variant":
        yield "it holds no library"
    present = {Path(name).name for name in libraries}
    yield from (f"{n} is missing" for n in wheel.manifest.get("modules", ()) if n not in present)
    if wheel.manifest.get("version", wheel.version) != wheel.version:
        yield f"its manifest is that of version {wheel.manifest['version']}"
    if missing := wheels.lacks_its_backend(wheel):
        yield missing
