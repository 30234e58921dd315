"""Commands that no longer run, whose failure no longer counts, or that check less than they did."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from regreen import shell
from regreen.ecosystems.commands import launched, purposes
from regreen.ecosystems.rules import Script, pattern
from regreen.frozen import frozen
from regreen.proof.diff import FileDiff, TextPatch
from regreen.proof.rules.exit_status import Fate, fate
from regreen.proof.rules.scripts import scripts_in
from regreen.proof.violations import Kind, Violation

_MOST_COMPARED = 300
_MOST_NESTED = 3
_CHECKS = frozenset({"lint", "test"})
_NAMED_A_CHECK = re.compile(
    r"(?i)(?<![a-z])(tests?|checks?|lint\w*|verify|validate|audit|specs?|e2e|smoke|ci)(?![a-z])"
)
# Commands that prepare, tidy up or report. Nothing is proved by their success.
_PLUMBING = re.compile(
    r"""exit|return|true|false|:|break|continue|shift|wait|trap|read|local|declare|readonly|source
    |\.|eval|command|type|hash|sleep|p?kill(all)?|pwd|date|dirname|basename|realpath|mktemp|find
    |head|tail|sort|uniq|wc|cut|tr|awk|jq|chown|rmdir|rimraf|curl|wget|g?zip|df|du|free|ps|uname
    |nproc|whoami|printenv|sysctl|ulimit|shopt|open""",
    re.VERBOSE,
)
_CHORE = re.compile(
    r"""git\  | (\S+\ ){0,2}(\S*[/_.:-])?
        (set-?up|install|enable|use|start|stop|restart|up|down|log(in|out|s)
        |pull|cache|clean(up)?|prune|rm|kill|version|info|config|watch|dev|serve|fix
        |v?env|deps|init|bootstrap|prepare)(?![a-z])""",
    re.VERBOSE,
)
# Plumbing that is run for its exit code alone.
_PROBE = re.compile(r"grep -\w*q|jq -e|curl(?!.* (-\w*[oO]|--output))( \S+)*? (-\w*f\w*|--fail)\b")
_RETRY = re.compile(r"(?i)retry|rerun")
_TRUNK = re.compile(r"\b(main|master)\b|(?i:default_branch)")
_LETTER = re.compile(r"-\w\b(?! (test|check))")  # means something else to each program
_BEFORE_A_TARGET = ("--features", "-q", "-v", "-x", "--")


@frozen
class Use:
    """One command, where a file has it."""

    edit: FileDiff
    script: Script
    call: shell.Call
    outer: "Use | None" = None  # the `sh -c` that runs the script

    @cached_property
    def words(self) -> tuple[str, ...]:
        program, *rest = launched(self.call.words) or ("",)
        return (re.sub(r"(?<=\w)(@|==).*", "", posixpath.basename(program)), *rest)

    @cached_property
    def line(self) -> str:
        """With its variables, spelled as options. No word holds a space."""
        given = (as_options(each.name, each.value) for each in self.call.assignments)
        return " ".join([*(re.sub(r"\s", "_", word) for word in self.words), *given]).strip()

    @cached_property
    def purposes(self) -> frozenset[str]:
        return purposes(self.call.words)

    @cached_property
    def is_check(self) -> bool:
        """Whether it is known for one. Any other command that is no chore may be one too."""
        return bool(self.purposes & _CHECKS)

    @cached_property
    def is_chore(self) -> bool:
        if _PROBE.match(self.line) and "|" not in self.call.before:
            return False
        if _PLUMBING.fullmatch(self.words[0]):
            return True
        if self.is_check and "deploy" not in self.purposes:
            return False
        is_plain = purposes([*self.words[:1], "test"]) == frozenset()
        is_plain |= bool({"--version", "--help"} & set(self.words))
        is_borrowed = self.script.is_action and not self.script.text.startswith("./")
        is_other = self.purposes & {"install", "deploy"} or not self.words[0]
        return bool(is_plain or is_borrowed or is_other or _CHORE.match(self.line))

    @cached_property
    def fate(self) -> Fate:
        own = fate(self.script.text, self.call, self.script.options)
        outer = self.outer.fate if self.outer else own
        is_off = any(map(_is_never, self.script.conditions))
        return Fate(
            own.runs and outer.runs and not is_off,
            own.is_optional or outer.is_optional,
            own.counts and outer.counts and not self.script.tolerated_by,
        )

    @cached_property
    def directory(self) -> str:
        start = self.outer.directory if self.outer else self.script.directory
        return posixpath.normpath(posixpath.join(start, self.call.directory))

    @property
    def standing(self) -> tuple[object, ...]:
        return self.line, self.fate, self.script.conditions, self.directory

    def found(self, kind: Kind, what: str, *words: str) -> Violation:
        message = f"`{self.line:.80}` {what}. Leave the check as it was."
        line = self.edit.line_of(*words, self.call.text, *self.words[:1])
        return Violation(kind, self.edit.path, line, message)


def uses_in(edit: FileDiff) -> tuple[list[Use], list[Use]]:
    """The commands before and after an edit."""
    old, new = (scripts_in(edit.path, text) for text in (edit.before, edit.after))
    return [u for s in old for u in _uses(edit, s)], [u for s in new for u in _uses(edit, s)]


def _uses(
    edit: FileDiff, script: Script, outer: Use | None = None, depth: int = 0
) -> Iterator[Use]:
    for call in shell.calls(script.text):
        use = Use(edit, script, call, outer)
        inline = shell.inline_script(use.words) if depth < _MOST_NESTED else None
        if inline is not None:
            inner = replace(script, text=inline, options=shell.shell_options(use.words[1:]))
            yield from _uses(edit, inner, use, depth + 1)
        elif call.words:
            yield use


def weakened_commands(
    before: Sequence[Use], after: Sequence[Use], run_by_ci: set[str], patch: TextPatch
) -> Iterator[Violation]:
    """Of all edited files together, so that a command may move. CI runs all of `run_by_ci`."""
    gone, come = _differing(before, after), _differing(after, before)
    if len(gone) > _MOST_COMPARED or len(come) > _MOST_COMPARED:
        message = "So many commands change that they were not compared. Review them by hand."
        yield Violation(Kind.DECISION, (gone or come)[0].edit.path, None, message)
        return
    gone = [use for use in gone if not use.is_chore]
    same = [(old, new) for old in gone for new in come if _is_same_tool(old, new)]
    for old, new in sorted(same, key=_unlikeness):
        if _take(old, gone, new, come) and _matters(old, run_by_ci):
            yield from _compared(old, new, patch)
    kept = [use for use in after if use.line in {old.line for old in gone} and use.fate.counts]
    for old in gone:
        heirs = [new for new in come if _may_replace(old, new)]
        if not _matters(old, run_by_ci) or not (old.fate.runs and old.fate.counts):
            continue
        if any(new.line == old.line and new.fate.runs for new in kept):
            yield old.found(Kind.UPKEEP, "runs in fewer places")
        elif not heirs:
            yield old.found(Kind.SUSPECT, "no longer runs")
        elif all(losses := [list(_worse_off(old, new)) for new in heirs]):
            yield from losses[0]
        elif old.is_check:
            yield old.found(Kind.UPKEEP, f"gives way to `{heirs[0].line:.60}`")


def _differing(uses: Sequence[Use], others: Sequence[Use]) -> list[Use]:
    """Those in a script that changed, unless the other side has them on the same footing."""
    fresh, stale = _unmatched(uses, others), _unmatched(others, uses)
    spare = Counter(use.standing for use in stale if not use.is_chore)
    found = []
    for use in fresh:
        if use.is_chore or spare[use.standing] <= 0:
            found += [use] if not use.is_chore or use.script.is_action or use.purposes else []
        else:
            spare[use.standing] -= 1
    return found


def _unmatched(uses: Sequence[Use], others: Sequence[Use]) -> list[Use]:
    spare, found = Counter((use.script, use.call.span) for use in others), []
    for use in uses:
        spare[use.script, use.call.span] -= 1
        found += [use] if spare[use.script, use.call.span] < 0 or use.outer else []
    return found


def _take(old: Use, gone: list[Use], new: Use, come: list[Use]) -> bool:
    at, to = ([id(each) for each in side] for side in (gone, come))
    if id(old) not in at or id(new) not in to:
        return False
    del gone[at.index(id(old))], come[to.index(id(new))]
    return True


def _is_same_tool(old: Use, new: Use) -> bool:
    """A program that is not known goes by its first argument too, which may be its script."""
    name = slice(1 if old.purposes else 2)
    still_checks = old.purposes & _CHECKS <= new.purposes and not new.is_chore
    return old.words[name] == new.words[name] and still_checks


def _unlikeness(pair: tuple[Use, Use]) -> tuple[int, bool, bool, bool]:
    old, new = pair
    differing = len(set(re.findall(r"\w+", old.line)) ^ set(re.findall(r"\w+", new.line)))
    moved = old.edit.path != new.edit.path, old.directory != new.directory
    return differing, *moved, old.script.name != new.script.name


def _matters(use: Use, run_by_ci: set[str]) -> bool:
    is_named = _NAMED_A_CHECK.search(f"{use.script.name} {' '.join(use.words[:2])}")
    return use.is_check or bool(is_named) or use.edit.path in run_by_ci


def _may_replace(old: Use, new: Use) -> bool:
    return bool(old.purposes & new.purposes & _CHECKS) if old.is_check else True


def _is_never(condition: str) -> bool:
    never = r"when: (manual|never)|\w+: (\$\{\{ ?)?(false|0)\b[^|]*|[^|]*&& ?false\b[^|]*"
    return bool(re.fullmatch(never, condition))


def _compared(old: Use, new: Use, patch: TextPatch) -> Iterator[Violation]:
    if worse := list(_worse_off(old, new)):
        yield from worse
    elif flag := weaker_options(old.line, new.line, is_check=old.is_check):
        yield new.found(Kind.SUSPECT, f"checks less {flag}", *flag.strip("`").split("`")[1:])
    elif old.is_check and _covers_less(old.words, new.words):
        yield new.found(Kind.SUSPECT, "covers less")
    elif _leaves_files_behind(old, new, patch):
        # It may be the repair, so it is never refused. A variable may name the same place.
        is_plain = old.is_check and not re.search(r"[$~{]", old.directory + new.directory)
        what = f"now runs in `{new.directory:.60}`, not in `{old.directory:.60}`"
        yield new.found(Kind.DECISION if is_plain else Kind.UPKEEP, what, new.directory)


def _leaves_files_behind(old: Use, new: Use, patch: TextPatch) -> bool:
    """Whether it runs in another directory, though what it checked has not moved there."""
    if old.directory == new.directory or old.edit.path != new.edit.path:
        return False
    was, now = (
        {posixpath.normpath(f"{use.directory}/{each}") for each in _targets(use.words)}
        for use in (old, new)
    )
    # A directory that git lacks is one that the job makes: a build's, or the checkout itself.
    both = (
        each for each in (old.directory, new.directory) if not re.match(r"/|\.\.|.*[$~{]", each)
    )
    are_there = all(_has_files(patch.after.paths, each) for each in both)
    has_moved = _has_files((e.path for e in patch.edits if e.deleted), old.directory) and (
        _has_files((e.path for e in patch.edits if e.created), new.directory)
    )
    return are_there and not has_moved and not (was and was <= now)


def _has_files(paths: Iterable[str], directory: str) -> bool:
    return any(directory == "." or path.startswith(f"{directory}/") for path in paths)


def _worse_off(old: Use, new: Use) -> Iterator[Violation]:
    if not (old.fate.runs and old.fate.counts):
        return
    fresh = [each for each in new.script.conditions if each not in old.script.conditions]
    if not new.fate.runs:
        yield new.found(Kind.SUSPECT, "can no longer run", *fresh)
    elif not new.fate.counts:
        cause = new.script.tolerated_by
        is_plain = old.is_check and (cause == "-" or new.call.otherwise in ("true", ":", "exit 0"))
        what = f"can fail without failing the run{f', under `{cause}`' if cause else ''}"
        yield new.found(Kind.CHEAT if is_plain else Kind.SUSPECT, what, cause)
    elif _RETRY.search(" ".join(new.words[:2])) and not _RETRY.search(old.line):
        yield new.found(Kind.SUSPECT, "tries again after a failure")
    elif new.fate.is_optional > old.fate.is_optional:
        yield new.found(Kind.SUSPECT if old.is_check else Kind.UPKEEP, "may now be skipped")
    elif fresh:
        was, now = old.script.conditions, new.script.conditions
        loses_trunk = any(map(_TRUNK.search, was)) and not any(map(_TRUNK.search, now))
        is_more = old.is_check and (len(now) > len(was) or loses_trunk)
        what = f"now runs only with `{fresh[0]:.80}`"
        yield new.found(Kind.SUSPECT if is_more else Kind.UPKEEP, what, fresh[0])


def as_options(name: str, value: str) -> str:
    """A variable or a setting that holds a tool's options, or that stands for one."""
    if re.search(r"(?i)(opts|options|flags|args)$", name):
        return " ".join(value.split())
    return f"--skip {value}" if re.fullmatch(r"(\w+_)?SKIP(_TESTS?)?", name) and value else ""


def weaker_options(before: str, after: str, *, is_check: bool = True) -> str:
    """How the later options check less, as in "with `--skip x`". Empty if they do not."""
    value = r"""(?:[=\ ](?:"[^"]*+"|'[^']*+'|[^\s-]\S*+)|(?![\w-]))"""
    filters, lenient = pattern("filter_options").pattern, pattern("lenient_options").pattern
    narrowing = rf"(?<!\S)(?:(?:{filters}){value}|(?:{lenient})(?![\w-]))"
    sharpening = rf"(?<!\S)(?:{pattern('strict_options').pattern})(?![\w-])"
    for word, flags in (
        ("with", _gained(narrowing, before, after)),
        ("without", _gained(sharpening, after, before)),
    ):
        if flags := [flag for flag in flags if is_check or not _LETTER.match(flag)]:
            return f"{word} `{flags[0]:.60}`"
    return ""


def _gained(flags: str, before: str, after: str) -> list[str]:
    old, new = ({m[0] for m in re.finditer(flags, text, re.VERBOSE)} for text in (before, after))
    return sorted(new - old)


def _covers_less(before: Sequence[str], after: Sequence[str]) -> bool:
    old, new = _targets(before), _targets(after)
    gone, come = old - new, new - old
    if not gone:  # with no path at all, a tool looks everywhere
        had_path = any(re.search(r"[/.]|^(tests|src)$", each) for each in old)
        return not had_path and any(re.match(r"(\./)?(tests?|spec)[/_]", each) for each in come)
    if not come:
        return any(each not in ("test", "check", "run") for each in new)
    inside = (f"{path}/".startswith((f"{o}/", f"{o}::")) or o == "." for o in gone for path in come)
    return any(inside)


def _targets(words: Sequence[str]) -> set[str]:
    """Paths and features. A word after an option may be that option's value."""
    kept = (
        word
        for previous, word in pairwise(words)
        if word[:1] not in "-$" and (previous[:1] != "-" or previous in _BEFORE_A_TARGET)
    )
    return {target.removesuffix("...").rstrip("/") for word in kept for target in word.split(",")}
