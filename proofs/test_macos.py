"""The audit of Mach-O files, on wheels that zig links from the staged project."""

import os
import sys
from pathlib import Path

import pytest
from support import FAKE, checks, cli, rewrite, run

from llama_build.plan.session import open_session
from llama_build.system.progress import Progress
from llama_build.verify import instructions, macho

LIBRARY = "llama_cpp/lib/libllama.dylib"
TARGETS = {"arm64": "aarch64-macos.13.3", "x86_64": "x86_64-macos.13.3"}


@pytest.fixture(scope="module")
def wheel_of(zig, out):
    """Stages a wheel of the stand-in source as for a Mac, and builds that project."""

    def make(backend, processor):
        folder = out / f"{backend}-{processor}"
        if not folder.exists():
            cli(
                "stage", backend, f"--platform=macos-{processor}", "--source", FAKE, "--out", folder
            )
            env = zig.env | {
                "CMAKE_TOOLCHAIN_FILE": Path(__file__).with_name("macos.cmake"),
                "PROOF_PROCESSOR": processor,
                "PROOF_TARGET": TARGETS[processor],
                "SKBUILD_WHEEL_TAGS": f"py3-none-macosx_13_0_{processor}",
                "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            }
            run(sys.executable, "-m", "build", "--wheel", "--no-isolation", folder, env=env)
        return next(folder.glob("dist/*.whl"))

    return make


def audit(wheel):
    return checks(wheel, "--only=audit", status=None)["audit"]


@pytest.mark.parametrize(
    ("backend", "processor"), [("cpu", "arm64"), ("cpu", "x86_64"), ("metal", "arm64")]
)
def test_a_staged_project_gives_a_wheel_that_needs_no_repair(wheel_of, backend, processor):
    outcome = audit(wheel_of(backend, processor))
    assert outcome["status"] == "passed", outcome["detail"]


@pytest.mark.parametrize(
    ("target", "flags", "words"),
    [
        ("x86_64-macos.13.3", [], "is built for x86_64, not for arm64"),
        ("aarch64-macos.13.4", [], "needs macOS 13.4, and the wheel promises 13.3"),
        ("aarch64-macos.14.0", [], "needs macOS 14.0"),
        (TARGETS["arm64"], ["-Wl,-rpath,/opt/homebrew/lib"], "RPATH that is not relative"),
        (TARGETS["arm64"], ["-Wl,-install_name,/opt/a.dylib"], "install name that is an absolute"),
    ],
)
def test_a_library_that_breaks_the_tag_fails(wheel_of, zig_cc, tmp_path, target, flags, words):
    library = zig_cc("int f(void) { return 1; }", "a.dylib", *flags, target=target).read_bytes()
    wheel = rewrite(wheel_of("cpu", "arm64"), tmp_path, lambda f: f.update({LIBRARY: library}))
    assert words in audit(wheel)["detail"]


@pytest.mark.parametrize("install_name", ["/opt/homebrew/lib/libssl.dylib", "@rpath/libssl.dylib"])
def test_a_dependency_that_the_wheel_lacks_fails(wheel_of, zig_cc, tmp_path, install_name):
    target, flag = TARGETS["arm64"], f"-Wl,-install_name,{install_name}"
    needed = zig_cc("int g(void) { return 1; }", "libssl.dylib", flag, target=target)
    user = zig_cc("int g(void); int f(void) { return g(); }", "a.dylib", needed, target=target)
    change = {LIBRARY: user.read_bytes()}
    wheel = rewrite(wheel_of("cpu", "arm64"), tmp_path, lambda files: files.update(change))
    assert "needs libssl.dylib from a place that neither" in audit(wheel)["detail"]


def unsigned(library):
    """Turns the signature's load command into one that means nothing to the loader."""
    return library.replace(b"\x1d\0\0\0\x10\0\0\0", b"\x2b\0\0\0\x10\0\0\0", 1)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[:9000] + b"!" + data[9001:], "was changed after it was signed"),
        (unsigned, "has no signature"),
        (lambda data: data[:100], "not a valid macOS library"),
        (lambda data: data[:-100], "was changed after it was signed"),
    ],
)
def test_a_damaged_library_fails(wheel_of, tmp_path, damage, words):
    def edit(files):
        files[LIBRARY] = damage(files[LIBRARY])

    assert words in audit(rewrite(wheel_of("cpu", "arm64"), tmp_path, edit))["detail"]


@pytest.mark.parametrize(
    ("target", "flags", "feature"),
    [(TARGETS["x86_64"], "-mavx2", "AVX2"), (TARGETS["arm64"], "+dotprod+fp16", None)],
)
def test_ggmls_patched_cpu_code_compiles_and_is_scanned(zig_cc, target, flags, feature):
    """On x86 its jump tables lie among the code, and must not be read as instructions."""
    with open_session({}, Progress()) as session:
        ggml = session.source().tree / "vendor/llama.cpp/ggml"
    options = [f"-I{ggml / folder}" for folder in ("include", "src", "src/ggml-cpu")]
    options += ["-D_DARWIN_C_SOURCE", "-Wl,-undefined,dynamic_lookup"]
    options += [flags] if feature else []
    library = zig_cc("#include <ggml-cpu/ggml-cpu.c>", "a.dylib", *options, target=target)
    assert b"_sysconf\0" in library.read_bytes()  # The barrier counts the cores.
    machine, code = macho.executable_sections(library)
    assert instructions.above(machine, code, flags) == set()
    if feature:
        assert len(code) > 1
        assert feature in instructions.above(machine, code, "-msse4.2")
