"""`cargo test`, read from what it prints."""

import platform
import re
import shlex
from collections.abc import Iterator, Sequence

from regreen.ecosystems.runner import Case, Hook, Listing, Outcome, Place, Plant, Runner, Variable

_BINARY = re.compile(r"\s+(?:Running .*\(.*/(\S+)-[0-9a-f]{16}\)|(Doc-tests \S+))")
_TEST = re.compile(r"test (.+?)(?: \(line \d+\))?(?: - should panic)? \.\.\. (ok|FAILED|ign)")
_SYSTEMS = ("UNKNOWN_LINUX_GNU", "UNKNOWN_LINUX_MUSL", "APPLE_DARWIN")
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ign": "skipped"}


def _listen(place: Place, only: Sequence[Case]) -> Hook:
    names = sorted({case.name.rpartition(" ")[2] for case in only})
    if not names or "" in names:
        return Hook()
    doctests = Variable("RUSTDOCFLAGS", " ".join(f"--test-args={name}" for name in names))
    return _around_binaries(place, f'exec "$@" {shlex.join(names)}', doctests)


def _list(place: Place) -> Hook:
    """Doctests have no binary, so they run."""
    return _around_binaries(place, r'"$@" --list | sed "s/^\(.*\): test\$/test \1 ... ignored/"')


def _around_binaries(place: Place, instead: str, *more: Variable) -> Hook:
    """Cargo starts each test binary through the runner of its target."""
    script = f'case $1 in *-{"?" * 16}) {instead}; exit;; esac\nexec "$@"\n'
    machine = platform.machine().replace("arm64", "aarch64").upper()
    start = f"sh {place.folder / 'only.sh'}"
    runners = (Variable(f"CARGO_TARGET_{machine}_{system}_RUNNER", start) for system in _SYSTEMS)
    return Hook((*runners, *more), {"only.sh": script.encode()})


def _cases(lines: list[str], place: Place) -> Iterator[Case]:
    scope = ""
    for line in lines:
        if binary := _BINARY.match(line):
            scope = binary[1] or binary[2]
        elif test := _TEST.match(line):
            yield Case("cargo", scope, test[1], _OUTCOMES[test[2]])


RUNNERS = (
    Runner(
        "cargo",
        "cargo",
        "test",
        listen=_listen,
        narrows=True,
        logged_as="cargo test",
        not_in_name=r" \(line \d+\)$",
        prints=r"test\s|\s+(?:Running|Doc-tests)\s",
        printed=_cases,
        listing=Listing(_list),
        plant=Plant(
            r".*\.rs",
            lambda name, _: f"\n#[test]\nfn {name}() {{ assert_eq!(1, 2); }}\n",
            defined_by=lambda name: f"fn {name.split('::')[-1]}(",
        ),
        examples=(r".*\.rs", r"(?m)^[ \t]*//[/!] (```.*(?:\n[ \t]*//[/!](?! ```).*)*)\n.*```"),
        names_repeat=True,
    ),
    Runner("nextest", "cargo", "nextest"),
)
