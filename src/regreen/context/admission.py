"""Which items get in: in scope, current, asked for, not outranked and not said twice."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from regreen.context.items import (
    RANK,
    Item,
    is_correction,
    is_trusted,
    layer_of,
    moment,
    one_line,
    terms,
    words,
)
from regreen.context.package import Conflict, Objection, TrimLog
from regreen.context.plan import Plan, selector
from regreen.errors import ServiceError, require_extra


def admit(plan: Plan, items: Sequence[Item], log: TrimLog) -> list[Item]:
    """Pinning protects from the budget only: what is stale or corrected goes all the same."""
    required, excluded = selector(plan.always_include), selector(plan.exclude)
    items = [
        replace(item, pinned=True) if required(item) or _is_binding(item) else item
        for item in items
    ]
    fitting = log.sift(items, lambda item: misfit(item.scope, plan.scope))
    current = _current(plan, fitting, log)
    on_demand, asked = selector(plan.retrieve_on_demand), [terms(q) for q in plan.questions]

    def objection(item: Item) -> Objection:
        if item.left_out:
            return "excluded", item.left_out
        if excluded(item) and item.id not in plan.always_include:
            return "excluded", "the plan excludes it"
        if item.pinned:
            return None
        if item.confidence < plan.min_confidence:
            return "background", f"its confidence is only {item.confidence:g}"
        if item.answers is not None and item.answers not in plan.questions:
            return "deferred", "it answers a question that is not being asked"
        if item.answers is None and on_demand(item) and not _answers_any(item, asked):
            return "deferred", "it is on demand, and no question asks for it"
        return _left_behind(plan, item) or (None if item.text.strip() else ("excluded", "empty"))

    return log.sift(current, objection)


def _is_binding(item: Item) -> bool:
    return (is_trusted(item) or is_correction(item)) and layer_of(item) != "scratch"


def misfit(scope: Mapping[str, str], task: Mapping[str, str]) -> Objection:
    """A `path` fits the paths above and below it. A key that the task lacks is only shown."""
    for name in sorted(scope):
        if name in task and scope[name] != task[name]:
            own, wanted = (f"{path.strip('/')}/" for path in (scope[name], task[name]))
            if name != "path" or not (own.startswith(wanted) or wanted.startswith(own)):
                return "out_of_scope", f"it is for another {name}"
    return None


def _answers_any(item: Item, questions: list[set[str]]) -> bool:
    about = terms(f"{item.id} {item.text}") if questions else set()
    return any(len(asked & about) >= max(len(asked) / 3, 1) for asked in questions)


def _left_behind(plan: Plan, item: Item) -> Objection:
    if item.phase is None or item.phase == plan.phase or item.key:
        return None
    if layer_of(item) == "scratch":
        return "cleared", f"scratch from the {item.phase} phase"
    if item.kind == "search_hit":
        return "cleared", f"a search hit that the {item.phase} phase did not use"
    if item.observation and item.observation.exit_code == 0 and item.kind == "note":
        return "cleared", f"a passing log from the {item.phase} phase"
    return None


def _current(plan: Plan, items: list[Item], log: TrimLog) -> list[Item]:
    ended: dict[str, Objection] = {
        item.id: found for item in items if (found := _stale(plan, item))
    }
    by_id = {item.id: item for item in items}
    for old, new in _replacements(items, by_id, ended):
        ended[old.id] = "superseded", f"replaced by {new.id}"
        if by_id[old.id].pinned:
            by_id[new.id] = replace(by_id[new.id], pinned=True)
    _expire_summaries(by_id, ended)
    return log.sift(by_id.values(), lambda item: ended.get(item.id))


def _stale(plan: Plan, item: Item) -> Objection:
    for name in sorted(item.valid_for):
        if plan.versions.get(name, item.valid_for[name]) != item.valid_for[name]:
            return "stale", f"{name} was {item.valid_for[name]}, and is now {plan.versions[name]}"
    if item.expires and plan.now and moment(item.expires, "expires") <= moment(plan.now, "now"):
        return "stale", f"it expired at {item.expires}"
    return None


def _replacements(
    items: list[Item], by_id: dict[str, Item], stale: dict[str, Objection]
) -> list[tuple[Item, Item]]:
    """Nothing replaces what has more authority than itself."""
    pairs = []
    latest_read: dict[str, Item] = {}
    for item in items:
        if item.supersedes in by_id:
            pairs.append((by_id[item.supersedes], item))
        if item.reads and item.id not in stale:
            earlier = latest_read.get(item.reads)
            pairs += [(earlier, item)] if earlier else []
            if not earlier or may_replace(item, earlier):
                latest_read[item.reads] = item
    return [(old, new) for old, new in pairs if may_replace(new, old)]


def may_replace(new: Item, old: Item) -> bool:
    return RANK[new.authority] <= RANK[old.authority]


def _expire_summaries(by_id: dict[str, Item], ended: dict[str, Objection]) -> None:
    resting_on = defaultdict(list)
    for item in by_id.values():
        for cited in item.evidence:
            resting_on[cited].append(item.id)
    expired = [cited for cited in resting_on if cited in ended or cited not in by_id]
    for cited in expired:  # grows, as summaries of summaries expire
        for summary in resting_on.get(cited, ()):
            if summary not in ended and by_id[summary].supersedes != cited:
                ended[summary] = "stale", f"its evidence {cited} has changed or gone"
                expired.append(summary)


def standing(item: Item) -> tuple[int, int]:
    """The lower wins."""
    narrowness = len(item.scope) + item.scope.get("path", "").strip("/").count("/")
    return RANK[item.authority], -narrowness


def settle(
    items: Sequence[Item], scope: Mapping[str, str]
) -> tuple[dict[str, Objection], list[Conflict]]:
    """The items that lose, by id, and the disagreements that nothing here can settle."""
    groups = defaultdict(list)
    for item in items:
        if item.subject:
            # Claims about two regions are no dispute while the task names neither region.
            unsettled = sorted(pair for pair in item.scope.items() if pair[0] not in scope)
            groups[item.subject, *unsettled].append(item)
    losers: dict[str, Objection] = {}
    conflicts = []
    for (subject, *_), group in groups.items():
        best = min(group, key=standing)
        leaders = [item for item in group if standing(item) == standing(best)]
        upheld = {_claim(item) for item in leaders}
        for item in group:
            if _claim(item) not in upheld:
                why = "a narrower scope" if item.authority == best.authority else "more authority"
                losers[item.id] = "outranked", f"{best.id} has {why} on {subject}"
        if len(upheld) > 1 and best.authority != "inference":
            claims = {item.id: one_line(item.claim or item.text, 120) for item in leaders}
            conflicts.append(Conflict(str(subject), claims))
    return losers, conflicts


def _claim(item: Item) -> str:
    return " ".join((item.claim or item.text).casefold().split())


def describe(conflicts: Sequence[Conflict]) -> str:
    """A few lines, however many there are."""
    lines = [
        f"{one_line(conflict.subject, 80)}: "
        + "; ".join(f'{id} says "{claim}"' for id, claim in list(conflict.claims.items())[:3])
        for conflict in conflicts[:3]
    ]
    return "\n".join(lines + [f"and {len(conflicts) - 3} more"] * (len(conflicts) > 3))


_MOST_ADDED = 0.15  # the share of words by which a near copy may be longer
_MOST_COMPARED = 4  # for each item, which keeps the time linear
_PARAPHRASE = 0.85  # cosine similarity
_MODEL = "Xenova/all-MiniLM-L6-v2"
_DECISIVE = frozenset(
    """no not never none nor without cannot unless except only must may always all before after
    under over above below more less if or but until non zero one two three four five six seven
    eight nine ten eleven twelve twenty thirty hundred thousand once twice""".split()  # noqa: SIM905
)


def distinct(items: Sequence[Item], log: TrimLog, paraphrase: bool) -> list[Item]:
    """The copy with the best standing stays, and takes on the others' claim to room."""
    # Of two equal turns or outputs the later stays, since the earlier would age out first.
    dated = [item for item in reversed(items) if item.source in ("history", "tool")]
    undated = [item for item in items if item.source not in ("history", "tool")]
    ranked = sorted(undated + dated, key=lambda item: (standing(item), not item.pinned))
    copies = {copy.id: (original, how) for copy, original, how in _copies(ranked)}
    if paraphrase:
        prose = [item for item in ranked if item.id not in copies and _is_prose(item)]
        copies |= {copy.id: (original, "a paraphrase") for copy, original in _paraphrases(prose)}
    kept = {item.id: item for item in items}
    for item in reversed(ranked):
        if item.id in copies and not item.pinned:
            original, how = copies[item.id]
            copy, keeper = kept.pop(item.id), kept[original.id]
            log.cut(copy, "duplicate", f"{how} of {original.id}")
            if copy.priority > keeper.priority or copy.key > keeper.key:
                priority = max(copy.priority, keeper.priority)
                kept[keeper.id] = replace(keeper, priority=priority, key=copy.key or keeper.key)
    return list(kept.values())


def _copies(ranked: list[Item]) -> Iterator[tuple[Item, Item, str]]:
    # Keys are strings, as a container for each item would keep the garbage collector busy.
    exact: dict[str, Item] = {}
    reformatted: dict[str, Item] = {}
    similar: dict[str, tuple[str, ...]] = {}
    for item in ranked:
        if item.source == "history" and len(item.text) < 20:
            continue  # each "yes" answers its own question
        # The same lines in another file, or from another command, are another fact.
        setting = repr((item.origin if _is_code(item) else "", item.observation, item.claim))
        if (original := exact.setdefault(setting + item.text.strip(), item)) is not item:
            yield item, original, "an exact copy"
        elif _is_prose(item) and (said := words(item.text)):
            facts, plain = setting + " ".join(_facts(said)), " ".join(said).lower()
            if (key := f"{facts}\n{plain}") in reformatted:
                yield item, reformatted[key], "a reformatted copy"
                continue
            fixed = " ".join([facts, *filter(str.isupper, said)])  # "plan B", "in the EU"
            buckets = [f"{fixed}\n{' '.join(end).lower()}" for end in (said[:3], said[-3:])]
            rivals = (rival for bucket in buckets for rival in similar.get(bucket, ()))
            if near := next((rival for rival in rivals if _is_near(key, rival)), None):
                yield item, reformatted[near], "a near copy"
            else:
                reformatted[key] = item
                similar |= {b: (*similar.get(b, ()), key)[:_MOST_COMPARED] for b in buckets}


def _is_code(item: Item) -> bool:
    return item.kind != "note" and item.authority in ("repository", "runtime")


def _is_prose(item: Item) -> bool:
    return not _is_code(item) and item.source != "tool" and item.observation is None


def _facts(said: list[str]) -> tuple[str, ...]:
    """Numbers, identifiers, operators and the words that turn a rule around, in order."""
    return tuple(
        word.lower() if word.isalpha() and word.lower() in _DECISIVE else word
        for word in said
        if not word.isalpha()
        or word.lower() in _DECISIVE
        or not (word.islower() or word.istitle() or word.isupper())
    )


def _is_near(one: str, other: str) -> bool:
    """A few words added, and none changed: "allowed" for "forbidden" is one word too."""
    shorter, longer = sorted((key.rpartition("\n")[2].split() for key in (one, other)), key=len)
    if not 0 < len(longer) - len(shorter) <= _MOST_ADDED * len(longer):
        return False
    rest = iter(longer)
    return all(word in rest for word in shorter)


def _paraphrases(ranked: list[Item]) -> Iterator[tuple[Item, Item]]:
    groups = defaultdict(list)
    for item in ranked:
        if len(item.text) <= 1000:  # the model reads no further
            said = words(item.text)
            names = frozenset(word for word in said[1:] if word[0].isupper())
            groups[frozenset(_facts(said)), names, item.claim].append(item)
    for group in (group for group in groups.values() if len(group) > 1):
        originals: list[tuple[Item, Any]] = []
        for item, vector in zip(group, _model().embed([i.text for i in group]), strict=True):
            alike = (other for other, its in originals[:200] if vector @ its >= _PARAPHRASE)
            if original := next(alike, None):
                yield item, original
            else:
                originals.append((item, vector))


@cache
def _model() -> Any:
    require_extra("paraphrase", "fastembed")
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    from regreen.settings import home

    TextEmbedding.add_custom_model(_MODEL, PoolingType.MEAN, True, ModelSource(hf=_MODEL), dim=384)
    try:
        return TextEmbedding(_MODEL, cache_dir=str(home() / "models"))
    except ValueError as error:
        raise ServiceError(f"cannot download {_MODEL}: retry, or turn `paraphrase` off") from error
