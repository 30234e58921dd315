"""What kind of failure it is, and whether running the job again is the remedy."""

import re
from collections.abc import Iterable

from regreen.ecosystems.format import Format, either
from regreen.evidence import Category, Failure

NO_WORDS = "It failed without a word."

# Faults of the machine, whatever was running on it.
_MACHINE = {
    "full disk": r"No space left on device|ENOSPC: no space|not enough space on the disk"
    r"|Disk quota exceeded",
    "runner lost": r"runner has received a shutdown signal|lost communication with the server"
    r"|Job failed \(system failure\)|We stopped hearing from agent|ChannelClosedException"
    r"|Agent went offline|The node was low on resource",
    "out of memory": r"OOMKilled|Cannot allocate memory|^Killed$|\d Killed  "
    r"|exit (?:code|status) 137\b",
}
# Faults of something that the job talks to. A test that meets one may be testing just that.
_OUTSIDE = {
    "rate limit": r"(?i:rate limit exceeded|secondary rate limit|too ?many ?requests)",
    "network": r"Could(?: not|n't) resolve host|Temporary failure (?:in name resolution|resolving)"
    r"|EAI_AGAIN|ECONNRESET|E(?:SOCKET)?TIMEDOUT|ENETUNREACH"
    r"|[Cc]onnection (?:timed out|reset|refused)|[Nn]etwork is unreachable|No route to host"
    r"|TLS handshake timeout|Read timed out|Operation timed out"
    r"|Failed to connect to"
    r"|SSL certificate problem|gnutls_handshake\(\) failed|SSL_ERROR_SYSCALL"
    r"|(?:Could not|Unable to) connect to",
    "service outage": r"\b50[0234]:? (?:Server Error|Internal Server Error|Bad Gateway"
    r"|Service (?:Temporarily )?Unavailable|Gateway Time-?out)|Service Unavailable"
    r"|(?i:returned error|status(?: code)?|HTTP(?: error| code)?|response code)[:=]? ?50[0234]\b"
    r"|Job failed: failed to pull image(?!.*(?:not found|manifest unknown))",
    "compiler crash": r"internal compiler error",
    "time limit": r"execution took longer than|exceeded the maximum (?:execution time|time limit)"
    r"|No output has been received in the last|Too long with no output",
    "cancelled": r"^The operation was canceled|Job failed: canceled|^Aborted by ",
}
_LOCAL = re.compile(r"localhost|127\.0\.0\.1|\[?::1\b|0\.0\.0\.0")

_Rules = tuple[tuple[Category, str], ...]


def _rules(name: str, *common: tuple[Category, str]) -> _Rules:
    return tuple((kind, either(name, pattern, kind)) for kind, pattern in common)


_BY_MESSAGE = _rules(
    "messages",
    (
        "config",
        r"Input required and not supplied|not accessible by|Bad credentials"
        r"|Unable to resolve action"
        r"|Invalid workflow|\b(?:GH|GITHUB)_TOKEN|access token|SAML|\blabels?\b|changelog|milestone"
        r"|(?:PR|pull request) title|sign(?:ed)?-off|already exists"
        r"|(?:HTTP|status(?: code)?) 40[13]|Authentication failed|Permission to \S+ denied"
        r"|not (?:set|configured|authorized)\b"
        r"|was not found (?:for|in the local cache)|command not found"
        r"|environment variable",
    ),
    ("dependency", r"lock ?file|vulnerabilit(?:y|ies)|Dependabot|No matching version"),
)
_BY_COMMAND: _Rules = (
    *_rules(
        "commands",
        (
            "lint",
            r"lint|format|fmt\b|\btidy|spell|style|type-?check|check[-:_]?types?|types?:check"
            r"|whitespace",
        ),
        ("test", r"test|\bspecs?\b|\be2e\b|coverage"),
        ("dependency", ""),
        ("build", r"build|compile|package|\bdocs?\b"),
    ),
    ("lint", r"check|valid|verify"),
)


def transient_reason(texts: Iterable[str], *, in_project: bool) -> str | None:
    """Why a rerun may pass, if one of these lines says so."""
    lines = list(texts)
    for reason, common in (_MACHINE if in_project else _MACHINE | _OUTSIDE).items():
        pattern = either("transient", common, reason)
        for line in lines:
            if re.search(pattern, line) and not (reason in _OUTSIDE and _LOCAL.search(line)):
                return reason
    return None


def categorise(failure: Failure, form: Format, step: str, said: str, *, silent: bool) -> Category:
    """`step` is the step's name and command; `said` is what the failure's error lines say."""
    if silent:
        # A checker reports findings without calling them errors.
        found = _first(_BY_COMMAND[:1], step) if failure.message != NO_WORDS else None
        return found or _first(_BY_MESSAGE, said) or "inconclusive"
    by_command = _first(_BY_COMMAND, step)
    if failure.category == "build" and not form.loose:
        # A compiler that is run only to check the code is a linter.
        checking = form.checks and step and by_command != "build"
        return "lint" if checking or _first(_BY_COMMAND[:1], step) else "build"
    if failure.category not in ("inconclusive", "build"):
        return failure.category
    if (
        failure.category == "build" and not form.wraps
    ):  # the goal or task says more than the command does
        return _first(_BY_MESSAGE[1:] + _BY_COMMAND[:1], said) or "build"
    return _first(_BY_MESSAGE, said) or by_command or _by_default(failure, step)


def _by_default(failure: Failure, step: str) -> Category:
    if failure.category != "inconclusive":
        return failure.category
    if re.match(r"Run [\w.-]+/[\w./-]+@", step):  # an action runs none of the project's code
        return "config"
    return "test" if re.search(r"(?i)\btests?\b|assert", failure.excerpt) else "build"


def _first(rules: _Rules, text: str) -> Category | None:
    return next((kind for kind, pattern in rules if re.search(pattern, text, re.I)), None)
