"""Finds the installed backend wheels, and loads one or says why it cannot."""

from __future__ import annotations

import importlib.metadata
import json
import runpy
from pathlib import Path
from typing import Any

from ._native import Ggml

_FORMAT = 1


class Unusable(Exception):
    """The cause and the cure."""


class Absent(Unusable):
    """Nothing is wrong with the wheel: this machine lacks the device or its driver."""


class Accelerator:
    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.folder = folder
        self.manifest: dict[str, Any] = {}
        try:
            self.manifest.update(json.loads((folder / "manifest.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            self.manifest.clear()  # `load` reports it.
        self.names = [name, *self.manifest.get("aliases", ())]
        self.base = self

    def take_over(self, base: Accelerator) -> None:
        """A wheel with no module of its own loads `base`'s, and answers to its names too."""
        self.base = base
        self.names += base.names
        for key in ("architectures", "minimum_driver", "system_libraries"):
            self.manifest[key] = base.manifest.get(key)

    @property
    def module(self) -> Path | None:
        modules = self.base.manifest.get("modules")
        return self.base.folder / modules[0] if modules else None

    def load(self, ggml: Ggml, core_version: str) -> list[dict[str, str]]:
        """Returns the devices, of which there is at least one."""
        reinstall = f'pip install "llama-cpp-python[{self.name}]=={core_version}"'
        versions = {each.manifest.get("version", core_version) for each in (self, self.base)}
        for version in versions - {core_version}:
            raise Unusable(
                f"it was built for llama-cpp-python {version}, but {core_version} is installed. "
                f"Run, with the index that it came from: {reinstall}"
            )
        if self.manifest.get("format") != _FORMAT or not self.module or not self.module.is_file():
            raise Unusable(f"its files are damaged. Run: {reinstall} --force-reinstall")
        try:
            hook_file = self.folder / "hook.py"
            hook = runpy.run_path(str(hook_file)) if hook_file.exists() else {}
            missing = hook["before_load"](self.manifest) if "before_load" in hook else None
            if missing:
                raise Absent(missing)
            registry, log = ggml.load(self.module)
            if not registry and "failed to initialize backend" not in log:
                raise self._explain(log, reinstall)
            registries = [registry] if registry else []
            with ggml.captured_log():
                if registry and "after_load" in hook:
                    registries += hook["after_load"](ggml.function, registry) or []
                devices = [device for each in registries for device in ggml.devices(each)]
        except Unusable:
            raise
        except Exception as error:
            raise Unusable(f"loading it failed: {error}") from None
        if not devices:
            raise Absent(f"it found no device. {self.manifest['no_device']}".strip())
        return devices

    def _explain(self, log: str, reinstall: str) -> Unusable:
        for library, cure in self.manifest["system_libraries"].items():
            if f"{library}: cannot open" in log:
                return Absent(f"{library} is missing. {cure}")
        return Unusable(f"its module did not load ({log}). Run: {reinstall} --force-reinstall")


def installed() -> list[Accelerator]:
    """In the order of loading: vendors' own backends before general ones."""
    found: dict[str, Accelerator] = {}
    for distribution in importlib.metadata.distributions():
        for point in distribution.entry_points:
            if point.group == "llama_cpp.backends" and point.name not in found:
                folder = Path(str(distribution.locate_file(point.value))).absolute()
                found[point.name] = Accelerator(point.name, folder)
    for each in list(found.values()):
        if each.manifest.get("base") in found:
            each.take_over(found.pop(each.manifest["base"]))
    return sorted(found.values(), key=lambda each: (each.manifest.get("load_order", 0), each.name))
