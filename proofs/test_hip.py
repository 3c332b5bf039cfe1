"""Builds against Debian testing's ROCm, in a root of its own. It must be run as root."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support import ROOT, cli_json, contents, member, run, stored

PACKAGES = "hipcc,libhipblas-dev,librocblas-dev,libamdhip64-dev,g++,cmake,ninja-build,python3-venv"
CERTIFICATES = "/etc/ssl/certs"


@pytest.fixture(scope="module")
def inside(debian_root, out):
    assert os.geteuid() == 0, "This proof needs root, for chroot."
    root = debian_root("debian-testing", "testing", PACKAGES)
    for name in ("hosts", "resolv.conf"):
        shutil.copyfile(f"/etc/{name}", root / "etc" / name)
    cache = cli_json("cache")["path"]
    shared = ("/proc", "/dev", CERTIFICATES, ROOT, cache, out)
    enter = ("unshare", "-m", "sh", Path(__file__).with_name("in-root.sh"), root, *shared, "--")

    def call(*command):
        return run(
            *enter, *command, env={"LLAMA_BUILD_CACHE": cache, "PATH": "/usr/sbin:/usr/bin:/bin"}
        )

    call("python3", "-m", "venv", "/venv")
    call("/venv/bin/pip", "install", "-e", ROOT)
    return call


def build(inside, out, *arguments):
    shown = inside("/venv/bin/llama-build", "build", *arguments, "--out", out, "--json").stdout
    return [Path(path) for path in json.loads(shown)["wheels"]]


def test_the_module_holds_its_target_and_the_uma_wheel_holds_no_code(inside, out):
    _, module, uma, _ = build(inside, out, "hip-uma", "-o", "arch=gfx1100")
    assert stored(module)["checks"]["audit"]["detail"].endswith("code for gfx1100")
    assert not [name for name in contents(uma) if ".so" in name]
    for wheel in (module, uma):
        assert stored(wheel)["verdict"] == "partial"
        assert "found no device" in stored(wheel)["checks"]["inference"]["detail"]


def test_on_the_old_source_uma_allocates_managed_memory(inside, out):
    [wheel] = build(inside, out, "hip-uma", "-o", "arch=gfx1100", "--source", "0.2.77")
    assert "found no device" in stored(wheel)["checks"]["inference"]["detail"]
    Path("libllama.so").write_bytes(member(wheel, "libllama.so"))
    assert " U hipMallocManaged" in run("nm", "-D", "libllama.so").stdout
