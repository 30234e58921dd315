"""What a front end asks for, and the means that it provides."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from regreen.frozen import frozen

if TYPE_CHECKING:
    from regreen.proposers.protocol import Author
    from regreen.remote.collect import Access
    from regreen.remote.publish import Publication
    from regreen.trace import Store, ToolCall
    from regreen.workflow import JobPlan


@frozen
class Request:
    target: str | None = None  # a URL, a run id, OWNER/REPO[@BRANCH], a log file or "-"
    command: tuple[str, ...] = ()
    repo: str | None = None  # None: the checkout around the current directory, if there is one
    use_checkout: bool = True  # False: a remote target is always cloned into the cache
    commit: str | None = None
    baseline: str | None = None
    job: str | None = None
    green: str | None = None  # the log of a passing run
    budget: int = 2000  # tokens of the brief
    notes: tuple[str, ...] = ()  # the user's own words, oldest first
    choose: int | None = None  # the option to take, counted from 1, when a run is resumed
    flags: dict[str, Any] = field(default_factory=dict)  # settings, above all others
    foreign: bool = False  # the checkout is not the user's own, so neither are its settings
    then: Literal["show", "apply", "pr"] = "show"


@frozen
class Caller:
    """The defaults show nothing, agree to nothing, and take the rest from the environment."""

    progress: Callable[[str], None] = lambda _: None
    confirm: Callable[[str], bool] = lambda _: False  # may this untrusted command run?
    confirm_rerun: Callable[[str], bool] = lambda _: False
    approve: Callable[[Publication], bool] = lambda _: False
    proposer: Author | None = None  # in place of any model or agent that the settings name
    store: Store | None = None
    run_id: str | None = None
    access: Access | None = None
    answered: Sequence[ToolCall] = ()  # model calls of an interrupted start, to use again in order
    cache: Path | None = None  # for clones
    inside: JobPlan | None = None  # the CI job of which this process is the last step
