"""Finding a job: by its id, by its name, or by a step that a log shows."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from regreen.ecosystems.commands import launched, purposes
from regreen.ecosystems.setup import runtimes
from regreen.errors import InputError
from regreen.evidence import Step, StepId
from regreen.frozen import frozen
from regreen.repo.repository import Repository
from regreen.repo.trees import Tree
from regreen.shell import calls
from regreen.workflow import gitlab
from regreen.workflow.documents import Unreadable
from regreen.workflow.expressions import TEMPLATE
from regreen.workflow.github import jobs as github
from regreen.workflow.github.matrix import flat
from regreen.workflow.github.scope import words_of
from regreen.workflow.job import JobStep, Tool, WorkflowJob

COLLAPSED = " # collapsed multi-line command"
_MAX_JOBS = 20_000
_WORD = r"\w[\w.+:@/=,-]*"


@frozen
class Workflows:
    jobs: tuple[WorkflowJob, ...]
    problems: tuple[str, ...]  # with files and jobs that cannot be read


def workflows_of(tree: Tree) -> Workflows:
    return _workflows(tree.repository, tree.id, tree.commit)


@lru_cache(maxsize=16)
def _workflows(repository: Repository, id: str, commit: str | None) -> Workflows:
    tree = Tree(repository, id, commit)
    jobs, problems = [], []
    for path in filter(is_read, tree.entries):
        try:
            read = gitlab.jobs if path == gitlab.PIPELINE else github.jobs
            for job in islice(read(tree, path), _MAX_JOBS):
                if isinstance(job, WorkflowJob):
                    jobs.append(job)
                else:
                    problems.append(str(job))
        except Unreadable as error:
            problems.append(str(error))
    return Workflows(tuple(jobs), tuple(dict.fromkeys(problems)))


def is_read(path: str) -> bool:
    return path == gitlab.PIPELINE or bool(github.WORKFLOW.fullmatch(path))


def job_of(tree: Tree, step: StepId) -> WorkflowJob | None:
    """As it was when the step was chosen. `tree` is any tree of the repository."""
    return _shown_as(tree.repository, replace(step, index=0))


@lru_cache(maxsize=64)
def _shown_as(repository: Repository, step: StepId) -> WorkflowJob | None:
    job = same_job(_workflows(repository, step.tree, step.commit), step)
    return job and replace(job, shown=step.shown, held=step.held)


def same_job(workflows: Workflows, step: StepId) -> WorkflowJob | None:
    return next((j for j in workflows.jobs if (j.path, j.id) == (step.path, step.job)), None)


def job_named(tree: Tree, name: str, is_at_hand: Callable[[Tool], bool]) -> WorkflowJob:
    """By its key, by the name that CI shows, or by either after `FILE:`. Of several rows, the
    one that suits this machine."""
    workflows = workflows_of(tree)
    file, _, bare = name.partition(":")
    in_file = [job for job in workflows.jobs if file in (job.path, job.path.rpartition("/")[2])]
    jobs, wanted = (in_file, bare.strip()) if in_file else (workflows.jobs, name)
    named = [job for job in jobs if _is_called(job, wanted)]
    if not named:
        theirs = (job for job in jobs if "regreen" not in f"{job.path} {job.key}")
        keys = _names_of(sorted(theirs, key=lambda job: not job.on_change))
        choice = f"choose one of {', '.join(keys[:20])}" if keys else "give the command after --"
        unread = "".join(f" {problem}." for problem in workflows.problems[:3])
        raise InputError(f"no workflow here has a job named {name!r}: {choice}.{unread}")

    best = max(map(_standing, named))
    named = [job for job in named if _standing(job) == best]
    if len(paths := dict.fromkeys(job.path for job in named)) > 1:
        choice = ", ".join(_in_its_file(path, wanted) for path in paths)
        raise InputError(f"several workflows have a job named {wanted!r}: choose one of {choice}.")
    return _chosen(max(named, key=lambda job: _suits(job, is_at_hand)), wanted)


def another_row(job: WorkflowJob, is_at_hand: Callable[[Tool], bool]) -> WorkflowJob | None:
    """Of its matrix, the last that suits this machine: matrices list old versions first."""
    rows = [
        row
        for row in workflows_of(job.tree).jobs
        if (row.path, row.key) == (job.path, job.key) and row.title != job.title
        if not row.obstacle and _suits(row, is_at_hand)[0]
    ]
    return rows[-1] if rows else None


def _suits(job: WorkflowJob, is_at_hand: Callable[[Tool], bool]) -> tuple[bool, bool]:
    tools = (tool for step in job.steps if step.runs for tool in step.tools if tool.version)
    # A step may install its runtime itself, and then only the row shows the version.
    is_named = any(is_at_hand(Tool("", v)) for v in job.matrix.values() if v[:1].isdigit())
    return all(map(is_at_hand, tools)), is_named


def _standing(job: WorkflowJob) -> tuple[bool, bool, bool]:
    """A job that checks each change is the one meant, not a release's of the same name."""
    checks = any(step.purposes & {"lint", "test"} for step in job.steps if step.runs)
    return not job.obstacle, job.on_change, checks


def _names_of(jobs: Sequence[WorkflowJob]) -> list[str]:
    places = dict.fromkeys((job.path, job.key) for job in jobs)
    files = Counter(key for _, key in places)
    return [key if files[key] == 1 else _in_its_file(path, key) for path, key in places]


def _in_its_file(path: str, name: str) -> str:
    return f"{path.rpartition('/')[2]}:{name}"


def running_job(tree: Tree, env: Mapping[str, str], matrix: str) -> WorkflowJob:
    """The job whose variables these are. GitHub's say nothing of the row, so that comes as JSON."""
    name = env.get("GITHUB_JOB") or env.get("CI_JOB_NAME")
    if not name:
        raise InputError("this is a step for a CI job: elsewhere, use regreen fix --job NAME")
    try:
        row = flat(json.loads(matrix or "null"))
    except ValueError as error:
        raise InputError(f"--matrix is not JSON: {error}") from error

    def fit(job: WorkflowJob) -> tuple[bool, int]:
        is_in_file = f"/{job.path}@" in env.get("GITHUB_WORKFLOW_REF", "")
        return is_in_file, len(row.items() & job.matrix.items())

    forge = "github" if env.get("GITHUB_JOB") else "gitlab"
    jobs = [job for job in workflows_of(tree).jobs if job.forge == forge]
    named = [j for j in jobs if name == (j.title if forge == "gitlab" else j.key.split(" / ")[-1])]
    job = max(named, key=fit) if named else job_named(tree, name, lambda _: True)
    if row and isinstance(job, github.GitHubJob) and job.has_computed_row:
        return replace(job, scope=replace(job.scope, row=json.loads(matrix)))
    return job


def _is_called(job: WorkflowJob, name: str) -> bool:
    names = {job.title, job.key, *job.key.split(" / "), *re.split(r" / | \(|: \[", job.title)[:1]}
    names.add(f"{job.key} ({', '.join(job.matrix.values())})")  # as if it had no `name:`
    if name.lower() in map(str.lower, names):
        return True
    return _is_computed(job) and bool(_fit_of_name(job, name)[1])


def step_in_log(
    tree: Tree, script: str, step: Step | None, shown: str, versions: Mapping[str, str]
) -> tuple[WorkflowJob, int] | None:
    """The step with that script, or else the one that uses the action that the log names."""

    def fit(match: tuple[WorkflowJob, int]) -> tuple[int, ...]:
        job, held = match[0], match[0].steps[match[1]]
        env, directory = (held.command.env, held.command.directory) if held.command else ({}, "")
        return (
            *_fit_of_name(job, shown),
            len(TEMPLATE.sub("", held.script)) if "${{" in held.script else len(script),
            not held.is_off,
            sum(step.env.get(k) == v for k, v in env.items()) if step else 0,
            bool(step and (step.directory or "").endswith(directory.lstrip("./"))),
            step is not None and held.name == step.name,
            not job.obstacle,
            job.on_change,
            _fit_of_versions(job, versions),
            bool(action and held.purposes - {"install"}),
        )

    action = step.name.removeprefix("Run ") if step and not script else ""
    matches = [
        (job, index)
        for job in (workflows_of(tree).jobs if script or action else ())
        for index, held in enumerate(job.steps)
        if held.script and not held.is_borrowed
        if _is_that_action(held, action)
        or opens_with(job, held, script)
        or (script and words_from_log(held, script) is not None)
    ]
    job, index = max(matches, key=fit, default=(None, 0))
    # Steps under the same condition ran too.
    return (replace(_chosen(job, shown), held=job.steps[index].condition), index) if job else None


def words_from_log(held: JobStep, logged: str) -> dict[str, str] | None:
    """None if that is another script. Else the plain words that the log has for expressions: a log
    may give no shell and no path, so all other expressions are evaluated here."""
    written, logged = _squeezed(held.script), _squeezed(logged.replace("***", ""))
    parts, expressions = TEMPLATE.split(written)[::2], [m[0] for m in TEMPLATE.finditer(written)]
    if not expressions or not any(part.strip() for part in parts) or len(logged) > 10_000:
        return {} if written == logged else None
    pattern = re.escape(parts[0].strip())
    for number, (expression, part) in enumerate(zip(expressions, parts[1:], strict=True), 1):
        is_ours = re.search(r"\b(?:steps|env|needs|matrix)\.", expression)
        value = r"[^\n]*?" if is_ours else rf"(?:/?{_WORD})?"
        ending = r"\Z" if number == len(expressions) else ""
        pattern += rf"(?>\s*({value})\s*{re.escape(part.strip())}{ending})"
    found = re.fullmatch(pattern, logged)
    pairs = zip(expressions, found.groups(), strict=True) if found else ()
    plain = {e: word for e, word in pairs if re.fullmatch(_WORD, word) and _is_argument(held, e)}
    return plain if found else None


def _is_argument(held: JobStep, expression: str) -> bool:
    """Of a check, everywhere. A log chooses no program, and no package to fetch."""
    return held.script.count(expression) == sum(
        " ".join(launched(call.words)[1:]).count(expression)
        for call in calls(held.script)
        if frozenset() < purposes(call.words) <= {"lint", "test"}
    )


def opens_with(job: WorkflowJob, held: JobStep, logged: str) -> bool:
    """GitLab's log names a block of several lines by its first."""
    first, _, rest = held.script.partition("\n")
    return job.forge == "gitlab" and bool(rest) and first == logged.removesuffix(COLLAPSED)


def _is_that_action(held: JobStep, logged: str) -> bool:
    is_named = logged == held.name or logged.partition("@")[0] == held.action.partition("@")[0]
    return bool(logged and held.action) and is_named


def _chosen(job: WorkflowJob, shown: str) -> WorkflowJob:
    return replace(job, shown=shown) if _is_computed(job) else job


def _is_computed(job: WorkflowJob) -> bool:
    return isinstance(job, github.GitHubJob) and job.has_computed_row


def _fit_of_name(job: WorkflowJob, shown: str) -> tuple[bool, int, int]:
    """CI shows `name (values of the row)`, after `caller / ` in a workflow that another calls."""
    endings = (shown, shown.rpartition(" / ")[2])
    names = (job.key, re.split(r" \(|: \[|\$\{\{", job.title)[0])
    named = [len(name) for name in names if any(end.startswith(name) for end in endings)]
    words = words_of(shown)
    return job.title in endings, max(named, default=0), sum(v in words for v in job.matrix.values())


def _fit_of_versions(job: WorkflowJob, versions: Mapping[str, str]) -> int:
    """A log in a file may not name its row, and still show which Python or Node ran."""
    values = [value for value in job.matrix.values() if value[:1].isdigit()]
    return sum(
        runtime.series(versions[name]) in map(runtime.series, values)
        for name, runtime in runtimes().items()
        if name in versions
    )


def _squeezed(script: str) -> str:
    return "\n".join(" ".join(line.split()) for line in script.splitlines() if line.strip())
