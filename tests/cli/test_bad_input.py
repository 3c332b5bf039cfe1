from pathlib import Path

import pytest
from support import cli

from llama_build import api
from llama_build.errors import InputError


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("biuld", "did you mean build?"),
        ("build vulcan", "did you mean vulkan?"),
        ("build --no-verfy", "did you mean --no-verify?"),
        ("build toy -o falt=off", "did you mean fault?"),
        ("build toy -o fault=holow", "did you mean hollow?"),
        ("build toy -o fault", "NAME=VALUE"),
        ("build -o arch=86", "unknown option 'arch' for cpu"),
        ("build -D GGML_AVX22=ON", "did you mean GGML_AVX2?"),
        ("build -D CMAKE_C_FLAG=-O2", "did you mean CMAKE_C_FLAGS?"),
        ("build -D LLAMA_CUBLAS=on", "use GGML_CUDA"),
        ("build -D GGML_TOY=1", "contradicts cpu"),
        ("build toy -D GGML_TOY:BOOL=off", "contradicts toy"),
        ("build --platform linux-x64", "did you mean linux-x86_64?"),
        ("build --toolchain sytem", "did you mean system?"),
        ("build --jobs many", "whole number"),
        ("build --source 0.3.1", "llama-build source pin 0.3.1"),
        ("build --source ./nowhere", "does not exist"),
        ("build --llama-cpp .", "not a llama.cpp checkout"),
        ("build --no-verify --require-device", "--no-verify skips"),
        ("build cpu-native --platform linux-aarch64", "build cpu --platform linux-aarch64"),
        ("flags cpu --shell bash", "choose from: cmd, powershell, sh"),
        ("build --jobs 1234567", "whole number"),
        ("bench x.whl", "--model"),
        ("bench x.whl --model nothing.gguf", "no model file"),
        ("bench x.whl --model m --rounds 0", "whole number from 1"),
        ("verify nothing.whl", "no file"),
        ("verify x.whl --only kernel", "did you mean kernels?"),
    ],
)
def test_bad_input_exits_2_with_a_cure_before_any_tool_is_fetched(
    toy, empty_cache, arguments, words
):
    result = cli(*arguments.split(), env={**toy, "LLAMA_BUILD_TOOLCHAIN": "llvm"}, status=2)
    assert words in result.stderr
    assert "try:   " in result.stderr
    assert result.stdout == ""
    assert not [area for area in ("toolchains", "builds") if (empty_cache / area).exists()]
    assert not Path("wheels").exists()


def test_a_missing_compiler_exits_3(toy):
    assert (
        "correct or unset CXX" in cli("build", env={**toy, "CXX": "no-such-c++"}, status=3).stderr
    )


def test_an_output_folder_that_is_a_file_exits_2(toy):
    Path("wheels").touch()
    assert "--out" in cli("build", env=toy, status=2).stderr


def test_the_api_raises_what_the_command_prints():
    with pytest.raises(InputError, match="unknown setting 'sorce'") as caught:
        api.build(sorce="x")
    assert "source?" in caught.value.cure
