"""The commands that take a run's result further. The terminal and the pages show the same."""

import re
import shlex
import shutil

from regreen.settings import AGENTS, ALLOWABLE
from regreen.trace.entries import Json

Step = tuple[str, str]  # what it does, and the command

_LIMIT = re.compile(r"\b(max_[a-z]+) = ([\d.]+)")


def next_steps(result: Json) -> list[Step]:
    """For a result of `fix`, as it is stored."""
    run, outcome = result.get("run"), result.get("outcome")
    resume = f"regreen fix --resume {run}"
    if outcome == "fixed":
        is_delivered = result.get("applied") or (result.get("pull_request") or {}).get("url")
        return [] if is_delivered else [("Apply it", f"{resume} --apply")]
    if was_interrupted(result):
        return [("Start it again", resume)]
    if outcome == "not_fixed" and result.get("had_author"):
        return [("Try again with a hint", f'{resume} --note "..."')]
    if outcome == "not_fixed" and result.get("candidates"):
        return [("Try your agent", f"{resume} --agent {_agent_at_hand()}")]
    if outcome != "needs_person":
        return []
    choices = [
        (option_title(number, option.get("label", "")), f"{resume} --choose {number} --apply")
        for number, option in enumerate(result.get("options") or (), 1)
    ]
    return [*choices, *_answers(result, resume, has_options=bool(choices))]


def option_title(number: int, label: str) -> str:
    """What taking it does. Any doubt in the label's later sentences is shown with its patch."""
    return f"{number}. {label.partition('. ')[0]}"


def steps_after_explain(result: Json, target: str | None) -> list[Step]:
    """`target` names the same log or run again. Without one, the stored log is read."""
    log = f"regreen runs log {result.get('run')}"
    if result.get("passed") or result.get("retry"):
        return []
    if not result.get("failures"):
        return [("Read the log", log), ("Run the failing command", "regreen fix -- COMMAND")]
    fix = f"regreen fix {shlex.quote(target)}" if target else f"{log} | regreen fix -"
    if "://" in (target or "") or (result.get("step") or {}).get("command"):
        return [("Fix it", fix)]
    return [("Fix it, naming the command that printed this log", f"{fix} -- COMMAND")]


def was_interrupted(result: Json) -> bool:
    return result.get("error") == "interrupted"


def _agent_at_hand() -> str:
    return next(filter(shutil.which, AGENTS), AGENTS[0])


def _answers(result: Json, resume: str, *, has_options: bool) -> list[Step]:
    reason, message, run = result.get("reason"), result.get("message", ""), result.get("run")
    tell = ("Or tell an agent what to do", f'{resume} --agent {_agent_at_hand()} --note "..."')
    if result.get("had_author"):
        tell = ("Or try again with a hint", f'{resume} --note "..."')
    if reason == "budget" and (limit := _LIMIT.search(message)):
        more = 2 * float(limit[2])
        return [("Allow twice as much", f"REGREEN_{limit[1].upper()}={more:.12g} {resume}")]
    if has_options:
        return [tell]
    if reason in ALLOWABLE and result.get("patch"):
        return [("Accept it", f"{resume} --allow {reason} --apply"), tell]
    if reason == "approval" and "regreen publish" in message:
        return [("Open the pull request", f"regreen publish {run}")]
    if reason == "approval" and "--trust-fork" in message:
        return [("Run the fork's code", f"{resume} --trust-fork")]
    if result.get("patch"):
        return [("Take it unproved", f"regreen runs show {run} --patch | git apply"), tell]
    if reason in ("approval", "not_reproduced", "evidence_conflict", "unstable"):
        return [("Name a command that shows the failure", f"{resume} -- COMMAND")]
    return [("Answer", f'{resume} --note "..."')]
