"""What is remembered of a repository: a person's notes, and facts that a run verified."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from regreen.context import Item
from regreen.ecosystems.roles import is_manifest
from regreen.errors import InputError
from regreen.evidence import Evidence
from regreen.locate.located import Located
from regreen.redact import Redactor
from regreen.repair.run import Run
from regreen.repo.checkout import repository_name, settings_of
from regreen.repo.repository import open_repository
from regreen.repo.trees import Tree
from regreen.source.graph import resolve_path
from regreen.trace import Memory, Store

_UNLINKED = "it names no file, function or test of this failure"
_FAILURE = "failure"  # among a memory's versions; the others are paths, with their blob ids
_MAX_NOTE = 2000


def add_note(store: Store, start: Path, text: str, until: Sequence[str] = ()) -> Memory:
    """The note expires when one of the files in `until` changes."""
    if not text.strip() or len(text) > _MAX_NOTE:
        raise InputError(f"a note takes 1 to {_MAX_NOTE} characters: say it in a line or two")
    with open_repository(start) as repository:
        tree, root = repository.working_tree(), repository.root
        if missing := [path for path in until if path not in tree.entries]:
            raise InputError(f"there is no file {missing[0]}: give its path from {root}")
        text = Redactor(settings_of(root, {}).redact).redact(text.strip())
        return store.memories.add(repository_name(root), text, invalidated_by=_blobs(tree, until))


def list_memories(store: Store, start: Path) -> list[tuple[Memory, bool]]:
    """Each with whether it still holds."""
    with open_repository(start) as repository:
        tree = repository.working_tree()
        memories = store.memories.list(repository_name(repository.root))
        return [(each, _files(each) == _blobs(tree, _files(each))) for each in memories]


def forget(store: Store, start: Path, memory_id: str) -> None:
    with open_repository(start) as repository:
        if not store.memories.forget(repository_name(repository.root), memory_id):
            raise InputError(f"there is no memory {memory_id!r} here: see regreen memory list")


def remember_fix(run: Run, red: Tree, evidence: Evidence, command: str, patched: Tree) -> None:
    manifests = [path for path in patched.entries if "/" not in path and is_manifest(path)]
    _remember(run, "command", f"`{command}` runs and passes here.", _blobs(patched, manifests))
    if evidence.failures:
        first, paths = evidence.failures[0], ", ".join(red.changed_paths(patched)[:5])
        text = f"A proved patch to {paths} once fixed this failure: {first.message[:200]}"
        versions = _blobs(red, filter(None, [_test_file(red, evidence)]))
        _remember(run, "fix", text, versions | {_FAILURE: first.fingerprint})


def remember_flaky(run: Run, tree: Tree, evidence: Evidence) -> None:
    versions = _blobs(tree, filter(None, [_test_file(tree, evidence)]))
    for test in (test for failure in evidence.failures[:1] for test in failure.tests[:5]):
        _remember(run, "flaky", f"{test} has both passed and failed on one tree.", versions)


def recall(
    run: Run, tree: Tree, evidence: Evidence, located: Located
) -> tuple[list[Item], dict[str, str]]:
    """Every memory as an item, and the present versions. The engine cuts and logs the unfit."""
    memories = run.store.memories.list(run.repository)
    names = _names_in_play(evidence, located)
    fingerprints = {failure.fingerprint for failure in evidence.failures}

    def item(memory: Memory) -> Item:
        words = set(re.findall(r"\w+", memory.text))
        if memory.kind == "fix":
            is_linked = memory.invalidated_by.get(_FAILURE) in fingerprints
        else:
            is_linked = memory.kind == "command" or bool(words & names)
        return Item(
            f"memory:{memory.id}",
            memory.text,
            "memory",
            "document" if memory.kind == "note" else "runtime",
            area="history",
            origin="a person's earlier note" if memory.kind == "note" else memory.source,
            valid_for=_files(memory),
            left_out=None if is_linked else _UNLINKED,
        )

    paths = [path for memory in memories for path in _files(memory)]
    return [item(memory) for memory in memories], _blobs(tree, paths)


def _names_in_play(evidence: Evidence, located: Located) -> set[str]:
    tests = [re.findall(r"\w+", test)[-1:] for each in evidence.failures for test in each.tests]
    units = [unit.name.rpartition(".")[2] for unit in located.units if unit.name]
    paths = [unit.path for unit in located.units] or [c.path for c in located.candidates[:3]]
    stems = [PurePosixPath(path).name.partition(".")[0] for path in paths]
    names = {*units, *stems, *located.terms, *(name for test in tests for name in test)}
    return {name for name in names if len(name) > 3}


def _remember(run: Run, kind: str, text: str, versions: dict[str, str]) -> None:
    run.store.memories.add(
        run.repository,
        run.redactor.redact(text),
        kind=kind,
        source=f"run {run.id}",
        invalidated_by=versions,
        run=run.id,
    )


def _test_file(tree: Tree, evidence: Evidence) -> str | None:
    printed = evidence.failures[0].test_file if evidence.failures else None
    return resolve_path(tree, printed) if printed else None


def _files(memory: Memory) -> dict[str, str]:
    return {name: version for name, version in memory.invalidated_by.items() if name != _FAILURE}


def _blobs(tree: Tree, paths: Iterable[str]) -> dict[str, str]:
    return {
        path: tree.entries[path].blob[:12] if path in tree.entries else "gone" for path in paths
    }
