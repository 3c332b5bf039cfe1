"""The `install` command."""

from __future__ import annotations

import json
import re
from argparse import Namespace

from llama_build.advice.translate import Translation
from llama_build.cli import render
from llama_build.cli.shared import detected, dump, opened, requested
from llama_build.install import carry_out, decide, target
from llama_build.install.decide import Decision
from llama_build.progress import duration, redact
from llama_build.verify.report import as_json


def install(arguments: Namespace) -> None:
    python = target.find(arguments.python, writing=True)
    installer = arguments.installer or ("pip" if python.has_pip else "uv")
    with opened(arguments) as space:
        # A configured platform or builder is for releases; this is for the machine in hand.
        space = space.changed(platform=python.platform, builder="local")
        asked = requested(arguments, space)
        for name in asked.backends:
            space.registry.get(name)
        found = detected(space)
        for note in found.notes:
            space.cache.progress.note(note)
        backends = decide.choose(space, found, asked.backends)
        if not asked.backends:
            space.cache.progress.note(f"Choosing {found.backend}: {found.reason}.")
        decision = decide.decide(
            space, found, backends, asked.options, asked.extra, arguments.index
        )
        facts = {
            "backend": backends[0].name,
            "requirement": decision.requirement,
            "python": python.python,
            "installer": installer,
            "steps": _steps(decision),
            "env": decision.fit.env,
        }
        if arguments.dry_run:
            pinned = _pyproject(decision, asked)
            if arguments.json:
                dump(facts | {"minutes": round(decision.minutes), "pyproject": pinned})
            else:
                _show_plan(decision, f"{installer} into {python.prefix}", pinned)
            return
        done = carry_out.install(space, decision, python, installer)
    if arguments.json:
        reports = [as_json(report) for report in done.reports]
        dump(facts | {"reports": reports, "replaced": done.replaced, "proof": done.proof})
        return
    for report in done.reports:
        print(f"{report.path.name}  {report.verdict}")
    for name, version in done.replaced.items():
        print(f"Removed {name} {version}")
    print(f"Installed {decision.requirement} into {python.prefix}\nSeen there: {done.proof}")
    if "[" in decision.requirement:
        print("Pass n_gpu_layers=-1 to Llama: the bindings offload nothing by default.")
    for name, value in decision.fit.env.items():
        print(f"Your device needs {name}={value} at run time.")


def _steps(decision: Decision) -> list[dict[str, str]]:
    steps = []
    for plan in decision.plans:
        if offer := decision.supply.offers.get(plan.label):
            steps.append({"wheel": offer.get().name, "from": offer.origin})
        elif plan in decision.to_build:
            steps.append({"wheel": plan.filename, "from": "build"})
    return steps


def _pyproject(decision: Decision, asked: Translation) -> str:
    lines = ["[project]", f"dependencies = [{json.dumps(decision.requirement)}]", "", "[tool.uv]"]
    origins = {step["from"] for step in _steps(decision)}
    if "index" in origins:
        public = re.sub("//[^/]*@", "//", redact(decision.index))
        lines.append(f"extra-index-url = [{json.dumps(public)}]")
    if origins != {"index"}:
        labels = [plan.label for plan in decision.plans if plan.kind != "checks"]
        offer = decision.supply.offers.get(labels[0])
        native = decision.plans[0].kind == "core" and (
            not offer or "-linux_" in offer.get().name or offer.get().parent.name == "native"
        )
        names = [
            *(["cpu-native"] if native else []),
            *(b.name for b in decision.backends if not (native and b.layout == "core")),
        ]
        if origins != {"folder"}:
            lines.append(
                f"# Filled by: {Translation(names, decision.options, asked.extra).command()}"
            )
        lines.append(f"find-links = {json.dumps(['wheels', *['wheels/native'] * native])}")
    return "\n".join(lines)


def _show_plan(decision: Decision, where: str, pinned: str) -> None:
    verbs = {
        "build": "build",
        "folder": "take",
        "cache": "take from the cache",
        "index": "take from the index",
    }
    print("It would:")
    render.table([(verbs[step["from"]], step["wheel"]) for step in _steps(decision)], "  ")
    if decision.to_build:
        options = "".join(f" -o {name}={value}" for name, value in decision.options.items())
        took = duration(decision.minutes * 60)
        print(f"  A first build{' with' * bool(options)}{options} takes about {took}.")
    print(f"  Then verify on this machine, and install with {where}.")
    print(f"\nTo pin it in pyproject.toml:\n\n{pinned}")
