"""`regreen serve`: the viewer, the API and webhooks in one application."""

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException as Refusal

from regreen import __version__
from regreen.errors import RegreenError, ServiceError
from regreen.service import api
from regreen.service.auth import Auth, refusal, sign_out, wants_a_page
from regreen.service.config import NotServed
from regreen.service.intake import Intake, NotWaiting
from regreen.service.metrics import Metrics, Timed
from regreen.service.viewer import Actions, viewer_router
from regreen.service.viewer.render import error_page
from regreen.service.webhooks import webhook_router
from regreen.trace import Store, UnknownRun

_STATUSES = {NotServed: 403, UnknownRun: 404, NotWaiting: 409, ServiceError: 503}


def service_app(intake: Intake, store: Store) -> FastAPI:
    app = FastAPI(
        title="regreen",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.state.intake, metrics = intake, Metrics()
    app.include_router(webhook_router(intake, store))
    app.include_router(api.router)
    app.include_router(viewer_router(api.store_of, _actions(intake)))
    app.add_middleware(Auth, intake.config, store)
    app.add_middleware(Timed, metrics)
    for kind in (RegreenError, Refusal, RequestValidationError, SQLAlchemyError, Exception):
        app.add_exception_handler(kind, _error_response)

    @app.get("/healthz")
    def health() -> JSONResponse:
        """200 while the database answers."""
        try:
            store.list(limit=1)
        except RegreenError:  # its message may name a host, and this page is open to all
            return JSONResponse({"error": "the database does not answer"}, 503)
        return JSONResponse({"status": "ok"})

    @app.get("/metrics")
    def prometheus(asker: api.CallersStore) -> Response:
        if asker.tenant is not None:
            raise HTTPException(403, "metrics cover every tenant: use the operator's token")
        return Response(metrics.text(store, intake.queue), media_type=CONTENT_TYPE_LATEST)

    return app


def _actions(intake: Intake) -> Actions:
    def seen(request: Request) -> int | None:
        given = request.query_params.get("seen", "")[:12]
        return int(given) if given.isdecimal() else None

    def decide(request: Request, store: Store, run: str, yes: bool) -> str:
        return (intake.approve if yes else intake.reject)(store, run, seen(request))

    return Actions(
        start_from_url=lambda _, store, url: intake.start(store, url, "explain"),
        start_from_log=lambda _, store, log: intake.explain_log(store, log),
        answer=lambda request, store, run, note: intake.answer(store, run, note, seen(request)),
        approve=decide,
        choose=lambda request, store, run, n: intake.choose(store, run, n, seen(request)),
        offered=intake.offered,
        sign_out=sign_out,
    )


def _status_of(error: RegreenError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)


def _error_response(request: Request, error: Exception) -> Response:
    match error:
        case Refusal() if wants_a_page(request):
            return error_page(request, error)
        case Refusal():
            status, message = error.status_code, error.detail
        case RequestValidationError():
            first = error.errors()[0]
            status, message = 400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        case RegreenError():
            status, message = _status_of(error), str(error)
        case SQLAlchemyError():
            status, message = 503, "the queue's database failed: try again"
        case _:
            status, message = 500, "regreen met a bug: the server's output has the details"
    return refusal(request, status, message)
