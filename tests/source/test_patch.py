import contextlib
import difflib

import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from llama_build.source import patch

LINES = st.lists(
    st.sampled_from(["a\n", "b\n", "\n", "-- x\n", "++ y\n", "@@ z\n", "é\r\n", "\f\n"])
)


def diff(old, new, name="file", context=2):
    return "".join(difflib.unified_diff(old, new, f"a/{name}", f"b/{name}", n=context)).encode()


@given(LINES, LINES, st.integers(0, 3))
@example(["-- x\n"], ["++ y\n"], 0)
def test_a_diff_turns_the_old_text_into_the_new(old, new, context):
    assume(old != new)
    [change] = patch.parse(diff(old, new, context=context))
    assert patch.patched("".join(old).encode(), change) == "".join(new).encode()


@given(
    st.lists(
        st.sampled_from(
            [
                b"--- a/f\n",
                b"+++ b/f\n",
                b"@@ -1 +1,2 @@\n",
                b"@@ x\n",
                b"-a\n",
                b"+b\n",
                b" \n",
                b"\\\n",
                b"\xff",
            ]
        )
    )
)
def test_junk_is_refused_or_applied_but_never_crashes(lines):
    with contextlib.suppress(patch.PatchError):
        for change in patch.parse(b"".join(lines)):
            assert isinstance(patch.patched(b"a\n", change), bytes)


def test_a_hunk_may_have_moved(tmp_path):
    (tmp_path / "file").write_text("new\nnew\n1\n2\n3\n")
    patch.apply(diff(["1\n", "2\n", "3\n"], ["1\n", "two\n", "3\n"]), tmp_path)
    assert (tmp_path / "file").read_text() == "new\nnew\n1\ntwo\n3\n"


@pytest.mark.parametrize(
    ("text", "reason"),
    [("1\n2\n3 \n", "does not match"), ("0\n1\n2\n3\n1\n2\n3\n", "several places")],
)
def test_no_file_changes_unless_every_hunk_fits_exactly(tmp_path, text, reason):
    (tmp_path / "first").write_text("a\n")
    (tmp_path / "file").write_text(text)
    both = diff(["a\n"], ["b\n"], "first") + diff(["1\n", "2\n", "3\n"], ["1\n", "3\n"])
    with pytest.raises(patch.PatchError, match=reason):
        patch.apply(both, tmp_path)
    assert (tmp_path / "first").read_text() == "a\n"


def test_files_are_created_and_deleted_and_a_last_newline_is_optional(tmp_path):
    (tmp_path / "old").write_text("x\n")
    patch.apply(
        b"--- /dev/null\n+++ b/sub/new\n@@ -0,0 +1 @@\n+y\n\\ No newline at end of file\n"
        b"--- a/old\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n",
        tmp_path,
    )
    assert (tmp_path / "sub/new").read_text() == "y"
    assert not (tmp_path / "old").exists()


@pytest.mark.parametrize("name", ["b/../outside", "/etc/outside", "b/..\\outside"])
def test_a_patch_cannot_leave_the_source(tmp_path, name):
    with pytest.raises(patch.PatchError, match="inside the source"):
        patch.apply(f"--- /dev/null\n+++ {name}\n@@ -0,0 +1 @@\n+y\n".encode(), tmp_path)


def test_a_checkout_with_crlf_is_patched_and_keeps_its_line_ends(tmp_path):
    (tmp_path / "file").write_bytes(b"a\r\nb\r\n")
    patch.apply(diff(["a\n", "b\n"], ["a\n", "c\n"]), tmp_path)
    assert (tmp_path / "file").read_bytes() == b"a\r\nc\r\n"
