"""Which new release may have broken code that has not changed."""

import re

from regreen.evidence import Evidence, Upgrade

_SHOWN = 8


def ranked_upgrades(evidence: Evidence) -> list[tuple[bool, Upgrade]]:
    """Each with whether the failure names it. Those come first, then the larger steps."""
    said = " ".join(f"{f.tool} {f.excerpt}" for f in evidence.failures[:3]).lower()
    words = set(re.findall(r"[a-z\d]+", said))

    def is_named(upgrade: Upgrade) -> bool:
        return words.issuperset(re.findall(r"[a-z\d]+", upgrade.name.lower().rpartition("/")[2]))

    def shared_parts(upgrade: Upgrade) -> int:
        pairs = zip(upgrade.green.split("."), upgrade.red.split("."), strict=False)
        return next((at for at, (old, new) in enumerate(pairs) if old != new), 0)

    found = [(is_named(each), each) for each in evidence.upgraded]
    return sorted(found, key=lambda row: (not row[0], shared_parts(row[1])))


def describe_upgrades(evidence: Evidence) -> str | None:
    """By the two logs alone. Only a run can confirm it."""
    ranked = ranked_upgrades(evidence)
    if not ranked:
        return None
    steps = [f"{each.name} {each.green} -> {each.red}" for _, each in ranked[:_SHOWN]]
    more = f", and {len(ranked) - _SHOWN} more" if len(ranked) > _SHOWN else ""
    said = f"Installed versions that differ from the green run's: {', '.join(steps)}{more}."
    named = [each for is_named, each in ranked if is_named]
    if len(named) != 1:
        return said
    return f"{said} The failure names {named[0].name}, so {named[0].red} is the likely cause."
