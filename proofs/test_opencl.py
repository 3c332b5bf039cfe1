"""ggml accepts no OpenCL device that a machine without a GPU can have, so nothing is computed."""

import json

import pytest
from support import Environment, build, member, run, stored, version_of


@pytest.fixture(scope="module")
def wheel(out):
    return build("opencl", "--out", out)[1]


def test_the_module_is_audited_and_partial(wheel):
    report = stored(wheel)
    assert (report["verdict"], report["checks"]["audit"]["status"]) == ("partial", "passed")


def test_it_asks_a_real_driver_and_explains_why_the_device_will_not_do(wheel, continues, tmp_path):
    assert run("ls", "/etc/OpenCL/vendors").stdout, "This proof needs: apt install pocl-opencl-icd"
    user = Environment(tmp_path / "env")
    user.install("-f", wheel.parent, f"llama-cpp-python[opencl]=={version_of(wheel)}")
    [warning] = continues(user).splitlines()
    assert "ggml accepts only Adreno and Intel GPUs" in warning


def test_its_image_loads_the_module_and_fails_for_want_of_a_device(wheel, light_image):
    made = light_image("opencl", wheel.parent, "bookworm", "python3")
    assert "gave an error, as it must" in made["shown"]["linux-x86_64"]


def test_the_module_for_aarch64_has_adrenos_kernels(needs, out):
    needs("qemu-aarch64-static", "qemu-user-static")
    wheel = build("opencl", "--platform", "linux-aarch64", "--out", out)[1]
    assert stored(wheel)["checks"]["audit"]["status"] == "passed"
    defines = json.loads(member(wheel, "manifest.json"))["defines"]
    assert defines["GGML_OPENCL_USE_ADRENO_KERNELS"] == "ON"
