"""Jobs of .gitlab-ci.yml. Each line of a script is a step, as in the log."""

from collections.abc import Iterator
from string import Template
from typing import Any

from regreen.repo.trees import Tree
from regreen.workflow.job import JobStep, WorkflowJob, listed, mapping, read_yaml, text
from regreen.workflow.scripts import sets_up_shell

_PATH = ".gitlab-ci.yml"
_MAX_DEPTH = 4


def jobs(tree: Tree) -> Iterator[WorkflowJob]:
    document = _with_includes(tree)
    inherited = {key: document.get(key) for key in ("before_script", "services", "variables")}
    inherited |= mapping(document.get("default"))
    for name in document:
        job = _merged(inherited, _extended(document, name))
        if "script" in job and not name.startswith("."):
            services = listed(job.get("services"))
            yield WorkflowJob(
                _PATH,
                names=(name,),
                steps=tuple(_steps(document, job)),
                services=tuple(text(mapping(item).get("name") or item) for item in services),
                deploys="environment" in job or text(job.get("stage")) in ("deploy", "release"),
            )


def _with_includes(tree: Tree) -> dict[Any, Any]:
    document = read_yaml(tree, _PATH)
    for include in listed(document.get("include")):
        path = text(mapping(include).get("local") or include).lstrip("/")
        document = _merged(read_yaml(tree, path), document)
    return document


def _extended(document: dict[Any, Any], name: object, depth: int = 0) -> dict[Any, Any]:
    job = mapping(document.get(text(name)))
    parents: dict[Any, Any] = {}
    for parent in listed(job.get("extends")) if depth < _MAX_DEPTH else ():
        parents = _merged(parents, _extended(document, parent, depth + 1))
    return _merged(parents, job)


def _merged(lower: dict[Any, Any], upper: dict[Any, Any]) -> dict[Any, Any]:
    both = [key for key in upper if isinstance(upper[key], dict) and mapping(lower.get(key))]
    return lower | upper | {key: mapping(lower[key]) | mapping(upper[key]) for key in both}


def _steps(document: dict[Any, Any], job: dict[Any, Any]) -> Iterator[JobStep]:
    env: dict[str, str] = {}
    for name, value in mapping(job.get("variables")).items():
        env[name] = Template(text(mapping(value).get("value") or value)).safe_substitute(env)
    env = {name: value for name, value in env.items() if "$" not in value}
    preamble: tuple[str, ...] = ()
    for line in _lines(document, [job.get("before_script"), job["script"]]):
        if sets_up_shell(line) and "&&" not in line and "\n" not in line:
            preamble += (line,)
        else:
            yield JobStep(line, line, "bash", env=env, preamble=preamble)


def _lines(document: dict[Any, Any], value: object, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str):
        yield value.strip()
    elif isinstance(value, list) and depth < _MAX_DEPTH:
        # `!reference [.job, script]` arrives as a plain list of two names.
        target = mapping(document.get(text(value[0]))) if len(value) == 2 else {}
        for item in listed(target[value[1]]) if target and text(value[1]) in target else value:
            yield from _lines(document, item, depth + 1)
