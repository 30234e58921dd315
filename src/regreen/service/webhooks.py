"""Webhook intake: verify, store, then answer."""

import asyncio
import json
from typing import Literal
from urllib.parse import parse_qs

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from regreen.errors import InputError
from regreen.service import events
from regreen.service.config import NotServed
from regreen.service.intake import Intake
from regreen.trace import Store

_FORGES = {
    "github": (events.from_github, events.read_github),
    "gitlab": (events.from_gitlab, events.read_gitlab),
}


def webhook_router(intake: Intake, store: Store) -> APIRouter:
    router = APIRouter(prefix="/webhooks")
    # A burst waits its turn here. Opening a connection for each request would only prolong it.
    turns = asyncio.Semaphore(4)

    @router.post("/{forge}", status_code=202)
    async def deliver(
        forge: Literal["github", "gitlab"], request: Request, tenant: str | None = None
    ) -> JSONResponse:
        """With `tenant`, that tenant's secret is the one that counts, for its repositories only."""
        is_genuine, read = _FORGES[forge]
        tenant, body = tenant and tenant.lower(), await request.body()
        secret = (
            intake.config.tenant(tenant).webhook_secret if tenant else intake.config.webhook_secret
        )
        if not secret or not is_genuine(request.headers, body, secret):
            raise HTTPException(401, "the signature is missing or wrong: check the hook's secret")
        try:
            # A form is GitHub's default, though it is named so by many a client that sends JSON.
            text = parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body
            event = read(request.headers, json.loads(text))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise InputError("the event cannot be read: send the forge's own JSON") from error
        # GitLab turns off a hook that is refused, so what is of no use is still answered with 200.
        try:
            asker = store.for_tenant(tenant) if tenant else store
            async with turns:
                run = await run_in_threadpool(intake.receive, asker, event) if event else None
        except NotServed as refusal:
            return JSONResponse({"ignored": str(refusal)})
        return JSONResponse({"run": run}, 202) if run else JSONResponse({"ignored": "no red run"})

    return router
