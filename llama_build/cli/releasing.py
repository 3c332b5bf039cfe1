"""The release commands."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from llama_build.cli import render
from llama_build.cli.shared import dump, exported, opened
from llama_build.errors import InputError
from llama_build.release import config as configuration
from llama_build.release import plan as planning
from llama_build.release import run, shelf
from llama_build.release.image import choice
from llama_build.release.image.model import Variant
from llama_build.release.image.publisher import Made, Publisher
from llama_build.release.index import update
from llama_build.release.plan import ReleasePlan
from llama_build.verify.report import as_json


def schema(arguments: Namespace) -> None:
    dump(configuration.schema())


def tags(arguments: Namespace) -> None:
    with opened(arguments, shared=False) as space:
        identity = planning.identity_of(space, configuration.load(space.settings))
    listed = [tag for variant in arguments.variants or () for tag in identity.tags(variant)]
    listed = listed or [identity.name]
    if arguments.json:
        facts = {"commit": identity.commit, "publishes": identity.official}
        dump({"build_number": identity.number, "name": identity.name, "tags": listed, **facts})
    else:
        print("\n".join(listed))


def matrix(arguments: Namespace) -> None:
    with opened(arguments) as space:
        plan = planning.make(space, arguments.repository)
    here = Path.cwd()
    folder = Path(os.path.relpath(plan.folder, here)).as_posix()
    jobs = [job.as_json(folder) for job in plan.jobs]
    if not arguments.json:
        keys = ("job", "core", "runner", "device_runner")
        render.table([[key.upper() for key in keys], *([job[k] for k in keys] for job in jobs)])
        return
    site = plan.index and os.path.relpath(plan.space.settings.file.parent / plan.index.out, here)
    dump(
        {
            "build_number": plan.identity.number,
            "name": plan.identity.name,
            "folder": folder,
            "site": site or "",
            "registry": plan.repository.partition("/")[0],
            "cores": [job for job in jobs if not job["core"]],
            "backends": [job for job in jobs if job["core"]],
            "devices": [job for job in jobs if job["device_runner"]],
        }
    )


def release(arguments: Namespace) -> None:
    if arguments.job and (arguments.no_build or arguments.allow_partial):
        raise InputError(
            "--job builds one job, and publishes nothing.", "leave out the other flags"
        )
    with opened(arguments) as space:
        plan = planning.make(space, arguments.repository)
        jobs = {job.name: job for job in plan.jobs}
        if arguments.job and arguments.job not in jobs:
            raise InputError.unknown("job", arguments.job, jobs)
        if arguments.dry_run:
            _show_plan(arguments, plan)
            return
        if arguments.job:
            with exported(arguments) as reports:
                reports += run.build_job(plan, jobs[arguments.job])
            outcome = run.Outcome({arguments.job: reports})
        else:
            outcome = run.release(
                plan,
                build=not arguments.no_build,
                allow_partial=arguments.allow_partial,
                move_tags=not arguments.no_moving_tags,
            )
    reports = [report for found in outcome.reports.values() for report in found]
    notes = [] if arguments.job else plan.withheld
    if arguments.json:
        dump(
            {
                "build_number": plan.identity.number,
                "name": plan.identity.name,
                "wheels": [report.path for report in reports],
                "reports": [as_json(report) for report in reports],
                "images": [made.as_json() for made in outcome.images],
                "index": outcome.site,
                "failures": {name: str(error) for name, error in outcome.failures.items()},
                "notes": notes,
            }
        )
        return
    for report in reports:
        render.report(report)
    _show_images(outcome.images)
    left_out = [f"Left out, because it failed: {name}" for name in outcome.failures]
    for line in (*([f"Index: {outcome.site}"] if outcome.site else ()), *left_out, *notes):
        print(line)


def _show_plan(arguments: Namespace, plan: ReleasePlan) -> None:
    index, here = plan.index, plan.space.settings.file.parent
    prefix = f"{plan.repository}:" if plan.repository else ""
    images: list[dict[str, Any]] = [
        {
            "variant": wanted.name,
            "platforms": [job.platform for job, _ in wanted.parts],
            "tags": [prefix + tag for tag in plan.identity.tags(wanted.name)],
            "pushed": bool(plan.repository),
        }
        for wanted in plan.images
    ]
    wheels = [plan.folder / each.filename for job in plan.jobs for each in job.outputs]
    places = []
    if index:
        files = "GitHub releases" if index.github_releases else index.files_url or "the same folder"
        places = [f"pages to {here / index.out}", f"wheels to {files}"]
        places += [f"the pages' folder to origin's branch {index.branch}"] * bool(index.branch)
    if arguments.json:
        named = {"build_number": plan.identity.number, "name": plan.identity.name}
        site = here / index.out if index else None
        dump(named | {"wheels": wheels, "images": images, "index": site, "notes": plan.withheld})
        return
    print(f"Release {plan.identity.name} would build, into {plan.folder}:")
    print("\n".join(f"  {wheel.name}" for wheel in wheels))
    for image in images:
        verb = "push" if image["pushed"] else "make"
        print(f"It would {verb} {image['variant']} for {', '.join(image['platforms'])}:")
        print("\n".join(f"  {tag}" for tag in image["tags"]))
    for line in (*(f"It would publish {place}." for place in places), *plan.withheld):
        print(line)


def _show_images(images: list[Made]) -> None:
    for made in images:
        print(f"{made.variant.name}: {'pushed' if made.pushed else 'not pushed'}")
        for line in (*(f"{where}: {what}" for where, what in made.shown.items()), *made.tags):
            print(f"  {line}")


def index(arguments: Namespace) -> None:
    site, addresses = Path(arguments.site).expanduser().resolve(), []
    for flag in ("url", "files_url"):
        try:
            addresses.append(configuration.web_address(getattr(arguments, flag) or ""))
        except ValueError as error:
            problem = f"--{flag.replace('_', '-')} is not valid: {error}."
            raise InputError(problem, "write, say: https://example.com/wheels") from None
    files = Path(arguments.files).expanduser().resolve() if arguments.files else None
    store = update.folder_store(site, files, addresses[1])
    wheels = shelf.listed([Path(place).expanduser().absolute() for place in arguments.wheels])
    with opened(arguments) as space, update.prepared(space, site, wheels) as accepted:
        accepted.publish(store, addresses[0])
    if arguments.json:
        dump({"path": site, "files": store.path, "added": [path.name for path in accepted.new]})
        return
    for entry in accepted.new.values():
        print(f"added {entry.file}  {entry.verdict}")
    print(f"Index: {site}")
    if addresses[1]:
        print(f"Put {store.path} at {store.url} before you upload the pages.", file=sys.stderr)


def image(arguments: Namespace) -> None:
    with opened(arguments) as space:
        config = configuration.load(space.settings)
        repository = planning.repository_of(arguments.repository, config)
        if arguments.push and not repository:
            raise InputError("there is no repository to push to.", "--repository HOST/NAME")
        backends = [space.registry.get(name) for name in arguments.backends or ["cpu"]]
        try:
            identity = planning.identity_of(space, config)
        except InputError:
            if arguments.push:
                raise
            identity = None  # An image for this machine alone needs no number.
        folder = space.settings.out
        if identity and not arguments.out and (folder / identity.name).is_dir():
            folder /= identity.name
        variants = []
        for backend in backends:
            number = identity.number if identity else 0
            groups = choice.groups(folder, backend.name, space.settings.platform, number)
            base = arguments.base or planning.base_for(config, backend)
            kinds = dict.fromkeys(arguments.kinds or configuration.KINDS)
            variants += [Variant(kind, backend, base, folder, groups) for kind in kinds]
        publisher = Publisher.of(space, identity, repository, push=arguments.push)
        for variant in variants:
            publisher.make(variant)
        publisher.push()
        publisher.move_tags()
    if arguments.json:
        dump({"images": [made.as_json() for made in publisher.made]})
    else:
        _show_images(publisher.made)


def diff(arguments: Namespace) -> None:
    from llama_build.diff import compare

    with opened(arguments) as space:
        found = compare.compare(arguments.old, arguments.new, space)
    if arguments.json:
        dump(asdict(found) | {"breaking": found.breaking})
    else:
        print(compare.markdown(found))
