"""The viewer on one person's machine: loopback only, and closed to whoever lacks its token."""

from collections.abc import Awaitable, Callable

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from starlette.exceptions import HTTPException

from regreen.service.events import same
from regreen.service.viewer import explaining
from regreen.service.viewer.render import HEADERS, error_page, problem
from regreen.service.viewer.routes import Actions, viewer_router
from regreen.trace import Store


def local_app(store: Store, *, port: int, token: str, ticket: str) -> FastAPI:
    """`ticket` works once, in place of the token: other users can read a browser's arguments."""
    app = FastAPI(openapi_url=None)
    for kind in (HTTPException, Exception):
        app.add_exception_handler(kind, error_page)
    cookie = f"regreen-{port}"  # a browser shares cookies between ports
    actions = Actions(
        start_from_url=explaining.from_url,
        start_from_log=explaining.from_log,
        offered=lambda *_: ("delete",),
        sign_out=lambda response: response.delete_cookie(cookie),
    )
    app.include_router(viewer_router(lambda: store, actions))
    hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
    keys = {token, ticket}

    @app.middleware("http")
    async def guard(request: Request, handle: Callable[[Request], Awaitable[Response]]) -> Response:
        host = request.headers.get("host")
        # Under any other name, a web page has pointed its own domain at this machine.
        if host not in hosts or request.headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("This viewer answers only its own pages.", 403, HEADERS)
        offered = (request.query_params.get("token", ""), request.cookies.get(cookie, ""))
        matched = {key for key in keys for given in offered if same(given, key)}
        if not matched:
            return problem(request, 401, "Open the address that 'regreen ui' printed.")
        keys.difference_update(matched & {ticket})
        response = await handle(request)
        if "token" in request.query_params:
            response.set_cookie(cookie, token, httponly=True, samesite="strict")
        return response

    return app
