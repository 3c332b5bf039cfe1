"""argparse, with our errors and with an example for each command."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterable
from typing import Any, NoReturn

from llama_build.errors import InputError


class Parser(argparse.ArgumentParser):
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


class Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"llama-build {version('llama-build')}")
        parser.exit()


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name.strip(), value


def count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,5}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 999999")
    return int(text)


def command(group: Any, name: str, handler: str, summary: str, example: str) -> Parser:
    parser: Parser = group.add_parser(
        name, help=summary, description=summary, epilog=f"example:\n  llama-build {example}"
    )
    parser.set_defaults(handler=handler)
    # Suppressed defaults let these stand on either side of a subcommand.
    keep = argparse.SUPPRESS
    parser.add_argument("--json", action="store_true", default=keep, help="print JSON")
    parser.add_argument("--config", metavar="FILE", default=keep, help="default: llama-build.yaml")
    return parser


def backend_names(**_: object) -> list[str]:
    """For the shell's completion."""
    from llama_build import registry

    return list(registry.discover().names)


def add_backends(parser: Parser, name: str, **settings: Any) -> None:
    action: Any = parser.add_argument(name, metavar="BACKEND", **settings)
    action.completer = backend_names
