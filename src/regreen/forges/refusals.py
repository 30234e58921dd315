"""Reading a forge's refusal: whether to wait, and what to tell the user."""

import time
from typing import TYPE_CHECKING

from regreen.errors import ServiceError
from regreen.forges.access import Host

if TYPE_CHECKING:
    from httpx2 import Response


class ForgeError(ServiceError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status  # None where asking for something else would not help either


def seconds_to_wait(response: "Response", tries: int) -> float | None:
    """None unless the refusal is a rate limit."""
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if (after := headers.get("retry-after", "")).isdecimal():
        return int(after)
    for prefix in ("x-ratelimit", "ratelimit"):
        reset = headers.get(f"{prefix}-reset", "")
        if headers.get(f"{prefix}-remaining") == "0" and reset.isdecimal():
            return max(int(reset) - int(time.time()), 0) + 1
    if response.status_code == 429 or "secondary rate limit" in response.text:
        return 60 * (tries + 1)
    return None


def refusal(
    host: Host, method: str, path: str, response: "Response", wait: float | None, from_api: bool
) -> ForgeError:
    status = response.status_code
    if wait is not None:
        more = "" if host.token else f", or {host.token_advice}"
        minutes = int(wait // 60) + 1
        return ForgeError(f"{host.name}'s rate limit is reached: try again in {minutes} min{more}")
    if not from_api:  # its address and its reply may both hold the signature
        return ForgeError(f"{host.name}'s file storage answered {status}: try again", status)
    said = _message(response)
    remedy = _remedy(host, method, response, said)
    return ForgeError(
        f"{host.name} answered {status} ({said}) to {method} {path}: {remedy}", status
    )


def _remedy(host: Host, method: str, response: "Response", said: str) -> str:
    status, needed = response.status_code, response.headers.get("x-accepted-github-permissions")
    if status in (401, 403, 404) and not host.token:
        return f"regreen has no token for {host.name}; {host.token_advice}"
    if "not permitted to create or approve pull requests" in said:
        return (
            "turn on 'Allow GitHub Actions to create and approve pull requests' under Settings > "
            "Actions > General, or give regreen an App's or a person's token"
        )
    if status == 403 and needed:
        return f"give the token the permission {needed.replace('=', ': ')}"
    if status == 403 and "x-github-sso" in response.headers:
        return "authorise the token for the organisation's single sign-on"
    rights = "read this project's CI" if method == "GET" else "write to this project"
    return {
        301: "the project has moved; use its new address",
        401: f"the token is wrong or has expired; {host.token_advice}",
        403: f"use a token that may {rights}",
        404: f"check the address, and that the token may {rights}",
        410: "it has expired; run the workflow again",
    }.get(status, "try again later" if status >= 500 else "correct that, then try again")


def _message(response: "Response") -> str:
    try:
        reply = response.json()
        parts = [reply.get("message") or reply.get("error"), *(reply.get("errors") or ())]
    except (ValueError, AttributeError):
        return response.reason_phrase
    words = (part.get("message", part) if isinstance(part, dict) else part for part in parts)
    return " ".join("; ".join(str(word) for word in words if word).split())[:300]
