"""Failures that are about packages: one that is not declared, and a release that broke the code."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from regreen.ecosystems.language import any_language
from regreen.ecosystems.packages import Packages, packages
from regreen.ecosystems.remedy import remedies_for
from regreen.ecosystems.roles import ecosystem_of, is_test_path
from regreen.errors import RegreenError
from regreen.evidence import Upgrade
from regreen.locate.clues import read_clues
from regreen.locate.drift import listed, ranked_upgrades
from regreen.locate.reduce import Probe, shrink
from regreen.proposers.diagnostics import output_of
from regreen.proposers.protocol import Proposal, Task
from regreen.repo.trees import Tree
from regreen.source.index import index_of

Version = tuple[int, ...]

_MOST_SUSPECTS, _MOST_INSTALLS, _MOST_BLIND_STEPS = 4, 12, 5
_PACKAGE = re.compile(r"@?\w[\w./-]*")


def declare(task: Task) -> Proposal | None:
    """The gate asks before it installs anything new, so this has not been run."""
    clues = read_clues(index_of(task.red), task.evidence)
    user = next((place.path for place in clues.places if ecosystem_of(place.path)), None)
    known = packages().get(ecosystem_of(user or "") or "")
    if not (clues.missing and known and (name := known.providing(clues.missing))):
        return None
    users = index_of(task.red).holding(clues.missing.partition(".")[0])
    tree = known.added(task.red, task.command.directory, name, all(map(is_test_path, users)))
    if not users or tree.id == task.red.id:
        return None
    summary = f"Declare {name}, as the package that usually provides {clues.missing}"
    return Proposal("remedy", task.red.diff(tree), summary)


def hold_back(task: Task) -> Proposal | None:
    """A stopgap, for when the last green commit now fails in the same way."""
    suspects = list(dict.fromkeys(_suspects(task)))[:_MOST_SUSPECTS]
    if not suspects or (task.baseline and not _fails_alike(task, task.baseline)):
        return None
    budget = min(_MOST_INSTALLS, task.spare_runs() // 2)
    for known, name, green in suspects:
        search = _Releases(task, known, name, budget)
        if proposal := search.first_red(green):
            return proposal
        budget -= len(search.results)
    return None


def hold_as_before(
    task: Task, upgrades: Sequence[Upgrade], passes: Callable[[Tree], bool]
) -> Proposal | None:
    """Where the old versions are known to pass: caps on as few declared packages as it takes."""
    directory = task.command.directory

    def capped(chosen: Sequence[Upgrade]) -> Tree:
        tree = task.red
        for each in chosen:
            for known in packages().values():
                if known.added(tree, directory, each.name, False).id == tree.id:
                    tree = known.capped(tree, directory, each.name, f"<={each.green}")
        return tree

    plain = (each for each in upgrades if _PACKAGE.fullmatch(each.name) and _is_plain(each.green))
    declared = [each for each in plain if capped([each]).id != task.red.id]
    is_red = Probe(lambda tree: not passes(tree), _MOST_BLIND_STEPS + 1)
    if not declared or is_red(capped(declared)):
        return None
    needed = shrink(declared, lambda chosen: is_red(capped(chosen)) is False)
    bounds = ", ".join(f"{each.name}<={each.green}" for each in needed)
    summary = f"{listed(needed)} broke unchanged code. As a stopgap, require {bounds}"
    return Proposal("drift", task.red.diff(capped(needed)), summary, needs="dependency_drift")


def _is_plain(version: str) -> bool:
    return bool(re.fullmatch(r"\d[\w.-]*", version))


def installed_versions(task: Task) -> dict[str, str]:
    """Of the packages that the failure involves, less any that is the project itself."""
    folders = {folder.rpartition("/")[2] for folder in index_of(task.red).layout.by_directory}
    said = "\n".join(f"{each.message}\n{each.excerpt}" for each in task.evidence.failures[:3])
    others = [(known, name) for known, name in _involved(task, said, said) if name not in folders]
    found = {
        name: _installed(task, known, name, task.red)
        for known, name in list(dict.fromkeys(others))[:_MOST_SUSPECTS]
        if _PACKAGE.fullmatch(name)
    }
    return {name: ".".join(map(str, version)) for name, version in found.items() if version}


def _suspects(task: Task) -> Iterator[tuple[Packages, str, str | None]]:
    """Those that changed since the green run. Without its log, those that the failure involves."""
    if not (paths := _paths_with_packages(task)):
        return
    if not (task.seen and task.seen.upgraded):
        output, brief = output_of(task.run(task.red)), task.evidence.brief
        yield from ((known, name, None) for known, name in _involved(task, output, brief))
    else:
        own = packages()[ecosystem_of(paths[0]) or ""]
        yield from ((own, each.name, each.green) for _, each in ranked_upgrades(task.seen))


def _paths_with_packages(task: Task) -> list[str]:
    return [each.path for each in task.candidates if ecosystem_of(each.path) in packages()]


def _involved(task: Task, output: str, said: str) -> Iterator[tuple[Packages, str]]:
    """Those on a stack in `output`, and those that give the failing code a name in `said`."""
    if not (paths := _paths_with_packages(task)):
        return
    index, own = index_of(task.red), packages()[ecosystem_of(paths[0]) or ""]
    in_stack = any_language("installed", r"/{}/((?:@[\w.-]+/)?[\w-]+)").findall(output)[::-1]
    imports, words = remedies_for(paths[0]).imports, set(re.findall(r"\w+", said))
    bound = [pair for p in paths[:2] for pair in imports.bound(p, index.text(p))] if imports else []
    modules = [_module_of(origin) for name, origin in bound if name in words]
    for module in (*in_stack, *modules):
        if name := own.providing(module):
            yield own, name


def _module_of(origin: str) -> str:
    words = origin.split()
    return words[words.index("from") + 1 if "from" in words else -1].strip('"')


def _fails_alike(task: Task, tree: Tree) -> bool:
    trial = task.run(tree)
    causes = {failure.fingerprint for failure in task.evidence.failures}
    return not trial.is_green and any(f.fingerprint in causes for f in trial.evidence.failures)


@dataclass
class _Releases:
    """Steps back through a package's releases by lowering a cap, so the installer lists them."""

    task: Task
    known: Packages
    name: str
    budget: int
    results: dict[str, tuple[bool | None, Version | None]] = field(default_factory=dict)

    def first_red(self, green: str | None) -> Proposal | None:
        if not _PACKAGE.fullmatch(self.name) or self._capped("<0").id == self.task.red.id:
            return None
        # A log can name any package, so only one that is really installed is touched.
        if (red := _installed(self.task, self.known, self.name, self.task.red)) is None:
            return None
        good = _version(green or "")
        if good and (good >= red or not self._try(f"<={_text(good)}")[0]):
            return None
        if good is None:
            self.budget = min(self.budget, _MOST_BLIND_STEPS)
        bound = f"<={_text(good)}" if good else None
        # The release before is the likeliest to be good. Then whole series, then single steps.
        for length, may_go_on in ((9, False), (1, True), (2, True), (9, True)):
            while any(cap := red[:length]) and (
                good is None or (_text(cap) != _text(good) and cap > good)
            ):
                passes, got = self._try(f"<{_text(cap)}")
                if passes and got:
                    good, bound, self.budget = got, f"<{_text(cap)}", _MOST_INSTALLS
                if passes is not False or got is None or got >= red:
                    break
                red = got
                if not may_go_on:
                    break
        return self._proposal(bound, red) if bound and good else None

    def _proposal(self, bound: str, red: Version) -> Proposal:
        is_exact = bound == f"<{_text(red)}"
        release = f"{self.name} {'.'.join(map(str, red))}"
        broke = release if is_exact else f"A release up to {release}"
        summary = f"{broke} broke unchanged code. As a stopgap, require {self.name}{bound}"
        patch = self.task.red.diff(self._capped(bound))
        return Proposal("drift", patch, summary, needs="dependency_drift")

    def _try(self, bound: str) -> tuple[bool | None, Version | None]:
        """Green, red in the same way, or neither; and the release that this bound gave."""
        if bound not in self.results and len(self.results) < self.budget:
            self.results[bound] = (None, None)
            with suppress(RegreenError):  # there may be no such release
                tree = self._capped(bound)
                if (is_green := self.task.run(tree).is_green) or _fails_alike(self.task, tree):
                    got = _installed(self.task, self.known, self.name, tree)
                    self.results[bound] = (is_green, got)
        return self.results.get(bound, (None, None))

    def _capped(self, bound: str) -> Tree:
        return self.known.capped(self.task.red, self.task.command.directory, self.name, bound)


def _installed(task: Task, known: Packages, name: str, tree: Tree) -> Version | None:
    asking = replace(task.command, argv=known.version(name), script=None)
    with suppress(RegreenError):
        done = task.workspace.run(tree, asking, "read a package's version")
        return None if done.exit_code else _version(output_of(done).strip())
    return None


def _version(text: str) -> Version | None:
    found = re.match(r"v?(\d+(?:\.\d+)*)", text.rpartition("\n")[2])
    return tuple(map(int, found[1].split("."))) if found else None


def _text(version: Version) -> str:
    """The same for 2.0.0 and 2."""
    return re.sub(r"(\.0)+$", "", ".".join(map(str, version)))
