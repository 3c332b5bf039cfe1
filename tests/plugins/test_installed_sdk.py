from pathlib import Path

import pytest

from llama_build.errors import PrerequisiteError
from llama_build.plugin import InstalledSdk


def install(folder, version=1):
    Path(folder).mkdir(parents=True)
    Path(folder, "sdk.h").write_bytes(b"/* \xa9 */\r\n#define  SDK_VERSION\t%d\r\n" % version)
    return Path(folder).resolve()


@pytest.fixture
def sdk(tmp_path, monkeypatch):
    monkeypatch.delenv("SDK_ROOT", raising=False)
    folders = ("$SDK_ROOT", f"{tmp_path.as_posix()}/opt/sdk-*")
    return InstalledSdk("Toy SDK", header="sdk.h", folders=folders, cure="install it")


def test_the_newest_version_is_found_unless_the_variable_names_one(sdk, monkeypatch):
    install("opt/sdk-9.2")
    newest = install("opt/sdk-10.0", 10)
    assert (sdk.find(), sdk.number(newest, "SDK_VERSION")) == (newest, 10)
    own = install("my [own]")
    monkeypatch.setenv("SDK_ROOT", str(own))
    assert sdk.find() == own


def test_a_variable_that_is_empty_does_not_mean_the_current_folder(sdk, monkeypatch):
    Path("sdk.h").touch()
    monkeypatch.setenv("SDK_ROOT", "")
    assert sdk.find() is None


def test_a_given_folder_is_the_only_one_searched(sdk):
    install("opt/sdk-1")
    with pytest.raises(PrerequisiteError, match="there is no Toy SDK in elsewhere") as caught:
        sdk.require("elsewhere")
    assert caught.value.cure == "install it"
