"""uv finds what pip is configured to find. Every index here is on 127.0.0.1."""

import os
import zipfile

import pytest
from support import served

from llama_build.system import pip

pytestmark = pytest.mark.slow


def offer(folder, project, version):
    (folder / project).mkdir(parents=True)
    with zipfile.ZipFile(folder / project / f"{project}-{version}-py3-none-any.whl", "w") as wheel:
        metadata = f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}\n"
        wheel.writestr(f"{project}-{version}.dist-info/METADATA", metadata)


@pytest.fixture
def resolve(tmp_path, monkeypatch):
    def with_settings(settings, *projects):
        (tmp_path / "pip.conf").write_text(f"[global]\n{settings}")
        (tmp_path / "in").write_text("\n".join(projects))
        pip.configuration.cache_clear()
        flags = ("--no-cache", "--no-config", "--no-header", "--no-annotate", "--output-file=out")
        result = pip.uv("pip", "compile", *flags, "in", cwd=tmp_path)
        assert result.status == 0, result.output
        return (tmp_path / "out").read_text().split()

    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    yield with_settings
    pip.configuration.cache_clear()


@pytest.mark.unix
def test_lists_of_several_lines_and_the_best_version_of_all_indexes(resolve, tmp_path):
    offer(tmp_path / "main", "first", "2")
    offer(tmp_path / "extra", "first", "1")
    offer(tmp_path / "more", "second", "1")
    with served(tmp_path) as server:
        settings = (
            f"index-url = {server.url}/main\n"
            f"extra-index-url =\n  {server.url}/extra\n  {server.url}/more\n"
            "trusted-host =\n  127.0.0.1\n  localhost:8080\n"
        )
        assert resolve(settings, "first", "second") == ["first==2", "second==1"]


@pytest.mark.unix
def test_folders_of_wheels_in_place_of_an_index(resolve, tmp_path):
    offer(tmp_path, "first", "1")
    offer(tmp_path, "second", "1")
    with served(tmp_path) as server:
        links = f"find-links =\n  {tmp_path / 'first'}\n  {tmp_path / 'second'}\n"
        settings = f"index-url = {server.url}\nno-index = yes\n{links}"
        assert resolve(settings, "first", "second") == ["first==1", "second==1"]
    assert server.requests == []
