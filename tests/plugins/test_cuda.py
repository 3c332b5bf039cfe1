import contextlib
import json
import struct
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from llama_build.plugins.cuda import arch, audit, common, fatbin, hook, jetson, limits
from packaging.requirements import Requirement
from support import ROOT, cli, run, script

from llama_build.errors import LlamaBuildError
from llama_build.plugin import Host

NUMBERS = st.lists(st.sampled_from(list(limits.ARCHITECTURES)), min_size=1)
SPELLINGS = st.sampled_from(["{0}{1}", "{0}.{1}", "sm_{0}{1}", "SM{0}{1}", "{0}.{1}+PTX"])


@given(NUMBERS, SPELLINGS, st.sampled_from([",", ";", " ", ", "]))
def test_architectures_read_the_same_however_they_are_written(numbers, spelling, separator):
    text = separator.join(spelling.format(*divmod(number, 10)) for number in numbers)
    assert [str(entry) for entry in arch.parse(text)] == [str(n) for n in sorted(set(numbers))]


@given(st.text("0189.,;a-realsm_ ²"))
def test_any_other_text_is_refused_cleanly(text):
    with contextlib.suppress(ValueError):
        assert all(entry.number in limits.ARCHITECTURES for entry in arch.parse(text))


def container(*entries):
    body = b"".join(
        struct.pack("<HHIQ12xI8xQ16x", kind, 0x101, 64, 8, number, flags) + b"\xff" * 8
        for kind, number, flags in entries
    )
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


@given(st.binary(max_size=40), st.integers(0, 300), st.integers(0, 255))
def test_device_code_is_found_and_damage_never_crashes_the_reader(padding, place, byte):
    data = container((2, 90, 0), (1, 90, 0)) + bytes(8) + container((2, 120, 1 << 20))
    assert fatbin.in_bytes(padding + data + padding) == {"sm_90", "compute_90", "sm_120a"}
    assert len(fatbin.in_bytes(data[:place] + bytes([byte]))) <= 3
    assert len(fatbin.in_bytes(data[:place] + bytes([byte]) + data[place + 1 :])) <= 3


@pytest.mark.parametrize("name", ["cuda13", "cuda12"])
@pytest.mark.unix
def test_the_defaults_have_machine_code_for_every_common_card(plans, name):
    plan = plans(name)[name]
    expected = {f"sm_{n}" for n in (75, 80, 86, 89, 90, 100, "120a")}
    assert expected <= set(plan.manifest.architectures)
    assert plan.manifest.minimum_driver == {"cuda13": "580", "cuda12": "525"}[name]
    assert plan.defines["GGML_CUDA_NCCL"] == plan.defines["GGML_NATIVE"] == "OFF"
    assert plan.tag == "manylinux_2_28_x86_64"


@pytest.mark.parametrize("name", ["cuda13", "cuda12"])
def test_for_windows_clang_is_fetched_only_on_linux(plans, monkeypatch, name):
    def sdk_names(host):
        monkeypatch.setattr("llama_build.system.host.current", lambda: Host(platform=host))
        plan = plans(name, platform="windows-x86_64")[name]
        assert list(plan.manifest.system_libraries) == ["nvcuda.dll"]
        assert f"cublas64_{name[-2:]}.dll" in plan.manifest.runtime_libraries
        return {sdk.name for sdk in plan.recipe.sdks}

    assert sdk_names("linux-x86_64") - sdk_names("windows-x86_64") == {"cuda-clang"}


def test_an_option_that_windows_lacks_is_refused(plans):
    with pytest.raises(LlamaBuildError, match="no option nccl for Windows"):
        plans("cuda13", platform="windows-x86_64", options={"nccl": "on"})


def test_for_windows_a_pasted_nvcc_gives_a_warning_and_the_fetched_one(plans):
    plan = plans("cuda13", platform="windows-x86_64", options={"nvcc": "C:/nvcc.exe"})["cuda13"]
    assert "nvcc-13.0" in {sdk.name for sdk in plan.recipe.sdks}
    assert "chooses nvcc" in plan.warnings[0]


def test_the_family_suffix_is_taken_from_cuda_12_9(plans):
    plan = plans("cuda12", options={"arch": "120f-real,100f"})["cuda12"]
    assert plan.defines["CMAKE_CUDA_ARCHITECTURES"] == "100f;120f-real"
    assert plan.manifest.architectures == ["compute_100f", "sm_100f", "sm_120f"]
    assert fatbin.in_bytes(container((2, 120, 0x1200011))) == {"sm_120f"}
    with pytest.raises(LlamaBuildError, match=r"needs CUDA 12\.9"):
        arch.check(arch.parse("120f"), (12, 8))
    with pytest.raises(ValueError, match="no architecture 90f"):
        arch.parse("90f")


def test_only_cuda12_overrides_the_compression_that_needs_a_newer_driver(plans):
    assert plans("cuda12")["cuda12"].defines["GGML_CUDA_COMPRESSION_MODE"] == "default"
    assert "GGML_CUDA_COMPRESSION_MODE" not in plans("cuda13")["cuda13"].defines


@pytest.mark.parametrize("version", ["12.1.105", "12.4.127", "12.8.90"])
def test_cuda12_accepts_the_runtimes_that_pytorch_pins(plans, version):
    runtime = plans("cuda12")["cuda12"].metadata["optional-dependencies"]["runtime"]
    assert [version in Requirement(line).specifier for line in runtime] == [True, True]


@pytest.mark.parametrize(
    ("function", "flags", "words"),
    [
        ("cudaMalloc", 0x2011, ""),
        ("cudaMalloc", 0x8011, "needs driver 550"),
        ("cublasGemmGroupedBatchedEx", 0x2011, "imports cublasGemmGroupedBatchedEx"),
    ],
)
@pytest.mark.unix
def test_the_audit_holds_cuda12_to_its_oldest_driver_and_runtime(function, flags, words):
    code = ",".join(map(str, container((2, 86, flags))))
    caller = f"void {function}(void); void f(void) {{ {function}(); }}"
    Path("a.c").write_text(f"unsigned char code[] = {{{code}}};\n{caller}")
    run("cc", "-shared", "-fPIC", "a.c", "-o", "a.so")
    if words:
        with pytest.raises(LlamaBuildError, match=words):
            audit.read_cuda12_architectures(Path("a.so"))
    else:
        assert audit.read_cuda12_architectures(Path("a.so")) == {"sm_86"}


@pytest.mark.unix
def test_a_sysroot_may_have_any_cuda_of_the_jetpacks_major_version(plans, tmp_path):
    def preflight():
        options = {"sysroot": str(tmp_path)}
        plan = plans("jetpack7", options=options)["jetpack7"]
        plan.backend.preflight(plan.request)

    (tmp_path / "usr/local/cuda-12.6").mkdir(parents=True)
    with pytest.raises(LlamaBuildError, match=r"has no usr/local/cuda-13\.x"):
        preflight()
    for name in ("cuda-13", "cuda-13.2"):
        (tmp_path / "usr/local" / name).mkdir()
    preflight()
    assert common.sysroot_toolkit(jetson._JETPACKS[-1].flavour, tmp_path).name == "cuda-13.2"


@pytest.mark.unix
def test_options_reach_the_defines_and_the_runtime(plans):
    chosen = {"flash-attention": "off", "force-mmq": "on", "nccl": "ON"}
    plan = plans("cuda", options=chosen)["cuda13"]
    names = ("GGML_CUDA_FA", "GGML_CUDA_FORCE_MMQ", "GGML_CUDA_NCCL")
    assert [plan.defines[name] for name in names] == ["OFF", "ON", "ON"]
    assert "nvidia-nccl-cu13" in plan.metadata["optional-dependencies"]["runtime"][-1]


@pytest.mark.parametrize(
    ("name", "code", "tag", "cudart", "kind"),
    [
        ("jetpack4", "sm_53 sm_62 sm_72", "2_27", "10.2", "bundled"),
        ("jetpack5", "sm_72 sm_87", "2_31", "11.0", "backend"),
        ("jetpack6", "sm_87", "2_35", "12", "backend"),
        ("jetpack7", "sm_110 sm_87", "2_39", "13", "backend"),
    ],
)
def test_each_jetpack_has_its_chips_glibc_and_the_boards_own_cuda(
    plans, name, code, tag, cudart, kind
):
    plan = plans(name)[name]
    assert plan.manifest.architectures == code.split()
    assert (plan.tag, plan.kind.name) == (f"manylinux_{tag}_aarch64", kind)
    assert f"libcudart.so.{cudart}" in plan.manifest.system_libraries
    assert not [needed for needed in plan.metadata["dependencies"] if "nvidia" in needed]


def test_jetson_follows_the_boards_jetpack(plans, tmp_path, monkeypatch):
    (tmp_path / "release").write_text("# R35 (release), REVISION: 4.1, BOARD: t186ref\n")
    monkeypatch.setattr(jetson, "_RELEASE_FILE", tmp_path / "release")
    assert "jetpack6" in plans("jetson", platform="linux-aarch64")
    monkeypatch.setattr("llama_build.system.host.current", lambda: Host(platform="linux-aarch64"))
    plan = plans("jetson")["jetpack5"]
    assert (plan.request.toolchain, plan.recipe.sdks) == ("system", ())


def tools(release, gcc):
    return {
        "nvcc": str(script(Path("nvcc").absolute(), f"echo 'tools, release {release}, V1'")),
        "host-compiler": str(script(Path("g++").absolute(), f"echo '#define __GNUC__ {gcc}'")),
    }


@pytest.mark.parametrize(
    ("arguments", "release", "gcc", "status", "words"),
    [
        ("cuda12 -oarch=86", "12.2", 13, 3, "gcc 13 is too new for CUDA 12.2"),
        ("cuda12 -oarch=120", "12.4", 12, 2, "that needs CUDA 12.8"),
        ("cuda13", "12.4", 12, 2, "llama-build build cuda12 -o nvcc="),
    ],
)
@pytest.mark.unix
@pytest.mark.slow
def test_toolkit_compiler_and_architecture_must_agree(
    pinned, arguments, release, gcc, status, words
):
    options = [f"-o{name}={value}" for name, value in tools(release, gcc).items()]
    assert words in cli("build", *arguments.split(), *options, status=status).stderr


@pytest.mark.unix
def test_jetpack4_refuses_the_boards_gcc_7_and_drops_the_flag_that_its_nvcc_rejects(plans):
    plan = plans("jetpack4", options=tools("10.2", 7))["jetpack4"]
    with pytest.raises(LlamaBuildError, match="gcc 7 is too old") as caught:
        plan.backend.preflight(replace(plan.request, host=Host(platform="linux-aarch64")))
    assert "host-compiler=g++-8" in caught.value.cure
    launcher, nvcc = (
        ROOT / "plugins/cuda/nvcc-10.sh",
        script(Path("n").absolute(), 'printf "%s|" "$@"'),
    )
    output = run("sh", launcher, nvcc, "-forward-unknown-to-host-compiler", "a b.cu").stdout
    assert output == "-D__builtin_assume(x)=|a b.cu|"


@pytest.mark.parametrize(
    ("built", "gpu", "ptx", "expected"),
    [
        ("sm_80", 86, False, True),
        ("sm_86", 80, True, False),
        ("sm_89", 90, True, False),
        ("compute_90", 120, True, True),
        ("compute_90", 120, False, False),
        ("sm_120a compute_120a", 121, True, False),
        ("compute_90 sm_120a", 121, True, False),
        ("compute_90 sm_120a", 130, True, False),
        ("compute_90 sm_100 sm_120a", 110, True, True),
        ("compute_75 sm_89", 90, True, False),
        ("compute_90 sm_120f", 121, False, True),
        ("sm_121f", 120, True, False),
        ("compute_100f", 120, True, False),
    ],
)
def test_which_code_a_gpu_can_run(built, gpu, ptx, expected):
    assert hook.covers(built.split(), gpu, ptx=ptx) is expected


DRIVER = """
#include <string.h>
int cuDriverGetVersion(int *v) { *v = VERSION; return 0; }
int cuInit(int flags) { return GPU ? 0 : 100; }
int cuDeviceGetCount(int *n) { *n = 1; return 0; }
int cuDeviceGet(int *d, int i) { *d = i; return 0; }
int cuDeviceGetAttribute(int *v, int a, int d) { *v = a == 75 ? GPU / 10 : GPU % 10; return 0; }
int cuDeviceGetName(char *name, int size, int d) { strcpy(name, "A card"); return 0; }
"""


@pytest.mark.parametrize(
    ("version", "gpu", "words"),
    [
        (13000, 90, "None"),
        (13000, 86, "llama-build build cuda13 -o arch=86"),
        (13000, 130, "None"),
        (13000, 61, "llama-build build cuda12 -o arch=61"),
        (12080, 90, 'Update it to 580 or later, or run: pip install "llama-cpp-python[cuda12]=='),
        (13000, 0, "it found no device"),
    ],
)
@pytest.mark.unix
@pytest.mark.slow
def test_the_hook_explains_a_gpu_before_ggml_can_abort_on_it(plans, tmp_path, version, gpu, words):
    manifest = plans("cuda", options={"arch": "90"})["cuda13"].manifest.as_json()
    Path("driver.c").write_text(DRIVER)
    defines = (f"-DVERSION={version}", f"-DGPU={gpu}")
    run("cc", "-shared", "-fPIC", *defines, "driver.c", "-o", "libcuda.so.1")
    code = "import json, runpy, sys\n"
    code += "print(runpy.run_path(sys.argv[1])['before_load'](json.loads(sys.argv[2])))"
    arguments = (hook.__file__, json.dumps(manifest))
    assert (
        words
        in run(sys.executable, "-c", code, *arguments, env={"LD_LIBRARY_PATH": tmp_path}).stdout
    )
