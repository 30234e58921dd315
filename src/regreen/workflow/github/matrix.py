"""The rows of a `strategy.matrix`."""

import itertools
import math
from typing import Any

from regreen.workflow.documents import Unreadable, listed, mapping, text
from regreen.workflow.expressions import UNKNOWN

Row = dict[str, Any]

_MAX_ROWS, _MAX_COMBINATIONS = 256, 20_000  # the first is GitHub's own limit


def rows(matrix: dict[str, Any]) -> list[Row]:
    """An axis that is unknown gives one unknown value."""
    axes = {key: listed(matrix[key]) for key in matrix if key not in ("include", "exclude")}
    if math.prod(map(len, axes.values())) > _MAX_COMBINATIONS:
        raise Unreadable(f"a matrix has more than {_MAX_COMBINATIONS} combinations")
    excluded = [each for each in listed(matrix.get("exclude")) if mapping(each)]
    combined = (dict(zip(axes, each, strict=True)) for each in itertools.product(*axes.values()))
    kept = (row for row in combined if row and not any(_is_part(each, row) for each in excluded))
    own, added = list(itertools.islice(kept, _MAX_ROWS)), []
    for extra in filter(mapping, listed(matrix.get("include"))[:_MAX_ROWS]):
        # An entry extends the matrix's own rows, never one that an earlier entry added.
        fitting = [
            row for row in own if all(_is_part(extra[k], row[k]) for k in axes if k in extra)
        ]
        for row in fitting:
            row.update({key: extra[key] for key in extra if key not in axes})
        if not fitting:
            added.append(dict(extra))
    return (own + added)[:_MAX_ROWS] or [{}]


def flat(row: Any, prefix: str = "") -> dict[str, str]:
    """The values that are known, as a job's name lists them."""
    if isinstance(row, dict | list):
        items = row.items() if isinstance(row, dict) else enumerate(row)
        return {k: v for key, item in items for k, v in flat(item, f"{prefix}.{key}").items()}
    return {} if row is UNKNOWN or not text(row) else {prefix[1:]: text(row)}


def _is_part(part: Any, whole: Any) -> bool:
    if isinstance(part, dict):
        return all(key in mapping(whole) and _is_part(part[key], whole[key]) for key in part)
    return flat(part) == flat(whole)
