import pytest
from support import build, stored


@pytest.mark.parametrize(
    ("name", "arch", "glibc"), [("jetpack6", "87", "2_35"), ("jetpack7", "110", "2_39")]
)
def test_a_whole_cross_built_wheel_is_audited_and_partial(needs, name, arch, glibc):
    needs("qemu-aarch64-static", "qemu-user-static")
    wheel = build(name, "-o", f"arch={arch}-real")[1]
    report = stored(wheel)
    assert wheel.name.endswith(f"manylinux_{glibc}_aarch64.whl")
    assert report["verdict"] == "partial"
    assert report["checks"]["audit"]["detail"].endswith(f"code for sm_{arch}")
    assert "libcuda.so.1" in report["checks"]["import"]["detail"]
