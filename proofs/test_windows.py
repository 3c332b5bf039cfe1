"""A Windows wheel from Linux, and the framework itself, both under Wine."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import smollm
from support import ROOT, build, checks, cli_json, member, rewrite, run, stored, swap

from llama_build.cache import Cache
from llama_build.files import read_toml
from llama_build.progress import Progress
from llama_build.toolchain import zig
from llama_build.verify import wheel as wheels
from llama_build.verify.emulator import wine


@pytest.fixture(scope="module")
def cache(needs):
    needs("wine", "wine wine64")
    return Cache(Path(cli_json("cache")["path"]), Progress())


@pytest.fixture(scope="module")
def core(cache, out):
    return build("--platform", "windows-x86_64", "--out", out)[0]


def test_it_passes_the_gate_under_wine_and_the_report_says_so(core):
    report = stored(core)
    assert (report["verdict"], len(json.loads(member(core, "manifest.json"))["modules"])) == (
        "passed",
        14,
    )
    for check in [*report["checks"].values()][1:]:
        assert (check["ran_on"], check["detail"][-10:]) == ("emulator", "under Wine")


def test_with_no_emulator_the_checks_are_not_run(core, tmp_path):
    found = checks(shutil.copy(core, tmp_path), env={"PATH": ""})
    assert [check["status"] for check in found.values()] == ["passed"] + ["not-run"] * 7
    assert "install wine" in found["import"]["detail"]


def test_a_library_that_windows_lacks_fails_the_audit(core, tmp_path):
    wheel = rewrite(
        core, tmp_path, lambda f: swap(f, "llama_cpp/lib/ggml.dll", b"KERNEL32", b"MSVCP140")
    )
    assert "needs msvcp140.dll" in checks(wheel, "--only=audit", status=5)["audit"]["detail"]


def test_it_generates_from_a_folder_with_other_letters(core, cache, tmp_path):
    code = (
        "import sys; from llama_cpp import Llama; llama = Llama(sys.argv[1], verbose=False); "
        f"print(llama({smollm.PROMPT!r}, max_tokens=6, temperature=0)['choices'][0]['text'])"
    )
    with wine.create(tmp_path / "Zoë 目录", [wheels.read(core)], "conda-forge", cache) as (
        python,
        env,
    ):
        assert (
            run(*python, "-c", code, smollm.model(), env=env).stdout == f"{smollm.CONTINUATION}\n"
        )


PORTABLE = (
    "tests/test_settings.py tests/test_process.py tests/source/test_cmake.py"
    " tests/source/test_patch.py tests/build/test_log.py tests/toolchain/test_jobs.py"
    " tests/verify/test_instructions.py tests/release/test_config.py tests/machine/test_detect.py"
    " tests/advice/test_explain.py tests/advice/test_translate.py tests/plan/test_other_systems.py"
)


def test_the_frameworks_fast_tests_pass_under_wine(cache, tmp_path):
    project = read_toml(ROOT / "pyproject.toml")["project"]
    Path("wanted").write_text(
        "\n".join([*project["dependencies"], "numpy<2", "pytest", "hypothesis", "jsonschema"])
    )
    with wine.create(tmp_path / "env", [], "conda-forge", cache) as (python, env):
        site = ("--target", tmp_path / "env/Lib/site-packages")
        target = ("--python-version=3.11", "--python-platform=windows", "--system-certs")
        run(sys.executable, "-m", "uv", "pip", "install", *site, *target, "-r", "wanted")
        run(
            sys.executable, "-m", "uv", "pip", "install", *site, "--no-deps", "--system-certs", ROOT
        )
        compiler = zig.Zig("linux-x86_64", zig.TARGET).provide("", cache, tmp_path, None)
        shim = (Path(__file__).with_name("bcryptprimitives.c"), "-oenv/bcryptprimitives.dll")
        run(
            *compiler.compiler.c,
            "-O3",
            "-g0",
            "-s",
            "-shared",
            *shim,
            "-ladvapi32",
            env=compiler.env,
        )
        env = {**env, "LLAMA_BUILD_CACHE": f"Z:{cache.root}"}
        run(
            *python,
            "-m",
            "pytest",
            "-p",
            "no:cacheprovider",
            "-m",
            "not unix",
            *PORTABLE.split(),
            cwd=ROOT,
            env=env,
        )
