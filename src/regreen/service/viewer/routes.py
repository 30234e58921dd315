"""The viewer's pages and forms."""

import io
import re
from collections.abc import Callable, Collection
from functools import partial
from typing import Annotated, BinaryIO

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse, StreamingResponse

from regreen.errors import InputError
from regreen.frozen import frozen
from regreen.service.viewer.history import Count, history
from regreen.service.viewer.render import HEADERS, MAX_BODY_BYTES, GuardedRoute, page, root
from regreen.trace import Store, StoredRun
from regreen.trace.pages import log_lines, run_values, standalone_page
from regreen.trace.raws import gone

LINES_PER_PAGE = 500
_LINES_ABOVE = 100
_ADDRESS = re.compile(r"https?://\S+")


@frozen
class Actions:
    """What the viewer's forms do. A form whose action is None is not offered.

    Each runs in a worker thread, and may raise InputError. One that starts or answers a run
    returns the id of the run to show next, which must already be in the store.
    """

    start_from_url: Callable[[Request, Store, str], str] | None = None
    start_from_log: Callable[[Request, Store, BinaryIO], str] | None = None  # closed on return
    answer: Callable[[Request, Store, str, str], str] | None = None  # run id, note
    approve: Callable[[Request, Store, str, bool], str] | None = None  # run id, yes or no
    choose: Callable[[Request, Store, str, int], str] | None = None  # run id, option
    # The buttons that would work on a run: answer, approve, reject, choose and delete.
    offered: Callable[[Store, StoredRun], Collection[str]] = lambda *_: ()
    sign_out: Callable[[Response], None] | None = None  # sets or clears a cookie


def viewer_router(store_for: Callable[..., Store], actions: Actions) -> APIRouter:
    """`store_for` is a FastAPI dependency: it authenticates, and returns the caller's store."""

    def admit(request: Request, store: Annotated[Store, Depends(store_for)]) -> None:
        request.state.store, request.state.actions = store, actions

    router = APIRouter(
        route_class=GuardedRoute, dependencies=[Depends(admit)], include_in_schema=False
    )
    router.get("/", name="viewer_history")(history)
    router.get("/runs/{run_id}")(_run)
    router.get("/runs/{run_id}/state")(_state)
    router.get("/runs/{run_id}/export")(_export)
    router.get("/runs/{run_id}/raw/{ref}")(_log)
    router.get("/runs/{run_id}/raw/{ref}/download")(_download)
    router.post("/runs")(_start)
    router.post("/runs/{run_id}/answer")(_answer)
    router.post("/runs/{run_id}/approval")(_approve)
    router.post("/runs/{run_id}/choice")(_choose)
    router.post("/runs/{run_id}/delete")(_delete)
    router.post("/sign-out")(_sign_out)
    return router


def _run(request: Request, run_id: str) -> Response:
    store: Store = request.state.store
    run = store.load(run_id)
    values = run_values(run, partial(store.slice, run_id))
    seen = run.entries[-1].seq if run.entries else 0
    offered = request.state.actions.offered(store, run)
    values |= {"seen": seen, "offered": offered, "publication": run.step("publication")}
    return page(request, "live_run.html", **values)


def _state(request: Request, run_id: str, seen: Count = 0) -> Response:
    news: StoredRun = request.state.store.load(run_id, after=min(seen, 2**31 - 1))
    changed = bool(news.entries) or news.summary.outcome != "unfinished"
    return JSONResponse({"changed": changed}, headers=HEADERS)


def _export(request: Request, run_id: str) -> Response:
    store: Store = request.state.store
    html = standalone_page(store.load(run_id), partial(store.slice, run_id))
    return HTMLResponse(html, headers=_attachment(f"regreen-{run_id}.html"))


def _log(
    request: Request, run_id: str, ref: str, first: Count = 0, last: Count = 0, start: Count = 0
) -> Response:
    """Lines `first` to `last` are highlighted. The page begins at `start`, else just above them."""
    store: Store = request.state.store
    if (raw := store.raws(run_id).get(ref)) is None:
        raise gone(ref)
    start = max(min(start or first - _LINES_ABOVE, raw.lines), 1)
    lines = log_lines(
        store.slice(run_id, ref, start, start + LINES_PER_PAGE - 1), start, (first, last or first)
    )
    return page(
        request,
        "log.html",
        run=store.summary(run_id),
        raw=raw,
        lines=lines,
        start=start,
        step=LINES_PER_PAGE,
        hit={"first": first, "last": last},
    )


def _download(request: Request, run_id: str, ref: str) -> Response:
    pieces = request.state.store.read(run_id, ref)
    headers = _attachment(f"regreen-{run_id}-{ref[:8]}.log")
    return StreamingResponse(pieces, headers=headers, media_type="text/plain")


async def _start(request: Request) -> Response:
    store, actions = request.state.store, request.state.actions
    async with request.form(max_part_size=MAX_BODY_BYTES, max_files=1, max_fields=2) as form:
        text, upload = form.get("text"), form.get("file")
        text = text if isinstance(text, str) else ""
        given: BinaryIO | str
        if upload and not isinstance(upload, str) and upload.filename:
            action, given = actions.start_from_log, upload.file
        elif _ADDRESS.fullmatch(text.strip()):
            action, given = actions.start_from_url, text.strip()
        elif text.strip():
            # A browser sends every line break of a text box as CRLF.
            pasted = text.replace("\r\n", "\n").encode(errors="replace")
            action, given = actions.start_from_log, io.BytesIO(pasted)
        else:
            raise InputError("there is nothing to read: paste a run's URL or a log, or pick a file")
        return await run_in_threadpool(_act, request, action, store, given)


def _answer(request: Request, run_id: str, note: Annotated[str, Form(pattern=r"\S")]) -> Response:
    store = _waiting(request, run_id)
    return _act(request, request.state.actions.answer, store, run_id, note.replace("\r\n", "\n"))


def _approve(request: Request, run_id: str, approved: Annotated[bool, Form()]) -> Response:
    store = _waiting(request, run_id)
    return _act(request, request.state.actions.approve, store, run_id, approved)


def _choose(request: Request, run_id: str, option: Annotated[int, Form()]) -> Response:
    return _act(request, request.state.actions.choose, _waiting(request, run_id), run_id, option)


def _delete(request: Request, run_id: str) -> Response:
    store: Store = request.state.store
    if "delete" not in request.state.actions.offered(store, store.load(run_id)):
        raise InputError(f"run {run_id} cannot be deleted from here: reload its page")
    store.delete(run_id)
    return RedirectResponse(f"{root(request)}/", 303)


def _sign_out(request: Request) -> Response:
    response = RedirectResponse(f"{root(request)}/", 303, HEADERS)
    if sign_out := request.state.actions.sign_out:
        sign_out(response)
    return response


def _waiting(request: Request, run_id: str) -> Store:
    """The caller's store, once it shows that this run is theirs and has a question open."""
    store: Store = request.state.store
    if store.summary(run_id).outcome != "needs_person":
        raise InputError(f"run {run_id} is not waiting for anyone: reload its page")
    return store


def _act(request: Request, action: Callable[..., str] | None, *arguments: object) -> Response:
    if action is None:
        raise InputError("this viewer does not offer that: use the command line")
    return RedirectResponse(f"{root(request)}/runs/{action(request, *arguments)}", 303)


def _attachment(name: str) -> dict[str, str]:
    return {**HEADERS, "Content-Disposition": f'attachment; filename="{name}"'}
