import base64
import io
import json
import random
import re
import string
import subprocess
import sys
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.errors import InputError
from regreen.logs import read_log
from regreen.redact import MASK, Redactor, catalogue, last_words
from regreen.redact.rules import RULES


def noise(length, seed=0):
    return "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=length))


TOKEN = "gh" + "p_" + noise(36)
WORD = "hunter" + "2x"
KEY_LINES = [noise(64, 1), noise(64, 2), noise(10, 3) + "=="]
KEY = ["-----BEGIN RSA PRIVATE" + " KEY-----", *KEY_LINES, "-----END RSA PRIVATE" + " KEY-----"]
SECRETS = [
    ("cloning with {}", TOKEN),
    ("\x1b[32m{}\x1b[0m", TOKEN),
    ("^[[32m{}^[[0m", TOKEN),
    ("\x1b[1G{}", TOKEN),
    ('"\\u001b[32m{}"', TOKEN),
    ("PASSWORD^[[0m={}", WORD),
    ("got {}.", "gh" + f"s_15368_eyJ{noise(33)}.{noise(90)}-{noise(9)}.{noise(342)}"),
    ("id {}.", "AK" + "IA" + noise(16).upper()),
    ("key {}", "sk-" + "proj-" + noise(48)),
    ("got {}", "acme" + "_live_" + noise(40)),
    ("{}", "ey" + f"J{noise(20)}.{noise(30)}.{noise(30)}"),
    ("> Authorization: Bearer {}", noise(24)),
    ("'authorization': 'Basic {}'", noise(22) + "=="),
    ("PASSWORD={} make", WORD),
    ("export DB_PASSWORD={}; make", WORD),
    ("PASSWORD=\x1b[1m{}\x1b[0m", WORD),
    ("  PGPASSWORD: {}\r", "swordfish"),
    ('PASSWORD="{}"', "two plain words"),
    ('{{"api_key": "{}"}}', noise(32)),
    ("Server=db;Password={};", WORD),
    ("mysql --password={}", "swordfish"),
    ("curl -u me:{} https://example.com", WORD),
    ("Command '['db', '--password', '{}']' failed", WORD),
    (r'{{"argv": "[\"db\",\"--auth-token\",\"{}\"]"}}', WORD),
    (r'"{{\\\"password\\\":\\\"{}\\\"}}"', WORD),
    ("&quot;password&quot;:&quot;{}&quot;", WORD),
    ("mysql -uroot -p{} shop", WORD),
    ("['docker', 'login', '-u', 'me', '-p', '{}']", WORD),
    ("sshpass -p{} ssh host", WORD),
    ("redis-cli -a {} ping", WORD),
    ("curl -ume:{} https://example.com", WORD),
    ("keytool -list -storepass {}", WORD),
    ("POST /bot123456789:{}/sendMessage", "AA" + noise(33)),
    ("https://example.com/hooks/{}/run", noise(32)),
    ("postgres://app:{}@db/app", "p@" + WORD),
    ("https://example.com/a?se=1&sig={}&sp=r", noise(30)),
]
INNOCENT = [
    "connect(user=user, password=password)",
    "password = request.form['password']",
    'PASSWORD = os.environ["PASSWORD"]',
    "def login(password: str, token: Token | None = None):",
    "assert token == 'abc123'",
    "E   assert {'token': 'expired'} == {'token': 'valid'}",
    "GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}",
    "TOKEN=$CI_JOB_TOKEN API_KEY=*** id-token: write",
    "PWD=/home/runner/work",
    "SyntaxError: Unexpected token: punc",
    "Bearer authentication failed",
    "ssh://git@example.com/a/b.git",
    "create_engine('postgresql://scott:tiger@localhost/test')",
    "amqp://guest:guest@localhost https://user:password@example.com redis://:my-secret@cache",
    "  POSTGRES_PASSWORD: postgres",
    "AWS_ACCESS_KEY_ID=AK" + "IAIOSFODNN7EXAMPLE",
    "0a1b2c3d" * 8,
    "HEAD is now at " + "3f2a9c1d" * 5 + " sha256:" + "0a1b2c3d" * 8,
    "integrity sha512-" + noise(86) + "==",
    "mysql -h db -p shop2024 && mkdir -p build2024",
    "docker login --password-stdin registry.example.com:5000; ssh -p 222222 host",
    'echo "::add-mask::$TOKEN"',
    "src/hooks/useWindowDimensionsV2/index.ts",
    "sk-learn-is-a-library-with-a-rather-long-name",
    "test_shouldReturn404WhenTheUserIsNotFoundInCache",
]


def redactor(*patterns, **environ):
    return Redactor(patterns, environ)


@pytest.mark.parametrize(("form", "secret"), SECRETS, ids=[form for form, _ in SECRETS])
def test_a_secret_is_masked_once_and_for_all(form, secret):
    masked = redactor().redact(form.format(secret))
    assert secret not in masked
    assert len(MASK.findall(masked)) == 1
    assert redactor().redact(masked) == masked


@pytest.mark.parametrize("text", INNOCENT)
def test_code_assertions_hashes_and_paths_are_left_alone(text):
    assert redactor().redact(text) == text


def test_a_search_finds_no_secret_in_them_either():
    assert redactor().find("\n".join(INNOCENT)) == []


def test_a_secret_keeps_its_mask_even_when_colour_splits_it():
    one = redactor()
    mask = one.redact(TOKEN)
    assert mask == "[REDACTED:github-token:40#1]"
    assert one.redact(f"{TOKEN[:4]}\x1b[m\x1b[K{TOKEN[4:]}") == mask
    assert one.redact(TOKEN[:-1] + "0") != mask


@pytest.mark.parametrize("colours", [("\x1b[01;31m\x1b[K", "\x1b[m\x1b[K"), ("^[[1m", "^[[0m")])
def test_a_secret_is_masked_though_colour_splits_a_word(colours):
    for form, secret in (each for each in SECRETS if not re.search(r"\x1b|\^\[|u001b", each[0])):
        text = form.format(secret)
        for letters in re.finditer(r"(?<=[A-Za-z_])(?=([A-Za-z]{1,3})[A-Za-z])", text[:48]):
            start, end = letters.span(1)
            shown = text[:start] + letters[1].join(colours) + text[end:]
            assert secret[-6:] not in redactor().redact(shown), shown


def test_a_secret_is_masked_wherever_one_colour_code_stands_in_a_word():
    for form, secret in (each for each in SECRETS if not re.search(r"\x1b|\^\[|u001b", each[0])):
        text = form.format(secret)
        for place in re.finditer(r"(?<=[\w.-])(?=[\w.-])", text[:96]):
            shown = f"{text[: place.start()]}\x1b[0m{text[place.start() :]}"
            assert secret[-6:] not in redactor().redact(shown).replace("\x1b[0m", ""), shown


@pytest.mark.parametrize("joint", ["\n", "\r\n2030-01-01T00:00:00Z ", "\\n", "\n+", '\\n"\n  "'])
def test_every_line_of_a_private_key_is_masked(joint):
    text = joint.join(KEY) + "\nnext"
    masked = redactor().redact(text)
    assert not any(line in masked for line in KEY_LINES)
    assert masked.count("\n") == text.count("\n")
    assert masked.endswith("KEY-----\nnext")


@pytest.mark.parametrize(
    "form", ["{}", "  12: {}\r", "+{}", "-{}", "@@ -5 +5 @@ {}", '    "{}\\n" +']
)
def test_lines_cut_from_the_middle_of_a_key_are_masked(form):
    for line in (KEY_LINES[0], noise(70)):
        assert line not in redactor().redact(form.format(line))


def test_a_certificate_is_left_alone():
    text = "\n".join(["-----BEGIN CERTIFICATE-----", *KEY_LINES, "-----END CERTIFICATE-----"])
    assert redactor().redact(text) == text


def test_a_complaint_is_masked_before_it_is_cut():
    assert TOKEN[-10:] not in last_words(f"bad key {TOKEN}\ntry again", 30)


@pytest.mark.parametrize("before_the_boundary", [10, 60, 130, 230])
def test_a_stream_masks_what_straddles_its_blocks(before_the_boundary):
    text = "\n".join(["." * (2**20 - before_the_boundary), TOKEN, *KEY, "end"])
    streamed = b"".join(redactor().redact_stream(io.BytesIO(text.encode())))
    assert streamed.decode() == redactor().redact(text)
    assert len(MASK.findall(streamed.decode())) == 4


def test_environment_values_are_masked_unless_they_are_plain_words():
    one = redactor(DEPLOY_TOKEN=WORD, DB_PASSWORD="postgres", EDITOR="nano-1234")
    assert (
        one.redact(f"{WORD} postgres nano-1234") == "[REDACTED:environment:8#1] postgres nano-1234"
    )


def test_a_users_pattern_masks_its_group_and_keeps_lines():
    one = redactor(r"(?s)pin <(?P<secret>.*?)>")
    assert one.redact("é pin <12\n34>") == "é pin <[REDACTED:custom:2#1]\n[REDACTED:custom:2#2]>"
    with pytest.raises(InputError, match="not a regular expression"):
        redactor("(")


def test_find_gives_lines_and_no_values():
    (secret,) = redactor().find(f"one\nPASSWORD={WORD}\n")
    assert (secret.line, secret.length) == (2, len(WORD))
    assert WORD not in repr(secret)


@pytest.mark.parametrize(
    "form",
    ["{}", "sent {}.", "[{}, 1]", "\x1b[31m{}\x1b[0m", r'"a\n{}\tb"', "GET /v1/{}/x", "a%3D{}%26b"],
)
@pytest.mark.parametrize(
    ("prefix", "length"),
    [("da" + "pi", 16), ("ruby" + "gems_", 24), ("pu" + "l-", 20), ("9f3c7e1b" * 4 + ".Xq7Z", 6)],
)
def test_the_catalogue_s_vendors_are_masked_by_default(form, prefix, length):
    token = prefix + random.Random(length).randbytes(length).hex()
    text = form.format(token)
    assert MASK.sub(token, masked := redactor().redact(text)) == text and token not in masked
    assert b"".join(redactor().redact_stream(io.BytesIO(text.encode()))).decode() == masked


@pytest.mark.parametrize(
    "form",
    [
        "::add-mask::{}\r",
        '+ echo "::add-mask::{}"',
        "##vso[task.setvariable variable=pin;isSecret=true]{}",
        "##vso[task.setsecret]{}",
        "##teamcity[setParameter name='env.DB_PASSWORD' value='{}']",
    ],
)
def test_what_a_log_declares_secret_is_masked_everywhere(form, tmp_path):
    value, filler = "correct horse", "compiling\n" * 300_000
    log = tmp_path / "job.log"
    log.write_text(f"{filler}{form.format(value)}\n{filler}Error: {value} was refused\n")
    brief = read_log(log, redactor=redactor()).brief
    assert "was refused" in brief and value not in brief
    with log.open("rb") as file:
        assert value.encode() not in b"".join(redactor().redact_stream(file))


def test_text_without_a_secret_does_not_load_the_catalogue():
    redactor().redact("")  # the cache exists from here on
    text = f"CACHE_KEY: {'0a1b' * 8} https://ci:[MASKED]@a.io https://ci:${{GITHUB_TOKEN}}@a.io"
    script = f"import sys, regreen.redact as r; r.Redactor().redact({text!r}); print(*sys.modules)"
    assert b"kingfisher" not in subprocess.check_output([sys.executable, "-c", script])


@given(st.lists(st.sampled_from([f.format(s) for f, s in SECRETS] + INNOCENT + KEY) | st.text()))
def test_lines_survive_and_a_second_pass_changes_nothing(lines):
    text = "\n".join(lines)
    masked = redactor().redact(text)
    assert masked.count("\n") == text.count("\n")
    assert TOKEN not in masked
    assert redactor().redact(masked) == masked


@pytest.mark.parametrize("before", ["", "a", "me:", "user:"])
def test_a_known_value_is_masked_in_its_encodings_too(before):
    value = 'p@ss/"' + noise(12)
    encoded = base64.b64encode(f"{before}{value}".encode()).decode()
    for text in (encoded, quote(value, safe=""), json.dumps(value)):
        masked = redactor(DEPLOY_TOKEN=value).redact(text)
        assert MASK.search(masked) and text[10:-4] not in masked


@pytest.mark.parametrize("seed", range(20))
def test_what_the_catalogue_confirms_is_not_lost_to_a_quicker_trigger(seed):
    draw = random.Random(seed)
    texts = [
        f"{draw.randbytes(16).hex()}.{noise(16, seed)}",
        f"{draw.randrange(10**14, 10**16)}{draw.choice('|%')}{noise(draw.randint(27, 40), seed)}",
        f"amqp://me:{draw.choice('$[{<')}{noise(draw.randint(11, 40), seed)}@queue.acme.io",
        f"https://{noise(20, seed).lower()}.supabase.co\nsb_" + f"secret_{noise(31, seed)}",
        "sb_" + f"secret_{noise(31, seed)}",
        "packagist" + f"_ort_{draw.randbytes(34).hex()}",
    ]
    confirmed = [(text, s) for text in texts for s, _ in catalogue.secrets_in(text.encode())]
    assert len(confirmed) >= 4
    assert all(secret.decode() not in redactor().redact(text) for text, secret in confirmed)


@pytest.mark.parametrize("text", [form.format(secret) for form, secret in SECRETS])
def test_every_match_of_a_rule_starts_with_its_opening(text):
    for rule in RULES:
        for match in re.finditer(rule.pattern, text):
            assert re.match(rule.opening, match[0].lower())
