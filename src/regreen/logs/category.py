"""What kind of failure it is, and what the remedy is when it is not a patch."""

import re
from collections.abc import Iterable

from regreen.ecosystems.format import Format, either
from regreen.evidence import Category, Failure, Step
from regreen.frozen import frozen
from regreen.logs.dialects import CANCELLED, TIME_LIMIT
from regreen.logs.wording import FAILED_TEST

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
    "time limit": TIME_LIMIT,
    "cancelled": rf"{CANCELLED}|Job failed: canceled|^Aborted by ",
}
_LOCAL = re.compile(r"localhost|127\.0\.0\.1|\[?::1\b|0\.0\.0\.0")

# Refusals that no change to the code, and no rerun, will lift.
_REFUSALS = {
    "update the action in the workflow": r"uses a deprecated version of|Unable to resolve action"
    r"|Can't find 'action\.ya?ml'|Missing download info for",
    "allow the action in the repository's settings, or replace it": r"not allowed to be used in"
    r"|actions must be (?:from|pinned)",
    "resolve the merge conflict": r"Merge conflict in|Automatic merge failed|could not apply \w{7}",
    "update the branch, or change the rule that protects it": r"\[(?:remote )?rejected\]"
    r"|failed to push some refs|cannot lock ref|[Pp]rotected branch",
    "raise the version: this one is published": r"(?i:(?:version|release|tag|file)\b.* already"
    r" (?:exists|uploaded|published))",
    "check the job's credentials and permissions": r"not accessible by|Bad credentials|SAML"
    r"|(?i:(?:HTTP|status|code|error)\W{0,3}40[13]\b|40[13]:? (?:unauthorized|forbidden)"
    r"|authentication (?:failed|required)|permission to \S+ denied|not authorized|access denied"
    r"|permission denied \(publickey|could not read username|requested access .* denied|\bdenied: "
    r"|(?:\b|_)(?:token|secret|credentials?|password|api.key)\b.{0,60}"
    r"\b(?:required|missing|invalid|expired|empty|not (?:set|found|provided|supplied))"
    r"|\b(?:missing|invalid|no|set the|not load)\b.{0,30}"
    r"(?:_token|(?:access|auth\w*|api|github) (?:token|key)|credentials))",
}

_LAYOUT = r"(?:not|n't|incorrectly|badly|should be) (?:\w+[ -])?(?:formatted|sorted)|formatting"

_Rules = tuple[tuple[Category, str], ...]


def _rules(name: str, *common: tuple[Category, str]) -> _Rules:
    return tuple((kind, either(name, pattern, kind)) for kind, pattern in common)


_BY_MESSAGE = _rules(
    "messages",
    (
        "config",
        r"Input required and not supplied|Invalid workflow|\bPRs?\b|pull request|\blabels?\b"
        r"|changelog|sign(?:ed)?-off|\bnot (?:set|configured)\b|environment variable"
        r"|command not found|unbound variable|line \d+: \S+: Permission denied"
        r"|: not found$|is not recognized as|was not found (?:for|in the local)"
        r"|(?:unrecognized|unknown|no such) (?:argument|option|flag|command)"
        r"|(?:find|invalid|unknown|missing|load|read|no)\b.{0,30}(?<!-)\bconfig"
        r"|artifact.{0,40} not found",
    ),
    (
        "dependency",
        r"lock ?file|\w\.lock\b|vulnerab|Dependabot|No matching version|could not be resolved"
        r"|(?:resolve|resolving|unresolved|missing|conflicting) dependenc",
    ),
    (
        "lint",
        rf"{_LAYOUT}|code style"
        r"|trailing (?:white)?space|uncommitted|out of (?:date|sync)|not up.to.date"
        r"|(?:dead|broken) links?|misspel|license header|unapproved",
    ),
    ("test", r"coverage"),
)
_BY_CLOSING = _rules(
    "closings",
    (
        "test",
        r"\b[1-9]\d* (?:\w+ )?(?:tests?|specs?|scenarios?) fail|\b(?:tests|specs) failed"
        r"|\b\d+ (?:tests?|scenarios?|examples?)\b.* \(?[1-9]\d* fail",
    ),
    ("build", r"(?:cannot|could not|failed to|unable to) compile|compilation (?:failed|error)"),
)
_INSTALLS = _rules("commands", ("dependency", ""))
_LINTS = _rules(
    "commands",
    (
        "lint",
        r"lint|(?<!in)format|fmt\b|\btidy|spell|style|type-?check|check[-:_]?types?|types?:check"
        r"|whitespace|--check\b|link-?check|check-?links",
    ),
)
_WORK = _rules(
    "commands",
    ("test", r"(?<!la)(?<!at)test|\bspecs?\b|\be2e\b|coverage"),
    ("build", r"build|compile|package|\bdocs?\b"),
)
_CHECKS: _Rules = (("lint", r"check(?!out)|valid|verify|analy[sz]e"),)
_NOT_A_COMMAND = re.compile(
    r"(?:^|\s)#.*|\becho\b[^|\n]*|\w+://\S+|\b\w+=\S+|\s--?(?!check|no[A-Z]|exit|quiet|porcelain)\w\S*"
    r"|(?:^|\s)test +[-!\"$]|(?<!\S)/\S*/"
)


@frozen
class Signs:
    """What the log shows around a failure, the most telling first."""

    said: str  # its error lines
    closing: str  # the step's last lines
    ran: tuple[str, ...]  # the command echoed above it, and the target that is blamed below it
    step: Step | None
    silent: bool  # no line looks like an error


def transient_reason(texts: Iterable[str], *, in_project: bool) -> str | None:
    """Why a rerun may pass, if one of these lines says so."""
    lines = list(texts)
    for reason, common in (_MACHINE if in_project else _MACHINE | _OUTSIDE).items():
        pattern = either("transient", common, reason)
        for line in lines:
            if re.search(pattern, line) and not (reason in _OUTSIDE and _LOCAL.search(line)):
                return reason
    return None


def remedy(said: str) -> str | None:
    refusals = ((cure, either("refusals", common, cure)) for cure, common in _REFUSALS.items())
    return next((cure for cure, pattern in refusals if re.search(pattern, said)), None)


def categorise(failure: Failure, form: Format, signs: Signs) -> Category:
    """By the tool that reported it, then by its words, and last by the command."""
    if failure.category not in ("inconclusive", "build"):
        return failure.category
    step = signs.step
    script = (step.command or step.name) if step else ""
    action = re.match(r"Run [\w.-]+/([\w./-]+)@", script)
    kinds = [_work_of(text) for text in (*signs.ran, action[1] if action else script)]
    by_command = next(filter(None, kinds), None)
    by_message = _first(_BY_MESSAGE, signs.said)
    if failure.category == "build" and not form.loose:
        # A compiler that is run only to check the code is a linter.
        checking = form.checks and step and "build" not in kinds
        is_lint = checking or by_command == "lint" or re.search(_LAYOUT, failure.message)
        return "lint" if is_lint else "build"
    if by_command != "lint" and remedy(signs.said):  # a checker may quote a refusal as a finding
        return "config"
    if failure.category == "build" and not form.wraps:  # the goal or task says what it was for
        return by_message or _first(_LINTS, signs.said) or "build"
    only_lints = by_command == "lint" and not _first(_WORK[:1], _bare(script))
    by_closing = None if only_lints else _first(_BY_CLOSING, signs.closing)
    if by_closing == "test" or (by_command == "test" and FAILED_TEST.search(failure.message)):
        return "test"
    if by_command != "lint" and len(failure.message) > 12 and failure.message[:24] in script:
        return by_message or "config"  # the workflow's own rule refused to go on
    if signs.silent:  # a checker reports findings without calling them errors
        is_checker = by_command == "lint" or (not by_command and _first(_CHECKS, _bare(script)))
        return (
            "lint" if is_checker and failure.message != NO_WORDS else by_message or "inconclusive"
        )
    by_default = _by_default(failure, script, is_action=bool(action))
    return by_message or by_closing or by_command or by_default


def _bare(script: str) -> str:
    """Without comments, echoed text, addresses, variables, absolute folders and most options."""
    return _NOT_A_COMMAND.sub("", script.replace("\\\n", " "))


def _work_of(script: str) -> Category | None:
    """What a script is for. To install the test tools is not to test."""
    lines = re.split(r"\n|&&|;", _bare(script))
    work = "\n".join(_without_its_files(line) for line in lines if not _first(_INSTALLS, line))
    return _first(_LINTS + _WORK, work) or _first(_INSTALLS, script)


def _without_its_files(line: str) -> str:
    """Once a word has said what the work is, the files that it is done on say no more."""
    said = (re.search(rule, line, re.I) for _, rule in _LINTS + _WORK if rule)
    end = min((match.end() for match in said if match), default=len(line))
    return line[:end] + re.sub(r"\s(?=\S*[/.])\S+", "", line[end:])


def _by_default(failure: Failure, script: str, *, is_action: bool) -> Category:
    if failure.category != "inconclusive":
        return failure.category
    if is_action:  # it runs none of the project's code
        return "config"
    if re.search(r"(?i:assert)|\bFAIL\b", failure.message):
        return "test"
    if re.match(r"\S+\.\w+:\d+(?::\d+)?:? (?!.*(?i:error|exception))", failure.message):
        return "lint"  # a place and a remark
    if kind := _first(_CHECKS, _bare(script)):
        return kind
    return "test" if re.search(r"(?i)\btests?\b", failure.excerpt) else "build"


def _first(rules: _Rules, text: str) -> Category | None:
    return next((kind for kind, rule in rules if rule and re.search(rule, text, re.I | re.M)), None)
