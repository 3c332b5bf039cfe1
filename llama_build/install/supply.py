"""Looks for wheels that fit, so that as little as possible is built."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from packaging.tags import sys_tags
from packaging.version import Version

from llama_build import host, manifest
from llama_build.errors import InputError
from llama_build.files import sha256
from llama_build.plan.model import Plan
from llama_build.plugin import Fit
from llama_build.verify import report as reports
from llama_build.verify import wheel as wheels
from llama_build.workspace import Workspace

if TYPE_CHECKING:
    from llama_build.install.remote import Remote


@dataclass(frozen=True)
class Offer:
    name: str
    version: str
    origin: str
    """`folder`, `cache` or `index`."""
    get: Callable[[], Path]


@dataclass(frozen=True, kw_only=True)
class Demand:
    plans: Sequence[Plan]
    """What would be built: the core first, and its test programs last."""
    fit: Fit
    free: frozenset[str]
    """The defines that only name this machine's devices; a wheel for more of them will do."""
    exact: bool
    """Whether the user chose options or defines."""
    any_source: bool


@dataclass
class Supply:
    version: str
    offers: dict[str, Offer] = field(default_factory=dict)
    """By the label of the plan that each one stands for."""


def _offer(file: str, origin: str, get: Callable[[], Path]) -> Iterator[Offer]:
    try:
        name, version, tags = wheels.name_of(Path(file))
    except InputError:
        return
    if manifest.is_ours(name) and "+" in version and tags & _tags():
        yield Offer(name, version, origin, get)


@functools.cache
def _tags() -> frozenset[object]:
    return frozenset(sys_tags())


def _offers(space: Workspace, demand: Demand, remote: Remote | None) -> Iterator[Offer]:
    # Not those of a release in the cache: they may be a branch's, whose number is not unique.
    version = demand.plans[0].version
    out, cached = space.settings.out, space.cache.root.glob(f"wheels/*/*-{version}-*.whl")
    newest = sorted(
        (p for p in cached if space.cache.complete(p.parent)), key=lambda p: -p.stat().st_mtime
    )
    for origin, paths in (
        ("folder", [*out.glob("*.whl"), *out.glob("native/*.whl")]),
        ("cache", newest),
    ):
        for path in paths:
            yield from _offer(path.name, origin, functools.partial(Path, path))
    for project in {_project(plan) for plan in demand.plans} if remote else ():
        assert remote
        for link in remote.links(project):
            yield from _offer(link.filename, "index", functools.partial(remote.fetch, link))


def _project(plan: Plan) -> str:
    return plan.stem.partition("-")[0]


def _fits(offer: Offer, plan: Plan, demand: Demand) -> bool:
    try:
        path = offer.get()
        stated: dict[str, Any] = wheels.read(path).manifest
    except wheels.Damaged:
        return False
    if stated.get("kind") != plan.kind or (
        plan.kind != "core" and stated["backend"] != plan.backend.name
    ):
        return False
    if not set(stated["cpu_features"]) <= host.current().cpu_features:
        return False
    if (
        not stated["portable"]
        and stated["cpu_features"] != plan.manifest["cpu_features"]
        and offer.origin == "cache"
    ):
        return False  # It would run, but it was tuned for another machine that shares the cache.
    built = stated["architectures"]
    if built and demand.fit.runs and not demand.fit.runs(built):
        return False
    # The cache also holds experiments, which only their own settings may bring back.
    own = offer.origin == "cache"
    if (own or not demand.any_source) and stated["source"]["hash"] != plan.source.provenance.hash:
        return False
    if own or demand.exact:
        wanted = plan.manifest["defines"]
        differing = {
            k for k in {*wanted, *stated["defines"]} if wanted.get(k) != stated["defines"].get(k)
        }
        if differing - demand.free:
            return False
    stored = reports.read(reports.beside(path), path, sha256(path))
    return not (stored and stored.verdict == "failed")


def find(space: Workspace, demand: Demand, twins: dict[str, Plan], remote: Remote | None) -> Supply:
    """The newest whole set; or else what there is of the version that would be built.

    `twins` are plans that would do as well as those of the same label.
    """
    offers, planned = list(_offers(space, demand, remote)), demand.plans[0].version
    needed = [plan for plan in demand.plans if plan.kind != "checks"]

    def supply(version: str) -> Supply:
        found = Supply(version)
        # Small wheels first: a core is not fetched unless its backend fits.
        for plan in (*reversed(needed), *demand.plans[len(needed) :]):
            named = (o for o in offers if (o.name, o.version) == (_project(plan), version))
            like = (plan, twins.get(plan.label, plan))
            if offer := next((o for o in named if any(_fits(o, p, demand) for p in like)), None):
                found.offers[plan.label] = offer
            elif version != planned and plan.kind != "checks":
                break
        return found

    def has_all(version: str) -> bool:
        return all(
            any((o.name, o.version) == (_project(p), version) for o in offers) for p in needed
        )

    family = (
        f"+{needed[0].backend.name.replace('-', '.')}.b." if needed[0].kind == "bundled" else "+b."
    )
    versions = {offer.version for offer in offers if family in offer.version}
    for version in sorted(filter(has_all, versions), key=Version, reverse=True):
        found = supply(version)
        if all(plan.label in found.offers for plan in needed):
            return found
    return supply(planned)
