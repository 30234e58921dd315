"""Foreign text inside Markdown: no mention, reference, quick action, link or HTML gets through."""

import re

from regreen.text import UNPRINTABLE, printable, without_escapes

MAX_BODY = 60_000  # GitHub takes 65,536 characters

_JOINER = "\u2060"  # invisible, and enough to break a mention or a reference
_PUNCTUATION = re.compile(r"[\\`*_{}\[\]<>()#+!|~&$=]|^[-/:]|(?<=\d)\.(?= |$)")
_REFERENCE = re.compile(r"@(?=\S)|[#!%&$~](?=\d)|GH-(?=\d)|:(?=//)|www(?=\.)", re.IGNORECASE)
# Words that a forge obeys in a title or a commit message.
_DIRECTIVE = re.compile(r"\[(?=(?:skip|ci|no|actions)[ _-])|^(?=/)", re.IGNORECASE)
_QUICK_ACTION = re.compile(r"^(?=/[a-z_]+(?:\s|$))", re.IGNORECASE | re.MULTILINE)
_OWN_TAGS = re.compile(r"</?(?:details|summary|sub|br)>")


def text(foreign: str) -> str:
    """One line of prose, or a table's cell."""
    return _PUNCTUATION.sub(r"\\\g<0>", _unreferenced(_one_line(foreign)))


def sentence(foreign: str, project_url: str) -> str:
    """Like `text`, but the addresses of the project's runs and requests stay links."""
    pages = r"(?:/actions/runs|/pulls?|/-/pipelines|/-/merge_requests)/\d+"
    parts = re.split(f"({re.escape(project_url)}{pages})", foreign)
    return " ".join(f"<{p}>" if n % 2 else text(p) for n, p in enumerate(parts) if p.strip())


def title(foreign: str) -> str:
    """One line for a place that is not Markdown: a request's title or a commit's subject."""
    line = _one_line(foreign.replace(_JOINER, ""))
    line = line if len(line) <= 120 else f"{line[:119]}…"
    return _DIRECTIVE.sub(rf"\g<0>{_JOINER}", _unreferenced(line))


def code(foreign: str) -> str:
    """An inline code span. A bar would end a table's cell, and the span with it."""
    line = _one_line(foreign)
    if not line:
        return ""
    ticks = "`" * (_longest_ticks(line) + 1)
    pad = " " if ticks != "`" or line.endswith("\\") else ""
    return "\\|".join(
        f"{ticks}{pad}{part}{pad}{ticks}" if part.strip() else part for part in line.split("|")
    )


def block(foreign: str, language: str = "") -> str:
    """A fenced block, which must start at the left margin."""
    content = _printable(foreign).rstrip("\n")
    # Older GitLab ends a fence at any three backticks, and then obeys what follows.
    content = _QUICK_ACTION.sub(_JOINER, content)
    fence = "`" * max(3, _longest_ticks(content) + 1)
    return f"{fence}{language}\n{content}\n{fence}"


def fit(markdown: str) -> str:
    """Within the limit, cut between blocks: half a code span would let its text act."""
    if len(markdown) <= MAX_BODY:
        return markdown
    from markdown_it import MarkdownIt

    lines = markdown[:MAX_BODY].split("\n")
    starts = [t.map[0] for t in MarkdownIt().parse(markdown[:MAX_BODY]) if t.map and t.level == 0]
    kept = "\n".join(lines[: starts[-1]]) if starts else ""
    return f"{kept}\n\n*The rest is too long for this page.*"


def guarded(markdown: str) -> str:
    """Markdown from an untrusted file: as it is if nothing in it can act, else as a block."""
    from markdown_it import MarkdownIt

    blocks = MarkdownIt().enable("table").parse(markdown)
    tokens = (token for parent in blocks for token in (parent, *(parent.children or ())))
    acts = UNPRINTABLE.search(markdown) or _QUICK_ACTION.search(markdown)
    return block(markdown) if acts or any(_acts(t.type, t.content) for t in tokens) else markdown


def _acts(kind: str, content: str) -> bool:
    if kind.startswith("html"):
        return bool(re.search(r"[<@#!&]", _OWN_TAGS.sub("", content)))
    return kind == "image" or (kind == "text" and bool(re.search(r"@\w|[#!]\d", content)))


def _printable(foreign: str) -> str:
    return printable(without_escapes(foreign))


def _one_line(foreign: str) -> str:
    return " ".join(_printable(foreign).split())


def _unreferenced(line: str) -> str:
    return _REFERENCE.sub(rf"\g<0>{_JOINER}", line)


def _longest_ticks(content: str) -> int:
    return max(map(len, re.findall("`+", content)), default=0)
