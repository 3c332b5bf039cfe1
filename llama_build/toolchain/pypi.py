"""Installs an SDK's Python packages into the cache, for any platform."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from llama_build.errors import FetchError
from llama_build.platforms import Platform
from llama_build.plugin import Sdk
from llama_build.system import host, process
from llama_build.system.cache import Cache
from llama_build.system.files import digest


def key(sdk: Sdk, platform: Platform) -> str:
    return digest(platform.name, sdk.specs)


def platform_flags(platform: Platform) -> list[str]:
    """Returns the flags that make pip choose wheels for another Linux or Windows machine."""
    if platform.windows_tag:
        return [f"--platform={platform.windows_tag}"]
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 29))]
    return [f"--platform={tag}_{platform.processor}" for tag in reversed(tags)]


def install(folder: Path, arguments: Iterable[str | Path], what: str) -> None:
    """Runs pip install into `folder`. `what` names the packages in the error message."""
    pip: list[str | Path] = [sys.executable, "-m", "pip", "install", "--quiet", "--no-input"]
    pip += ["--no-compile", "--no-user", "--only-binary=:all:", "--target", folder]
    result = process.run([*pip, *arguments], cwd=folder)
    if result.status:
        raise FetchError(
            f"cannot fetch {what}:\n{result.transcript}", "check the network and `pip config list`"
        )


def provide(sdk: Sdk, platform: Platform, cache: Cache) -> Path:
    """Fetches the SDK unless it is present, and returns its folder, laid out as site-packages."""
    is_native = platform == host.platform()
    if is_native and (site := _installed_site(sdk)):
        return site

    def populate(entry: Path) -> None:
        with cache.progress.step(f"Fetching {sdk.name}"):
            flags = [] if is_native else platform_flags(platform)
            install(entry, ["--no-deps", *flags, *sdk.specs], sdk.name)

    return cache.ensure(cache.path("toolchains", sdk.name, key(sdk, platform)), populate)


def program(site: Path, name: str) -> Path:
    """Returns the program that the package of the same name has put into or beside `site`."""
    files = (
        file
        for distribution in metadata.distributions(name=name, path=[str(site)])
        for file in distribution.files or ()
    )
    # pip's record of an install with --target still points to where its scripts were at first.
    candidates = [site / "bin" / name, site / "bin" / f"{name}.exe"]
    candidates += [site / file for file in files if file.name in (name, f"{name}.exe")]
    for candidate in candidates:
        if candidate.is_file():
            return candidate.resolve()
    raise FetchError(f"the package {name} in {site} lacks its program.", "reinstall it")


def _installed_site(sdk: Sdk) -> Path | None:
    """Returns llama-build's own site-packages, if an extra has put the whole SDK there."""
    sites = set()
    for requirement in map(Requirement, sdk.specs):
        distribution = next(iter(metadata.distributions(name=requirement.name)), None)
        if distribution is None or distribution.version not in requirement.specifier:
            return None
        sites.add(Path(str(distribution.locate_file(""))))
    return sites.pop() if len(sites) == 1 else None
