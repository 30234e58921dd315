"""Jobs of GitHub Actions workflows."""

import itertools
import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any

from regreen.repo.trees import Tree
from regreen.workflow.job import JobStep, WorkflowJob, listed, mapping, parse_yaml, read_yaml, text

EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")
_ROOT = re.compile(r"\$\{\{\s*github\.workspace\s*\}\}")
_WORKFLOW = re.compile(r"\.(?:github|gitea|forgejo)/workflows/[^/]+\.ya?ml")
_ACTION = re.compile(r"\./(.+?)/?")
_USUALLY_TRUE = re.compile(r"\s*(?:success\(\)|always\(\)|!\s*cancelled\(\))?\s*")
_COMPARISON = re.compile(r"\s*(matrix\.[\w.-]+)\s*([=!]=)\s*'([^']*)'\s*")
_RUNNER_PATHS = re.compile(r"\$\{?(GITHUB_(?:WORKSPACE|OUTPUT|ENV|PATH|STEP_SUMMARY))\b")
_AFTER_FAILURE = re.compile(r"(?:always|failure|cancelled)\(\)")
_CHANGES = ("push", "pull_request", "merge_group")
_MAX_ROWS = 256  # GitHub's own limit


def jobs(tree: Tree) -> Iterator[WorkflowJob]:
    for path in filter(_WORKFLOW.fullmatch, tree.entries):
        workflow = read_yaml(tree, path)
        for key, value in mapping(workflow.get("jobs")).items():
            job = mapping(value)
            steps = [part for step in listed(job.get("steps")) for part in _expand(tree, step)]
            services = mapping(job.get("services")).items()
            rows = _matrix_rows(mapping(mapping(job.get("strategy")).get("matrix")))
            names = {name for row in rows for name in row}
            for row in rows:
                known = {f"matrix.{name}": row.get(name, "") for name in names}
                yield WorkflowJob(
                    path,
                    names=(key, _fill(text(job.get("name")) or key, known)),
                    steps=tuple(_step(step, job, workflow, known) for step in steps),
                    services=tuple(text(mapping(s).get("image")) or name for name, s in services),
                    deploys=bool(re.search("prod|pages|pypi|release", str(job.get("environment")))),
                    matrix=tuple(row.values()),
                )


def testing_workflows(files: Mapping[str, bytes]) -> list[str]:
    """The names of those that run on a change, as a `workflow_run` trigger has to give them."""
    names = []
    for path, content in files.items():
        workflow = parse_yaml(content)
        if any(event in workflow.get("on", "") for event in _CHANGES):
            names.append(text(workflow.get("name")) or path)
    return list(dict.fromkeys(names))


def waits_for_failures(workflow: str, name: str) -> bool:
    """Whether the job of that name needs others, and runs even when they are red."""
    defined = mapping(parse_yaml(workflow.encode()).get("jobs"))
    return any(
        job.get("name", key) == name
        and "needs" in job
        and _AFTER_FAILURE.search(text(job.get("if")))
        for key, job in zip(defined, map(mapping, defined.values()), strict=True)
    )


def _expand(tree: Tree, value: object) -> list[dict[Any, Any]]:
    """A step, or the steps of the repository's own composite action that it uses."""
    step = mapping(value)
    if local := _ACTION.fullmatch(text(step.get("uses"))):
        action = read_yaml(tree, f"{local[1]}/action.yml")
        action = action or read_yaml(tree, f"{local[1]}/action.yaml")
        inherited = {key: step[key] for key in ("if", "env") if key in step}
        parts = listed(mapping(action.get("runs")).get("steps"))
        return [inherited | mapping(part) for part in parts] or [step]
    return [step]


def _matrix_rows(matrix: dict[Any, Any]) -> list[dict[str, str]]:
    axes = {k: v for k, v in matrix.items() if k not in ("include", "exclude") and type(v) is list}
    product = itertools.islice(itertools.product(*axes.values()), _MAX_ROWS)
    rows = [dict(zip(axes, values, strict=True)) for values in product] if axes else []
    for extra in map(mapping, listed(matrix.get("include"))):
        fitting = [row for row in rows if all(row.get(k) == extra[k] for k in extra.keys() & axes)]
        for row in fitting if axes else ():
            row.update(extra)
        if not (fitting and axes):
            rows.append(extra)
    return [_flat(row) for row in rows] or [{}]


def _flat(row: dict[str, Any]) -> dict[str, str]:
    nested = {f"{k}.{inner}": item for k, v in row.items() for inner, item in mapping(v).items()}
    return {key: value for key, value in (row | nested).items() if isinstance(value, str)}


def _step(
    step: dict[Any, Any], job: dict[Any, Any], workflow: dict[Any, Any], known: dict[str, str]
) -> JobStep:
    env: dict[str, str] = {}
    options: dict[Any, Any] = {}
    for level in (workflow, job, step):
        env |= {name: _fill(text(v), known) for name, v in mapping(level.get("env")).items()}
        known = known | {f"env.{name}": value for name, value in env.items()}
        options |= mapping(mapping(level.get("defaults")).get("run"))
    options |= step
    condition = text(step.get("if"))
    if text(step.get("continue-on-error")) == "true":
        condition = "its failure does not count"
    directory = _ROOT.sub(".", _fill(text(options.get("working-directory")), known)) or "."
    # Paths in a step start at its own directory, which need not be the root.
    root = posixpath.relpath(".", directory)
    env = {name: _ROOT.sub(root, value) for name, value in env.items()}
    script = _ROOT.sub(root, _fill(text(step.get("run")), known)).strip() or None
    for name in _RUNNER_PATHS.findall(script or ""):  # a write to an unset one would fail the step
        env[name] = root if name == "GITHUB_WORKSPACE" else os.devnull
    return JobStep(
        name=_fill(text(step.get("name") or step.get("uses")), known) or script or "",
        script=script,
        shell=text(options.get("shell")),
        directory=directory,
        env={name: value for name, value in env.items() if not EXPRESSION.search(value)},
        condition=None if _holds(condition, known) else condition,
    )


def _holds(condition: str, known: dict[str, str]) -> bool:
    """Beyond the usual ones, only comparisons with this row of the matrix can be decided."""

    def is_true(part: str) -> bool:
        if (found := _COMPARISON.fullmatch(part)) and found[1] in known:
            return (known[found[1]].lower() == found[3].lower()) == (found[2] == "==")
        return bool(_USUALLY_TRUE.fullmatch(part))

    return all(map(is_true, EXPRESSION.sub(r"\1", condition).split("&&")))


def _fill(template: str, known: dict[str, str]) -> str:
    return EXPRESSION.sub(lambda found: known.get(found[1], found[0]), template)
