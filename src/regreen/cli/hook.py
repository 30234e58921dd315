"""`regreen hook`: `check` as Claude Code's hooks and as git's."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import click

from regreen.cli.output import json_option, print_json, say
from regreen.commands import hook
from regreen.commands.agent_output import verdict
from regreen.errors import InputError, RegreenError
from regreen.redact import Redactor
from regreen.repo.checkout import root_around

_BUDGET = 1200  # tokens; Claude Code takes 10,000 characters of a hook's output
_WORDS = click.argument("words", nargs=-1, metavar="[-- COMMAND...]")
_OPTIONS_FIRST = {"allow_interspersed_args": False}


@click.group("hook", epilog="Example: regreen hook claude -- pytest")
def command() -> None:
    """Run check when an agent stops or a commit is made. See docs/agents.md."""


@command.command(epilog="Example: regreen hook claude -- pytest", context_settings=_OPTIONS_FIRST)
@click.option("--base", metavar="REF", help="Default: the commit at SessionStart, else HEAD.")
@json_option
@_WORDS
def claude(base: str | None, as_json: bool, words: tuple[str, ...]) -> None:
    """Claude Code's Stop and SessionStart hook. It reads the event on stdin and answers in JSON.

    A change that weakens a check is turned back with the reason. With a COMMAND, so is one
    whose green does not hold.
    """
    try:
        answer = _answer(_event(), base, words)
    except RegreenError as error:  # exit code 2 would keep the agent from ever stopping
        answer = {"systemMessage": Redactor().redact(f"regreen could not check the work: {error}")}
    print_json(answer)


def _event() -> dict[str, Any]:
    try:
        return dict(json.loads("" if sys.stdin.isatty() else sys.stdin.buffer.read()))
    except (ValueError, TypeError) as error:
        raise InputError("stdin holds no hook's JSON: see docs/agents.md") from error


def _answer(event: dict[str, Any], base: str | None, words: tuple[str, ...]) -> dict[str, str]:
    here = Path(str(event.get("cwd") or "."))
    if (root := root_around(here)) is None:
        raise InputError(f"{here} is not in a git repository")
    session = hook.Session(root, str(event.get("session_id")))
    if event.get("hook_event_name") == "SessionStart":
        hook.begin(session)
        return {}
    # The command belongs where the agent was started, not wherever it has since changed to.
    project = Path(os.environ.get("CLAUDE_PROJECT_DIR") or root).resolve()
    result = hook.at_stop(session, project if project.is_relative_to(root) else root, base, words)
    is_new = hook.is_new(session, result.findings if result else ())
    if result is None or result.outcome == "passed":
        return {}
    if is_new or (result.outcome == "blocked" and not event.get("stop_hook_active")):
        return {"decision": "block", "reason": verdict(result, _BUDGET)}
    # The agent has heard this already and stops anyway, so the user hears of it.
    return {"systemMessage": verdict(result, _BUDGET, advice=False)}


@command.command(
    "pre-commit", epilog="Example: regreen hook pre-commit", context_settings=_OPTIONS_FIRST
)
@click.option(
    "--allow", multiple=True, type=click.Choice(["test_change"]), help="Ask no person for it."
)
@json_option
@_WORDS
def pre_commit(allow: tuple[str, ...], as_json: bool, words: tuple[str, ...]) -> int:
    """Judge what is staged against HEAD. Exits as check does, so only a pass lets git commit."""
    result = hook.at_commit(words, {"allow": allow or None})
    if as_json:
        print_json(result or {"outcome": "passed", "findings": []})
    elif result and result.outcome != "passed":
        say(verdict(result, _BUDGET))
    return result.exit_code if result else 0
