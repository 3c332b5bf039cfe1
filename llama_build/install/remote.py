"""Wheels from an index that `llama-build index` has made."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
from unearth import Link
from unearth.collector import LinkCollectError, fetch_page, parse_html_page, parse_json_response

from llama_build.cache import Cache
from llama_build.errors import FetchError, InputError
from llama_build.files import digest
from llama_build.indexes import pip_config
from llama_build.progress import redact
from llama_build.source import index

_CURE = "check the address and the network, or leave --index out to build here"


@dataclass(frozen=True)
class Remote:
    url: str
    """Of the folder that holds each project's page."""
    cache: Cache

    @classmethod
    def at(cls, url: str, cache: Cache) -> Remote:
        if urlsplit(url).scheme not in ("http", "https", "file"):
            if not Path(url).is_dir():
                raise InputError(f"{url} is neither an address nor a folder.", _CURE)
            url = Path(url).resolve().as_uri()
        for place in (url.rstrip("/"), f"{url.rstrip('/')}/simple"):
            if (found := cls(place, cache)).links("llama-cpp-python"):
                return found
        raise FetchError(f"{redact(url)} offers no llama-cpp-python wheel.", _CURE)

    @contextmanager
    def _session(self) -> Iterator[index.Session]:
        try:
            with index.client(pip_config(), [self.url]) as session:
                yield session
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            reason = redact(str(error).partition("\n")[0]) or type(error).__name__
            raise FetchError(f"cannot read {redact(self.url)}: {reason}.", _CURE) from None

    def links(self, project: str) -> list[Link]:
        page = f"{self.url}/{project.replace('_', '-')}/"
        with self._session() as session:
            try:
                found = fetch_page(session, Link(page + "index.html" * page.startswith("file:")))
            except LinkCollectError as error:
                if "404" in str(error):
                    return []
                raise FetchError(
                    f"cannot read {redact(page)}: {redact(str(error))}.", _CURE
                ) from None
        parse = parse_json_response if "json" in found.content_type else parse_html_page
        return [link for link in parse(found) if link.is_wheel and not link.is_yanked]

    def fetch(self, link: Link) -> Path:
        expected, name = index.listed_hash(link), Path(link.filename).name
        if not expected:
            raise FetchError(f"the index gives no sha256 for {name}.", _CURE)

        def download(entry: Path) -> None:
            with self._session() as session:
                found = index.save(session, link, entry / name, self.cache.progress, name)
            if found != expected:
                raise FetchError(
                    f"{name} has sha256 {found}, not {expected}; nothing was kept.", _CURE
                )

        return (
            self.cache.ensure(
                self.cache.path("downloads", "wheel", digest(expected, name)), download
            )
            / name
        )
