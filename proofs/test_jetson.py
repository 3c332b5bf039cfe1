from support import build, stored


def test_a_cross_built_jetpack6_wheel_is_audited_and_partial(needs):
    needs("qemu-aarch64-static", "qemu-user-static")
    # FlashAttention is two fifths of the compile, and the cuda proof has it.
    wheel = build("jetson", "-o", "arch=87-real", "-o", "flash-attention=off")[1]
    report = stored(wheel)
    assert wheel.name.endswith("manylinux_2_35_aarch64.whl")
    assert report["verdict"] == "partial"
    assert report["checks"]["audit"]["detail"].endswith("code for sm_87")
    assert "libcuda.so.1" in report["checks"]["import"]["detail"]
