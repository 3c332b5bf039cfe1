"""Reads YAML that people write. Scalars stay text, so 3.10 is not 3.1, and keep their line."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import yaml

from llama_build.errors import InputError

_MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Value:
    path: Path
    name: str
    node: yaml.Node | None

    @property
    def where(self) -> str:
        line = f", line {self.node.start_mark.line + 1}" if self.node else ""
        return f"in {self.path}{line}"

    @property
    def empty(self) -> bool:
        return self.node is None or self.node.tag.endswith(":null")

    def error(self, problem: str, cure: str) -> InputError:
        return InputError(f"{self.name} {self.where} {problem}.", cure)

    def text(self) -> str:
        if self.empty:
            return ""
        if not isinstance(self.node, yaml.ScalarNode):
            raise self.error("must be a single value", f"write it as {self.name}: VALUE")
        return str(self.node.value).strip()

    def items(self) -> list[Value]:
        """A list; a single value counts as a list of one."""
        if self.empty:
            return []
        nodes = self.node.value if isinstance(self.node, yaml.SequenceNode) else [self.node]
        return [Value(self.path, self.name, node) for node in nodes]

    def mapping(self, keys: Collection[str] | None = None) -> dict[str, Value]:
        if self.empty:
            return {}
        if not isinstance(self.node, yaml.MappingNode):
            raise self.error("must hold KEY: VALUE pairs", "see docs/configuration.md")
        found: dict[str, Value] = {}
        for key_node, node in self.node.value:
            key = Value(self.path, "a key", key_node)
            name = key.text()
            if keys is not None and name not in keys:
                raise InputError.unknown("setting", name, keys, key.where)
            if name in found:
                raise InputError(f"{name!r} is set a second time {key.where}.", "keep one of them")
            found[name] = Value(self.path, name, node)
        return found


def read(path: Path) -> Value:
    try:
        with path.open("rb") as stream:
            content = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.", "check the path") from None
    if len(content) > _MAX_BYTES:
        raise InputError(f"{path} is larger than 1 MB.", "check that it is the right file")
    try:
        # Composing leaves aliases unexpanded, and PyYAML itself reads BOMs and UTF-16.
        return Value(path, "the file", yaml.compose(content, yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{path}{line} is not valid YAML: {error.problem}.",
            "indent with spaces, and quote values that hold special characters",
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not UTF-8 or UTF-16 text.", "save it as UTF-8") from None
    except RecursionError:
        raise InputError(
            f"{path} is nested too deeply.", "check that it is the right file"
        ) from None
