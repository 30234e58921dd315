"""`explain --model`: a model's reading of the failure, kept only as far as its quotes are true."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from regreen.context import Item
from regreen.errors import ServiceError
from regreen.evidence import Category, Evidence
from regreen.logs import clean_lines
from regreen.proposers.actions import Account, DiagnosisAction, Quote, is_quoted, parse_action
from regreen.proposers.chat import Chat, connect
from regreen.proposers.model import UNUSABLE
from regreen.proposers.protocol import Miss
from regreen.repair import prompt
from regreen.repair.briefer import Briefer
from regreen.repair.collect import Case
from regreen.repair.locate import Suspects
from regreen.repair.lookups import Lookups
from regreen.repair.memory import recall
from regreen.repair.meter import Meter, Spent, Stopped
from regreen.repair.templates import render

_LOOK_UPS = 6
_UNUSABLE_ANSWERS = 2
_SMALL_CONTEXT = 2000


@dataclass(frozen=True)
class Support:
    claim: str
    source: str
    quote: str


@dataclass(frozen=True)
class Diagnosis:
    root_cause: str
    spent: Spent
    category: Category = "inconclusive"
    confidence: float = 0.0
    suggested_fix: str = ""
    evidence: tuple[Support, ...] = ()
    dropped: int = 0  # claims whose quote is not in the log or the file


def diagnose(case: Case, seen: Evidence, suspects: Suspects | None) -> Diagnosis:
    assert case.settings.model
    chat = connect(case.settings.model, case.settings.model_url)
    reads = min(case.settings.max_reads, _LOOK_UPS)
    meter = Meter(replace(case.settings, max_reads=reads), case.recorder)
    case.recorder.step("propose", f"asking {chat.name}")
    try:
        account = _account(case, seen, suspects, chat, meter)
    except Stopped as stopped:
        account = Miss(stopped.stop.question)
    except ServiceError as error:  # the brief is an answer all the same
        account = Miss(str(error))
    if isinstance(account, Miss):
        found = Diagnosis(f"The model gave no diagnosis. {account.advice}", meter.spent)
    else:
        found = _checked(account, lambda quote: _is_true(quote, case, seen), case, meter.spent)
    cited = tuple(dict.fromkeys(each.source for each in found.evidence))
    case.recorder.decide("diagnosis", found.root_cause, cited)
    return found


def _account(
    case: Case, seen: Evidence, suspects: Suspects | None, chat: Chat, meter: Meter
) -> Account | Miss:
    budget = _SMALL_CONTEXT if chat.small else case.settings.context_tokens
    briefer = Briefer(meter, "Explain why CI is red.", budget)
    lookups = Lookups(meter, case.tree, suspects, case.log)
    items = [Item("policy", render("diagnose"), "instructions", "policy", area="goal")]
    items.append(prompt.failure_item(seen, case.log))
    versions: dict[str, str] = {}
    if case.tree and suspects:
        memories, versions = recall(case, case.tree, seen, suspects.located)
        items += [*prompt.source_items(case.tree, seen, suspects), *memories]
    misses: list[prompt.Attempt] = []
    while len(misses) < _UNUSABLE_ANSWERS:
        request = render("diagnose_round", reads=meter.settings.max_reads - meter.spent.reads)
        package = briefer.build(
            request, [*items, *prompt.attempt_items(misses)], versions, "diagnose"
        )
        reply = meter.ask(chat, package)
        unusable = UNUSABLE.get(reply.ending)
        action = Miss(unusable) if unusable else parse_action(reply.text, DiagnosisAction)
        if isinstance(action, Miss):
            misses.append(prompt.Attempt("", action.advice))
        elif action.diagnosis:
            return action.diagnosis
        elif action.look:
            items += lookups.fetch(action.look)
        else:
            misses.append(prompt.Attempt("", "The answer was empty."))
    return Miss(misses[-1].refusal)


def _checked(
    account: Account, is_true: Callable[[Quote], bool], case: Case, spent: Spent
) -> Diagnosis:
    redact = case.recorder.redactor.redact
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


def _is_true(quote: Quote, case: Case, seen: Evidence) -> bool:
    recorder = case.recorder
    if quote.source != "log":
        content = (case.tree and case.tree.read(quote.source)) or b""
        return is_quoted(quote.text, recorder.redactor.redact(content.decode(errors="replace")))
    if any(is_quoted(quote.text, failure.excerpt) for failure in seen.failures):
        return True
    blocks = recorder.store.read(recorder.run.id, case.log) if case.log else ()
    return any(is_quoted(quote.text, "\n".join(clean_lines(block))) for block in blocks)
