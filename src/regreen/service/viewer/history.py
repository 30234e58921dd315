"""The history page. Its filters are kept in the address, and all that it shows follows them."""

from datetime import UTC, datetime
from typing import Annotated, get_args

from fastapi import Query, Request, Response

from regreen.errors import InputError
from regreen.service.viewer.render import page
from regreen.service.viewer.trends import LEGEND, trends
from regreen.trace import Store
from regreen.trace.store import DAY, Facet, Filters

RUNS_PER_PAGE = 50
Count = Annotated[int, Query(ge=0, le=10**12)]
_FACETS: tuple[Facet, ...] = get_args(Facet)


def history(request: Request, skip: Count = 0) -> Response:
    store: Store = request.state.store
    query = request.query_params
    given = {name: query[name] for name in ("q", *_FACETS, "from", "to") if query.get(name)}
    search, only = given.get("q", ""), _filters(given)
    runs = store.list(search, limit=RUNS_PER_PAGE + 1, offset=skip, **only)
    return page(
        request,
        "history.html",
        runs=runs[:RUNS_PER_PAGE],
        given=given,
        facets={facet: store.counts(facet, search, **only) for facet in _FACETS},
        newer=max(skip - RUNS_PER_PAGE, 0) if skip else None,
        older=skip + RUNS_PER_PAGE if len(runs) > RUNS_PER_PAGE else None,
        trends=trends(store, search, only),
        legend=LEGEND,
        actions=request.state.actions,
    )


def _filters(given: dict[str, str]) -> Filters:
    only: Filters = {}
    for facet in _FACETS:
        only[facet] = given.get(facet)
    if "from" in given:
        only["since"] = _midnight(given["from"])
    if "to" in given:
        only["before"] = _midnight(given["to"]) + DAY
    return only


def _midnight(day: str) -> float:
    try:
        return datetime.strptime(day, "%Y-%m-%d").replace(tzinfo=UTC).timestamp()
    except ValueError:
        raise InputError(f"{day!r} is no date: write it as 2026-01-31") from None
