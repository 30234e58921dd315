"""Responses that a browser can only display, and the route class that guards every page."""

from collections.abc import Awaitable, Callable
from functools import cache
from pathlib import Path
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from jinja2 import Environment
from markupsafe import Markup
from starlette.exceptions import HTTPException

from regreen.errors import RegreenError, ServiceError
from regreen.trace import UnknownRun
from regreen.trace.pages import content_policy, environment, source_hash

TEMPLATES = Path(__file__).with_name("templates")
MAX_BODY_BYTES = 64 * 1024**2
HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_TITLES = {401: "You are not signed in", 404: "Not found"}


def root(request: Request) -> str:
    """Where the router is mounted, with no closing slash."""
    return request.url_for("viewer_history").path.rstrip("/")


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    env = _environment()
    actions = getattr(request.state, "actions", None)  # unset for someone who was not let in
    values |= {"root": root(request), "can_sign_out": actions and actions.sign_out}
    html = env.get_template(template).render(values)
    policy = f"{env.globals['policy']}; frame-ancestors 'none'"
    return HTMLResponse(html, status, {**HEADERS, "Content-Security-Policy": policy})


def problem(request: Request, status: int, message: str) -> HTMLResponse:
    title = _TITLES.get(status, "That did not work")
    return page(request, "problem.html", status, title=title, message=message)


def error_page(request: Request, error: Exception) -> HTMLResponse:
    """For what no page's own code meets: an unknown address, a wrong method, a bug."""
    if isinstance(error, HTTPException):
        is_unknown = error.status_code in (404, 405)
        message = "there is no page at this address" if is_unknown else error.detail
        return problem(request, error.status_code, message)
    return problem(request, 500, "regreen met a bug: the server's output has the details")


class GuardedRoute(APIRoute):
    """Refuses another site's forms and oversized ones, and shows expected errors as pages."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            if request.method == "POST" and (refusal := _refuse_form(request)):
                return problem(request, *refusal)
            try:
                return await handle(request)
            except RequestValidationError as error:
                field = error.errors()[0]["loc"][-1]
                return problem(request, 400, f"the value of '{field}' is missing or not valid")
            except RegreenError as error:
                status = {UnknownRun: 404, ServiceError: 502}.get(type(error), 400)
                return problem(request, status, str(error))

        return guarded


def _refuse_form(request: Request) -> tuple[int, str] | None:
    # The scheme is not compared, since a proxy in front may have ended TLS.
    origin = request.headers.get("origin", "").partition("://")[2]
    if not origin or origin != request.headers.get("host"):
        return 403, "this form was not sent from the viewer's own page"
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or "transfer-encoding" in request.headers:
        return 411, "the request does not state its length"
    if int(length) > MAX_BODY_BYTES:
        return 413, "that is over the viewer's limit of 64 MB: run 'regreen explain FILE' instead"
    return None


@cache
def _environment() -> Environment:
    env = environment(TEMPLATES)
    script = (TEMPLATES / "viewer.js").read_text(encoding="utf-8")
    allowed = (f"script-src {source_hash(script)}", "connect-src 'self'", "form-action 'self'")
    env.globals |= {"script": Markup(script), "policy": content_policy(*allowed)}
    return env
