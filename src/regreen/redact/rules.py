"""What a secret looks like, and what only resembles one."""

import base64
import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote_from_bytes

from regreen.frozen import frozen


class Span(NamedTuple):
    start: int
    end: int
    kind: str


@frozen
class Rule:
    """`trigger` picks lines in bulk, so it is short; `pattern` then reads only those lines."""

    kind: str
    trigger: str
    pattern: str
    accepts: Callable[[re.Match[bytes]], bool] = lambda _: True
    opening: str = ""  # how every match starts, in lower case: `re` finds that many times faster


# A token starts a word, or follows a written-out `\n` or a percent-encoded separator.
_START = r"(?:(?<![A-Za-z0-9_])|(?<=\\[nrt])|(?<=%[23][0-9A-F]))"
# A terminal's escape sequence: as it is, as `gh` prints it, and as JSON and `repr` spell it.
ESCAPE = r"(?:\x1b|\^\[|\\u001[bB]|\\x1b)(?:\[[0-9;?]*[A-Za-z]|\(B)"
COLOUR = re.compile(ESCAPE.encode())
_GAP = rf"""(?:{ESCAPE}|["'\\ \t]|&quot;)*"""
# Each choice starts with a plain character, which lets `re` skip all the others.
_PASSWORD = r"pass(?:word|wd|phrase)|_pass|_pwd|pwd"
_KEY_USES = "api|access|secret|private|account|auth|signing|encryption|master|license|app"
_KEY = "|".join(f"{use}[_-]?key" for use in _KEY_USES.split("|"))
_NAME = rf"{_PASSWORD}|secret|token|credentials?|_auth|_pat|key_base|{_KEY}"
_QUOTE = r"""\\{0,7}["']|&quot;"""  # as it is, and in JSON within JSON or in HTML
# What stands between two arguments: in a shell's line, or in a list that a program printed.
_NEXT = r"""(?:\\{0,7}["'])?(?:, ?| +)(?:\\{0,7}["'])?"""
_ARGUMENT = r"""(?P<secret>[^\s"'`\\-][^\s"'`\\]{5,})"""
# Programs whose short option takes a password, attached or not. MySQL's takes only the first.
_SHORT_OPTIONS = (
    (r"login|sshpass|mongo(?:sh|dump|restore)?|twine|7z", "-p", f"(?:{_NEXT})?"),
    (r"mysql(?:dump|admin)?|mariadb", "-p", ""),
    (r"sqlcmd|unzip", "-P", f"(?:{_NEXT})?"),
    (r"redis-cli", "-a", _NEXT),
    (r"curl", "(?:-u|--user)", rf"""(?:{_NEXT}|=)?[^\s:"']{{1,128}}:"""),
)
# How a step tells GitHub's, Azure's or TeamCity's runner that a value is secret.
DECLARATION = r"add-mask[:\]]|(?i:task\.setsecret\]|issecret=)|##teamcity\[setP"
DECLARED = "declared"
_VALUE = (
    rf"(?:(?P<quote>{_QUOTE})"
    r"""(?P<quoted>(?:(?!(?P=quote))[^\r\n]){1,4096})(?P=quote)"""
    r"""|["']?(?P<secret>[^\s"'`\\\x00-\x1f]{1,4096}))"""
)

_PLACEHOLDER = (
    rb"(?i)[\W_x]*$|[$%#]\{|\$[(a-z_]\w*(?:$|\W)|%\(?\w+[%)]|%s|[<{(\[]|\*\*\*"
    rb"|~?/[\w.-]{1,24}/|\.\.?/"
    rb"|[a-z]:[\\/]|https?://|(?:true|false|none|null|nil|undefined|yes|no|on|off|required|optional"
    rb"|read|write|inherit|str|string|bytes|int|bool|final|secretstr|secure|hidden|masked|redacted"
    rb"|empty|unset|not|missing)(?:$|[^\w!@#$%^&*+/=-])"
)
_SAMPLE = rb"(?i)test|example|dummy|fake|sample|mock|change-?me|placeholder|xxxx|your[_-]|\{\w*\}"
# What manuals, fixtures and throwaway services use. Everyone knows them, so they guard nothing.
_STOCK = (
    rb"(?i)(?:(?:my|your|the|some|db|test|fake|dummy|example)[_-]?)?"
    rb"(?:pass(?:word|wd)?|pwd?|secret)|change-?(?:me|it)|example|test(?:ing)?|dummy|fake|sample"
    rb"|postgres|mysql|root|guest|user|tiger|foo|bar|(?-i:\S*EXAMPLE(?:KEY)?)"
)
_CODE = (
    rb"[A-Za-z_][\w$]*(?:(?:\.|::|->)[A-Za-z_]\w*)*(?:[(\[<]|[,;)}]+$)"
    rb"|[A-Za-z_]+(?:\.[A-Za-z_]\w*)+$"
)


def uncoloured(text: bytes) -> bytes:
    # Looking for a byte is many times faster than the pattern, and most lines have no colour.
    has_colour = b"\x1b" in text or b"^[" in text or b"\\" in text
    return COLOUR.sub(b"", text) if has_colour else text


def is_random(value: bytes, share: float = 0.2) -> bool:
    """Keys switch between digits, capitals and small letters far more often than names do."""
    kinds = [(c > 57) + (c > 90) for c in re.sub(rb"[^A-Za-z0-9]", b"", value[:256])]
    switches = sum(a != b and (a, b) != (1, 2) for a, b in pairwise(kinds))
    return len(kinds) >= 12 and switches >= len(kinds) * share


def is_stock(value: bytes) -> bool:
    return bool(re.fullmatch(_STOCK, value.rstrip(b";,")))


def secret_group(match: re.Match[bytes]) -> str:
    return "quoted" if match.groupdict().get("quoted") else "secret"


def _is_filled_in(match: re.Match[bytes]) -> bool:
    value = match[secret_group(match)]
    return not (re.match(_PLACEHOLDER, value) or is_stock(value))


def _is_credential(match: re.Match[bytes]) -> bool:
    """Not the next word of a sentence, as in "Bearer authentication"."""
    return _is_filled_in(match) and bool(
        re.search(rb"\d|[a-z][A-Z].*[a-z][A-Z]|=$", match["secret"])
    )


def _is_assigned_secret(match: re.Match[bytes]) -> bool:
    """The name alone settles it in a variable or an option; in code, the value must too."""
    value, name, quoted = match[secret_group(match)], match["name"], bool(match["quoted"])
    if not _is_filled_in(match) or len(value) < 4:
        return False
    is_password = bool(re.search(rb"(?i)pass|pwd", name))
    if name.upper() == b"PWD" and (value.startswith(b"/") or match["sign"].strip() != b"="):
        return False
    before = match.string[max(match.start() - 64, 0) : match.start()]
    is_option = bool(re.search(rb"(?:^|\s)(?:--|-D)[\w.-]*$|\S;$", before))
    is_variable = name.isupper() and (
        match["sign"] == b"=" or (match["sign"] == b": " and not quoted)
    )
    is_setting = is_variable or (is_option and match["sign"] == b"=")
    has_digit = re.match(rb"[A-Za-z]*\d[A-Za-z\d]*[,;]|[^_.(\[]*\d[^_]*[^,;)\]]$", value)
    if not quoted and re.match(_CODE, value) and not (is_setting and has_digit):
        return False
    if is_setting:
        return is_password or (len(value) >= 8 and not re.fullmatch(rb"[A-Z_]+|\d{1,11}", value))
    if re.search(_SAMPLE, value) or b" " in value:
        return False
    if is_password:
        return len(value) >= 7 and bool(
            re.search(rb"[A-Za-z]", value) and re.search(rb"[\d!@#]", value)
        )
    return len(value) >= 16 and is_random(value)


def _is_url_password(match: re.Match[bytes]) -> bool:
    return _is_filled_in(match) and (b":" in match["user"] or is_random(match["secret"]))


def _is_issued(match: re.Match[bytes]) -> bool:
    token = match["secret"]
    return not (token.lower().endswith(b"x" * 16) or is_stock(token))


def _vendor(kind: str, prefix: str, rest: str) -> Rule:
    return Rule(
        kind,
        rf"(?:{prefix})[\w.-]{{8}}",
        rf"{_START}(?P<secret>(?:{prefix}){rest})",
        _is_issued,
        prefix.lower(),
    )


def _loose_vendor(kind: str, prefix: str, rest: str) -> Rule:
    """For a prefix that ordinary names have too."""
    return replace(_vendor(kind, prefix, rest), accepts=lambda match: is_random(match["secret"]))


def _short_option(programs: str, option: str, gap: str) -> Rule:
    return Rule(
        "password",
        rf"""(?:{programs})(?:[ "'\\][^\n]*)?[ "']{option}""",
        rf"""\b(?:{programs})(?=[ "'\\])[^|;&]{{0,512}}?(?<=[ "']){option}{gap}{_ARGUMENT}""",
        _is_credential,
    )


RULES = (
    Rule(
        DECLARED,
        DECLARATION,
        r"(?:::add-mask::|##\[add-mask\]|(?i:task\.setsecret|issecret=true[^\]]{0,256})\]"
        r"|##teamcity\[setParameter name='[^']{0,64}(?i:password|secret|token)[^']{0,64}' value=')"
        r"""\s*(?P<secret>[^\r\n]{4,4096}?)(?:'\]|\\?["'])?\s*$""",
        _is_filled_in,
    ),
    # An App's token, a workflow's own among them, is now ghs_APPID_JWT.
    _vendor("github-token", "gh[pousr]_", r"(?:\d+_[\w.-]{30,}[\w-]|[A-Za-z0-9]{30,})"),
    _vendor("github-token", "github_pat_", r"\w{40,}"),
    _vendor("gitlab-token", "gl(?:pat|rt|dt|cbt|ptt|oas)-", r"[\w-]{20,}(?:\.\w{2}\.\w{9})?"),
    _vendor("aws-key", "A[KS]IA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _vendor("google-key", "AIza", r"[\w-]{35}"),
    _vendor("google-token", r"ya29\.|GOCSPX-", r"[\w.-]{20,}"),
    _vendor("slack-token", "xox[abeprs]-|xapp-", r"\d[A-Za-z0-9-]{10,}"),
    _vendor("stripe-key", "[sr]k_(?:live|test)_|whsec_", r"[A-Za-z0-9]{20,}"),
    _vendor("anthropic-key", "sk-ant-", r"[\w-]{20,}"),
    _vendor("pypi-token", "pypi-Ag", r"[\w-]{40,}"),
    _vendor("sendgrid-key", r"SG\.", r"[\w-]{20,24}\.[\w-]{39,}"),
    _vendor("jwt", "eyJ", r"[\w-]{8,2048}+\.[\w-]{2,16384}+\.[\w-]{8,}"),
    _vendor("age-key", "AGE-SECRET-KEY-", r"[A-Z0-9]{50,}"),
    Rule("telegram-token", r"\d{8}:AA", r"\d{8,10}:(?P<secret>AA[\w-]{32,33})(?![\w-])"),
    _loose_vendor("api-key", "sk-", r"[\w-]{32,}"),
    _loose_vendor("api-token", "npm_|hf_|gsk_|xai-|shpat_|dop_v1_|sq[apu]_", r"[A-Za-z0-9]{30,}"),
    _loose_vendor("api-token", r"dckr_pat_|hvs\.|sntry[su]_|ATATT3", r"[\w+/=-]{24,}"),
    Rule(
        "webhook",
        r"hooks\.slack\.com/|/api/webhooks/\d",
        r"(?:hooks\.slack\.com/\w+/|discord(?:app)?\.com/api/webhooks/)(?P<secret>[\w/-]{24,})",
    ),
    Rule(
        "url-password",
        r"://[^\s/@]+@",
        r"""://(?P<user>(?:[^\s/:@"'\[]{0,256}+:)?+)(?P<secret>[^\s/"'?]{1,4096})@[\w\[]""",
        _is_url_password,
    ),
    Rule(
        "url-secret",
        r"(?i)/(?:tokens?|(?:api[_-]?)?keys?|secrets?|(?:web)?hooks?)/[\w-]{20}",
        r"(?i)/(?:tokens?|(?:api[_-]?)?keys?|secrets?|(?:web)?hooks?)/(?P<secret>[\w-]{20,}+)(?!\.\w)",
        lambda match: is_random(match["secret"], share=0.3),
        "/(?:token|api|key|secret|web|hook)",
    ),
    Rule(
        "url-signature",
        r"(?i)[?&;][\w-]*(?:sig|signature|token|key|secret|credential|password|jwt)=",
        r"(?i)(?:[?&]|&amp;)(?:[\w-]{0,32}(?:signature|token|secret|credential|password|api_?key)"
        r"""|sig|jwt|(?P<vague>key))=(?P<secret>[^\s&"'<>#\\)\x00-\x1f]{6,})""",
        lambda match: _is_filled_in(match) and (not match["vague"] or is_random(match["secret"])),
    ),
    Rule(
        "authorization",
        rf"(?i)authorization{_GAP}[:=,]|bearer[ \x1b]",
        r"""(?i)(?:authorization[\\"' ]{0,9}[:=,]>?[\\"' \[]{0,9}(?:basic|token|apikey) +"""
        r"""|bearer +|authorization: (?=[\w.~+/=-]{20}))(?P<secret>[\w.~+/-]{8,}+=*+)(?![(\[])""",
        _is_credential,
    ),
    Rule(
        "cookie",
        r"(?i)cookie: ",
        r"""(?i)cookie: [\w.-]{1,64}=(?P<secret>[^\r\n"']{16,})""",
        lambda match: is_random(match["secret"].partition(b";")[0]) or is_random(match["secret"]),
    ),
    Rule(
        "password",
        rf"""(?i)-(?:{_NAME}|storepass|keypass)[\\"', ]""",
        rf"""(?<![^\s"'\[])--?[\w-]{{0,32}}?(?i:{_NAME}|storepass|keypass){_NEXT}"""
        rf"(?![a-z]+=\w){_ARGUMENT}",
        _is_credential,
    ),
    *(_short_option(*row) for row in _SHORT_OPTIONS),
    Rule(
        "password",
        r"<password>",
        r"<password>(?P<secret>[^<\s]{4,})</password>",
        _is_filled_in,
    ),
    Rule(
        "secret",
        rf"(?i)(?:{_NAME}){_GAP}[:=][ \t]*(?:[^\s*<{{(\[]|\*\*?[^*])",  # not *** or [MASKED]
        rf"(?P<name>(?i:{_NAME}))(?:{_QUOTE})?"
        rf"""(?P<sign>[ \t]{{0,32}}(?:=>|:=|=(?!=)|:(?!:))[ \t]{{0,32}}+)""" + _VALUE,
        _is_assigned_secret,
        _NAME,
    ),
    Rule(  # the shape that most vendors have settled on
        "token",
        r"_[A-Za-z0-9]{15}\w[A-Za-z0-9]{16}",  # twice as fast in Hyperscan as one long repeat
        r"(?<![\w/.+-])(?P<secret>[a-z][a-z0-9]{1,9}_(?:[a-z0-9]{1,8}_)?"
        r"(?P<body>(?=[a-z0-9]*+[A-Z])(?=[A-Z0-9]*+[a-z])(?=[A-Za-z]*+\d)[A-Za-z0-9]{32,}+))"
        r"(?![\w/+(-]|\.\w)",
        lambda match: is_random(match["body"], share=0.4),
    ),
)


def spellings(value: bytes) -> set[bytes]:
    """As it is, in a URL, in JSON, and in Base64 at each of the three places where it may start."""
    text = value.decode(errors="replace")
    forms = {value, quote_from_bytes(value, safe="").encode(), json.dumps(text)[1:-1].encode()}
    for shift, mixed in enumerate((0, 2, 3)):  # characters that also hold a neighbour's bits
        whole = (shift + len(value)) * 4 // 3
        forms.add(base64.b64encode(bytes(shift) + value)[mixed:whole])
    return {form for form in forms if form == value or 10 <= len(form) <= 4096}


def secret_values(environ: Mapping[str, str]) -> tuple[bytes, ...]:
    """Values to mask wherever they appear. A plain word would take innocent text with it."""
    values = set()
    for name, value in environ.items():
        if re.search(rf"(?i)(?:{_NAME}|_key)(?:$|_(?!file|path|dir|url|name|id|type|env))", name):
            values |= set(os.fsencode(value).splitlines())
        values |= set(re.findall(rb"://[^\s/:@]*:([^\s/]+)@", os.fsencode(value)))
    plain = rb"[A-Za-z]{0,11}|[\d.]{0,11}|(?:[a-z]{1,9}[._-]){1,2}[a-z]{1,9}|-----.*|/[\w./-]*"
    stripped = {value.strip()[:4096] for value in values}
    secrets = (value for value in stripped if len(value) >= 8 and not re.fullmatch(plain, value))
    return tuple(sorted({form for value in secrets for form in spellings(value)}))
