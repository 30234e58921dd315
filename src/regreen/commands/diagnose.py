"""`explain --model`: a model's reading of the failure, kept only as far as its quotes are true."""

from collections.abc import Callable
from dataclasses import replace

from regreen.errors import ServiceError
from regreen.evidence import Category, Evidence, Stopped
from regreen.frozen import frozen
from regreen.logs import clean_lines
from regreen.proposers.actions import Account, DiagnosisAction, Quote, is_quoted, parse_action
from regreen.proposers.chat import Chat, connect
from regreen.proposers.model import UNUSABLE
from regreen.proposers.protocol import Miss
from regreen.repair import prompt
from regreen.repair.locate import Suspects
from regreen.repair.lookups import Lookups
from regreen.repair.memory import recall
from regreen.repair.prompt_source import source_items
from regreen.repair.run import Run, Spent
from regreen.repair.session import RecordedSession
from regreen.repair.templates import render

_LOOK_UPS = 6
_UNUSABLE_ANSWERS = 2
_SMALL_CONTEXT = 2000


@frozen
class Support:
    claim: str
    source: str
    quote: str


@frozen
class Diagnosis:
    root_cause: str
    spent: Spent
    category: Category = "inconclusive"
    confidence: float = 0.0
    suggested_fix: str = ""
    evidence: tuple[Support, ...] = ()
    dropped: int = 0  # claims whose quote is not in the log or the file


def diagnose(run: Run, seen: Evidence, suspects: Suspects | None) -> Diagnosis:
    assert run.settings.model
    chat = connect(run.settings.model, run.settings.model_url)
    reads = min(run.settings.max_reads, _LOOK_UPS)
    run = replace(run, settings=replace(run.settings, max_reads=reads))
    run.step("propose", f"asking {chat.name}")
    try:
        account = _account(run, seen, suspects, chat)
    except Stopped as stopped:
        account = Miss(stopped.stop.message)
    except ServiceError as error:  # the brief is an answer all the same
        account = Miss(str(error))
    if isinstance(account, Miss):
        found = Diagnosis(f"The model gave no diagnosis. {account.advice}", run.spent)
    else:
        found = _checked(account, lambda quote: _is_true(quote, run, seen), run, run.spent)
    cited = tuple(dict.fromkeys(each.source for each in found.evidence))
    run.decide("diagnosis", found.root_cause, cited)
    return found


def _account(run: Run, seen: Evidence, suspects: Suspects | None, chat: Chat) -> Account | Miss:
    budget = _SMALL_CONTEXT if chat.small else run.settings.context_tokens
    session = RecordedSession(run, "Explain why CI is red.", budget)
    session.show(
        [prompt.policy("policy", render("diagnose")), prompt.failure_item(seen, run.log, run.tree)]
    )
    if run.tree and suspects:
        memories, versions = recall(run, run.tree, seen, suspects.located)
        source = source_items(run.tree, seen, suspects)
        session.show([*source, *memories], versions | prompt.version_of(run.tree))
    misses: list[prompt.Refusal] = []
    while len(misses) < _UNUSABLE_ANSWERS:
        session.show(prompt.refusal_items(misses))
        request = render("diagnose_round", reads=run.settings.max_reads - run.spent.reads)
        reply = session.send(chat, session.package(request, "diagnose"))
        unusable = UNUSABLE.get(reply.ending)
        action = Miss(unusable) if unusable else parse_action(reply.text, DiagnosisAction)
        if isinstance(action, Miss):
            misses.append(prompt.Refusal(len(misses) + 1, "", action.advice))
        elif action.diagnosis:
            return action.diagnosis
        elif action.look:
            Lookups(run, run.tree, suspects, run.log).fetch(action.look, session)
        else:
            misses.append(prompt.Refusal(len(misses) + 1, "", "The answer was empty."))
    return Miss(misses[-1].why)


def _checked(
    account: Account, is_true: Callable[[Quote], bool], run: Run, spent: Spent
) -> Diagnosis:
    redact = run.redactor.redact
    kept = tuple(
        Support(redact(each.claim), each.quote.source, redact(each.quote.text))
        for each in account.evidence
        if is_true(each.quote)
    )
    dropped = len(account.evidence) - len(kept)
    if not kept:
        return Diagnosis("The model's account had no true quote behind it.", spent, dropped=dropped)
    confidence = min(max(account.confidence, 0.0), 1.0)
    cause, advice = redact(account.root_cause), redact(account.suggested_fix)
    return Diagnosis(cause, spent, account.category, confidence, advice, kept, dropped)


def _is_true(quote: Quote, run: Run, seen: Evidence) -> bool:
    if quote.source != "log":
        content = (run.tree and run.tree.read(quote.source)) or b""
        return is_quoted(quote.text, run.redactor.redact(content.decode(errors="replace")))
    if any(is_quoted(quote.text, failure.excerpt) for failure in seen.failures):
        return True
    blocks = run.store.read(run.id, run.log) if run.log else ()
    return any(is_quoted(quote.text, "\n".join(clean_lines(block))) for block in blocks)
