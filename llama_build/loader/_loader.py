"""Loads ggml's modules: the CPU's at import, and accelerators' at first use.

Always by absolute path. Left alone, ggml would search the current directory.
"""

from __future__ import annotations

import functools
import json
import os
import sys
import threading
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

from . import _cpu
from ._native import Ggml

VARIABLE = "LLAMA_CPP_BACKEND"

_HERE = Path(__file__).absolute().parent
# Each of these looks at the devices. Waiting for them lets `fork` and a late change to a
# vendor's device variables work as they do in a stock build.
_FIRST_USES = (
    "llama_backend_init",
    "llama_supports_gpu_offload",
    "llama_supports_rpc",
    "llama_print_system_info",
    "llama_load_model_from_file",
    "llama_model_load_from_file",
    "llama_model_load_from_file_ptr",
    "llama_model_load_from_splits",
    "llama_model_init_from_user",
)


class BackendWarning(RuntimeWarning):
    """An installed backend is not being used."""


class BackendError(RuntimeError):
    """The backend that LLAMA_CPP_BACKEND demands is not available."""


def _entry(name: str, module: Path | None, devices: list[dict[str, str]], error: str = "") -> Any:
    return {
        "name": name,
        "loaded": not error,
        "module": str(module) if module else None,
        "devices": devices,
        "error": error or None,
    }


class _State:
    def __init__(self, bindings: Any) -> None:
        self.manifest = json.loads((_HERE / "manifest.json").read_bytes())
        self.folder = Path(bindings._base_path).absolute()
        self.ggml = Ggml(bindings._lib, self.folder)
        self.lock = threading.RLock()
        self.settled = False
        self.failure = ""
        self.absent: dict[str, str] = {}
        self.report = [self._load_cpu()]

    def _load_cpu(self) -> Any:
        # LLAMA_CPP_LIB_PATH may name a build that has its CPU code linked in.
        module, registry = None, self.ggml.cpu_registry()
        if not registry:
            module = _cpu.best_module(self.folder, self.manifest)
            registry, log = self.ggml.load(module)
            if not registry:
                raise ImportError(f"llama-cpp-python cannot load {module}: {log}. Reinstall it.")
        return _entry("cpu", module, self.ggml.devices(registry))

    def settle(self) -> list[str]:
        """Loads the accelerators, once. Returns the warnings that the user should see."""
        with self.lock:
            if self.settled:
                return []
            messages = self._load_accelerators(os.environ.get(VARIABLE, "").strip().lower())
            self.settled = True
            return messages

    def _load_accelerators(self, demanded: str) -> list[str]:
        from ._accelerators import Absent, Unusable, installed

        version, accelerators, messages = self.manifest["version"], installed(), []
        foreign = self.folder.resolve() != (_HERE / "lib").resolve()
        core = ("", "cpu", self.manifest["backend"])
        if demanded not in core and not any(demanded in a.names for a in accelerators):
            self.failure = (
                f"{VARIABLE}={demanded}, but that backend is not installed (installed: "
                f"{', '.join(['cpu', *(a.name for a in accelerators)])}). "
                f'Run: pip install "llama-cpp-python[{demanded}]=={version}"'
            )
        for each in accelerators:
            if demanded and demanded not in each.names:
                self.report.append(_entry(each.name, each.module, [], f"{VARIABLE}={demanded}"))
                continue
            try:
                if foreign:
                    raise Unusable("LLAMA_CPP_LIB_PATH names another build's libraries. Unset it.")
                self.report.append(_entry(each.name, each.module, each.load(self.ggml, version)))
            except Unusable as error:
                self.report.append(_entry(each.name, each.module, [], str(error)))
                if isinstance(error, Absent):
                    self.absent[each.name] = str(error)
                messages.append(f"llama-cpp-python is not using its {each.name} backend: {error}")
        if demanded and messages:
            self.failure = f"{VARIABLE}={demanded}, but {messages[0]}"
            return []
        return messages


_state: _State


def _first_use() -> None:
    for message in _state.settle():
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(message, BackendWarning, stacklevel=level)
    if _state.failure:
        raise BackendError(_state.failure)


class _Deferred:
    """A C function that loads the accelerators first. `argtypes` and the rest show through."""

    def __init__(self, function: Any) -> None:
        self.__dict__.update(_function=function, __doc__=function.__doc__)

    def __call__(self, *arguments: Any) -> Any:
        _first_use()
        return self._function(*arguments)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("_function"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._function, name, value)


def start() -> None:
    global _state
    bindings = import_module(".llama_cpp", __package__)
    if "_state" in globals():  # The package is being reloaded.
        return
    _state = _State(bindings)
    for name in _FIRST_USES:
        if hasattr(bindings, name):
            setattr(bindings, name, _Deferred(getattr(bindings, name)))

    # With verbose=False the bindings silence standard error around those calls, which would
    # swallow the one warning that tells the user why the GPU is idle.
    silencer = import_module("._utils", __package__).suppress_stdout_stderr
    silence = silencer.__enter__

    @functools.wraps(silence)
    def warn_then_silence(self: Any) -> Any:
        _first_use()
        return silence(self)

    silencer.__enter__ = warn_then_silence


def report() -> tuple[list[Any], str]:
    """Every backend's state, and the error that first use would raise."""
    _state.settle()
    return _state.report, _state.failure
