import pytest
from support import Environment, build, checks, stored, version_of

NO_DEVICE = {"VK_ICD_FILENAMES": "/nonexistent.json"}


@pytest.fixture(scope="module")
def wheel(out):
    return build("vulkan", "--out", out, env=NO_DEVICE)[1]


def test_the_report_is_partial_until_a_device_completes_it(wheel, lavapipe):
    assert stored(wheel)["verdict"] == "partial"
    checks(wheel, "--require-device", env=NO_DEVICE, status=5)
    checks(wheel, "--require-device", env={**lavapipe, "PATH": ""})
    report = stored(wheel)
    assert (report["verdict"], report["checks"]["kernels"]["ran_on"]) == ("passed", "emulator")
    assert "4/4 layers on Vulkan0" in report["checks"]["inference"]["detail"]


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_extra_replaces_a_stock_build(wheel, stock, lavapipe, continues, tmp_path, installer):
    user, version = Environment(tmp_path / "env", installer), version_of(wheel)
    user.install(stock)
    user.install("-f", wheel.parent, f"llama-cpp-python[vulkan]=={version}")
    assert user.versions == {"llama_cpp_python": version, "llama_cpp_backend_vulkan": version}
    assert not list(user.site.glob("lib/*.so*"))
    if installer == "pip":
        assert "offloaded 31/31 layers" in continues(user, verbose=True, env=lavapipe)
    else:
        [warning] = continues(user, env=NO_DEVICE).splitlines()
        assert "vulkan backend: it found no device" in warning


def test_the_module_for_aarch64_is_audited(needs, out):
    needs("qemu-aarch64-static", "qemu-user-static")
    wheel = build("vulkan", "--platform", "linux-aarch64", "--out", out)[1]
    report = stored(wheel)
    assert wheel.name.endswith("manylinux_2_28_aarch64.whl")
    assert (report["verdict"], report["checks"]["audit"]["status"]) == ("partial", "passed")
    assert "libvulkan.so.1 is missing" in report["checks"]["import"]["detail"]
