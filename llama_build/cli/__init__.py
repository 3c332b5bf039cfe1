"""The command line, and the one place where errors become messages and exit codes."""

from __future__ import annotations

import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from llama_build.cli.arguments import parse
from llama_build.errors import LlamaBuildError, PrerequisiteError
from llama_build.progress import redact


def main(argv: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # In a UTF-8 locale, Python's other handler lets undecodable paths through as they are.
    lossy = sys.stdout.errors == "strict" or "utf" not in str(sys.stdout.encoding).lower()
    if lossy and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = parse(argv)
        # Imported only now, so that each command pays for its own libraries alone.
        module, _, handler = arguments.handler.rpartition(".")
        getattr(import_module(f"llama_build.cli.{module or 'commands'}"), handler)(arguments)
        sys.stdout.flush()
    except LlamaBuildError as error:
        return _report(error)
    except KeyboardInterrupt:
        print("\nInterrupted. Run the same command to resume.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        cure = "check the path, its permissions and the free space (llama-build cache prune)"
        return _report(PrerequisiteError(f"{error}.", cure))
    return 0


def _report(error: LlamaBuildError) -> int:
    print(redact(f"error: {error}"), file=sys.stderr)
    if error.cure:
        print(redact("try:   " + error.cure.replace("\n", "\n       ")), file=sys.stderr)
    return error.exit_code
