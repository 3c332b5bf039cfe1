import shlex
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run

from llama_build.errors import InputError
from llama_build.system import shell

VALUES = st.text(" ;'\"\\$`&|é#*a1", max_size=12)


@given(st.dictionaries(st.sampled_from("ABC"), VALUES))
def test_cmake_args_split_back_as_scikit_build_core_splits_them(defines):
    assert shlex.split(shell.cmake_args(defines)) == [f"-D{k}={v}" for k, v in defines.items()]


@settings(max_examples=30)
@given(VALUES)
@pytest.mark.unix
def test_a_real_sh_reads_the_value_unchanged(value):
    assert run("sh", "-c", shell.assignment("X", value, "sh") + '; printf %s "$X"').stdout == value


def test_cmd_keeps_its_quotes_out_of_the_value_and_powershell_doubles_them():
    assert shell.assignment("X", "-DA=1;2 -DB=a&b", "cmd") == 'set "X=-DA=1;2 -DB=a&b"'
    assert shell.assignment("X", "'-DA=$b c'", "powershell") == "$env:X = '''-DA=$b c'''"
    with pytest.raises(InputError, match="no safe way"):
        shell.assignment("X", "%PATH%", "cmd")


@pytest.mark.parametrize(
    ("kind", "line", "program"),
    [
        ("sh", "-o 'arch=86;89' -DX=1.0 'Zoë'\"'\"'s'", "'my env/python'"),
        ("cmd", '-o "arch=86;89" "-DX=1.0" "Zoë\'s"', '"my env/python"'),
        ("powershell", "-o 'arch=86;89' '-DX=1.0' 'Zoë''s'", "& 'my env/python'"),
    ],
)
def test_commands_are_written_for_the_shell_in_use(monkeypatch, kind, line, program):
    monkeypatch.setattr(shell, "current", lambda: kind)
    assert shell.join(["-o", "arch=86;89", "-DX=1.0", "Zoë's"]) == line
    assert shell.quote_program(Path.cwd() / "my env/python").replace("\\", "/") == program
