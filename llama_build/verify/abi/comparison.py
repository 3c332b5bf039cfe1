"""Lists where the bindings and the headers disagree. It runs nothing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

Type = list[Any]


def _words(described: Type) -> str:
    kind, *rest = described
    if kind in ("int", "float"):
        return f"{kind}{rest[0] * 8}"
    if kind == "pointer":
        return f"pointer to {_words(rest[0])}"
    if kind == "array":
        return f"array of {rest[0]} {_words(rest[1])}"
    if kind == "function":
        return f"function({', '.join(map(_words, rest[1]))})"
    return " ".join([kind, *rest])


def _differs(what: str, ours: object, theirs: object) -> str:
    return f"{what} {ours} in Python and {theirs} in C"


@dataclass
class Comparison:
    python: dict[str, Any]
    c: dict[str, Any]
    pairs: dict[tuple[str, str], None] = field(default_factory=dict)
    """The structs that stand for one another, by their two names."""

    def problems(self) -> Iterator[str]:
        for name, declared in self.python["functions"].items():
            if name in self.c["functions"]:
                yield from self._function(name, declared, self.c["functions"][name])
        self.pairs |= {
            (name, name): None for name in self.python["structs"] if name in self.c["structs"]
        }
        done: set[tuple[str, str]] = set()
        while pending := [pair for pair in self.pairs if pair not in done]:
            done.update(pending)
            for ours, theirs in pending:
                if theirs in self.c["structs"]:
                    yield from self._struct(
                        ours, self.python["structs"][ours], self.c["structs"][theirs]
                    )

    def _function(self, name: str, ours: Any, theirs: Any) -> Iterator[str]:
        (_, result, arguments), (_, c_result, c_arguments) = ours["type"], theirs["type"]
        if len(arguments) != len(c_arguments):
            yield f"{name} takes {len(arguments)} arguments in Python and {len(c_arguments)} in C"
            return
        # To ignore a result is safe, unless the caller must make room for it.
        ignored = result == ["void"] and c_result[0] != "struct"
        if not ignored and not self._same(result, c_result):
            yield f"{name} returns {_words(result)} in Python and {_words(c_result)} in C"
        for number, (one, other) in enumerate(zip(arguments, c_arguments, strict=True), 1):
            if not self._same(one, other):
                yield _differs(f"{name}'s argument {number} is", _words(one), _words(other))
        # Arguments of one type can change places, and only their names show it.
        shared = set(ours["names"]) & set(theirs["names"])
        order, c_order = ([n for n in each["names"] if n in shared] for each in (ours, theirs))
        if order != c_order:
            yield f"{name} takes ({', '.join(order)}) in Python and ({', '.join(c_order)}) in C"

    def _struct(self, name: str, ours: Any, theirs: Any) -> Iterator[str]:
        if ours["size"] != theirs["size"]:
            yield f"{name} is {ours['size']} bytes in Python and {theirs['size']} in C"
            return
        offsets = {label: offset for label, offset, _, _ in theirs["fields"]}
        for one, other in zip_longest(ours["fields"], theirs["fields"]):
            if one is None or other is None:
                yield f"{name}.{(one or other)[0]} is only in {'Python' if one else 'C'}"
            elif one[1] != offsets.get(one[0], other[1]):
                yield _differs(f"{name}.{one[0]} is at", one[1], offsets.get(one[0], other[1]))
            elif one[1:3] != other[1:3] or (other[0] and not self._same(one[3], other[3])):
                yield f"{name}.{one[0]} is {_words(one[3])} in Python and {_words(other[3])} in C"
            else:
                continue
            return  # The fields after it follow from this.

    def _same(self, ours: Type, theirs: Type) -> bool:
        """An integer's sign changes no bit that is passed, and so is not compared."""
        if ours[0] != theirs[0]:
            return False
        if ours[0] == "struct":
            self.pairs[ours[1], theirs[1]] = None
        elif ours[0] == "pointer":
            # A pointer to anything is how ctypes holds a handle or a buffer.
            opaque = theirs[1][0] == "struct" and theirs[1][1] not in self.c["structs"]
            return ["void"] in (ours[1], theirs[1]) or opaque or self._same(ours[1], theirs[1])
        elif ours[0] == "array":
            return bool(ours[1] == theirs[1] and self._same(ours[2], theirs[2]))
        elif ours[0] == "function":
            types, c_types = [ours[1], *ours[2]], [theirs[1], *theirs[2]]
            return len(types) == len(c_types) and all(map(self._same, types, c_types))
        elif ours[0] in ("int", "float"):
            return bool(ours[1] == theirs[1])
        return True
