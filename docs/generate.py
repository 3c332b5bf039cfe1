"""Writes the table in backends.md and the schema; with --check, fails if one is out of date."""

from __future__ import annotations

import json
import re
import sys
from importlib.metadata import entry_points
from pathlib import Path

from llama_build import registry
from llama_build.plugin import Backend
from llama_build.release import config

_PAGE = Path(__file__).with_name("backends.md")
_SCHEMA = Path(__file__).with_name("llama-build.schema.json")
_GENERATED = re.compile(r"(?<=<!-- generated: nox -s docs -->\n).*(?=<!-- end -->)", re.DOTALL)


def _row(backend: Backend) -> str:
    names = ", ".join(f"`{name}`" for name in (backend.name, *backend.aliases))
    planned = [platform for platform in backend.platforms if platform not in backend.proof]
    proof = [f"{platform}: **{level}**" for platform, level in backend.proof.items()]
    proof += [f"{', '.join(planned)}: planned only"] if planned else []
    options = ", ".join(f"`{option.name}`" for option in backend.options)
    return f"| {names} | {backend.summary} | {'<br>'.join(proof)} | {options} |\n"


def main() -> None:
    points = [p for p in entry_points(group=registry.GROUP) if p.value.startswith("llama_build.")]
    table = (
        "| Backend | For | Platforms, and how far each is proven | Options |\n|---|---|---|---|\n"
    )
    table += "".join(map(_row, registry.discover(points).backends))
    before = _PAGE.read_text("utf-8")
    after = _GENERATED.sub(lambda _: table, before)
    schema = json.dumps(config.schema(), indent=1) + "\n"
    if "--check" not in sys.argv:
        _PAGE.write_text(after, "utf-8")
        _SCHEMA.write_text(schema, "utf-8")
    elif after != before or table not in before or schema != _SCHEMA.read_text("utf-8"):
        sys.exit("The generated docs are out of date. Run: nox -s docs")


if __name__ == "__main__":
    main()
