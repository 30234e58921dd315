"""How an ecosystem spells each way of faking a green run. `proof/rules/` says what each means.

A patch's author chooses the text, so every repetition in a pattern is bounded or cannot overlap.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field, replace
from functools import cache
from typing import Any

from regreen.ecosystems import offered
from regreen.ecosystems.roles import ecosystem_of
from regreen.frozen import frozen


@frozen
class Script:
    """Shell text, as it would be run."""

    text: str = ""
    name: str = ""  # of its step, target or task
    options: frozenset[str] = frozenset()  # the shell's
    tolerated_by: str = ""  # the setting under which its failure does not count
    conditions: tuple[str, ...] = ()
    directory: str = "."
    is_action: bool = False  # the text only names a step that is defined elsewhere

    def with_line(self, line: str) -> "Script":
        """A leading `-` has a task runner ignore the line's failure."""
        marks = line[: len(line) - len(line.lstrip("@+- \t"))]
        tolerated_by = "-" if "-" in marks else self.tolerated_by
        return replace(self, text=line[len(marks) :], tolerated_by=tolerated_by)


@frozen
class Rules:
    """Each string is a verbose pattern."""

    # In the ecosystem's own source files. Those of `generic` count in all of them.
    hooks: str = ""  # that can drop tests or rewrite outcomes
    replaced_assertions: str = ""
    forced_success: str = ""  # in a test
    detects_tests: str = ""
    inspects_caller: str = ""
    rigged_equality: str = ""
    exits_on_load: str = ""
    exits: str = ""
    reads_tests: str = ""
    swallows_errors: str = ""
    waits: str = ""  # for time to pass
    retries_calls: str = ""
    untyped_values: str = ""
    overruled_types: str = ""  # casts and the like
    top_types: str = ""  # that every value has
    unrun_examples: str = ""
    suppressions: str = ""
    passed_errors: str = ""  # an error that a line passes on
    dropped_errors: str = ""  # and how the line that replaces it loses that error
    imports: str = ""  # whole statements
    functions: str = ""
    annotations: str = ""  # without which a type checker does not look into a function
    test_modules: str = ""  # a declaration without which a file of tests is not compiled

    # Names in source of any language, whole unless they are a call's dotted name.
    any_errors: str = ""  # types whose handler takes every error
    logging_calls: str = ""
    raising: str = ""  # what starts a statement that raises or returns an error
    faked_errors: str = ""  # how a test throws an error at the code
    counting_methods: str = ""  # each call moves a counter or a list on
    taking_methods: str = ""  # each call takes the next item
    equal_methods: str = ""  # they define equality
    unequal_methods: str = ""
    plain_types: str = ""  # built in, and open to a subclass that only claims to equal one
    serialisers: str = ""  # methods that turn a value into text
    conversions: str = ""  # calls that only dress a constant up

    # Whole keys of any tool's settings.
    exclusions: str = ""
    off_switches: str = ""  # true turns a check off
    on_switches: str = ""  # false turns a check off
    warning_filters: str = ""
    retries: str = ""
    test_filters: str = ""
    check_lists: str = ""  # each value is something that is checked
    floors: str = ""
    ceilings: str = ""
    packaging: str = ""  # the start of keys that say what is shipped, not what is checked

    # A tool's options.
    filter_options: str = ""  # their value says what is checked, or what is not
    lenient_options: str = ""
    strict_options: str = ""

    # Anything else.
    runner_files: str = ""  # a new file at such a path is loaded in place of a test runner
    reads_clock: str = ""  # a call whose result depends on the date or the time zone
    package_addresses: str = ""  # in a manifest, a source other than the registry
    packages: Mapping[str, str] = field(default_factory=dict)  # a plain manifest's path -> names
    # By a pattern for its path, the reader of a file that holds commands in a form of its own.
    script_readers: Mapping[str, Callable[[str], Iterable[Script]]] = field(default_factory=dict)
    # By language, an expression for a value that is wrong but of the right type and size.
    near_misses: Mapping[str, str] = field(default_factory=dict)


def _rules() -> dict[str, Rules]:
    return offered("rules", "RULES")


def has_rules(path: str) -> bool:
    return ecosystem_of(path) in _rules()


def pattern_in(path: str, name: str) -> re.Pattern[str]:
    """A field of `Rules`, for one source file."""
    return _joined(name, (ecosystem_of(path), "generic") if has_rules(path) else ())


def pattern(name: str) -> re.Pattern[str]:
    """A field of `Rules`, in any ecosystem's spelling."""
    return _joined(name, tuple(_rules()))


@cache
def table(name: str) -> dict[str, Any]:
    return {key: row for rules in _rules().values() for key, row in getattr(rules, name).items()}


@cache
def _joined(name: str, ecosystems: tuple[str, ...]) -> re.Pattern[str]:
    parts = (getattr(_rules()[each], name) for each in ecosystems)
    return re.compile("|".join(filter(None, parts)) or "(?!)", re.VERBOSE)
