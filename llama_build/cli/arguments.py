"""The commands and their flags."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from llama_build.errors import InputError


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(
            allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **settings
        )
        self.set_defaults(parser=self)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}.", f"{self.prog} --help")

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            raise InputError.unknown(action.dest, value, action.choices)

    def flags(self) -> Iterable[str]:
        return self._option_string_actions


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"llama-build {version('llama-build')}")
        parser.exit()


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name.strip(), value


def _command(group: Any, name: str, handler: str, summary: str, example: str) -> _Parser:
    parser: _Parser = group.add_parser(
        name, help=summary, description=summary, epilog=f"example:\n  llama-build {example}"
    )
    parser.set_defaults(handler=handler)
    # Suppressed defaults let these stand on either side of a subcommand.
    keep = argparse.SUPPRESS
    parser.add_argument("--json", action="store_true", default=keep, help="print JSON")
    parser.add_argument("--config", metavar="FILE", default=keep, help="default: llama-build.yaml")
    return parser


def _add_source(parser: _Parser) -> None:
    parser.add_argument("--source", metavar="NAME|PATH", help="a pin, an sdist or a checkout")
    parser.add_argument("--llama-cpp", metavar="PATH", help="a llama.cpp checkout to swap in")


def _add_number(parser: _Parser) -> None:
    parser.add_argument("--build-number", metavar="N", help="the N of versions and tags")


def _add_engine(parser: _Parser) -> None:
    parser.add_argument("--engine", help="docker or podman; default: the first that works")


def _add_plan(parser: _Parser) -> None:
    _add_source(parser)
    parser.add_argument("--platform", help="such as linux-x86_64; default: this machine's")
    parser.add_argument("--toolchain", help="llvm (fetched; the default on Linux) or system")
    _add_number(parser)
    parser.add_argument("--build-image", metavar="IMAGE", help="where cibuildwheel builds")
    pairs: dict[str, Any] = {"action": "append", "type": _pair, "metavar": "NAME=VALUE"}
    parser.add_argument("-o", "--option", dest="options", help="a backend's option", **pairs)
    parser.add_argument("-D", "--define", dest="defines", help="a raw CMake define", **pairs)


def _add_gate(parser: _Parser) -> None:
    parser.add_argument("--model", metavar="FILE", help="a GGUF model in place of the tiny one")
    parser.add_argument("--full", action="store_true", help="run every kernel test")
    parser.add_argument(
        "--require-device", action="store_true", help="fail unless it ran on its accelerator"
    )


def _release_commands(commands: Any) -> None:
    def command(name: str, summary: str, example: str) -> _Parser:
        return _command(commands, name, f"releasing.{name}", summary, f"{name} {example}")

    release = command("release", "Build and publish what llama-build.yaml lists", "--dry-run")
    for flag, text in {
        "--dry-run": "print what would be built and pushed",
        "--allow-partial": "publish the rest if a backend fails",
        "--no-build": "publish what the jobs have built",
        "--no-moving-tags": "leave the last step to another run",
    }.items():
        release.add_argument(flag, action="store_true", help=text)
    release.add_argument("--job", metavar="NAME", help="only build this job of the matrix")
    release.add_argument("-j", "--jobs", metavar="N", help="at most this many compile jobs")
    matrix = command("matrix", "List a release's jobs, for CI", "--json")

    tags = command("tags", "Print this commit's name, or an image's tags", "--variant server-cpu")
    tags.add_argument("--variant", dest="variants", action="append", help="such as server-cuda13")

    index = command("index", "Add verified wheels to a static pip index", "wheels --out site")
    index.add_argument("wheels", nargs="+", metavar="DIR", help="folders of wheels, or wheels")
    index.add_argument("--out", dest="site", metavar="DIR", required=True, help="the index")
    index.add_argument("--url", help="where it will be served")
    index.add_argument("--files-url", metavar="URL", help="where the wheels will be, if elsewhere")
    index.add_argument("--files", metavar="DIR", help="their folder; default: OUT-files")

    image = command("image", "Make container images from verified wheels", "cuda --kind server")
    image.add_argument("backends", nargs="*", metavar="BACKEND", help="default: cpu")
    kinds = ("light", "server")
    image.add_argument("--kind", dest="kinds", action="append", choices=kinds, help="default: both")
    image.add_argument("--wheels", dest="out", metavar="DIR", help="default: wheels")
    image.add_argument("--platform", help="default: each that has wheels")
    image.add_argument("--base", metavar="IMAGE", help="in place of the backend's")
    image.add_argument("--push", action="store_true", help="push them, once they have run")

    for parser in (release, matrix, image):
        parser.add_argument("--repository", metavar="HOST/NAME", help="where images go")
    for parser in (release, matrix):
        parser.add_argument("--out", metavar="DIR", help="default: wheels")
    for parser in (release, matrix, image, tags):
        _add_number(parser)
    for parser in (release, image):
        _add_engine(parser)

    diff = command("diff", "Compare two wheels or two sources, as Markdown", "0.2.37 0.2.39")
    for name in ("old", "new"):
        diff.add_argument(name, help="a wheel, a release, a pin, an sdist or a checkout")
    command("schema", "Print the JSON schema of llama-build.yaml", "> llama-build.schema.json")


def _parser() -> _Parser:
    top = _Parser(prog="llama-build", description="Builds verified llama-cpp-python wheels.")
    top.add_argument("--version", action=_Version, nargs=0, help="print the version")
    top.set_defaults(json=False, config=None)
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)

    _command(commands, "backends", "backends", "List the backends and their options", "backends")

    summary = "Print the CMake arguments that turn a backend on"
    flags = _command(commands, "flags", "flags", summary, "flags vulkan --shell powershell")
    flags.add_argument("backend")
    _add_plan(flags)
    flags.add_argument(
        "--shell", choices=("sh", "cmd", "powershell"), help="print the line that sets CMAKE_ARGS"
    )

    build = _command(commands, "build", "build", "Build and verify wheels", "build cpu vulkan")
    build.add_argument("backends", nargs="*", metavar="BACKEND", help="default: cpu")
    _add_plan(build)
    build.add_argument("--out", metavar="DIR", help="default: wheels")
    build.add_argument("-j", "--jobs", metavar="N", help="at most this many compile jobs")
    build.add_argument("--no-verify", action="store_true", help="skip the gate; use unverified/")
    build.add_argument("--with", dest="builder", metavar="TOOL", help="local or cibuildwheel")
    _add_engine(build)
    _add_gate(build)

    summary = "Write one wheel's project, for pip wheel or cibuildwheel"
    stage = _command(commands, "stage", "stage", summary, "stage cpu --out project")
    stage.add_argument("backend")
    stage.add_argument("--out", metavar="DIR", required=True)
    _add_plan(stage)

    verify = _command(commands, "verify", "verify", "Run the gate on wheels", "verify wheels/*.whl")
    verify.add_argument("wheels", nargs="+", metavar="WHEEL")
    verify.add_argument("--only", action="append", metavar="CHECK", help="run just this check")
    _add_gate(verify)

    _release_commands(commands)

    source = _command(commands, "source", "source_list", "List, pin or export sources", "source")
    actions = source.add_subparsers(dest="action", metavar="ACTION")
    _command(actions, "list", "source_list", "List the pinned sources", "source list")
    pin = _command(actions, "pin", "source_pin", "Pin a release", "source pin 0.3.36")
    pin.add_argument("version", help="a release, or `latest`")
    pin.add_argument("--default", action="store_true", help="also make it the source to build")
    summary = "Write a small archive that builds with no download of the source"
    export = _command(actions, "export", "source_export", summary, "source export --out s.tar.gz")
    _add_source(export)
    export.add_argument("--out", metavar="FILE", help="a file or a folder; default: this folder")

    cache = _command(commands, "cache", "cache_show", "Show or prune the cache", "cache")
    actions = cache.add_subparsers(dest="action", metavar="ACTION")
    _command(actions, "show", "cache_show", "Show what the cache holds", "cache show")
    prune = _command(actions, "prune", "cache_prune", "Remove unused entries", "cache prune --all")
    prune.add_argument("--days", type=float, default=30, help="unused for this long; default: 30")
    prune.add_argument("--all", action="store_const", const=0, dest="days", help="everything")
    return top


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    arguments, rest = _parser().parse_known_args(argv)
    for word in rest:
        if word.startswith("-"):
            raise InputError.unknown("flag", re.sub("=.*", "", word), arguments.parser.flags())
        # argparse gives a list its words only once, but people put flags between them.
        many = getattr(arguments, "backends", getattr(arguments, "wheels", None))
        if many is None:
            arguments.parser.error(f"unexpected argument {word!r}")
        else:
            many.append(word)
    return arguments
