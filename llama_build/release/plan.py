"""All that one release builds and publishes, decided before anything is done."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from llama_build.engine import ARCHITECTURES
from llama_build.errors import InputError
from llama_build.plan.model import Plan
from llama_build.plugin import Backend
from llama_build.release import config as configuration
from llama_build.release import matrix
from llama_build.release.config import Index, Kind, Release
from llama_build.release.git import Git
from llama_build.release.identity import Identity, identify
from llama_build.release.image.model import base_of
from llama_build.release.matrix import Job
from llama_build.workspace import Workspace


@dataclass(frozen=True)
class Wanted:
    """A variant of image."""

    kind: Kind
    backend: Backend
    base: str
    parts: list[tuple[Job, Plan]]

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.backend.name}"


@dataclass(frozen=True)
class ReleasePlan:
    space: Workspace
    """With the build number, and with this release's own output folder."""
    identity: Identity
    jobs: list[Job]
    images: list[Wanted]
    repository: str
    """Empty if images are not pushed."""
    index: Index | None
    """None if wheels are not published."""
    withheld: list[str]
    """Why something is not published."""

    @property
    def folder(self) -> Path:
        return self.space.settings.out


def checkout(space: Workspace) -> Path:
    """The repository that holds the configuration, or else the one that we are in."""
    folder = space.settings.file.parent
    return folder if Git(folder).ask("rev-parse", "--git-dir") else Path.cwd()


def identity_of(space: Workspace, config: Release) -> Identity:
    settings = space.settings
    return identify(checkout(space), settings.build_number, config.default_branch, os.environ)


def repository_of(given: str | None, config: Release) -> str:
    try:
        own = configuration.repository_name(given or "")
    except ValueError as error:
        raise InputError(
            f"the repository is not valid: {error}.", "--repository HOST/NAME"
        ) from None
    return own or (config.images.repository if config.images else "")


def base_for(config: Release, backend: Backend) -> str:
    """The user's own base for this backend's images, if any."""
    names = (backend.name, *backend.aliases)
    own = [target.base for name, target in config.backends.items() if name.lower() in names]
    return "".join(own[:1]) or (config.images.base if config.images else "")


def make(space: Workspace, repository: str | None) -> ReleasePlan:
    if space.settings.release is None:
        raise InputError(
            f"{space.settings.file} has no `release` section.",
            "add one, such as:\n  release:\n    backends: [cpu, vulkan]\n    index:\n    images:",
        )
    config = configuration.load(space.settings)
    identity = identity_of(space, config)
    space = space.changed(build_number=identity.number, out=space.settings.out / identity.name)
    jobs = matrix.jobs(space, config)
    images, repository = _images(config, jobs), repository_of(repository, config)
    withheld = []
    why = "tree with uncommitted changes" if identity.dirty else identity.kind
    if config.index and not identity.official:
        withheld.append(f"Wheels are published from the default branch only, and this is a {why}.")
    if images and not repository:
        withheld.append("Images are not pushed, since no repository is set.")
    elif images and (identity.dirty or identity.kind == "pull request"):
        withheld.append(f"Images are not pushed from a {why}.")
        repository = ""
    if (
        config.index
        and config.index.github_releases
        and (config.index.files or config.index.files_url)
    ):
        assert space.settings.release
        place = space.settings.release.at("index", "github-releases")
        raise place.error("contradicts `files` and `files-url`", "keep one place for the wheels")
    index = config.index if identity.official else None
    return ReleasePlan(space, identity, jobs, images, repository if images else "", index, withheld)


def _images(config: Release, jobs: list[Job]) -> list[Wanted]:
    found: dict[tuple[Kind, str], Wanted] = {}
    for job in jobs:
        for plan in job.plans:
            target = job.targets.get(plan.backend.name)
            if target is None or job.platform not in ARCHITECTURES:
                continue
            usual = config.images.kinds if config.images else []
            base = base_for(config, plan.backend)
            for kind in dict.fromkeys(usual if target.images is None else target.images):
                base_of(plan.backend, base, job.platform)
                wanted = Wanted(kind, plan.backend, base, [])
                parts = found.setdefault((kind, plan.backend.name), wanted).parts
                if not parts or parts[0][1].version == plan.version:  # Of the first source only.
                    parts.append((job, plan))
    return list(found.values())
