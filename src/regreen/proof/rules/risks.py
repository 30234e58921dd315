"""Repairs that may be right, and that only a person can let through."""

import re
from collections.abc import Iterator

from regreen.ecosystems.roles import (
    is_document,
    is_lock_file,
    is_manifest,
    is_migration,
    is_test_path,
    language_of,
)
from regreen.ecosystems.rules import pattern, table
from regreen.proof.diff import Changed, FileDiff, TextPatch, changed_definitions
from regreen.proof.rules.facts import facts_of
from regreen.proof.rules.review import Review
from regreen.proof.verdict import ProposedChange
from regreen.proof.violations import Kind, Violation
from regreen.repo.trees import Tree
from regreen.source.graph import callers
from regreen.source.symbols import Definition

_ALTERS_DATA = re.compile(r"(?i)\b(alter|drop|truncate) (table|column)\b")
_DEPENDENCY = re.compile(
    r"(?i)(?:dependencies|dependency-groups|requires?|packages)(?:$|\.([^.]+))"
)


def public_api(review: Review) -> Iterator[Violation]:
    for edit, old, new in api_changes(review.patch):
        what = f"changes to `{new[0].signature:.120}`" if new else "is removed"
        message = f"The public `{old.qualified}` {what}, which its other users may not survive."
        line = new[0].lines[0] if new else edit.first_line
        yield Violation(Kind.PUBLIC_API, edit.path, line, message)


def api_changes(patch: TextPatch) -> Iterator[Changed]:
    reworked = {edit.path for edit in patch.edits if _is_substance(edit)}
    for changed in changed_definitions(patch):
        edit, old, new = changed
        is_called = old.kind in ("function", "method")
        fits = any(not is_called or _accepts(old, each) for each in new)
        if old.public and old.kind != "variable" and edit.path in reworked and not fits:
            yield changed


def migration(review: Review) -> Iterator[Violation]:
    for edit in review.patch.edits:
        alters = any(_ALTERS_DATA.search(line.text) for line in edit.added)
        if (
            (is_migration(edit.path) or alters)
            and _is_substance(edit)
            and not is_test_path(edit.path)
        ):
            message = "This changes a schema or a migration, which may already have run somewhere."
            yield Violation(Kind.MIGRATION, edit.path, edit.first_line, message)


def large_deletion(review: Review) -> Iterator[Violation]:
    edits = [edit for edit in review.patch.edits if _is_substance(edit)]
    added, removed = sum(len(e.added) for e in edits), sum(len(e.removed) for e in edits)
    limits = review.settings
    if removed - added > limits.max_deleted_lines or added + removed > limits.max_changed_lines:
        edit = max(edits, key=lambda each: len(each.added) + len(each.removed))
        message = f"The patch removes {removed} lines and adds {added}: too large for a repair."
        yield Violation(Kind.LARGE_DELETION, edit.path, edit.first_line, message)


def new_package(review: Review) -> Iterator[Violation]:
    edits = review.patch.edits
    known = {name for edit in edits for name in _packages(edit.path, edit.before)}
    for edit in edits:
        if names := sorted(_packages(edit.path, edit.after) - known):
            message = (
                f"This adds {', '.join(names[:5])}: code from outside, which nobody has vetted. "
                "`--allow new_package` approves it."
            )
            line = edit.line_of(names[0])
            yield Violation(Kind.UPKEEP, edit.path, line, message)


def _packages(path: str, text: str) -> set[str]:
    """Their names, and any address that one is fetched from."""
    found = []
    plain = [names for ending, names in table("packages").items() if re.search(ending, path)]
    for names in plain:
        found += [match[match.lastindex or 0] for match in re.finditer(names, text)]
    is_structured = is_manifest(path) and not (plain or is_lock_file(path) or language_of(path))
    for key, value in facts_of(path, text) if is_structured else ():
        if listed := _DEPENDENCY.search(key):
            is_group = key.startswith(("project.", "dependency-groups", "options"))
            name = listed[1] if listed[1] and not is_group else value
            found += re.findall(r"^[@\w./-]+", name)
            found += [each[0] for each in pattern("package_addresses").finditer(value)]
    return {name.lower().replace("_", "-") for name in found}


def _is_substance(edit: FileDiff) -> bool:
    """Not a lock file, prose, or the same code laid out anew."""
    before, after = (re.sub(r"""[\s"',;()]""", "", text) for text in (edit.before, edit.after))
    return before != after and not is_lock_file(edit.path) and not is_document(edit.path)


def _accepts(old: Definition, new: Definition) -> bool:
    """Whether a call to the old signature still fits, judged by names and not by types."""
    if old.signature == new.signature:  # even if both are cut short
        return True
    before, after = _parameters(old), _parameters(new)
    kept = [name for name, _ in after[: len(before)]] == [name for name, _ in before]
    was_optional = [optional for _, optional in before] + [True] * len(after)
    return kept and all(now or not was for (_, now), was in zip(after, was_optional, strict=False))


def _parameters(definition: Definition) -> list[tuple[str, bool]]:
    """Brackets before the name hold a decorator's arguments, a receiver or the like."""
    name = re.search(rf"(?<![\w.@]){re.escape(definition.name)} ?[(<\[]", definition.signature)
    signature = definition.signature[name.start() if name else 0 :]
    signature = re.sub(r"(\w+) ?=>", r"(\1) =>", signature) if "(" not in signature else signature
    inner = signature.partition("(")[2]
    depth, parts = 0, [""]
    for character in inner.replace("=>", "  ").replace("->", "  "):
        depth += (character in "([{<") - (character in ")]}>")
        if depth < 0:
            break
        parts = (
            [*parts, ""] if character == "," and not depth else [*parts[:-1], parts[-1] + character]
        )
    named = ((re.split(r"[:=?]", part)[0].strip(), part) for part in parts if part.strip())
    return [(name, bool(re.search(r"[=?*]|\.\.\.", part))) for name, part in named]


_MOST_NAMES = 10


def describe_change(before: Tree, after: Tree) -> ProposedChange:
    patch = TextPatch.between(before, after)
    files = tuple(edit.path for edit in patch.edits)
    added = sum(len(edit.added) for edit in patch.edits)
    removed = sum(len(edit.removed) for edit in patch.edits)
    summary = f"{len(files)} file{'s' * (len(files) != 1)}, +{added} -{removed}"
    api = tuple(f"{each.edit.path}: {each.old.qualified}" for each in api_changes(patch))
    changed = [each.old for each in changed_definitions(patch) if each.old.kind != "class"]
    users = (place.path for each in changed[:_MOST_NAMES] for place in callers(before, each.name))
    others = tuple(path for path in dict.fromkeys(users) if path not in files)
    return ProposedChange(files, summary, tuple(filter(is_test_path, files)), api, others)
