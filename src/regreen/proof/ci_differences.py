"""Why a failure from CI may not appear here, and the few things that may be tried about it."""

import os
import platform
import re
import time
from collections.abc import Iterator
from dataclasses import replace

from regreen.ecosystems.rules import pattern
from regreen.ecosystems.setup import runtimes
from regreen.evidence import Command, Evidence
from regreen.proof.runs import Trials
from regreen.repo.trees import Tree
from regreen.source.graph import resolve_path

# What hosted runners have without being told.
_CI_DEFAULTS = {"CI": "true", "TZ": "UTC", "LANG": "C.UTF-8"}
_FAR_ZONES = ("Pacific/Kiritimati", "Pacific/Pago_Pago")
_SYSTEMS = {"Linux": "ubuntu|linux|debian|alpine", "Darwin": "mac|darwin|osx"}


def runtime_gaps(trials: Trials, tree: Tree, seen: Evidence) -> dict[str, str]:
    """This machine's version of each runtime, where it is not CI's."""
    gaps = {}
    for name in sorted(seen.runtime.keys() & runtimes().keys()):
        runtime = runtimes()[name]
        asking = replace(trials.command, argv=runtime.ask, script=None)
        trial = trials.run(tree, "compare runtimes", command=asking)
        here = runtime.series(trial.output.read_text(errors="replace")) if trial.is_green else ""
        if here != runtime.series(seen.runtime[name]):
            gaps[name] = here or "none"
    return gaps


def differences(command: Command, seen: Evidence, gaps: dict[str, str]) -> Iterator[str]:
    for name, here in gaps.items():
        yield f"CI has {name} {seen.runtime[name]}, this machine {here}"
    system = seen.runtime.get("os")
    if system and not re.search(_SYSTEMS.get(platform.system(), "$^"), system, re.IGNORECASE):
        yield f"CI runs on {system}, this machine on {platform.system()}"
    if "TZ" not in command.env and time.localtime().tm_gmtoff:
        yield f"CI's time zone is presumably UTC, this machine's {time.localtime().tm_zone}"
    if left_out := sorted(seen.step.env.keys() - command.env.keys()) if seen.step else []:
        yield f"CI sets variables that are not passed on: {', '.join(left_out)}"


def with_ci_variables(command: Command) -> Command:
    return replace(command, env=_CI_DEFAULTS | command.env)


def with_ci_runtime(command: Command, seen: Evidence, gaps: dict[str, str]) -> Command | None:
    """The command under CI's runtime versions, where a version manager has them here."""
    found = (runtimes()[name].find_to_run(seen.runtime[name]) for name in gaps)
    folders = [str(each.program.parent) for each in found if each]
    path = {"PATH": os.pathsep.join(folders)}
    return replace(command, env=command.env | path) if folders and not command.step else None


def clock_readers(tree: Tree, seen: Evidence) -> list[str]:
    """Places on the failing path that read the clock or the time zone."""
    printed = [p for f in seen.failures for p in (f.test_file, *(at.path for at in f.frames)) if p]
    places = []
    for path in dict.fromkeys(filter(None, (resolve_path(tree, name) for name in printed[:20]))):
        text = (tree.read(path) or b"").decode(errors="replace")
        if found := pattern("reads_clock").search(text):
            line = text.count("\n", 0, found.start()) + 1
            places.append(f"{path}:{line}")
    return places


def in_far_zones(command: Command) -> list[Command]:
    return [replace(command, env=command.env | {"TZ": zone}) for zone in _FAR_ZONES]
