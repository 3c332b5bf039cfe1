"""What needs no engine. proofs/ has the rest."""

import shutil

import pytest
from support import cli, repository

from llama_build.compile.stage import cibuildwheel


@pytest.mark.unix
def test_a_staged_backend_names_its_sdk_image_and_bundles_nothing_foreign(plans):
    made = plans("cuda", builder="cibuildwheel")
    table = cibuildwheel.table(made["cuda13"])
    assert table["manylinux-x86_64-image"].endswith("cuda13.0")
    for library in ("libggml.so", "libggml-base.so", "libcuda.so.1", "libcublas.so.13"):
        assert f"--exclude {library} " in table["repair-wheel-command"]
    assert "manylinux-x86_64-image" not in cibuildwheel.table(made["cpu"])


def test_a_mac_project_keeps_its_deployment_target(plans):
    table = cibuildwheel.table(plans("metal", platform="macos-arm64")["metal"])
    assert (table["archs"], table["environment"]) == (
        ["arm64"],
        {"MACOSX_DEPLOYMENT_TARGET": "13.3"},
    )


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("build vulkan --with cibuildwheel", 2, "--build-image"),
        ("build --with cibuildwheel --platform windows-x86_64", 3, "only on such a machine"),
        ("build --with cibw", 2, "cibuildwheel"),
        ("image --push", 2, "--repository"),
        ("image --repository me:secret@host/x", 2, "no scheme, login or tag"),
        ("image --wheels absent", 2, "no wheel"),
    ],
)
@pytest.mark.unix
@pytest.mark.slow
def test_bad_input_is_refused_before_an_engine_is_asked(pinned, arguments, status, words):
    error = cli(*arguments.split(), status=status).stderr
    assert words in error
    assert "secret" not in error


def test_images_are_made_of_this_builds_verified_wheels_only(wheels_of, tmp_path, toy):
    repository(tmp_path, commits=7)
    assert "of this build" in cli("image", "--wheels", wheels_of(8), status=2).stderr
    folder, bare = wheels_of(7), toy | {"PATH": tmp_path / "bin"}
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    assert (
        "no container engine"
        in cli("image", "toy-plus", "--wheels", folder, env=bare, status=3).stderr
    )
    next(folder.glob("llama_cpp_python*.json")).unlink()
    assert "no report" in cli("image", "toy", "--wheels", folder, env=bare, status=5).stderr
