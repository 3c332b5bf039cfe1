"""The stand-in source cannot pass the gate, so its wheels are given their reports here."""

import shutil

import pytest
from releasing import certify
from support import build


@pytest.fixture(scope="session")
def _numbered(toy, tmp_path_factory):
    made = {}

    def get(number):
        if number not in made:
            out = tmp_path_factory.mktemp("numbered")
            build(
                "toy-plus", "spare", "--no-verify", "--build-number", number, "--out", out, env=toy
            )
            made[number] = out / "unverified"
        return made[number]

    return get


@pytest.fixture
def wheels_of(_numbered, tmp_path):
    """Copies a build's wheels to a folder; `toy` and its variant were not run on a device."""

    def copy(number, folder=None):
        folder = shutil.copytree(_numbered(number), folder or tmp_path / f"b{number}")
        for wheel in folder.glob("*.whl"):
            certify(wheel, "not-run" if "toy" in wheel.name else "passed")
        return folder

    return copy
