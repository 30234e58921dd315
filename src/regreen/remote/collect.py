"""Collect from a forge: from a target to evidence, the tested commit and the run's history."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from regreen.evidence import Evidence, Stop
from regreen.forges import Forge, connect
from regreen.forges.access import Access, Host
from regreen.forges.git import GitFailure
from regreen.forges.protocol import OWN_BRANCHES, CiJob, CiRun, PullRequest
from regreen.forges.targets import looks_like_target, parse_target
from regreen.frozen import frozen
from regreen.redact import Redactor
from regreen.remote.history import History, resolve_run
from regreen.remote.jobs import (
    LogReader,
    never_started,
    only_reports,
    passed_in_another_attempt,
    red_jobs,
)
from regreen.remote.red_run import GreenRun, JobGroup, RemoteRun, cause_of
from regreen.remote.reports import as_retry
from regreen.remote.source import Source, remotes_of, source_for
from regreen.repo.checkout import current_branch
from regreen.scratch import scratch_dir

__all__ = [
    "Access",
    "Collected",
    "Host",
    "RemoteRun",
    "is_remote_target",
    "open_remote",
    "rerun",
    "rerun_hint",
]

_FLAKY = "The same job passed on this commit in another attempt, so the failure is flaky."


@frozen
class Collected:
    run: RemoteRun
    root: Path | None
    cached: bool
    redactor: Redactor
    logs: dict[int, Path]  # by job; raw, and gone when the block ends


def is_remote_target(text: str) -> bool:
    if text.startswith(("http://", "https://")):
        return True
    if not looks_like_target(text) or Path(text).exists():
        return False
    # A mistyped path deserves "no such file", not a request to a forge.
    is_file_name = "@" not in text and Path(text).suffix in (".log", ".txt", ".gz", ".zip", ".xml")
    return not is_file_name


@contextmanager
def open_remote(
    target: str | None,
    checkout: Path | None,
    *,
    job: str | None = None,
    budget: int = 2000,
    need_source: bool = True,
    redactor_for: Callable[[Path | None], Redactor] = lambda _: Redactor(),
    access: Access | None = None,
    cache: Path | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Iterator[Collected]:
    access = access or Access.from_environment()
    nearby = list(remotes_of(checkout, access.hosts))
    wanted = parse_target(target, access, nearby, current_branch(checkout))
    with scratch_dir() as directory:
        with connect(wanted.project, access, progress) as forge:
            run = resolve_run(forge, wanted)
            jobs = forge.runs.jobs(run)
            red = red_jobs(jobs, job or wanted.job)
            if not red:
                never_started(
                    run, jobs, Redactor()
                )  # say that it is not red before cloning anything
            progress(f"reading run {run.id} of {forge.project.path}: {len(red)} red job(s)")
            source, notes = None, []
            try:
                source = source_for(forge.git, run.head, checkout, cache)
            except GitFailure as error:
                if need_source:
                    raise
                notes.append(f"The source was not read: {error}.")
            root = source.root if source else None
            reader = LogReader(forge.runs, directory, redactor_for(root), budget)
            collector = _Collector(forge, run, jobs, reader, source, notes)
            remote = collector.collect(red, named=bool(job or wanted.job))
        logs = {member.id: reader.logs[member.id] for member in red if member.id in reader.logs}
        cached = bool(source and source.cached)
        yield Collected(remote, root, cached, reader.redactor, logs)


def rerun(run: RemoteRun, access: Access | None = None) -> None:
    with connect(run.project, access) as forge:
        forge.require_token("a rerun")
        forge.runs.rerun(run.id)


def rerun_hint(run: RemoteRun) -> str:
    return f"To run the failed jobs again: regreen fix {run.url} --rerun"


@dataclass
class _Collector:
    forge: Forge
    run: CiRun
    jobs: list[CiJob]
    reader: LogReader
    source: Source | None
    notes: list[str]
    green_log: Path | None = None

    def collect(self, red: list[CiJob], named: bool) -> RemoteRun:
        run, reader = self.run, self.reader
        grouped = self._without_reporters(reader.grouped(red, named)) if red else []
        primary, evidence = (grouped[0][0][0], grouped[0][1]) if red else (None, None)
        head, commit = self._commits(primary, evidence)
        ancestors = self.source.ancestors(commit) if self.source else frozenset()
        pull = self._pull_request()
        base = pull.base if pull else self.forge.pulls.default_branch()
        history = History(self.forge.runs, run, base)
        green = self._green(history.last_green(ancestors), primary, ancestors)
        flaky = bool(primary and passed_in_another_attempt(primary, self.jobs))
        behind = None
        if primary and evidence:
            behind = self._behind(history, ancestors, primary, evidence)
            grouped[0] = (grouped[0][0], self._primary_evidence(primary, evidence, flaky))
        groups = [reader.described(n, *group, run, self.jobs) for n, group in enumerate(grouped)]
        groups = groups or [never_started(run, self.jobs, reader.redactor)]
        moved = self._moved(head)
        stop = self._stop(None if flaky else history.recovery()) or behind
        notes = (*_about_groups(groups), *self.notes, *([stop.message] if stop else []))
        return RemoteRun(
            project=self.forge.project,
            run=run,
            head=head,
            commit=commit,
            pull_request=pull.number if pull else None,
            base_branch=base,
            groups=tuple(groups),
            green=green,
            flaky=flaky,
            moved=moved,
            notes=tuple(map(reader.redactor.redact, notes)),
            stop=stop,
        )

    def _without_reporters(
        self, grouped: list[tuple[list[CiJob], Evidence]]
    ) -> list[tuple[list[CiJob], Evidence]]:
        if len(grouped) == 1 or self.source is None:
            return grouped
        workflow, kept = self.source.read(self.run.head, self.run.workflow_path), grouped[:1]
        for jobs, evidence in grouped[1:]:
            if all(only_reports(job, evidence, workflow) for job in jobs):
                self.notes.append(f"{jobs[0].name} waits for other jobs, and is red as they are.")
            else:
                kept.append((jobs, evidence))
        return kept

    def _commits(self, primary: CiJob | None, evidence: Evidence | None) -> tuple[str, str]:
        """The branch's commit, and the one that was tested."""
        run, named = self.run, evidence.commit if evidence else None
        if self.source is None:
            return run.head, named if named and run.on_merge else run.head
        if run.head_is_merge:
            return self.source.parents(run.head)[-1], run.head
        commit = self.source.tested(run, named, self.reader.logs.get(primary.id if primary else 0))
        if named and not commit.startswith(named):
            used = f"the run's own {commit[:12]}" if commit == run.head else "the merge, rebuilt"
            self.notes.append(f"The log names commit {named[:12]}; regreen reads {used}.")
        return run.head, commit

    def _pull_request(self) -> PullRequest | None:
        if self.run.pull_request:
            return self.forge.pulls.pull(self.run.pull_request)
        pulls = self.forge.pulls.from_branch(self.run.branch, self.run.fork)
        exact = (pull for pull in pulls if pull.head == self.run.head and self.run.on_merge)
        return next(exact, None) or next((pull for pull in pulls if pull.state == "open"), None)

    def _green(
        self, green: CiRun | None, primary: CiJob | None, ancestors: frozenset[str]
    ) -> GreenRun | None:
        if green is None:
            return None
        job = primary and self.reader.counterpart(primary, green, "green")
        self.green_log = self.reader.logs[job.id] if job else None
        commit = None
        # A later commit of the base branch is no baseline: its changes would read as undone.
        usable = green.branch == self.run.branch or green.head in ancestors
        if self.source and usable and self.source.obtain(green.head):
            named = self.reader.read(job).commit if job and green.on_merge else None
            commit = self.source.tested(green, named, self.green_log)
        return GreenRun(green.id, green.url, green.branch, commit)

    def _primary_evidence(self, primary: CiJob, evidence: Evidence, flaky: bool) -> Evidence:
        if self.green_log:
            evidence = self.reader.read(primary, self.green_log)
        if flaky:
            self.notes.append(_FLAKY)
            return as_retry(evidence, _FLAKY, self.reader.budget)
        return evidence

    def _behind(
        self, history: History, ancestors: frozenset[str], primary: CiJob, evidence: Evidence
    ) -> Stop | None:
        """Whether the failure came with the base branch, which may have fixed it since."""
        inherited = history.inherited(ancestors) if ancestors else None
        job = inherited and self.reader.counterpart(primary, inherited[0], "red")
        if not inherited or not job or cause_of(self.reader.read(job)) != cause_of(evidence):
            return None
        (red, fixed), base = inherited, history.base_branch
        if fixed is None:
            self.notes.append(f"{base} fails in the same way ({red.url}), so fix it there.")
            return None
        return Stop(
            None,
            f"The failure came with {base}, which is green again ({fixed.url}): "
            f"update {self.run.branch} from {base} instead of patching it.",
            "not_fixed",
        )

    def _moved(self, head: str) -> bool:
        if self.run.fork:
            self.notes.append(f"The branch belongs to a fork ({self.run.fork}).")
        if self.source is None or self.run.fork:
            return False
        try:
            tip = self.source.tip(self.run.branch)
        except GitFailure:  # the checkout had the commit; publishing asks again
            return False
        if tip != head:
            now = f"has moved on to {tip[:12]}" if tip else "is not a branch now"
            self.notes.append(f"{self.run.branch} {now}; this run is about {head[:12]}.")
        return tip != head

    def _stop(self, recovery: Stop | None) -> Stop | None:
        branch = self.run.branch
        if branch.startswith(OWN_BRANCHES):
            said = f"{branch} is regreen's own branch, and it does not patch its own patches."
            return Stop(None, f"{said} Review or close that pull request.", "not_fixed")
        return recovery


def _about_groups(groups: list[JobGroup]) -> Iterator[str]:
    if groups[0].shared:
        yield groups[0].shared
    for group in groups[1:]:
        more = f" and {len(group.jobs) - 1} more" if len(group.jobs) > 1 else ""
        yield f"Red for another cause: {group.jobs[0].name}{more}: {group.evidence.observation}"
