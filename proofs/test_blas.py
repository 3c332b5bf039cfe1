import pytest
from support import build, stored


@pytest.mark.parametrize("vendor", ["OpenBLAS", "BLIS", "MKL"])
def test_each_vendor_passes_the_gate(vendor):
    report = stored(build("blas", "-o", f"vendor={vendor}")[1])
    assert report["verdict"] == "passed"
    assert f"BLAS ({vendor})" in report["checks"]["inference"]["detail"]
