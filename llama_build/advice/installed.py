"""Inspects the llama-cpp-python of an environment, ours or stock, by loading a tiny model."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from llama_build import process
from llama_build.advice import explain
from llama_build.install.target import Target
from llama_build.machine.detection import Detection
from llama_build.plugin import Backend
from llama_build.verify import gate, offload
from llama_build.verify.subject import Device, Failed
from llama_build.workspace import Workspace

Row = tuple[Literal["ok", "warning", "error"], str, str]
"""Status, detail and fix."""

_PROBE = Path(__file__).with_name("probe.py")
_SECONDS = 120


def examine(space: Workspace, target: Target, backend: Backend, found: Detection) -> Iterator[Row]:
    cure = f"llama-build install {backend.name}"
    if not (version := target.version_of("llama-cpp-python")):
        yield "warning", f"{target.python} has no llama-cpp-python", cure
        return
    with space.cache.scratch("doctor") as scratch:
        command: process.Command = [target.python, "-I", _PROBE, gate.tiny_model(space)]
        result = process.run(command, cwd=scratch, timeout=_SECONDS)
    facts: dict[str, Any] = {}
    for line in re.findall(r"(?m)^FACTS (.*)", result.output):
        facts |= json.loads(line)
    ours = "+" in version and facts.get("manifest")
    has = facts.get("backends") or facts.get("modules") or ["cpu"]
    origin = "made by llama-build" if ours else "a stock build"
    yield "ok", f"{version}, {origin}, with: {', '.join(has)}", ""
    for problem in facts.get("problems", ()):
        yield "error", problem, cure
    if not facts.get("generated"):
        ending = "did not finish" if result.timed_out else result.ending
        log = f"{result.output}\n{ending}"
        known = explain.explain(io.BytesIO(log.encode()), explain.signatures(space.registry))
        last = result.output.strip().rpartition("\n")[2][:300]
        for finding in known:
            yield "error", f"it does not run. {finding.cause}", finding.fix
        if not known and not facts.get("problems"):
            yield "error", f"it does not run; it {ending}: {last}", cure
        return
    try:
        proof = offload.layers_proof(
            result.output, Device("", "its accelerator", holds_layers=True)
        )
        yield "ok", f"it offloads{proof.replace(';', ':')}, given n_gpu_layers=-1", ""
    except Failed:
        if found.fits[backend.name].rank > 1:
            yield "error", "it runs on the CPU alone, and offloads nothing", cure
        else:
            yield "ok", "it runs, and offloads nothing", ""
