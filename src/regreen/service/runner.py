"""The process that does the service's jobs, one at a time. It can be killed at any moment.

It reads an order as one line of JSON, and answers with one line. Of the service's secrets it gets
only the token for the repository at hand.
"""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from regreen.commands.explain import explain
from regreen.commands.fix import fix
from regreen.commands.resume import resume
from regreen.errors import RegreenError, ServiceError
from regreen.evidence import Stopped
from regreen.forges.access import Access, Host
from regreen.redact import Redactor
from regreen.remote.publish import Published, publish, stored_publication
from regreen.repair.request import Caller, Request
from regreen.scratch import scratch_dir
from regreen.service.job import QueuedJob
from regreen.trace import Handover, RunWriter, Store, StoredRun, ToolCall, open_store
from regreen.trace.writer import UNFINISHED


def perform(job: QueuedJob, caller: Caller, model: str | None) -> None:
    """Ends the job's run with a result, or raises. Doing it again opens no second request."""
    store = caller.store
    assert store
    run = store.resume(job.run)
    caller = replace(caller, answered=_model_calls(job, run.load()))
    # An empty name overrides the environment's model, and the one that a resumed run had.
    flags: dict[str, Any] = {"model": model or ""}
    notes = (job.note,) if job.note else ()
    request = Request(job.target, use_checkout=False, job=job.ci_job, notes=notes, flags=flags)
    match job.action:
        case "explain" | "comment":
            _explain(job, request, caller, store, run)
        case "fix" | "publish":
            approving = replace(caller, approve=lambda _: job.action == "publish")
            fix(replace(request, then="pr"), approving)
        case "answer":
            _answer(job, replace(request, choose=job.choose, then="pr"), caller, run)
        case "approve":
            _publish(caller, run)


def _model_calls(job: QueuedJob, run: StoredRun) -> list[ToolCall]:
    """Those of this job's earlier starts: it was taken over, or is tried again after an outage."""
    calls, is_ours = [], False
    for record in (entry.record for entry in run.entries):
        if isinstance(record, Handover) and record.name == "job":
            is_ours = record.data["id"].replace(".again", "") == job.id.replace(".again", "")
        elif is_ours and isinstance(record, ToolCall) and record.usage:
            calls.append(record)
    return calls


def _explain(
    job: QueuedJob, request: Request, caller: Caller, store: Store, run: RunWriter
) -> None:
    with scratch_dir() as directory:
        if job.log:
            log = store.save(run.id, job.log, directory / "uploaded.log")
            request = replace(request, target=str(log))
        try:
            explain(request, caller, comment=job.action == "comment")
        except Stopped as nothing:
            run.finish({"run": run.id, "outcome": nothing.stop.outcome, "message": str(nothing)})


def _answer(job: QueuedJob, answer: Request, caller: Caller, run: RunWriter) -> None:
    earlier = (run.load().step("collect") or {}).get("request", {})
    if job.allow:
        allowed = {*earlier.get("flags", {}).get("allow", ()), job.allow}
        answer = replace(answer, flags=answer.flags | {"allow": sorted(allowed)})
    if job.note in earlier.get("notes", ())[-1:]:  # a worker died after it had stored the note
        answer = replace(answer, notes=())
    resume(run.id, answer, caller)


def _publish(caller: Caller, run: RunWriter) -> None:
    publication, result = stored_publication(run), run.load().result or {}
    assert publication, "only a run that holds one is approved"
    try:
        done = publish(publication, lambda _: True, trace=run, access=caller.access)
    except ServiceError as error:
        run.finish(result | {"message": f"Nothing was published. Approve it again: {error}"})
        return
    if isinstance(done, Published):
        request = {"title": publication.title, "body": publication.body, "url": done.url}
        message = " ".join([f"{done.action.capitalize()}: {done.url}", *done.notes])
        ending = {"outcome": "fixed", "reason": None, "message": message, "pull_request": request}
    else:
        ending = {"outcome": done.outcome, "reason": done.reason, "message": done.message}
    run.finish(result | ending)


def main() -> None:
    os.nice(5)  # webhooks come first on a machine that does both
    answers = os.dup(1)
    os.dup2(2, 1)  # whatever a library prints is no answer
    store = open_store()
    os.write(answers, b"ready\n")
    for line in sys.stdin:
        os.write(answers, _do(store, json.loads(line)).encode() + b"\n")


def _do(operator: Store, order: dict[str, Any]) -> str:
    job, cache = QueuedJob(**order["job"]), Path(order["cache"])
    store = operator.for_tenant(job.tenant)
    access = Access(tuple(Host(**host) for host in order["hosts"]))
    os.environ["REGREEN_CACHE"] = str(cache)
    caller = Caller(store=store, run_id=job.run, access=access, cache=cache / "clones")
    try:
        perform(job, caller, order["model"])
    except Exception as error:
        if store.summary(job.run).outcome == UNFINISHED:  # the command had not taken the run over
            said = str(error) if isinstance(error, RegreenError) else f"a bug: {error!r}"
            store.resume(job.run).finish({"run": job.run, "error": Redactor().redact(said)})
        return "outage" if isinstance(error, ServiceError) else "done"
    return "done"


if __name__ == "__main__":
    main()
