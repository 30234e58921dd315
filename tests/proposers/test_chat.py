import json

import pytest

from regreen.context import Message
from regreen.errors import InputError, ServiceError
from regreen.proposers.chat import connect, ollama, protocol
from tests.model_server import Fault, Said

HOSTED = [
    "anthropic:claude-sonnet-5-5",
    "openai:gpt-6.1-sol",
    "openai-chat:gpt-6.1-sol",
    "google:gemini-3.8-flash",
    "openrouter:anthropic/claude-sonnet-5.5",
]
EVERY = [*HOSTED, "ollama:qwen2.5-coder"]
MESSAGES = [Message("system", "The rules.", cache=True), Message("user", "The task.", cache=False)]


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(protocol, "sleep", seconds.append)
    return seconds


def error(status, kind, message="no", headers=None, **more):
    detail = {"type": kind, "code": status, "message": message, **more}
    return Fault(status, {"type": "error", "error": detail}, headers or {})


@pytest.mark.parametrize("name", EVERY)
def test_an_answer_comes_with_its_usage_and_without_reasoning(model, name):
    model.script = ["The answer."]
    reply = connect(name)(MESSAGES, 500)
    assert (reply.text, reply.ending) == ("The answer.", "complete")
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (1000, 50)
    sent = json.dumps(model.requests[0].body)
    assert "The rules." in sent and "The task." in sent and "temperature" not in sent


@pytest.mark.parametrize("name", HOSTED)
def test_cost_and_cached_tokens_are_reported(model, name):
    model.script = ["The answer."]
    chat = connect(name)
    usage = chat(MESSAGES, 500).usage
    assert usage.cached_tokens == 600
    assert 0 < usage.cost < chat.price(1000, 50)


@pytest.mark.parametrize("name", EVERY)
def test_a_truncated_answer_is_marked(model, name):
    model.script = [Said("Half an ans", "truncated")]
    assert connect(name)(MESSAGES, 500).ending == "truncated"


@pytest.mark.parametrize("name", HOSTED)
def test_a_refusal_is_marked(model, name):
    model.script = [Said("", "refused")]
    assert connect(name)(MESSAGES, 500).ending == "refused"


@pytest.mark.parametrize("name", HOSTED)
def test_a_rate_limit_is_waited_out(model, waits, name):
    model.script = [error(429, "rate_limit_error", headers={"retry-after": "7"}), "At last."]
    assert connect(name)(MESSAGES, 500).text == "At last."
    assert waits == [7]


def test_gemini_names_its_delay_in_the_body(model, waits):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37s"}]
    model.script = [error(429, "RESOURCE_EXHAUSTED", details=details), "At last."]
    connect("google:gemini-3.8-flash")(MESSAGES, 500)
    assert waits == [37]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("openai:gpt-6.1-sol", "insufficient_quota"),
        ("anthropic:claude-sonnet-5-5", "enforced_spend_limit_reached"),
        ("google:gemini-3.8-flash", "GenerateRequestsPerDayPerProject"),
    ],
)
def test_a_spent_quota_is_final(model, name, kind):
    model.script = [error(429, kind)]
    with pytest.raises(ServiceError, match="used up"):
        connect(name)(MESSAGES, 500)
    assert len(model.requests) == 1


def test_a_lasting_overload_ends_in_an_error(model, waits):
    model.script = [error(529, "overloaded_error")]
    with pytest.raises(ServiceError, match="Try again later"):
        connect(HOSTED[0])(MESSAGES, 500)
    assert waits == [1, 2, 4]


@pytest.mark.parametrize("name", HOSTED)
def test_a_bad_key_names_its_variable(model, name):
    model.script = [error(401, "authentication_error")]
    with pytest.raises(ServiceError, match=r"rejected the key: check \w+_API_KEY"):
        connect(name)(MESSAGES, 500)


def test_a_missing_key_is_named_before_any_call():
    with pytest.raises(InputError, match="set ANTHROPIC_API_KEY"):
        connect(HOSTED[0])


def test_anthropic_gets_a_cache_mark_and_openai_keeps_nothing(model):
    model.script = ["The answer."]
    connect(HOSTED[0])(MESSAGES, 500)
    connect(HOSTED[1])(MESSAGES, 500)
    assert model.requests[0].body["system"][-1]["cache_control"]["type"] == "ephemeral"
    assert model.requests[1].body["store"] is False


def test_ollama_gets_a_window_that_holds_the_prompt(model):
    model.script = ["The answer."]
    connect(EVERY[-1])([Message("user", "word " * 20_000, cache=False)], 500)
    body = model.requests[0].body
    assert body["options"]["num_ctx"] > 20_500
    assert (body["truncate"], body["shift"], body["stream"], body["think"]) == (False,) * 4


def test_a_key_never_goes_to_an_address_from_a_file(model, monkeypatch):
    model.script = ["The answer."]
    monkeypatch.setenv("REGREEN_MODEL_KEY", "own-key")
    connect("compatible:any", model.url)(MESSAGES, 500)
    monkeypatch.setenv("REGREEN_MODEL_URL", model.url)
    connect("compatible:any", model.url)(MESSAGES, 500)
    sent = [request.headers["authorization"] for request in model.requests]
    assert sent == ["Bearer none", "Bearer own-key"]
    with pytest.raises(InputError, match="use compatible:gpt"):
        connect("openai:gpt-6.1-sol", model.url)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gpt-6.1-sol", "provider:name"),
        ("acme:x", "unknown model provider"),
        ("local:no.gguf", "GGUF"),
    ],
)
def test_a_bad_name_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        connect(name)


def completion(finish="stop"):
    """With no usage, as some servers send it."""
    choice = {
        "index": 0,
        "finish_reason": finish,
        "message": {"role": "assistant", "content": "Hi"},
    }
    return {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}


def test_a_reply_without_usage_is_counted_here(model):
    model.script = [Fault(200, completion())]
    reply = connect("openai-chat:gpt-6.1-sol")(MESSAGES, 500)
    assert (reply.text, reply.ending) == ("Hi", "complete")
    assert reply.usage.input_tokens > reply.usage.output_tokens > 0 and reply.usage.cost > 0
    model.script = [Fault(200, {"promptFeedback": {"blockReason": "SAFETY"}})]
    assert connect(HOSTED[3])(MESSAGES, 500).ending == "refused"


@pytest.mark.parametrize("reason", ["OTHER", "LANGUAGE"])
def test_an_answer_that_broke_off_is_neither_whole_nor_too_long(model, reason):
    content = {"role": "model", "parts": [{"text": "Half"}]}
    model.script = [Fault(200, {"candidates": [{"content": content, "finishReason": reason}]})]
    assert connect(HOSTED[3])(MESSAGES, 500).ending == "failed"


@pytest.mark.parametrize("field", ["max_tokens", "max_completion_tokens"])
def test_a_compatible_server_gets_the_field_and_the_allowance_that_it_takes(model, field):
    def serve(request):
        if field not in request.body:
            return 400, {"error": {"message": f"Unsupported parameter. Use '{field}' instead."}}
        if request.body[field] > 5000:
            return 400, {
                "error": {"message": "This model's maximum context length is 5100 tokens."}
            }
        return 200, completion()

    model.script = [serve]
    chat = connect("compatible:any", model.url)
    assert chat(MESSAGES, chat.answer_tokens).text == "Hi"
    del model.requests[:]
    chat(MESSAGES, chat.answer_tokens)
    assert [request.body[field] for request in model.requests] == [4000]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (error(400, "exceed_context_size_error"), "lower context_tokens"),
        (error(403, "permission_error", "no access to this model"), "forbidden.*no access"),
    ],
)
def test_a_refusal_names_its_own_cause(model, fault, message):
    model.script = [fault]
    with pytest.raises((InputError, ServiceError), match=message):
        connect("compatible:any", model.url)(MESSAGES, 500)


def test_openrouter_needs_a_vendor(model):
    with pytest.raises(InputError, match="openrouter:VENDOR/auto"):
        connect("openrouter:auto")


@pytest.mark.parametrize(
    ("host", "url"),
    [
        (":8000", "http://127.0.0.1:8000"),
        ("[::1]", "http://[::1]:11434"),
        ("::1", "http://[::1]:11434"),
        ("box/ollama/", "http://box:11434/ollama"),
        ("https://box/v1", "https://box"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(host, url):
    assert ollama._address(host) == url
