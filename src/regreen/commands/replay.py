"""Rebuild a run's contexts from their stored inputs. It needs no checkout, network or model."""

import time
from collections.abc import Sequence
from dataclasses import asdict

from regreen.context import Message, Package, build, parse_plan
from regreen.errors import InputError, RegreenError
from regreen.frozen import frozen
from regreen.redact import Redactor
from regreen.settings import load_settings
from regreen.trace import ContextPackage, Store, StoredRun, ToolCall, Usage
from regreen.trace.packages import package_records
from regreen.trace.story import Comparison, Context, compare, context_of, contexts


@frozen
class Rebuilt:
    round: int
    identical: bool
    comparison: Comparison | None = None
    error: str | None = None  # why today's code cannot build it


@frozen
class Answer:
    run: str  # the new run that records the call
    text: str
    usage: Usage


@frozen
class Replay:
    run: str
    identical: bool
    contexts: tuple[Rebuilt, ...]
    answer: Answer | None


def replay_run(
    store: Store, run: StoredRun, *, round: int | None = None, model: str | None = None
) -> Replay:
    """With `model`, also ask it: with that round's text, or the last, exactly as it was sent."""
    chosen = contexts(run) if round is None else [context_of(run, round)]
    rebuilt = tuple(map(_replay, chosen))
    answer = _ask(store, run, context_of(run, round), model, rebuilt[-1]) if model else None
    return Replay(run.summary.id, all(one.identical for one in rebuilt), rebuilt, answer)


def rebuild(stored: ContextPackage) -> tuple[Package, Context]:
    plan, items = parse_plan({**stored.plan, "items": list(stored.items)})
    redactor = Redactor(environ={})  # this machine's variables had no part in the run
    package = build(plan, items, redactor=redactor)
    record, sent, *_ = package_records(stored.round, plan, items, package, redactor)
    return package, Context(record, sent)


def _replay(stored: Context) -> Rebuilt:
    try:
        _, today = rebuild(stored.package)
    except InputError as error:
        return Rebuilt(stored.package.round, identical=False, error=str(error))
    comparison = compare(stored, today, ("stored", "rebuilt"))
    return Rebuilt(stored.package.round, comparison.identical, comparison)


def _ask(store: Store, origin: StoredRun, context: Context, model: str, today: Rebuilt) -> Answer:
    from regreen.proposers.chat import connect

    settings = load_settings(flags={"model": model})
    chat, redactor = connect(model, settings.model_url), Redactor(settings.redact)
    goal = f"Put context {context.package.round} of run {origin.summary.id} to {model}"
    run = store.start("replay", goal, origin.summary.repository)
    run.add(context.package, context.sent)
    start = time.monotonic()
    try:
        reply = chat(_messages(context, today), chat.answer_tokens)
    except RegreenError as error:
        run.finish({"error": redactor.redact(str(error))})
        raise
    text, usage = redactor.redact(reply.text), Usage(model, **asdict(reply.usage))
    seconds = time.monotonic() - start
    run.add(ToolCall("model", {"ending": reply.ending}, text, seconds=seconds, usage=usage))
    run.finish({"message": text})
    return Answer(run.id, text, usage)


def _messages(context: Context, today: Rebuilt) -> Sequence[Message]:
    """Only a rebuild knows where the system message ends, so a text that differs goes as one."""
    if today.identical:
        return rebuild(context.package)[0].messages
    return [Message("user", context.sent.text, cache=False)]
