"""How a backend finds an SDK that cannot be fetched."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from llama_build.errors import PrerequisiteError
from llama_build.loader import _folders


@dataclass(frozen=True)
class InstalledSdk:
    """An SDK that users install themselves. Look for it in `preflight` and in `setup`."""

    name: str
    """What messages call it."""
    header: str = field(kw_only=True)
    """A file that shows a folder to be the SDK's, such as `include/hip/hip_version.h`."""
    folders: tuple[str, ...] = field(kw_only=True)
    """Where to look, in order. Each is absolute or begins with a variable, as `$ROCM_PATH` does.
    It may hold `*`, and then the newest version comes first."""
    subfolders: tuple[str, ...] = field(default=(), kw_only=True)
    """Patterns for where it may lie inside each of those folders."""
    cure: str = field(kw_only=True)
    """How to install it."""

    def find(self, given: str = "") -> Path | None:
        """Returns the SDK's folder. If the user has `given` one, no other is searched."""
        if given:
            folders = [Path(given).expanduser()]
        else:
            folders = [path for pattern in self.folders for path in _folders.matching(pattern)]
        for folder in folders:
            for pattern in ("", *self.subfolders):
                for root in _folders.inside(folder.resolve(), pattern):
                    if (root / self.header).is_file():
                        return root
        return None

    def require(self, given: str = "") -> Path:
        """Returns what `find` does, and raises PrerequisiteError in place of returning None."""
        if root := self.find(given):
            return root
        searched = given or " or ".join(self.folders)
        raise PrerequisiteError(f"there is no {self.name} in {searched}.", self.cure)

    def number(self, root: Path, macro: str) -> int:
        """Returns the number that the header in `root` defines `macro` as, or else 0."""
        text = (root / self.header).read_text("latin-1")
        match = re.search(rf"#define\s+{re.escape(macro)}\s+(\d+)", text)
        return int(match[1]) if match else 0
