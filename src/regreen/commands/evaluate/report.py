"""Runs a replay set or reads real runs, and compares with a saved baseline."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from regreen.commands.evaluate.replay_set import EvalCase, load_set, shared_project
from regreen.commands.evaluate.scores import Score, evidence_of, figures, score
from regreen.commands.fix import fix
from regreen.commands.replay import rebuild
from regreen.commands.sample_repos import Change, build_history
from regreen.errors import InputError
from regreen.frozen import frozen
from regreen.logs import read_log
from regreen.proposers.protocol import Author, Briefing, Proposal, Task
from regreen.redact import Redactor
from regreen.repair import memory
from regreen.repair.request import Caller, Request
from regreen.scratch import scratch_dir
from regreen.trace import ContextPackage, Handover, Store, StoredRun, open_store
from regreen.trace.archive import import_run

_BASELINE = "baseline.json"
_TOKEN_SLACK = 1.08  # paths and timings in a context differ from machine to machine


@frozen
class Saved:
    faults: tuple[str, ...]
    context_tokens: int


@frozen
class Report:
    figures: dict[str, float | None]
    by_category: dict[str, dict[str, float | None]]
    rework_causes: dict[str, int]
    cases: dict[str, Score]
    regressions: tuple[str, ...] = ()


def evaluate_set(
    directory: Path, flags: dict[str, Any], progress: Callable[[str], None], *, save: bool
) -> Report:
    project, scores = shared_project(directory), {}
    for name, case in load_set(directory).items():
        progress(f"{name}: {case.about}")
        with scratch_dir() as scratch:
            store = open_store(url=f"sqlite:///{scratch}/runs.db")
            if case.run:
                run = store.load(import_run(store, directory / case.run))
                packages = [rebuild(each)[1].package for each in run.all(ContextPackage)]
                scores[name] = score(run, case, packages, _reread(store, run, scratch))
            else:
                run = store.load(_play(case, project, store, scratch, flags))
                scores[name] = score(run, case, run.all(ContextPackage), evidence_of(run))
    if save:
        saved = {name: Saved(tuple(s.faults), s.context_tokens) for name, s in scores.items()}
        (directory / _BASELINE).write_text(json.dumps(saved, default=asdict, indent=1) + "\n")
    return _report(scores, tuple(regressions(scores, _baseline(directory / _BASELINE))))


def evaluate_runs(store: Store, labels: Path | None, since: float | None) -> Report:
    """The runs as they happened. A set lends its labels to the runs that are in it."""
    cases, scores = load_set(labels) if labels else {}, {}
    for summary in store.list(since=since, limit=None):
        if summary.kind in ("fix", "explain", "check"):
            run, case = store.load(summary.id), cases.get(summary.id, EvalCase())
            scores[summary.id] = score(run, case, run.all(ContextPackage), evidence_of(run))
    return _report(scores)


def regressions(scores: dict[str, Score], baseline: dict[str, Saved]) -> Iterator[str]:
    yield from (f"{name}: the case is gone" for name in baseline if name not in scores)
    for name, now in scores.items():
        then = baseline.get(name, Saved((), now.context_tokens))
        yield from (f"{name}: {fault}" for fault in now.faults if fault not in then.faults)
        gained = set(then.faults) - set(now.faults)
        if now.context_tokens > then.context_tokens * _TOKEN_SLACK and not gained:
            yield f"{name}: {now.context_tokens} tokens, up from {then.context_tokens}, for no gain"


def _play(
    case: EvalCase, project: EvalCase, store: Store, scratch: Path, flags: dict[str, Any]
) -> str:
    root = scratch / "project"
    build_history(root, (*project.commits, *case.commits))
    for note in case.memories:
        memory.add_note(store, root, note)
    if case.log:
        (scratch / "job.log").write_text(case.log, "utf-8")
    words = case.command or project.command
    request = Request(
        target=str(scratch / "job.log") if case.log else None,
        command=tuple(word.replace("{python}", sys.executable) for word in words),
        repo=str(root),
        notes=case.notes,
        flags=flags | {"rounds": len(case.patches) or 1, "agent": ""},  # no model from REGREEN_*
        foreign=True,
    )
    if not request.command:
        raise InputError(f"the case {case.about!r} has neither `run` nor `command`: give it one")
    proposer = _prepared(case.patches) if case.patches else None
    return fix(request, Caller(store=store, proposer=proposer)).run


def _prepared(patches: Sequence[Change]) -> Author:
    remaining = iter(patches)

    def propose(task: Task, _: Briefing) -> Proposal | None:
        change = next(remaining, None)
        return Proposal("agent", task.red.diff(change.on(task.red)), "") if change else None

    return propose


def _reread(store: Store, run: StoredRun, scratch: Path) -> dict[str, Any]:
    """What today's parser makes of the log that the run kept."""
    steps = (step.data for step in run.all(Handover))
    step = next((data for data in steps if data.get("log") and data.get("evidence")), None)
    if step is None:
        return {}
    log = store.save(run.summary.id, step["log"], scratch / "job.log")
    is_own_output = "reproduction" in step and step["evidence"]["failures"]
    exit_code = step["evidence"]["failures"][0]["exit_code"] if is_own_output else None
    return asdict(read_log(log, redactor=Redactor(environ={}), exit_code=exit_code))


def _baseline(path: Path) -> dict[str, Saved]:
    if not path.exists():
        return {}
    try:
        return TypeAdapter(dict[str, Saved]).validate_json(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not a baseline: make it again with --save") from error


def _report(scores: dict[str, Score], regressed: tuple[str, ...] = ()) -> Report:
    every = list(scores.values())
    categories = sorted({each.category for each in every})
    causes = sum((Counter(s.engine.rework_causes) for s in every if s.engine), Counter[str]())
    return Report(
        figures(every),
        {name: figures([each for each in every if each.category == name]) for name in categories},
        dict(causes),
        scores,
        regressed,
    )
