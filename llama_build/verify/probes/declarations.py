"""Reports the functions and structs that the bindings declare. See verify/abi for the form."""

import ctypes
import importlib
import inspect
import json
import sys
from pathlib import Path
from typing import Any

structs: dict[str, Any] = {}


def describe(kind: Any) -> list[Any]:
    if kind is None:
        return ["void"]
    if issubclass(kind, (ctypes.Structure, ctypes.Union)):
        if not hasattr(kind, "_fields_"):
            return ["void"]  # It is only pointed to.
        if kind.__name__ not in structs:
            structs[kind.__name__] = layout = {"size": ctypes.sizeof(kind)}
            places = ((name, getattr(kind, name), each) for name, each, *_ in kind._fields_)
            layout.update(
                fields=[[name, at.offset, at.size, describe(each)] for name, at, each in places]
            )  # type: ignore[call-overload]
        return ["struct", kind.__name__]
    if issubclass(kind, ctypes.Array):
        return ["array", kind._length_, describe(kind._type_)]
    if issubclass(kind, ctypes._Pointer):
        return ["pointer", describe(kind._type_)]
    if hasattr(kind, "_argtypes_"):
        return ["pointer", signature(kind._restype_, kind._argtypes_)]
    code, size = kind._type_, ctypes.sizeof(kind)
    if code in "Pz":
        return ["pointer", ["void"] if code == "P" else ["int", 1, True]]
    if code in "?fd":
        return ["bool"] if code == "?" else ["float", size]
    return ["int", size, code.islower()]


def signature(result: Any, arguments: Any) -> list[Any]:
    return ["function", describe(result), [describe(each) for each in arguments or ()]]


def main(modules: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    missing = []
    look_up = ctypes.CDLL.__getitem__

    def recording(library: Any, name: str) -> Any:
        """A function that is gone is replaced, so that the rest can still be listed."""
        declared = sys._getframe(2).f_code.co_name == "decorator"
        try:
            function = look_up(library, name)
        except AttributeError:
            if not declared:
                raise
            missing.append(name)
            return ctypes.CFUNCTYPE(None)(lambda: None)
        found[name] = function
        return function

    ctypes.CDLL.__getitem__ = recording  # type: ignore[method-assign]
    for module in map(importlib.import_module, modules):
        for kind in vars(module).values():
            if isinstance(kind, type) and issubclass(kind, ctypes.Structure):
                describe(kind)
    functions = {}
    for name, function in found.items():
        if function.argtypes is not None:
            stub = getattr(function, "__wrapped__", None)
            names = list(inspect.signature(stub).parameters) if stub else []
            functions[name] = {
                "type": signature(function.restype, function.argtypes),
                "names": names,
            }
    return {"functions": functions, "structs": structs, "missing": missing}


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(main(**json.loads(sys.argv[1]))))
