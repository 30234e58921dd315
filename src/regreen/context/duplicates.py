"""Keep one copy of what is said twice. A wrong merge loses a fact, so doubt keeps both."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from regreen.context.conflicts import standing
from regreen.context.items import Item
from regreen.context.trimlog import TrimLog
from regreen.context.words import words
from regreen.errors import ServiceError, require_extra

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
