import shlex
import shutil
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from regreen.cli.options import target_options
from regreen.cli.output import ask, choose, confirm, json_option, print_json, progress, status_line
from regreen.errors import InputError
from regreen.settings import AGENTS, ALLOWABLE

if TYPE_CHECKING:
    from regreen.repair.request import Caller, Request
    from regreen.repair.result import FixResult

_SETTINGS = ("model", "agent", "rounds", "max_cost", "timeout", "allow", "no_sandbox", "trust_fork")


class EndsInACommand(click.Command):
    """What follows `--` is the user's command, so that TARGET can be left out before it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        if args[split:] == ["--"]:
            raise click.UsageError("No command follows --, as in: regreen fix -- pytest.", ctx)
        if split == len(args) and not ctx.resilient_parsing:
            self._refuse_a_bare_command(ctx, args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["command"] = tuple(args[split + 1 :])
        return rest

    def _refuse_a_bare_command(self, ctx: click.Context, args: list[str]) -> None:
        options = (each for each in self.params if isinstance(each, click.Option))
        with_a_value = {name for each in options if not each.is_flag for name in each.opts}
        at = 0
        while at < len(args) and args[at].startswith("-"):
            at += 2 if args[at] in with_a_value else 1
        word = args[at] if at < len(args) else ""
        if shutil.which(word.partition(" ")[0]) and not Path(word[:255]).exists():
            meant = shlex.join([*args[:at], "--", *args[at:]])
            raise InputError(f"a command goes after --, as in: regreen fix {meant}")

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


@click.command(cls=EndsInACommand, epilog="Example: regreen fix --apply -- pytest")
@click.argument("target", required=False)
@target_options
@click.option("--agent", metavar="CMD", help=f"Your agent's command, or {', '.join(AGENTS)}.")
@click.option("--note", "notes", multiple=True, metavar="TEXT", help="Your word to the proposer.")
@click.option("--apply", is_flag=True, help="Write a proved patch into the checkout.")
@click.option("--pr", is_flag=True, help="Open a pull request with a proved patch.")
@click.option("--yes", is_flag=True, help="Approve the pull request without a prompt.")
@click.option("--rerun", is_flag=True, help="Rerun the failed jobs if a patch would not help.")
@click.option("--resume", metavar="ID", help="Take up a stopped run; answer it with --note.")
@click.option("--choose", type=int, metavar="N", help="With --resume: take option N.")
@click.option("--allow", multiple=True, type=click.Choice(ALLOWABLE), help="Ask no person for it.")
@click.option("--rounds", type=int, help="Patches that a model or agent may try. Default: 4.")
@click.option("--max-cost", type=float, metavar="USD", help="The spending cap. Default: 2.")
@click.option("--timeout", type=float, metavar="SECONDS", help="For one command. Default: 900.")
@click.option("--trust-fork", is_flag=True, help="Run a fork's code.")
@click.option("--no-sandbox", is_flag=True, help="Run the project's code unconfined.")
@click.option("-v", "--verbose", is_flag=True, help="Show every step, the log and the whole patch.")
@json_option
def command(
    apply: bool,
    pr: bool,
    yes: bool,
    rerun: bool,
    resume: str | None,
    verbose: bool,
    as_json: bool,
    **asked: Any,
) -> int:
    """Reproduce a failure in a sandbox, get a patch and prove it.

    TARGET is as for explain. With a COMMAND, that is what must turn green; else it is the failing
    step's. With only --job, that job of your workflows runs here. Your checkout changes only
    with --apply, or when you agree at a prompt.
    """
    from regreen.cli.fix_view import show_fix
    from regreen.cli.publish import approver
    from regreen.commands.fix import fix
    from regreen.repair.request import Caller, Request

    if apply and pr:
        raise click.UsageError("Choose --apply or --pr.")
    if yes and not pr:
        raise click.UsageError("--yes approves a pull request, so it needs --pr.")
    if resume and (asked["target"] or asked["repo"] or asked["commit"]):
        raise click.UsageError("--resume takes its target, --repo and --commit from the run.")
    if asked["choose"] is not None and not resume:
        raise click.UsageError("--choose answers a stopped run, so it needs --resume ID.")
    flags = {name: asked.pop(name) for name in _SETTINGS}
    given = {name: value for name, value in flags.items() if value is not False and value != ()}
    request = Request(**asked, flags=given, then="apply" if apply else "pr" if pr else "show")
    caller = Caller(progress, confirm, lambda question: rerun or confirm(question), approver(yes))
    with nullcontext() if verbose else status_line():
        result = _resume(resume, request, caller) if resume else fix(request, caller)
    if as_json:
        print_json(result)
        return result.exit_code
    show_fix(result, verbose=verbose)
    while answer := _answer_or_commands(result, request):
        with nullcontext() if verbose else status_line():
            asked_with, result = result, _resume(result.run, answer, caller)
        show_fix(result, verbose=verbose, after=asked_with)
    return result.exit_code


def _resume(run: str, request: "Request", caller: "Caller") -> "FixResult":
    from regreen.commands.resume import resume  # it loads pydantic, which a plain fix does without

    return resume(run, request, caller)


def _answer_or_commands(result: "FixResult", asked: "Request") -> "Request | None":
    """Whoever gives no answer at the prompt, or is not asked, gets the commands that go on."""
    from regreen.cli.fix_view import show_next

    answer = None
    try:
        answer = _answer(result, asked)
    finally:
        if answer is None:
            show_next(result)
    return answer


def _answer(result: "FixResult", asked: "Request") -> "Request | None":
    """What the person at the terminal says to the run's question."""
    from regreen.repair.request import Request
    from regreen.trace.next_steps import option_title

    if number := choose([option_title(n, each.label) for n, each in enumerate(result.options, 1)]):
        return Request(choose=number, then=_then(result, asked))
    if result.options or result.outcome != "needs_person":
        return None
    if result.reason in ALLOWABLE and result.patch and confirm("Accept it?"):
        allowed = (*asked.flags.get("allow", ()), result.reason)
        return Request(flags={"allow": allowed}, then=_then(result, asked))
    if result.reason == "spec_conflict" and (note := ask("Your answer (none to stop)")):
        return Request(notes=(note,), then=asked.then)
    return None


def _then(result: "FixResult", asked: "Request") -> Literal["show", "apply", "pr"]:
    """Whoever takes a patch for the files at hand usually wants it in them."""
    may_apply = asked.then == "show" and result.source.startswith("the working tree")
    return (
        "apply"
        if may_apply and confirm("Apply it to your files if it passes the full proof?")
        else asked.then
    )
