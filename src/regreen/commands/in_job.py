"""`regreen ci in-job`: fixing a job from its own last step, where its set-up is in place."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from regreen.commands.ci import Offer, Report, offer_of, report_of
from regreen.commands.fix import fix
from regreen.errors import InputError
from regreen.repair.request import Caller, Request
from regreen.repo.checkout import settings_of
from regreen.repo.repository import open_repository
from regreen.workflow import in_place
from regreen.workflow.find import running_job
from regreen.workflow.plan import plan_whole


def in_job(matrix: str, progress: Callable[[str], None]) -> tuple[Offer, Report]:
    """It needs no token and no log: the job's checks run again until one is red."""
    with open_repository(Path.cwd()) as repository:
        root = repository.root
        job = running_job(repository.working_tree(), os.environ, matrix)
        head = repository.tree(_head_commit())
        ports = {port for service in job.services for port, _ in service.ports}
        flags: dict[str, object] = {"trust_settings": True}  # its code has run in this job already
        flags["host_ports"] = sorted({*settings_of(root, flags).host_ports, *ports})
        plan = in_place(plan_whole(job, settings_of(root, flags)), os.environ)
        request = Request(repo=str(root), commit=head.commit, job=job.title, flags=flags)
        result = fix(request, Caller(progress=progress, inside=plan))
        offer = offer_of(result)
        if result.outcome == "already_green":
            said = (
                "The job's checks pass when they run again: another step failed, or one is flaky."
            )
            offer = Offer("retry", f"{said} {result.message}")
        elif result.outcome == "fixed" and result.patch and (words := result.pull_request):
            tree = head.apply(result.patch).id
            offer = replace(
                offer, patch=result.patch, tree=tree, title=words.title, body=words.body
            )
            offer = replace(offer, draft="restore" in result.proposers)
    return report_of(offer, result)


def _head_commit() -> str:
    """A request's job may have checked out a merge, and the patch is for the branch."""
    head = os.environ.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", "")
    if path := os.environ.get("GITHUB_EVENT_PATH"):
        try:
            event = json.loads(Path(path).read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"GITHUB_EVENT_PATH names no event: {error}") from error
        head = event.get("pull_request", {}).get("head", {}).get("sha", "")
    return head if re.fullmatch(r"[0-9a-f]{40,64}", head) else "HEAD"
