import re
import sys

import pytest
import tomlkit
from manual_examples import our_commands
from support import ROOT, cli, cli_json, run

from llama_build.cli import manual
from llama_build.cli.parser import COMMANDS, parse
from llama_build.errors import InputError

PAGES = sorted(ROOT.glob("docs/**/*.md"))
SOURCES = [
    path
    for folder in ("llama_build", "plugins")
    for pattern in ("*.py", "*.jinja", "*.yaml", "*.html")
    for path in (ROOT / folder).rglob(pattern)
]


@pytest.mark.slow
@pytest.mark.unix
def test_the_generated_parts_are_up_to_date():
    run(sys.executable, ROOT / "scripts/generate_docs.py", "--check")


@pytest.mark.unix
def test_each_page_is_a_topic_of_its_own_and_is_in_both_tables_of_contents():
    pages = [page for page in PAGES if page.name != "index.md"]
    assert sorted(manual.pages().values()) == pages
    navigation = str(tomlkit.parse((ROOT / "zensical.toml").read_text())["project"]["nav"])
    for contents in (navigation, (ROOT / "docs/index.md").read_text()):
        names = [page.relative_to(ROOT / "docs").as_posix() for page in pages]
        assert [name for name in names if name not in contents] == []


@pytest.mark.slow
def test_each_command_in_the_manual_is_accepted():
    commands = [command for page in (*PAGES, ROOT / "README.md") for command in our_commands(page)]
    assert len(commands) > 70
    for command in commands:
        assert parse(command).command == command[0]


def test_the_files_that_the_top_pages_link_to_exist():
    text = "".join(page.read_text() for page in ROOT.glob("*.md"))
    targets = re.findall(r"\]\((?!https:)([^)#]+)", text)
    assert len(targets) > 10
    assert [target for target in targets if not (ROOT / target).exists()] == []


def test_messages_name_topics_that_exist_and_no_path_in_docs():
    lines = [line for path in SOURCES for line in path.read_text("utf-8").splitlines()]
    code = "\n".join(line for line in lines if not line.strip().startswith("#"))
    assert re.findall(r"docs/[\w/-]+\.md", code) == []
    topics = set(re.findall(r"llama-build help ([a-z-]+)", "\n".join(lines)))
    assert "releases" in topics
    assert topics <= manual.pages().keys()


def test_a_page_is_printed_with_commands_in_place_of_links():
    text = cli("help", "Idle-GPU.md").stdout
    assert text.startswith("# Fix an idle GPU\n")
    assert "use `add` (`llama-build help locked-project`)" in text


@pytest.mark.parametrize("topic", manual.pages())
def test_no_page_keeps_a_link_to_another_or_a_comment(topic):
    assert re.findall(r"\.md[#)]|<!--|\]\(#", manual.read(topic)) == []


@pytest.mark.parametrize("command", sorted(set(COMMANDS) - manual.pages().keys()))
def test_a_commands_name_gives_its_section(command):
    assert manual.read(command).startswith(f"## {command}\n")


def test_the_topics_are_listed_and_a_wrong_one_gets_the_nearest():
    assert cli_json("help")["topics"]["windows"] == "Use llama-build on Windows"
    with pytest.raises(InputError, match="unknown topic") as caught:
        manual.read("tutorail")
    assert "did you mean tutorial?" in caught.value.cure
