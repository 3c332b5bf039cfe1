"""The commands and their flags."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Sequence
from typing import Any

from llama_build.cli.parser import Parser, Version, add_backends, command, count, pair
from llama_build.errors import InputError
from llama_build.plan.shell import SHELLS


def _add_source(parser: Parser) -> None:
    parser.add_argument("--source", metavar="NAME|PATH", help="a pin, an sdist or a checkout")
    parser.add_argument("--llama-cpp", metavar="PATH", help="a llama.cpp checkout to swap in")


def _add_number(parser: Parser) -> None:
    parser.add_argument("--build-number", metavar="N", help="the N of versions and tags")


def _add_engine(parser: Parser) -> None:
    parser.add_argument("--engine", help="docker or podman; default: the first that works")


def _add_plan(parser: Parser) -> None:
    _add_source(parser)
    parser.add_argument("--platform", help="such as linux-x86_64; default: this machine's")
    parser.add_argument("--toolchain", help="llvm or zig, which are fetched; or system")
    _add_number(parser)
    parser.add_argument("--build-image", metavar="IMAGE", help="where cibuildwheel builds")
    _add_choices(parser)


def _add_choices(parser: Parser, defines: bool = True) -> None:
    pairs: dict[str, Any] = {"action": "append", "type": pair, "metavar": "NAME=VALUE"}
    parser.add_argument("-o", "--option", dest="options", help="a backend's option", **pairs)
    if defines:
        parser.add_argument("-D", "--define", dest="defines", help="a raw CMake define", **pairs)


def _add_pasted(parser: Parser) -> None:
    parser.add_argument("--cmake-args", metavar="TEXT", help="pasted flags, as `translate` takes")
    _add_compiling(parser)


def _add_compiling(parser: Parser) -> None:
    parser.add_argument("-j", "--jobs", metavar="N", help="at most this many compile jobs")
    parser.add_argument("--compiler-cache", metavar="SIZE", help="its limit, or off; default: 5G")
    parser.add_argument("--remote-cache", metavar="URL", help="share it: redis, http, s3 or github")
    parser.add_argument(
        "--distribute", action="store_true", default=None, help="send compiles to sccache-dist"
    )


def _add_gate(parser: Parser) -> None:
    parser.add_argument("--model", metavar="FILE", help="a GGUF model in place of the tiny one")
    parser.add_argument("--full", action="store_true", help="every kernel test, and the server")
    parser.add_argument("--junit", metavar="FILE", help="also write the reports as JUnit XML")
    parser.add_argument(
        "--require-device", action="store_true", help="fail unless it ran on its accelerator"
    )


def _release_commands(commands: Any) -> None:
    def add(name: str, summary: str, example: str) -> Parser:
        return command(commands, name, f"releasing.{name}", summary, f"{name} {example}")

    release = add("release", "Build and publish what llama-build.yaml lists", "--dry-run")
    for flag, text in {
        "--dry-run": "print what would be built and pushed",
        "--allow-partial": "publish the rest if a backend fails",
        "--no-build": "publish what the jobs have built",
        "--no-moving-tags": "leave the last step to another run",
    }.items():
        release.add_argument(flag, action="store_true", help=text)
    release.add_argument("--job", metavar="NAME", help="only build this job of the matrix")
    _add_compiling(release)
    matrix = add("matrix", "List a release's jobs, for CI", "--json")

    tags = add("tags", "Print this commit's name, or an image's tags", "--variant server-cpu")
    tags.add_argument("--variant", dest="variants", action="append", help="such as server-cuda13")

    index = add("index", "Add verified wheels to a static pip index", "wheels --out site")
    index.add_argument("wheels", nargs="+", metavar="DIR", help="folders of wheels, or wheels")
    index.add_argument("--out", dest="site", metavar="DIR", required=True, help="the index")
    index.add_argument("--url", help="where it will be served")
    index.add_argument("--files-url", metavar="URL", help="where the wheels will be, if elsewhere")
    index.add_argument("--files", metavar="DIR", help="their folder; default: OUT-files")

    image = add("image", "Make container images from verified wheels", "cuda --kind server")
    add_backends(image, "backends", nargs="*", help="default: cpu")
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

    diff = add("diff", "Compare two wheels or two sources, as Markdown", "0.2.37 0.2.39")
    for name in ("old", "new"):
        diff.add_argument(name, help="a wheel, a release, a pin, an sdist or a checkout")
    add("schema", "Print the JSON schema of llama-build.yaml", "> llama-build.schema.json")


def _machine_commands(commands: Any) -> None:
    def add(name: str, summary: str, example: str) -> Parser:
        module = "installing" if name == "install" else "helping"
        return command(commands, name, f"{module}.{name}", summary, f"{name} {example}")

    install = add(
        "install", "Put the right build for this machine into an environment", "--dry-run"
    )
    add_backends(install, "backends", nargs="*", help="default: what `detect` chooses")
    install.add_argument("--index", metavar="URL", help="an index to take wheels from")
    install.add_argument(
        "--wheels", dest="out", metavar="DIR", help="a folder too; default: wheels"
    )
    install.add_argument("--installer", choices=("pip", "uv"), help="default: pip, if it is there")
    install.add_argument("--dry-run", action="store_true", help="print the plan, and how to pin it")
    _add_pasted(install)

    detect = add("detect", "Show what a machine has, and which backend suits it", "--save gpu.yaml")
    detect.add_argument("--save", metavar="FILE", help="record what was read")
    detect.add_argument("--from", dest="snapshot", metavar="FILE", help="replay such a record")

    doctor = add("doctor", "Check this machine, and the installed llama-cpp-python", "cuda")
    add_backends(doctor, "backend", nargs="?", help="default: what `detect` chooses")
    for parser in (install, doctor):
        parser.add_argument("--python", metavar="PATH", help="default: the active environment")
        parser.add_argument("--toolchain", help="llvm or zig, which are fetched; or system")
        _add_source(parser)
        _add_choices(parser, defines=parser is install)

    translate = add("translate", "Give today's form of pasted build flags", "'-DLLAMA_CUBLAS=on'")
    translate.add_argument("text", nargs="*", metavar="TEXT", help="default: standard input")
    translate.add_argument("--shell", choices=SHELLS, default="sh", help="default: sh")
    translate.add_argument("--source", metavar="NAME|PATH", help="the source to give names for")

    explain = add("explain", "Give the cause and the cure of a failure in a log", "build.log")
    explain.add_argument(
        "log", nargs="?", default="-", metavar="LOG", help="default: standard input"
    )

    completion = add("completion", "Print the shell code that completes commands", "bash")
    completion.add_argument("shell", choices=("bash", "zsh", "fish", "powershell"))


def _parser() -> Parser:
    top = Parser(prog="llama-build", description="Builds verified llama-cpp-python wheels.")
    top.add_argument("--version", action=Version, nargs=0, help="print the version")
    top.set_defaults(json=False, config=None)
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)

    _machine_commands(commands)
    command(commands, "backends", "backends", "List the backends and their options", "backends")

    summary = "Print the CMake arguments that turn a backend on"
    flags = command(commands, "flags", "flags", summary, "flags vulkan --shell powershell")
    add_backends(flags, "backend")
    _add_plan(flags)
    flags.add_argument("--shell", choices=SHELLS, help="print the line that sets CMAKE_ARGS")

    build = command(commands, "build", "build", "Build and verify wheels", "build cpu vulkan")
    add_backends(build, "backends", nargs="*", help="default: cpu")
    _add_plan(build)
    build.add_argument("--out", metavar="DIR", help="default: wheels")
    _add_pasted(build)
    build.add_argument("--for", dest="snapshot", metavar="FILE", help="for this `detect --save`")
    build.add_argument("--no-verify", action="store_true", help="skip the gate; use unverified/")
    build.add_argument("--with", dest="builder", metavar="TOOL", help="local or cibuildwheel")
    _add_engine(build)
    _add_gate(build)

    summary = "Write one wheel's project, for pip wheel or cibuildwheel"
    stage = command(commands, "stage", "stage", summary, "stage cpu --out project")
    add_backends(stage, "backend")
    stage.add_argument("--out", metavar="DIR", required=True)
    _add_plan(stage)

    verify = command(commands, "verify", "verify", "Run the gate on wheels", "verify wheels/*.whl")
    verify.add_argument("wheels", nargs="+", metavar="WHEEL")
    verify.add_argument("--only", action="append", metavar="CHECK", help="run just this check")
    _add_gate(verify)

    summary = "Compare wheels' tokens per second on this machine"
    bench = command(commands, "bench", "bench", summary, "bench a.whl b.whl --model model.gguf")
    bench.add_argument("wheels", nargs="+", metavar="WHEEL", help="ratios are to the first")
    bench.add_argument("--model", metavar="FILE", required=True, help="a GGUF model")
    for flag, default, text in (
        ("--rounds", 7, "runs of each wheel; default: 7"),
        ("--prompt", 128, "the prompt's tokens; default: 128"),
        ("--generate", 32, "the tokens to generate; default: 32"),
        ("--threads", None, "default: one for each core"),
    ):
        bench.add_argument(flag, type=count, default=default, metavar="N", help=text)

    _release_commands(commands)

    source = command(commands, "source", "source_list", "List, pin or export sources", "source")
    actions = source.add_subparsers(dest="action", metavar="ACTION")
    command(actions, "list", "source_list", "List the pinned sources", "source list")
    pin = command(actions, "pin", "source_pin", "Pin a release", "source pin 0.3.36")
    pin.add_argument("version", help="a release, or `latest`")
    pin.add_argument("--default", action="store_true", help="also make it the source to build")
    summary = "Write a small archive that builds with no download of the source"
    export = command(actions, "export", "source_export", summary, "source export --out s.tar.gz")
    _add_source(export)
    export.add_argument("--out", metavar="FILE", help="a file or a folder; default: this folder")

    cache = command(commands, "cache", "cache_show", "Show or prune the cache", "cache")
    actions = cache.add_subparsers(dest="action", metavar="ACTION")
    command(actions, "show", "cache_show", "Show what the cache holds", "cache show")
    prune = command(actions, "prune", "cache_prune", "Remove unused entries", "cache prune --all")
    prune.add_argument("--days", type=float, default=30, help="unused for this long; default: 30")
    prune.add_argument("--all", action="store_const", const=0, dest="days", help="everything")
    return top


def _guarded(words: Sequence[str]) -> list[str]:
    """Pasted flags begin with a hyphen, and argparse would take them for ours."""
    found: list[str] = []
    for word in words:
        if found[-1:] == ["--cmake-args"]:
            found[-1] += f"={word}"
        elif found[:1] == ["translate"] and re.match(r"-[A-Za-gi-z]|--config-s|--\S* ", word):
            found.append(f" {word}")
        else:
            found.append(word)
    return found


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    if "_ARGCOMPLETE" in os.environ:
        from argcomplete.finders import CompletionFinder

        CompletionFinder()(parser)
    arguments, rest = parser.parse_known_args(_guarded(sys.argv[1:] if argv is None else argv))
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
