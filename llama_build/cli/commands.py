"""Each command: one call into the API, and its result on standard output."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from llama_build import api, settings
from llama_build.cli import render
from llama_build.cli.shared import detected, dump, exported, opened, requested
from llama_build.errors import InputError
from llama_build.plan import shell
from llama_build.verify.report import as_json


def _settings(arguments: Namespace) -> Any:
    return {k: v for k, v in vars(arguments).items() if k in api.Settings.__annotations__}


def _plan(arguments: Namespace) -> Any:
    pairs = {name: dict(getattr(arguments, name) or ()) for name in ("options", "defines")}
    return _settings(arguments) | pairs


def backends(arguments: Namespace) -> None:
    found = api.backends(**_settings(arguments))
    if not arguments.json:
        return render.backends(found)
    keys = ("name", "aliases", "summary", "platforms", "layout")
    option_keys = ("name", "help", "default", "choices")
    listed = [
        {key: getattr(backend, key) for key in keys}
        | {"options": [{key: getattr(o, key) for key in option_keys} for o in backend.options]}
        for backend in found
    ]
    return dump({"backends": listed})


def flags(arguments: Namespace) -> None:
    found = api.flags(arguments.backend, **_plan(arguments))
    if arguments.json:
        dump(asdict(found))
        return
    for warning in found.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    value = shell.cmake_args(found.defines)
    if arguments.shell:
        for name, text in {"CMAKE_ARGS": value, **found.env}.items():
            print(shell.assignment(name, text, arguments.shell))
    else:
        print(value)
        for name, text in found.env.items():
            print(f"note: also set {name}={text}", file=sys.stderr)


def stage(arguments: Namespace) -> None:
    folder = api.stage(arguments.backend, arguments.out, **_plan(arguments))
    print(json.dumps({"path": str(folder)}) if arguments.json else folder)


def _settle(arguments: Namespace) -> None:
    """Turns --cmake-args and --for into the plain arguments that they stand for."""
    from llama_build.install.decide import choose

    with opened(arguments) as space:
        asked = requested(arguments, space)
        if arguments.snapshot:
            found = detected(space, arguments.snapshot)
            platform = found.machine.platform
            if arguments.platform not in (None, platform):
                raise InputError(f"that machine is {platform}.", "leave --platform out")
            chosen = choose(space, found, asked.backends, "build")
            asked.backends, arguments.platform = [backend.name for backend in chosen], platform
            asked.options = {
                k: v for b in chosen for k, v in found.options_for(b).items()
            } | asked.options
            space.cache.progress.note(f"For that machine: {asked.command()} --platform {platform}")
    arguments.backends = asked.backends
    arguments.options, arguments.defines = asked.options.items(), asked.extra.items()


def build(arguments: Namespace) -> None:
    if arguments.snapshot or arguments.cmake_args is not None:
        _settle(arguments)
    with exported(arguments) as seen:
        result = _build(arguments)
        seen += result.reports
    _show_built(arguments, result)


def _build(arguments: Namespace) -> api.BuildResult:
    return api.build(
        *arguments.backends,
        out=arguments.out,
        verify=not arguments.no_verify,
        model=arguments.model,
        full=arguments.full,
        require_device=arguments.require_device,
        **_plan(arguments),
    )


def _show_built(arguments: Namespace, result: api.BuildResult) -> None:
    if arguments.json:
        reports = [as_json(report) for report in result.reports]
        dump({"wheels": result.wheels, "reports": reports, "install": result.install})
    else:
        render.built(result)


def verify(arguments: Namespace) -> None:
    from llama_build.build.pipeline import refusal

    reports = api.verify(
        *arguments.wheels,
        only=[name for names in arguments.only or () for name in names.split(",")],
        model=arguments.model,
        full=arguments.full,
        **_settings(arguments),
    )
    with exported(arguments) as seen:
        seen += reports
    if arguments.json:
        dump({"wheels": [as_json(report) for report in reports]})
    else:
        for report in reports:
            render.report(report)
    if error := refusal(reports, arguments.require_device):
        raise error


def bench(arguments: Namespace) -> None:
    from llama_build.toolchain import jobs
    from llama_build.verify import speed

    work = speed.Workload(
        model=str(Path(arguments.model).expanduser().resolve()),
        threads=arguments.threads or jobs.physical_cores(),
        prompt=arguments.prompt,
        generate=arguments.generate,
    )
    paths = [Path(name).expanduser().resolve() for name in arguments.wheels]
    with opened(arguments) as space:
        found = speed.compare(paths, work, arguments.rounds, space)
    if arguments.json:
        dump({"threads": work.threads, "wheels": [asdict(each) for each in found]})
    else:
        render.speeds(found, work)


def _pins(arguments: Namespace, pins: list[api.Pin]) -> None:
    if arguments.json:
        dump({"sources": [asdict(p) | {"patches": [f.name for f in p.patches]} for p in pins]})
    else:
        render.pins(pins)


def source_list(arguments: Namespace) -> None:
    _pins(arguments, api.sources(**_settings(arguments)))


def source_pin(arguments: Namespace) -> None:
    pin = api.pin_source(arguments.version, default=arguments.default, **_settings(arguments))
    _pins(arguments, [pin])
    print(f"Build it with: llama-build build --source {pin.name}", file=sys.stderr)


def source_export(arguments: Namespace) -> None:
    archive = api.export_source(arguments.out, **_settings(arguments))
    print(json.dumps({"path": str(archive)}) if arguments.json else archive)


def _entries(arguments: Namespace, entries: list[api.CacheEntry], heading: str) -> None:
    root = settings.load(_settings(arguments)).cache
    if arguments.json:
        dump({"path": root, "entries": [asdict(entry) for entry in entries]})
    else:
        render.cache(f"{heading} {root}", entries)


def cache_show(arguments: Namespace) -> None:
    _entries(arguments, api.cache_entries(**_settings(arguments)), "In")


def cache_prune(arguments: Namespace) -> None:
    _entries(arguments, api.prune_cache(arguments.days, **_settings(arguments)), "Removed from")
