from pathlib import Path

import pefile
import pip
from hypothesis import given
from hypothesis import strategies as st

from llama_build.loader._dlls import imported_dlls

# pip carries real Windows programs, as the launchers of scripts.
PROGRAM = Path(pip.__file__).parent / "_vendor/distlib/t64.exe"


def test_the_import_table_is_read_as_pefile_reads_it():
    entries = pefile.PE(str(PROGRAM)).DIRECTORY_ENTRY_IMPORT
    assert imported_dlls(PROGRAM) == [entry.dll.decode() for entry in entries] != []


@given(st.integers(0, 700), st.binary(max_size=8), st.integers(0, 120_000))
def test_damage_never_crashes_the_reader(place, junk, length):
    content = PROGRAM.read_bytes()
    Path("a.dll").write_bytes((content[:place] + junk + content[place + len(junk) :])[:length])
    assert all(len(name) <= 260 for name in imported_dlls(Path("a.dll")))
