"""The docs are checked like code."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from regreen.cli.main import cli
from regreen.settings import load_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text())
    return [text for language, text in found if language in languages]


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.*)", prose.lower())
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


def every_command(command=cli):
    yield command
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from every_command(command.get_command(None, name))


def assert_parses(line):
    """Every option and subcommand in it exists."""
    words, command = shlex.split(line, comments=True)[1:], cli
    for word in words:
        if word in ("--", "|", ">", "&&"):
            return
        if word.startswith("--"):
            known = [name for each in command.params for name in each.opts + each.secondary_opts]
            assert word.partition("=")[0] in [*known, "--help"], line
        elif isinstance(command, click.Group) and (inner := command.get_command(None, word)):
            command = inner
        else:
            assert command is not cli, line


def test_the_reference_is_current():
    made = subprocess.check_output([sys.executable, ROOT / "scripts/reference"], text=True)
    assert (ROOT / "docs/reference.md").read_text() == made


@each_page
def test_example_commands_are_real(page):
    for block in blocks(page, "sh", "console"):
        for line in re.findall(r"(?m)^(?:\$ )?(regreen .*)", block.replace("\\\n", " ")):
            assert_parses(line)


@each_page
def test_example_settings_load(page):
    for block in blocks(page, "toml"):
        if block.startswith("# regreen.toml"):
            assert load_settings({"regreen.toml": block.encode()}.get) != load_settings()


@each_page
def test_links_lead_somewhere(page):
    for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not heading or heading in anchors(target), f"{path}#{heading}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_help_has_a_real_example():
    for command in every_command():
        examples = re.findall(r"(?<![/\w])regreen [^\n]*", command.epilog or "")
        assert examples, command.name
        assert_parses(examples[0])


def test_the_shell_completes_commands_and_options():
    def complete(words):
        env = {"_REGREEN_COMPLETE": "bash_complete", "COMP_WORDS": words}
        env["COMP_CWORD"] = str(words.count(" "))
        return subprocess.check_output([sys.executable, "-m", "regreen"], env=env, text=True)

    assert complete("regreen expl") == "plain,explain\n"
    assert complete("regreen fix --app") == "plain,--apply\n"
