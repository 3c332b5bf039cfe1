"""Builds against Debian testing's ROCm 6, in a root of its own. It must be run as root."""

from pathlib import Path

import pytest
from rocm_root import BUILD_PACKAGES, ROCM_PACKAGES, builder
from support import contents, member, run, stored


@pytest.fixture(scope="module")
def build(debian_root, out):
    packages = ",".join(ROCM_PACKAGES + BUILD_PACKAGES)
    return builder(debian_root("debian-testing", "testing", packages), out)


def test_the_module_holds_its_target_and_the_uma_wheel_holds_no_code(build):
    _, module, uma, _ = build("hip-uma", "-o", "arch=gfx1100")
    assert stored(module)["checks"]["audit"]["detail"].endswith("code for gfx1100")
    assert not [name for name in contents(uma) if ".so" in name]
    for wheel in (module, uma):
        assert stored(wheel)["verdict"] == "partial"
        assert "found no device" in stored(wheel)["checks"]["inference"]["detail"]


def test_on_the_old_source_uma_allocates_managed_memory(build):
    [wheel] = build("hip-uma", "-o", "arch=gfx1100", "--source", "0.2.77")
    assert "found no device" in stored(wheel)["checks"]["inference"]["detail"]
    Path("libllama.so").write_bytes(member(wheel, "libllama.so"))
    assert " U hipMallocManaged" in run("nm", "-D", "libllama.so").stdout
