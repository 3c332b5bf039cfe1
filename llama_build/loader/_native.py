"""ggml's backend registry, reached through the bindings' own handle to the library."""

from __future__ import annotations

import contextlib
import ctypes
import os
from pathlib import Path
from typing import Any, Iterator

from ._dlls import load_failure

_POINTER, _SIZE, _TEXT = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p
_LOG = ctypes.CFUNCTYPE(None, ctypes.c_int, _TEXT, _POINTER)
_DEVICE_TYPES = {0: "cpu", 1: "gpu", 2: "igpu", 3: "accelerator"}


def load_dlls(folder: Path) -> list[ctypes.CDLL]:
    """Loads ggml's own DLLs from this folder, each after the one that it needs."""
    names = ("ggml-base.dll", "libggml-base.dll", "ggml.dll", "libggml.dll")
    return [ctypes.CDLL(str(folder / name)) for name in names if (folder / name).exists()]


class Ggml:
    """The functions of ggml that load modules and list their devices."""

    def __init__(self, library: ctypes.CDLL, folder: Path) -> None:
        self._libraries = [library]
        if os.name == "nt":  # There a handle does not also stand for the library's dependencies.
            self._libraries += load_dlls(folder)

    def function(self, name: str, result: Any, *arguments: Any) -> Any:
        """Returns a C function with its own prototype, which leaves the bindings' untouched."""
        prototype = ctypes.CFUNCTYPE(result, *arguments)
        for library in self._libraries[1:]:
            with contextlib.suppress(AttributeError):
                return prototype((name, library))
        return prototype((name, self._libraries[0]))

    def load(self, module: Path) -> tuple[int | None, str]:
        """Registers a module. Returns its registry, or None and what ggml logged."""
        path = os.fsencode(module)
        if os.name == "nt":
            # ggml reads the path in the local code page. A library that is loaded already is found
            # by its bare name, before any folder is searched.
            try:
                ctypes.CDLL(str(module))
            except OSError as error:
                return None, load_failure(module, error)
            path = module.name.encode()
        with self.captured_log() as log:
            registry = self.function("ggml_backend_load", _POINTER, _TEXT)(path)
        return registry, " ".join("".join(log).split())

    def cpu_registry(self) -> int | None:
        registry: int | None = self.function("ggml_backend_reg_by_name", _POINTER, _TEXT)(b"CPU")
        return registry

    def devices(self, registry: int) -> list[dict[str, str]]:
        devices = []
        for index in range(self.function("ggml_backend_reg_dev_count", _SIZE, _POINTER)(registry)):
            device = self.function("ggml_backend_reg_dev_get", _POINTER, _POINTER, _SIZE)(
                registry, index
            )
            name, description = (
                self.function(f"ggml_backend_dev_{field}", _TEXT, _POINTER)(device)
                .decode(errors="replace")
                .strip()
                for field in ("name", "description")
            )
            kind = self.function("ggml_backend_dev_type", ctypes.c_int, _POINTER)(device)
            devices.append(
                {"name": name, "description": description, "type": _DEVICE_TYPES.get(kind, "other")}
            )
        return devices

    @contextlib.contextmanager
    def captured_log(self) -> Iterator[list[str]]:
        lines: list[str] = []
        collect = _LOG(lambda level, text, data: lines.append(text.decode(errors="replace")))
        set_log = self.function("ggml_log_set", None, _POINTER, _POINTER)
        callback, data = _POINTER(), _POINTER()
        with contextlib.suppress(AttributeError):  # Older sources cannot tell the current one.
            get_log = self.function("ggml_log_get", None, _POINTER, _POINTER)
            get_log(ctypes.byref(callback), ctypes.byref(data))
        set_log(collect, None)
        try:
            yield lines
        finally:
            set_log(callback, data)
