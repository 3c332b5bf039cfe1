"""Shows which backends are installed, which loaded, their devices, and why not.

Run it as `python -m llama_cpp.backends [--json]`.
"""

from __future__ import annotations

import argparse
import json
import sys

from ._loader import BackendError, BackendWarning, report

__all__ = ["BackendError", "BackendWarning"]


def _main() -> int:
    parser = argparse.ArgumentParser(prog="python -m llama_cpp.backends", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    as_json = parser.parse_args().json
    backends, failure = report()
    if as_json:
        print(json.dumps({"backends": backends}, indent=2))
    for backend in [] if as_json else backends:
        state = "loaded" if backend["loaded"] else f"not loaded: {backend['error']}"
        print(f"{backend['name']}: {state}")
        if backend["module"]:
            print(f"  module: {backend['module']}")
        for device in backend["devices"]:
            print(f"  device: {device['name']} ({device['description']})")
    if failure:
        print(f"error: {failure}", file=sys.stderr)
    return 1 if failure else 0


if __name__ == "__main__":
    sys.exit(_main())
