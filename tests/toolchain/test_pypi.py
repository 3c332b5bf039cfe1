import zipfile
from pathlib import Path

import pytest
from support import Environment

from llama_build.plugin import Sdk
from llama_build.system import host
from llama_build.system.cache import Cache
from llama_build.system.progress import Progress
from llama_build.toolchain import pypi

FILES = {
    "sdk/__init__.py": "",
    "sdk-1.data/data/lib/libsdk.so.1": "a library",
    "sdk-1.data/data/include/sdk.h": "a header",
    "sdk-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: sdk\nVersion: 1\n",
    "sdk-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
}
FILES["sdk-1.dist-info/RECORD"] = "".join(f"{name},,\n" for name in FILES)
SDK = Sdk("sdk", ("sdk==1",), index="pypi")


@pytest.mark.parametrize("is_installed", [False, pytest.param(True, marks=pytest.mark.unix)])
def test_files_for_an_environments_own_folders_are_kept(tmp_path, monkeypatch, is_installed):
    """An installed copy is passed over, since its libraries are not in site-packages."""
    with zipfile.ZipFile("sdk-1-py3-none-any.whl", "w") as wheel:
        for name, text in FILES.items():
            wheel.writestr(name, text)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    if is_installed:
        user = Environment(tmp_path / "user")
        user.install("sdk-1-py3-none-any.whl")
        monkeypatch.syspath_prepend(user.site)
    folder = pypi.provide(SDK, host.platform(), Cache(Path("cache").absolute(), Progress()))
    assert (folder / "lib/libsdk.so.1").read_text() == "a library"
    assert (folder / "include/sdk.h").read_text() == "a header"
    assert (folder / "sdk/__init__.py").exists()
