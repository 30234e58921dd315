"""Does an item fit the scope, is it still true, and did anyone ask for it?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from regreen.context.items import RANK, Item, is_correction, is_trusted, layer_of, moment
from regreen.context.plan import Plan, selector
from regreen.context.trimlog import Objection, TrimLog
from regreen.context.words import terms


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
    _fell_summaries(by_id, ended)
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


def _fell_summaries(by_id: dict[str, Item], ended: dict[str, Objection]) -> None:
    resting_on = defaultdict(list)
    for item in by_id.values():
        for cited in item.evidence:
            resting_on[cited].append(item.id)
    fallen = [cited for cited in resting_on if cited in ended or cited not in by_id]
    for cited in fallen:  # grows, as summaries of summaries fall
        for summary in resting_on.get(cited, ()):
            if summary not in ended and by_id[summary].supersedes != cited:
                ended[summary] = "stale", f"its evidence {cited} has changed or gone"
                fallen.append(summary)
