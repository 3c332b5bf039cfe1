"""The commands that look at a machine, at pasted flags or at a log."""

from __future__ import annotations

import sys
import textwrap
from argparse import Namespace
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

from llama_build import registry
from llama_build.cli import render
from llama_build.cli.shared import detected, dump, opened
from llama_build.errors import InputError, PrerequisiteError
from llama_build.machine import snapshot


def detect(arguments: Namespace) -> None:
    with opened(arguments, shared=False) as space:
        found = detected(space, arguments.snapshot)
    if arguments.save:
        snapshot.save(found.machine.snapshot, Path(arguments.save).expanduser())
    fit, lost = found.fit, {n: found.why_not(n) for n in found.fits if n != found.backend}
    unusable = [{"devices": f.devices, "reason": f.reason, "fix": f.cure} for f in found.unusable]
    if arguments.json:
        dump(
            {
                "platform": found.machine.platform,
                "backend": found.backend,
                "options": {"arch": [], **fit.options},
                "env": fit.env,
                "devices": [*fit.devices, *(name for f in found.unusable for name in f.devices)],
                "reason": found.reason,
                "cpu_features": found.cpu_features,
                "setting": sorted(found.machine.setting),
                "others": lost,
                "unusable": unusable,
                "notes": found.notes,
            }
        )
        return
    options = "".join(
        f" -o {k}={v}" for k, v in found.options_for(space.registry.get(found.backend)).items()
    )
    rows = [
        ("Platform", ", ".join([found.machine.platform, *sorted(found.machine.setting)])),
        ("CPU", " ".join(found.cpu_features) or "its features are not known"),
        *(("Device", device) for device in fit.devices),
        ("Backend", found.backend + options),
        ("Because", found.reason),
        *(("Needs", f"{name}={value}") for name, value in fit.env.items()),
    ]
    for each in found.unusable:
        rows += [("Unusable", f"{', '.join(each.devices)}: {each.reason}"), ("Try", each.cure)]
    render.table([*rows, *(("Note", note) for note in found.notes)])
    print("\nNot chosen:")
    reasons = dict.fromkeys(lost.values())
    render.table([(", ".join(n for n in lost if lost[n] == why), why) for why in reasons], "  ")


def doctor(arguments: Namespace) -> None:
    from llama_build.advice.doctor import examine
    from llama_build.install import target

    python = target.find(arguments.python, writing=False)
    with opened(arguments) as space:
        found = detected(space)
        backend = found.resolve(space.registry, arguments.backend or found.backend)
        findings = list(examine(space, found, backend, dict(arguments.options or ()), python))
    if arguments.json:
        dump({"backend": backend.name, "findings": [asdict(finding) for finding in findings]})
    for finding in [] if arguments.json else findings:
        print(f"{finding.status:<8} {finding.topic:<10} {finding.detail}")
        if finding.fix:
            print(textwrap.indent("fix: " + finding.fix.replace("\n", "\n     "), " " * 20))
    if errors := [finding for finding in findings if finding.status == "error"]:
        sys.stdout.flush()
        raise PrerequisiteError(f"{len(errors)} of the checks failed.", errors[0].fix)


def translate(arguments: Namespace) -> None:
    from llama_build.advice.translate import translate
    from llama_build.plan import shell

    text = " ".join(arguments.text)
    if text in ("", "-"):
        from llama_build.advice.explain import blocks

        text = "".join(blocks(sys.stdin.buffer))
    with opened(arguments) as space:
        found = translate(text, space)
    if arguments.json:
        shared = {
            key: getattr(found, key)
            for key in ("backends", "options", "defines", "env", "warnings")
        }
        dump({"backend": found.backends[0], **shared, "command": found.command()})
        return
    for warning in found.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    for name, value in {"CMAKE_ARGS": shell.cmake_args(found.defines), **found.env}.items():
        print(shell.assignment(name, value, arguments.shell))
    print(found.command())


def explain(arguments: Namespace) -> None:
    from llama_build.advice.explain import explain, signatures

    try:
        piped = arguments.log == "-"
        with nullcontext(sys.stdin.buffer) if piped else Path(arguments.log).open("rb") as stream:
            findings = explain(stream, signatures(registry.discover()))
    except OSError as error:
        cure = "give a file, or pipe the log in: pip install ... 2>&1 | llama-build explain"
        raise InputError(f"cannot read {arguments.log}: {error.strerror}.", cure) from None
    if arguments.json:
        dump({"findings": [asdict(finding) for finding in findings]})
        return
    blocks = (f"line {f.line_number}: {f.line}\ncause: {f.cause}\nfix:   {f.fix}" for f in findings)
    print("\n\n".join(blocks) or "No known failure is in this log.")


def completion(arguments: Namespace) -> None:
    from argcomplete.shell_integration import shellcode

    print(shellcode(["llama-build"], shell=arguments.shell))
