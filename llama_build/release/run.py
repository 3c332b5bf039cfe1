"""Carries a release out. Whatever step it is stopped at, running it again finishes it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from llama_build.build import compiler, delivered, pipeline
from llama_build.errors import BuildError, FetchError, InputError, LlamaBuildError
from llama_build.release import shelf
from llama_build.release.config import Index
from llama_build.release.image.model import Variant
from llama_build.release.image.publisher import Made, Publisher
from llama_build.release.index import stores, update
from llama_build.release.index.branch import Branch
from llama_build.release.matrix import Job
from llama_build.release.plan import ReleasePlan, checkout
from llama_build.verify import gate
from llama_build.verify.report import Report


@dataclass
class Outcome:
    reports: dict[str, list[Report]] = field(default_factory=dict)
    """By job."""
    images: list[Made] = field(default_factory=list)
    site: Path | None = None
    failures: dict[str, LlamaBuildError] = field(default_factory=dict)


def build_job(plan: ReleasePlan, job: Job) -> list[Report]:
    """Builds what the release's folder lacks of this job and of its core."""
    plans = [*(job.core.plans if job.core else ()), *job.plans]
    result = pipeline.build(plan.space, plans, gate.Scope(), False, reuse=True)
    own = tuple(f"{each.stem}-" for each in job.outputs)
    return [report for report in result.reports if report.path.name.startswith(own)]


def _collect(plan: ReleasePlan, job: Job) -> list[Report]:
    reports = []
    for each in job.outputs:
        if not (report := delivered.find(each, plan.folder)):
            raise BuildError(
                f"{plan.folder} has no verified {each.label} wheel for {job.platform}.",
                f"llama-build release --job {job.name}",
            )
        target = job.targets.get(each.label)
        if error := pipeline.refusal([report], bool(target and target.require_device)):
            raise error
        reports.append(report)
    return reports


def release(plan: ReleasePlan, *, build: bool, allow_partial: bool, move_tags: bool) -> Outcome:
    space, outcome = plan.space, Outcome()

    @contextmanager
    def part(name: str) -> Iterator[None]:
        try:
            yield
        except LlamaBuildError as error:
            if not allow_partial or (isinstance(error, FetchError) and name not in names):
                error.args = (f"{error}\nNothing was published.",)
                raise
            outcome.failures[name] = error
            space.cache.progress.warn(f"leaving {name} out: {error}")

    # What can be known to fail is found before the first long compile.
    names = {job.name for job in plan.jobs}
    publisher = None
    if plan.images:
        publisher = Publisher.of(space, plan.identity, plan.repository, bool(plan.repository))
    store = _store(plan, plan.index) if plan.index else None
    for job in plan.jobs if build and not allow_partial else ():
        for each in job.plans:
            if not delivered.find(each, plan.folder):
                compiler.prepare(each, space.settings)

    for job in plan.jobs:
        with part(job.name):
            if job.core and (failure := outcome.failures.get(job.core.name)):
                raise BuildError("its core failed.", failure.cure)
            if build:
                build_job(plan, job)
            outcome.reports[job.name] = _collect(plan, job)
    if not outcome.reports:
        raise next(iter(outcome.failures.values()))
    reports = [report for found in outcome.reports.values() for report in found]
    entries = [shelf.describe(report.path, report.sha256) for report in reports]

    for wanted in plan.images:
        # A list that lacked a platform would take the moving tag from that platform's users.
        if publisher and all(job.name in outcome.reports for job, _ in wanted.parts):
            stems = [(f"{each.stem}-", job.platform) for job, each in wanted.parts]
            own = [e for e in entries for s, p in stems if e.file.startswith(s) and e.platform == p]
            groups = [shelf.Shelf(entries).group(entry) for entry in own]
            with part(wanted.name):
                publisher.make(
                    Variant(wanted.kind, wanted.backend, wanted.base, plan.folder, groups)
                )

    with ExitStack() as stack:
        if plan.index:
            here, branch = space.settings.file.parent, None
            outcome.site = site = (here / plan.index.out).resolve()
            if plan.index.branch:
                scratch = stack.enter_context(space.cache.scratch("branch"))
                branch = Branch.fetch(checkout(space), plan.index.branch, site, scratch)
            accepted = stack.enter_context(update.prepared(space, site, [r.path for r in reports]))
        if publisher:
            publisher.push()
            outcome.images = publisher.made
        if plan.index and store:
            accepted.publish(store, plan.index.url)
            if branch:
                branch.push(checkout(space), f"Release {plan.identity.name}")
    if publisher and move_tags:
        publisher.move_tags()
    return outcome


def _store(plan: ReleasePlan, index: Index) -> stores.Store:
    here = plan.space.settings.file.parent
    site = (here / index.out).resolve()
    if here.is_relative_to(site):
        raise InputError(f"the index cannot be {site}, which holds your files.", "use: out: site")
    if index.github_releases:
        return stores.GitHubReleases(plan.identity.commit)
    return update.folder_store(site, here / index.files if index.files else None, index.files_url)
