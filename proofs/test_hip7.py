"""Builds against Debian experimental's ROCm 7, in a root of its own. It must be run as root."""

import pytest
from rocm_root import BUILD_PACKAGES, ROCM_PACKAGES, builder
from support import stored

# Experimental holds only what is newer than unstable, and is on the same mirror.
ADD_EXPERIMENTAL = """sed -i 'p; s/ unstable / experimental /' "$1/etc/apt/sources.list" """
INSTALL_ROCM = (
    'chroot "$1" apt-get install --yes --no-install-recommends --target-release experimental '
    + " ".join(ROCM_PACKAGES)
)


@pytest.fixture(scope="module")
def build(debian_root, out):
    hooks = (f"--setup-hook={ADD_EXPERIMENTAL}", f"--customize-hook={INSTALL_ROCM}")
    packages = ",".join(BUILD_PACKAGES)
    return builder(debian_root("debian-rocm7", "unstable", packages, "--variant=apt", *hooks), out)


def test_the_whole_module_is_audited_and_loads_beside_rocm_7(build):
    _, module, _ = build("hip", "-o", "arch=gfx1100")
    report = stored(module)
    assert module.name.startswith("llama_cpp_backend_hip7-")
    assert report["checks"]["audit"]["detail"].endswith("code for gfx1100")
    assert report["verdict"] == "partial"
    assert "found no device" in report["checks"]["inference"]["detail"]
