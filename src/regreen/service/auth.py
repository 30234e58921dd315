"""What every request passes first: a token unless the path has its own check, and a size limit."""

import base64
from contextlib import suppress

from fastapi import HTTPException, Request, Response
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from regreen.frozen import frozen
from regreen.service.config import Config
from regreen.service.events import same
from regreen.service.viewer.render import MAX_BODY_BYTES as MAX_LOG_BYTES
from regreen.service.viewer.render import problem
from regreen.trace import Store

MAX_BODY_BYTES = 5 * 1024**2
_OPEN = ("/healthz", "/webhooks/github", "/webhooks/gitlab")
_TAKE_A_LOG = ("/api/logs", "/runs")
_SIGNED_OUT = "regreen-signed-out"


@frozen
class Auth:
    app: ASGIApp
    config: Config
    store: Store

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return None
        path, request = scope["path"], Request(scope)
        headers = request.headers
        # A browser sends a Basic login unasked, so only the viewer takes one: it checks Origin.
        scheme = "Bearer" if _is_for_programs(path) else "Basic"
        store = self._store_of(_token(headers.get("authorization", ""), scheme))
        is_leaving = scheme == "Basic" and _SIGNED_OUT in request.cookies
        if (store is None or is_leaving) and path not in _OPEN:
            said = "the token is missing or wrong: give it as Bearer, or as the password"
            if wants_a_page(request):
                said = "Sign in with any name, and the token as the password."
            response = refusal(request, 401, said)
            response.headers["WWW-Authenticate"] = f'{scheme} realm="regreen"'
            if is_leaving:
                response.delete_cookie(_SIGNED_OUT)
            return await response(scope, receive, send)
        limit = MAX_LOG_BYTES if path in _TAKE_A_LOG else MAX_BODY_BYTES
        too_large = f"the body is over the limit of {limit >> 20} MB: send less"
        if int(headers.get("content-length", 0)) > limit:
            return await refusal(request, 413, too_large)(scope, receive, send)

        async def limited() -> Message:
            nonlocal limit
            message = await receive()
            limit -= len(message.get("body", b""))
            if limit < 0:
                raise HTTPException(413, too_large)
            return message

        scope.setdefault("state", {})["store"] = store
        return await self.app(scope, limited, send)

    def _store_of(self, token: str) -> Store | None:
        if self.config.token and same(token, self.config.token):
            return self.store
        for name, tenant in self.config.tenants.items() if token else ():
            if tenant.token and same(token, tenant.token):
                return self.store.for_tenant(name)
        return None


def sign_out(response: Response) -> None:
    """A browser forgets a Basic login when it is refused, so its next request will be."""
    response.set_cookie(_SIGNED_OUT, "yes", httponly=True, samesite="strict")


def wants_a_page(request: Request) -> bool:
    accepted = request.headers.get("accept", "")
    return "text/html" in accepted and not _is_for_programs(request.scope["path"])


def refusal(request: Request, status: int, message: str) -> Response:
    if wants_a_page(request):
        return problem(request, status, message)
    return JSONResponse({"error": message}, status)


def _is_for_programs(path: str) -> bool:
    return path.startswith("/api/") or path == "/metrics"


def _token(authorization: str, also: str) -> str:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return value.strip()
    with suppress(ValueError):
        if scheme.lower() == also.lower():
            return base64.b64decode(value).decode().partition(":")[2]
    return ""
