"""What every request passes first: a token unless the path has its own check, and a size limit."""

import base64
from contextlib import suppress
from dataclasses import dataclass

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from regreen.service.config import Config
from regreen.service.events import same
from regreen.service.viewer.render import MAX_BODY_BYTES as MAX_LOG_BYTES
from regreen.trace import Store

MAX_BODY_BYTES = 5 * 1024**2
_OPEN = ("/healthz", "/webhooks/github", "/webhooks/gitlab")
_TAKE_A_LOG = ("/api/logs", "/runs")


@dataclass(frozen=True)
class Auth:
    app: ASGIApp
    config: Config
    store: Store

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return None
        path, headers = scope["path"], Headers(scope=scope)
        # A browser sends a Basic login unasked, so only the viewer takes one: it checks Origin.
        scheme = "Bearer" if path.startswith("/api/") or path == "/metrics" else "Basic"
        store = self._store_of(_token(headers.get("authorization", ""), scheme))
        if store is None and path not in _OPEN:
            said = {"error": "the token is missing or wrong: give it as Bearer, or as the password"}
            challenge = {"WWW-Authenticate": f'{scheme} realm="regreen"'}
            return await JSONResponse(said, 401, challenge)(scope, receive, send)
        limit = MAX_LOG_BYTES if path in _TAKE_A_LOG else MAX_BODY_BYTES
        too_large = f"the body is over the limit of {limit >> 20} MB: send less"
        if int(headers.get("content-length", 0)) > limit:
            return await JSONResponse({"error": too_large}, 413)(scope, receive, send)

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


def _token(authorization: str, also: str) -> str:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return value.strip()
    with suppress(ValueError):
        if scheme.lower() == also.lower():
            return base64.b64decode(value).decode().partition(":")[2]
    return ""
