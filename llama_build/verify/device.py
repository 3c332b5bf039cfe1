"""Finds out whether this machine has a device for an accelerator's wheel."""

from __future__ import annotations

import re
from pathlib import Path

from llama_build.verify.subject import Device, Probed, Subject

MARK = "<imported>"


def first_use(subject: Subject, cwd: Path | None = None) -> Probed:
    # As a user meets it, with no backend demanded. Beside a core lies only what it requires.
    env = {"LLAMA_CPP_BACKEND": ""} if subject.wheel.is_backend else {}
    return subject.probe("first_use", cwd=cwd, env=env, mark=MARK)


def absence(subject: Subject, probed: Probed) -> str:
    """Why there is no device, if the machine is the reason and not the wheel."""
    manifest, output = subject.wheel.manifest, probed.result.output
    if not subject.wheel.accelerated:
        return ""
    if probed.answer is not None:
        return str(probed.answer.get("absent", {}).get(manifest["backend"], ""))
    # A bundled wheel has no loader to catch these.
    for library, cure in manifest["system_libraries"].items():
        if f"{library}: cannot open" in output:
            return f"{library} is missing. {cure}"
    return _no_device(subject, output)


def _no_device(subject: Subject, output: str) -> str:
    manifest = subject.wheel.manifest
    found = re.search(manifest.get("no_device_log") or "(?!)", output)
    return f"it found no device. {manifest['no_device']}" if found else ""


def find(subject: Subject) -> Device | str:
    """The device, or why this machine has none."""
    probed = first_use(subject)
    if reason := absence(subject, probed):
        return reason
    if subject.wheel.kind == "bundled":  # Some look for their device only when a model is loaded.
        model, out = str(subject.model), str(subject.scratch / "nothing.npy")
        loaded = subject.probe(
            "logits", model=model, layers=-1, prompt=[], steps=[], out=out, types=""
        )
        if reason := _no_device(subject, loaded.result.output):
            return reason
    manifest = subject.wheel.manifest
    named = re.search(manifest.get("device_log") or "(?!)", probed.result.output)
    name, label, holds_layers = "", named[1] if named else manifest["backend"], True
    for backend in (probed.answer or {}).get("backends", []):
        if backend["name"] == manifest["backend"] and backend["devices"]:
            first = backend["devices"][0]
            name, label = first["name"], f"{first['name']} ({first['description']})"
            holds_layers = first["type"] != "accelerator"
    software = bool(re.search(manifest.get("emulators") or "(?!)", label))
    return Device(name, label, holds_layers, software)
