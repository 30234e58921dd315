import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from regreen.forges import inert

PIECES = [
    *("@all", "fixes #12", "!3", "/merge", "\n", "\r", "`", "```", "~~~", "|", "\\", " ", "&#64;x"),
    *("<img src=x>", "<!--", "[a](http://x.test)", "![", "https://x.test", "\x1b[2J", "\u202e"),
    *("- ", "# ", "1. ", "**", "word", "[skip ci]"),
]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def rendered(markdown):
    blocks = MarkdownIt().enable("table").parse(markdown)
    return [token for parent in blocks for token in (parent, *(parent.children or ()))]


def assert_inert(markdown):
    assert not re.search("[\x1b\r\u202e]|^/merge(\\s|$)", markdown, re.MULTILINE)
    for token in rendered(markdown):
        assert not token.type.startswith(("html", "link", "image", "heading", "strong", "list"))
        assert token.type != "text" or not re.search(r"@\w|[#!]\d|://", token.content)
    assert inert.guarded(markdown) == markdown


@given(hostile)
def test_foreign_text_stays_text(foreign):
    for inline in (inert.text, inert.code):
        assert_inert(inline(foreign))
        assert_inert(f"| a | b |\n|---|---|\n| {inline(foreign)} | z |")
    assert_inert(inert.block(foreign))
    assert [token.type for token in rendered(inert.block(foreign))] == ["fence"]


@given(hostile)
def test_a_title_neither_mentions_nor_skips_ci(foreign):
    assert not re.search(r"@\w|#\d|\[skip ci|[\n\r\x1b]|^/merge", inert.title(foreign))


def test_ordinary_text_reads_as_it_was():
    plain = "total() in a_b.py gave [1, 2] * 3 < 4"
    assert "".join(t.content for t in rendered(inert.text(plain)) if t.type == "text") == plain
    assert inert.block("+@cache\n/usr/bin/cc: failed") == "```\n+@cache\n/usr/bin/cc: failed\n```"
    assert inert.code("pytest -q") == "`pytest -q`"


def test_only_the_projects_own_pages_stay_links():
    said = inert.sentence("see https://f.test/a/b/pull/3 or https://x.test", "https://f.test/a/b")
    links = [token.attrs["href"] for token in rendered(said) if token.type == "link_open"]
    assert links == ["https://f.test/a/b/pull/3"]


@pytest.mark.parametrize("markdown", ["hi @all", "a\n/merge", "<script>", "![](x)", "&#64;all"])
def test_untrusted_markdown_that_acts_becomes_a_block(markdown):
    assert [token.type for token in rendered(inert.guarded(markdown))] == ["fence"]


def test_a_long_body_is_cut_between_blocks():
    fitted = inert.fit("Intro\n\n" + inert.code("@all " * 20_000))
    assert fitted.startswith("Intro") and "@all" not in fitted
