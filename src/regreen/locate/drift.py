"""Which new release may have broken code that has not changed."""

import re
from collections.abc import Collection, Iterable, Sequence

from regreen.evidence import Evidence, Upgrade

_SHOWN = 8


def upgrades_between(
    green: Collection[tuple[str, str]], red: Collection[tuple[str, str]]
) -> tuple[Upgrade, ...]:
    """From names with versions. Of a package that is installed several times, the newest counts."""
    old, new = _newest(green), _newest(red)
    return tuple(Upgrade(n, old[n], new[n]) for n in sorted(old) if new.get(n, old[n]) != old[n])


def _newest(installed: Iterable[tuple[str, str]]) -> dict[str, str]:
    return dict(sorted(installed, key=lambda pair: [*map(int, re.findall(r"\d+", pair[1]))]))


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
    steps = listed([each for _, each in ranked])
    said = f"Installed versions that differ from the green run's: {steps}."
    named = [each for is_named, each in ranked if is_named]
    if len(named) != 1:
        return said
    return f"{said} The failure names {named[0].name}, so {named[0].red} is the likely cause."


def listed(upgrades: Sequence[Upgrade]) -> str:
    steps = ", ".join(f"{each.name} {each.green} -> {each.red}" for each in upgrades[:_SHOWN])
    return steps + (f", and {len(upgrades) - _SHOWN} more" if len(upgrades) > _SHOWN else "")
