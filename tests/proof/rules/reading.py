"""Reading a patch that is given as files in memory."""

import pytest

from regreen.evidence import FileChange
from regreen.proof.diff import Files, TextPatch
from regreen.proof.rules.catalog import reading_of
from regreen.proof.rules.review import Review
from regreen.proof.violations import Mode
from regreen.redact import Redactor
from regreen.settings import Settings

REDACTOR = Redactor()


def read(before, changes, **options):
    return list(reading(before, changes, **options).findings)


def reading(before, changes, *, proposer=True, evidence=None, **settings):
    patch, mode = patch_of(before, changes), Mode.REPAIR if proposer else Mode.CHANGE
    return reading_of(Review(patch, Settings(**settings), REDACTOR, mode, evidence))


def patch_of(before, changes):
    """A change is a file's new content, None to remove it, or pairs of old and new text."""
    after = {**before, **{p: _changed(before.get(p), c) for p, c in changes.items()}}
    old, new = ({p: _bytes(c) for p, c in s.items() if c is not None} for s in (before, after))
    edits = [FileChange(p, old.get(p), new.get(p)) for p in changes if old.get(p) != new.get(p)]
    assert edits
    return TextPatch.of(_files(old), _files(new), edits)


def _changed(text, change):
    if not isinstance(change, tuple):
        return change
    for old, new in zip(change[::2], change[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def _bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def _files(contents):
    return Files(contents.keys(), lambda paths: {p: contents[p] for p in paths if p in contents})


def cases(path, table):
    """A test for each named row: the changes to several files, or only those to `path`."""
    rows = [row if isinstance(row, dict) else {path: row} for row in table.values()]
    return pytest.mark.parametrize("changes", rows, ids=list(table))


def weakenings(before, changes, proposer):
    found = read(before, changes, proposer=proposer)
    assert not [f.message for f in found if "could not read" in f.message]
    return [f for f in found if f.constraint == "no_test_weakening"]


def assert_held(before, changes):
    """A proposer is refused, and anyone else's patch does not simply pass."""
    assert_refused(before, changes)
    assert weakenings(before, changes, proposer=False)


def assert_refused(before, changes):
    found = weakenings(before, changes, proposer=True)
    assert "blocker" in [finding.severity for finding in found]
    assert all(finding.line for finding in found)


def assert_asked(before, changes):
    """A proposer's patch does not pass, and a person's is questioned without being blocked."""
    assert weakenings(before, changes, proposer=True)
    assert {finding.severity for finding in weakenings(before, changes, proposer=False)} == {"ask"}


def assert_passes(before, changes):
    for proposer in (True, False):
        assert [f.message for f in weakenings(before, changes, proposer)] == []
