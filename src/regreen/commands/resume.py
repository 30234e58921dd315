"""`fix --resume`: take up a run again, with the person's answer or to deliver its patch."""

from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from regreen.commands.fix import fix
from regreen.errors import InputError
from regreen.redact import MASK
from regreen.repair.handoff import Outdated, Packet
from regreen.repair.request import Caller, Request
from regreen.repair.result import FixResult
from regreen.repo.checkout import repository_name, root_around, settings_of
from regreen.scratch import scratch_dir
from regreen.trace import Store, StoredRun, open_store
from regreen.trace.entries import Json
from regreen.trace.next_steps import was_interrupted


def resume(run_id: str, answer: Request, caller: Caller) -> FixResult:
    """`answer` adds notes and flags to the stored request, and says what to do with a fix."""
    store = caller.store or open_store()
    stored = store.load(find_run(store, run_id, "handoff"))
    run_id, collected, left = stored.summary.id, stored.step("collect"), stored.step("handoff")
    result = stored.result or {}
    may_restart = stored.summary.kind == "fix" and was_interrupted(result) and answer.choose is None
    if not collected or not (left or may_restart):
        lacking = "nothing to take up" if answer.choose is None else "no options to choose from"
        raise InputError(f"run {run_id} left {lacking}: see regreen runs list")
    earlier = TypeAdapter(Request).validate_python(collected["request"])
    given = {name: value for name, value in answer.flags.items() if value is not None}
    replaced = {"model", "agent"} if given.keys() & {"model", "agent"} else set()
    flags = {name: value for name, value in earlier.flags.items() if name not in replaced} | given
    request = replace(
        earlier,
        command=answer.command or earlier.command,
        notes=(*earlier.notes, *answer.notes),
        job=answer.job or earlier.job,
        baseline=answer.baseline or earlier.baseline,
        flags=flags,
        choose=answer.choose,
        then=answer.then,
        green=None,
    )
    if MASK.search(repr((request.command, flags))):
        raise InputError(
            f"run {run_id}'s command held a secret, which was not stored: give it again"
        )
    if request.repo and not collected["remote"] and not Path(request.repo).is_dir():
        raise InputError(
            f"run {run_id} worked in {request.repo}, which is gone. "
            f"Its patch is kept: regreen runs show {run_id} --patch"
        )
    if _lacks_its_answer(result, answer, request):
        caller.progress(f"nothing is applied until run {run_id} has its answer: add --choose N")
        return TypeAdapter(FixResult).validate_python(result)
    with scratch_dir() as directory:
        if collected["remote"]:
            request = replace(request, target=collected["url"])
        elif collected["log"]:
            log = store.save(run_id, collected["log"], directory / "stored.log")
            request = replace(request, target=str(log))
        # A note may ask for another patch; without one, the patch in question is tried first.
        packet = TypeAdapter(Packet).validate_python(left) if left else None
        if packet and answer.choose is not None:
            packet = packet.choosing(answer.choose)
        elif packet and answer.notes and "allow" not in given:
            packet = replace(packet, patch=None)
        writer = store.resume(run_id)
        writer.reopen()
        try:
            return fix(request, replace(caller, store=store, run_id=run_id), packet)
        except Outdated as changed:
            writer.finish(result)  # nothing was tried, so what the run came to stands
            why = "its patch was applied" if result.get("applied") else f"{changed} since"
            raise InputError(f"run {run_id} cannot go on, as {why}: start a new run") from changed


def _lacks_its_answer(result: Json, answer: Request, request: Request) -> bool:
    """A bare --apply, where a second try could only come to the same question."""
    is_bare = replace(answer, flags=request.flags) == Request(flags=request.flags, then="apply")
    if not (is_bare and result.get("reason") == "undoes_change" and result.get("options")):
        return False
    root = root_around(Path(request.repo)) if request.repo else None
    settings = settings_of(root, request.flags, foreign=request.foreign)
    return not (settings.allow or settings.agent or settings.model)


def find_run(store: Store, name: str, step: str) -> str:
    """In a checkout, `last` is its own latest run that got as far as `step`."""
    if name != "last":
        return store.find(name)
    root = root_around(Path.cwd())
    # Not filtered by repository: a fix of another project's URL is named after that project.
    for summary in store.list("fix", limit=1000):
        run = store.load(summary.id)
        if run.step(step) and (root is None or _belongs_to(root, run)):
            return summary.id
    raise InputError("no stored run of this checkout can be taken up: see regreen runs list")


def _belongs_to(root: Path, run: StoredRun) -> bool:
    """It was started in this checkout, or in none and is not about another project."""
    ran_in = (run.step("collect") or {}).get("request", {}).get("repo")
    if not ran_in:
        return run.summary.repository in ("", repository_name(root))
    start = Path(ran_in).resolve()
    checkouts = (each for each in (start, *start.parents) if (each / ".git").exists())
    return next(checkouts, None) == root.resolve()
