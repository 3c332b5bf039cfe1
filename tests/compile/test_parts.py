"""Dividing a module's compile among jobs."""

import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli_json, repository

from llama_build.compile import compiler, parts
from llama_build.errors import BuildError
from llama_build.plan.session import open_session
from llama_build.system import progress


@given(st.integers(0, 200), st.integers(1, 64))
def test_each_object_belongs_to_one_part_and_the_parts_are_even(total, count):
    shares = [parts.Part(number, count).positions(total) for number in range(1, count + 1)]
    assert sorted(position for share in shares for position in share) == list(range(total))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


@pytest.mark.unix
def test_a_long_compile_is_split_and_a_short_one_is_not(pinned, tmp_path):
    config = "release:\n  backends: {cuda12: , cuda13: {options: {arch: '89'}}, vulkan: }"
    matrix = cli_json("matrix", cwd=repository(tmp_path / "repo", config))
    assert {job["backend"]: job["parts"] for job in matrix["backends"]} == {
        "cuda12": 4,
        "cuda13": 0,
        "vulkan": 0,
    }
    assert [part["job"][-5:] for part in matrix["parts"]] == ["part1", "part2", "part3", "part4"]
    assert max(part["minutes"] for part in matrix["parts"]) < 60


@pytest.fixture
def machine(toy, checkout, monkeypatch, tmp_path):
    """Calls a function with the job of a module of five files, in a cache of its own."""
    folder = checkout / "vendor/llama.cpp/ggml/src"
    for name in "dcba":
        (folder / f"{name}.c").write_text(f"int function_{name}(void) {{ return 1; }}\n")
    with (folder / "CMakeLists.txt").open("a") as script:
        script.write("target_sources(ggml-spare PRIVATE d.c c.c b.c a.c)\n")
    monkeypatch.syspath_prepend(toy["PYTHONPATH"])

    def call(name, work, **flags):
        flags |= {"source": checkout, "toolchain": "system", "cache": tmp_path / name}
        with open_session(flags | {"compiler_cache": "off"}, progress.Progress()) as session:
            job = compiler.prepare(*session.plans(["spare"], {}, {}), session.settings)
            return work(job, session.settings, session.cache)

    return call


def compile_parts(machine, count):
    files = [Path(f"part{number}.zip").resolve() for number in range(1, count + 1)]
    for number, file in enumerate(files, 1):
        part = parts.Part(number, count)
        machine(
            file.stem, lambda job, *rest, p=part, f=file: compiler.compile_part(job, p, f, *rest)
        )
    return files


def link(machine, files, **flags):
    def work(job, *rest):
        return compiler.build_wheel(compiler.Job(**vars(job) | {"parts": files}), *rest)

    return machine("link", work, **flags)


def test_parts_from_other_machines_link_into_the_same_wheel(machine, tmp_path):
    files = compile_parts(machine, 2)
    with pytest.raises(BuildError, match="do not hold all"):
        link(machine, files[:1])
    with pytest.raises(BuildError, match="with other settings"):
        link(machine, files, build_number=7)
    cut_short = Path(shutil.copy(files[1], "cut.zip"))
    cut_short.write_bytes(cut_short.read_bytes()[:200])
    with pytest.raises(BuildError, match=r"cut\.zip is damaged"):
        link(machine, [files[0], cut_short])
    assert link(machine, files).read_bytes() == machine("one", compiler.build_wheel).read_bytes()
    [log] = tmp_path.glob("link/builds/*/build.log")
    assert "ggml-spare.dir" not in log.read_text()
