from pathlib import Path

import pytest
from support import Environment, build, checks, stored, version_of


@pytest.fixture(scope="module")
def wheels(out):
    pocl = Path("/etc/OpenCL/vendors/pocl.icd")
    assert pocl.exists(), "This proof needs: apt install pocl-opencl-icd"
    return build("cpu", "clblast", "--out", out)


def test_layers_are_offloaded_and_the_logits_agree(wheels):
    found = stored(wheels[1])["checks"]
    for name in ("load-cancel", "inference"):
        assert (found[name]["status"], found[name]["ran_on"]) == ("passed", "emulator")
        assert "4/4 layers" in found[name]["detail"]


def test_no_device_is_not_run_rather_than_failed(wheels, tmp_path):
    found = checks(wheels[1], env={"OCL_ICD_VENDORS": tmp_path})
    assert found["inference"]["status"] == "not-run"


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize("pinned", [True, False])
def test_the_extra_finds_the_bundled_wheel(wheels, stock, tmp_path, installer, pinned):
    user, version = Environment(tmp_path / "env", installer), version_of(wheels[1])
    user.install(stock)
    if pinned:
        user.install("-f", wheels[1].parent, f"llama-cpp-python[clblast]=={version}")
    else:  # From our wheels alone, the resolver backtracks from the newer core.
        user.uninstall("llama-cpp-python")
        user.install("--no-index", "-f", wheels[1].parent, "llama-cpp-python[clblast]")
    assert user.versions == {"llama_cpp_python": version}
    assert (
        "selecting device" in user.execute("import llama_cpp as l; l.llama_backend_init()").stderr
    )
