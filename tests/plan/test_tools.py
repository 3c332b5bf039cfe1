"""The plan and the staged project of llama.cpp's programs, on the real source."""

import pytest
from support import FAKE, cli

from llama_build.compile.stage import project
from llama_build.errors import InputError
from llama_build.plan.tools import tools_for
from llama_build.source import programs


def test_it_has_a_command_for_each_program_and_is_an_extra_of_the_core(plans):
    core = plans("cpu")["cpu"]
    tools = tools_for(core).metadata
    assert {"llama", "llama-server", "llama-cli", "ggml-rpc-server"} < tools["scripts"].keys()
    assert tools["dependencies"] == [f"llama_cpp_python=={core.version}"]
    assert core.metadata["optional-dependencies"]["tools"] == [f"llama_cpp_tools=={core.version}"]
    assert tools["optional-dependencies"]["vulkan"] == [f"llama_cpp_backend_vulkan=={core.version}"]
    assert "server" not in tools["optional-dependencies"]


@pytest.mark.parametrize("platform", ["linux-x86_64", "linux-aarch64", "windows-x86_64"])
@pytest.mark.unix
def test_nothing_is_fetched_that_no_hash_pins(plans, platform):
    tools = tools_for(plans("cpu", platform=platform)["cpu"])
    assert tools.defines["LLAMA_USE_PREBUILT_UI"] == tools.defines["LLAMA_BUILD_UI"] == "OFF"
    [openssl] = tools.recipe.sdks
    assert f'"{platform}"' in openssl.lock.read_text()


@pytest.mark.slow
def test_without_a_built_page_the_server_gets_one_that_says_so(plans, tmp_path):
    core = plans("cpu")["cpu"]
    project.write(tools_for(core), tmp_path / "tools")
    [page] = (tmp_path / "tools").rglob("dist/index.html")
    assert "without its web page" in page.read_text()
    project.write(core, tmp_path / "core")
    assert not (tmp_path / "core/vendor/llama.cpp/ui").exists()


def test_a_source_without_modules_is_refused(plans):
    with pytest.raises(InputError, match="without loadable modules"):
        tools_for(plans("clblast")["clblast"])


@pytest.mark.parametrize("flag", ["--tools", "--tools-only"])
@pytest.mark.slow
def test_a_source_without_the_server_is_refused(flag):
    assert "has no tools/server" in cli("build", flag, "--source", FAKE, status=2).stderr


def test_programs_are_found_under_their_earlier_names(tmp_path):
    scripts = {"main": "set(TARGET llama-cli)", "rpc": "add_executable(rpc-server a.cpp)"}
    scripts["quantize"] = "# set(TARGET llama-quantize)"
    for folder, text in scripts.items():
        (tmp_path / f"vendor/llama.cpp/tools/{folder}").mkdir(parents=True)
        (tmp_path / f"vendor/llama.cpp/tools/{folder}/CMakeLists.txt").write_text(text)
    assert [program.command for program in programs.in_tree(tmp_path)] == [
        "llama-cli",
        "rpc-server",
    ]
