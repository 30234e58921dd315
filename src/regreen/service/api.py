"""The HTTP API. Its reference is docs/service.md, and /api/openapi.json."""

import asyncio
import json
import tempfile
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Annotated, Any, BinaryIO, cast

from fastapi import APIRouter, Depends, Header, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from regreen.service.intake import Intake
from regreen.service.job import Action
from regreen.trace import Store
from regreen.trace.writer import UNFINISHED

_POLL_SECONDS = 0.5
Json = dict[str, Any]
Note = Annotated[str, Field(max_length=10_000, pattern=r"\S")]
Count = Annotated[int, Query(ge=0, lt=2**31)]


def store_of(request: Request) -> Store:
    return cast(Store, request.state.store)


def _intake_of(request: Request) -> Intake:
    return cast(Intake, request.app.state.intake)


CallersStore = Annotated[Store, Depends(store_of)]
TheIntake = Annotated[Intake, Depends(_intake_of)]
router = APIRouter(prefix="/api")


class Start(BaseModel):
    model_config = ConfigDict(extra="forbid")

    target: str = Field(max_length=2000, description="The URL of a run, job or pull request.")
    action: Action | None = Field(None, description="Default: what a webhook would do.")
    job: str | None = Field(None, max_length=500, description="Which red job, by name.")
    note: Note | None = None


class Reply(BaseModel):
    model_config = ConfigDict(extra="forbid")

    seen: int | None = Field(None, description="Refuse unless this is the last record's `seq`.")


class Answer(Reply):
    note: Note


class Choice(Reply):
    option: int = Field(description="Which of the result's `options`, counted from 1.")


@router.post("/runs", status_code=202)
def start_run(
    asked: Start,
    store: CallersStore,
    intake: TheIntake,
    idempotency_key: Annotated[str | None, Header()] = None,
) -> Json:
    """The same Idempotency-Key and target give the same run."""
    run = intake.start(
        store, asked.target, asked.action, ci_job=asked.job, note=asked.note, key=idempotency_key
    )
    return {"run": run}


@router.post("/logs", status_code=202)
async def explain_log(request: Request, store: CallersStore, intake: TheIntake) -> Json:
    """The body is a log: plain, gzip, or a run's zip."""
    with tempfile.TemporaryFile() as upload:
        async for piece in request.stream():
            upload.write(piece)
        upload.seek(0)
        return {"run": await run_in_threadpool(intake.explain_log, store, cast(BinaryIO, upload))}


@router.get("/runs")
def list_runs(
    store: CallersStore,
    q: str = "",
    repository: str | None = None,
    outcome: str | None = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
    offset: Count = 0,
) -> Json:
    """Newest first. `more` says that there are others past `limit`."""
    runs = store.list(q, repository=repository, outcome=outcome, limit=limit + 1, offset=offset)
    listed = [{"run": run.id, **asdict(run)} for run in runs[:limit]]
    return {"runs": listed, "more": len(runs) > limit}


@router.get("/runs/{run_id}")
def read_run(run_id: str, store: CallersStore, after: Count = 0) -> Json:
    """What `regreen runs show --json` prints; with `after`, only the later records."""
    return store.load(run_id, after).as_json()


@router.get("/runs/{run_id}/raw/{ref}")
def read_output(
    run_id: str, ref: str, store: CallersStore, first: Count = 1, last: Count = 2**31 - 1
) -> StreamingResponse:
    """Lines of a log or an output, by the `log` or `raw` of a record."""
    pieces = store.read(run_id, ref, first, last)
    plain = {"X-Content-Type-Options": "nosniff"}
    return StreamingResponse(pieces, headers=plain, media_type="text/plain")


@router.get("/runs/{run_id}/events")
def stream_run(
    run_id: str, store: CallersStore, last_event_id: Annotated[int, Header(ge=0, lt=2**31)] = 0
) -> StreamingResponse:
    """Server-sent events: each `record` as it is written, and at the end one `result`."""
    store.summary(run_id)
    unbuffered = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    events = _events(store, run_id, last_event_id)
    return StreamingResponse(events, headers=unbuffered, media_type="text/event-stream")


async def _events(store: Store, run_id: str, seen: int) -> AsyncIterator[str]:
    while True:
        news = await run_in_threadpool(store.load, run_id, seen)
        for entry in news.entries:
            seen = entry.seq
            yield f"id: {seen}\nevent: record\ndata: {json.dumps(entry.as_json())}\n\n"
        if news.summary.outcome != UNFINISHED:
            yield f"event: result\ndata: {json.dumps(news.result)}\n\n"
            return
        yield ":\n\n"  # a comment, so that proxies keep a quiet stream open
        await asyncio.sleep(_POLL_SECONDS)


@router.post("/runs/{run_id}/answer", status_code=202)
def answer(run_id: str, given: Answer, store: CallersStore, intake: TheIntake) -> Json:
    """Take up a run that needs a person, with their note."""
    return {"run": intake.answer(store, run_id, given.note, given.seen)}


@router.post("/runs/{run_id}/choose", status_code=202)
def choose(run_id: str, given: Choice, store: CallersStore, intake: TheIntake) -> Json:
    """Take one of the patches that answer the run's question."""
    return {"run": intake.choose(store, run_id, given.option, given.seen)}


@router.post("/runs/{run_id}/approve", status_code=202)
def approve(
    run_id: str, store: CallersStore, intake: TheIntake, given: Reply | None = None
) -> Json:
    """Open the pull request, or allow the kind of change that the run asked about."""
    return {"run": intake.approve(store, run_id, given.seen if given else None)}


@router.post("/runs/{run_id}/reject")
def reject(run_id: str, store: CallersStore, intake: TheIntake, given: Reply | None = None) -> Json:
    """End a run that needs a person."""
    return {"run": intake.reject(store, run_id, given.seen if given else None)}
