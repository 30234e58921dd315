"""Jobs of .gitlab-ci.yml. Each line of a script is a step, as in the log."""

import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from regreen.ecosystems.actions import tools_in_image
from regreen.errors import InputError
from regreen.repo.trees import Tree
from regreen.workflow import scripts
from regreen.workflow.documents import Reference, Unreadable, listed, mapping, parse_documents, text
from regreen.workflow.job import (
    JobState,
    JobStep,
    Service,
    Tool,
    WorkflowJob,
    portable,
    why_not_here,
)

PIPELINE = ".gitlab-ci.yml"
_ROOT = "${CI_PROJECT_DIR}"
_VARIABLE = re.compile(r"\$\$|\$(\w+)|\$\{(\w+)\}")
_INPUT = re.compile(r"\$\[\[\s*inputs\.([\w-]+)[^\]]*\]\]")
_DEFAULTS = ("before_script", "services", "image", "cache")
_NO_JOBS = {"default", "include", "stages", "variables", "workflow", "spec", *_DEFAULTS}
# GitLab's own limits, but for the last two.
_MAX_FILES, _MAX_DEPTH, _MAX_ROWS, _MAX_LINES, _MAX_TEXT = 150, 11, 200, 2000, 100_000
_PREDEFINED = {
    "CI": "true",
    "GITLAB_CI": "true",
    "CI_PROJECT_DIR": _ROOT,
    "CI_COMMIT_BRANCH": "regreen",
    "CI_COMMIT_REF_NAME": "regreen",
    "CI_COMMIT_REF_SLUG": "regreen",
    "CI_PIPELINE_SOURCE": "push",
    "CI_PIPELINE_ID": "1",
    "CI_JOB_ID": "1",
    "CI_NODE_TOTAL": "1",
}


@dataclass(eq=False, kw_only=True)
class GitLabJob(WorkflowJob):
    lines: tuple[str, ...]
    variables: dict[str, str]
    predefined: dict[str, str]
    leaves_files: bool  # as artifacts, or in a cache
    after: Callable[[], Iterable["GitLabJob"]]  # the jobs whose files it gets

    @cached_property
    def _lasting(self) -> list[str]:
        """All lines share one shell."""
        return [scripts.lasting_part(line) for line in self.lines]

    @cached_property
    def _sources(self) -> list[tuple["GitLabJob", int]]:
        """Each step's job and line. Jobs that only install or build for this one run first."""
        makers = {job.key: job for job in self.after() if job._only_makes_files}
        return [(job, at) for job in (*makers.values(), self) for at in range(len(job.lines))]

    @cached_property
    def _only_makes_files(self) -> bool:
        purposes = {purpose for line in self.lines for purpose in scripts.purposes_of(line)}
        is_usual = self.leaves_files and self.on_change and not self.deploys
        return is_usual and bool(purposes) and purposes <= {"install", "build"}

    def _count(self) -> int:
        return 1 + len(self._sources)

    def _step(self, index: int, state: JobState | None) -> JobStep:
        if index == 0:
            tools = tuple(Tool(*each) for each in tools_in_image(self.image))
            return JobStep(self.image, tools=tools, is_off=not tools)
        job, at = self._sources[index - 1]
        line = job.lines[at]
        script = "\n".join([*filter(None, job._lasting[:at]), line])
        env = _rooted(job.variables, state) if state else job.variables
        command = self._command(index, script, "bash", ".", env)
        step = JobStep(line.partition("\n")[0], line, command=command, is_borrowed=job is not self)
        is_carried = job._lasting[at] == line and not step.purposes
        return replace(step, skipped=why_not_here(self, step), is_off=is_carried)

    def _fill(self, index: int, template: str, state: JobState) -> str:
        return template  # the shell expands the variables

    def _runner_variables(self, state: JobState) -> dict[str, str]:
        return _rooted(self.predefined, state)


def jobs(tree: Tree, path: str = PIPELINE) -> Iterator[WorkflowJob | InputError]:
    """Those of its child pipelines too. What cannot be read is given as the reason."""
    waiting, seen = [("", [{"local": path}], dict[str, Any]())], 0
    while waiting and (seen := seen + 1) <= _MAX_FILES:
        parent, includes, handed = waiting.pop(0)
        reader = _Includes(tree)
        document = reader.merged(includes)
        yield from reader.problems
        pipeline = _Pipeline(listed(document.get("stages")) or ["build", "test", "deploy"])
        for name in (name for name in document if name not in _NO_JOBS and name[:1] != "."):
            try:
                job = _inheriting(document, _extended(document, name))
                job["variables"] |= handed
                if (child := mapping(job.get("trigger")).get("include")) and parent.count("/") < 2:
                    waiting.append((f"{parent}{name}/", listed(child), job["variables"]))
                elif "script" in job:
                    after = partial(pipeline.before, job)
                    rows = list(_with_rows(tree, f"{parent}{name}", name, job, after))
                    pipeline.jobs.append((job, rows[0]))
                    yield from rows
            except Unreadable as error:
                yield Unreadable(f"{path}, job {name}: {error}")


@dataclass
class _Pipeline:
    stages: list[Any]
    jobs: list[tuple[dict[str, Any], GitLabJob]] = field(default_factory=list)

    def before(self, job: dict[str, Any]) -> list[GitLabJob]:
        """Those that it names, or else those of earlier stages."""
        named = job.get("dependencies", job.get("needs"))
        names = [mapping(each).get("job", each) for each in listed(named)]
        return [
            other
            for written, other in sorted(self.jobs, key=lambda pair: self._stage(pair[0]))
            if (self._stage(written) < self._stage(job) if named is None else other.key in names)
        ]

    def _stage(self, job: dict[str, Any]) -> int:
        order, stage = [".pre", *self.stages], job.get("stage", "test")
        return order.index(stage) if stage in order else len(order)


class _Includes:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._read: set[str] = set()
        self.problems: list[InputError] = []

    def merged(self, includes: list[Any]) -> dict[str, Any]:
        document: dict[str, Any] = {}
        for include in includes:
            for path in self._paths(include):
                inputs = mapping(mapping(include).get("inputs"))
                key = f"{path} {json.dumps(inputs)}"
                if key not in self._read and len(self._read) < _MAX_FILES:
                    self._read.add(key)
                    own = self._file(path, inputs)
                    below = self.merged(listed(own.get("include")))
                    document = _merged(document, _merged(below, own))
        return document

    def _paths(self, include: Any) -> list[str]:
        local = text(mapping(include).get("local", include)).removeprefix("./").lstrip("/")
        pattern = re.escape(local).replace(r"\*\*", ".*").replace(r"\*", "[^/]*")
        found = [path for path in self._tree.entries if re.fullmatch(pattern, path)]
        if not found and "template" not in mapping(include):
            named = local or text(next(iter(mapping(include).values()), ""))
            said = f"{PIPELINE} includes {named}, which is not in this repository"
            self.problems.append(Unreadable(said))
        return found

    def _file(self, path: str, inputs: dict[str, Any]) -> dict[str, Any]:
        *header, body = parse_documents(path, self._tree.read(path) or b"") or [None]
        if not header:
            return mapping(body)
        declared = mapping(mapping(mapping(header[0]).get("spec")).get("inputs"))
        defaults = {name: mapping(about).get("default") for name, about in declared.items()}
        return mapping(_with_inputs(body, defaults | inputs))


def _with_inputs(value: Any, inputs: dict[str, Any]) -> Any:
    if isinstance(value, dict):
        return {text(_with_inputs(k, inputs)): _with_inputs(v, inputs) for k, v in value.items()}
    if isinstance(value, list):
        return type(value)(_with_inputs(item, inputs) for item in value)
    if not isinstance(value, str):
        return value
    if whole := _INPUT.fullmatch(value):
        return inputs.get(whole[1])
    return _INPUT.sub(lambda found: text(inputs.get(found[1])), value)


def _merged(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    both = [key for key in upper if isinstance(upper[key], dict) and mapping(lower.get(key))]
    return lower | upper | {key: _merged(lower[key], upper[key]) for key in both}


def _extended(document: dict[str, Any], name: str) -> dict[str, Any]:
    """The job over all that it extends, with its references followed."""
    levels, waiting = [], [name]
    while waiting:
        levels.append(level := mapping(document.get(text(waiting.pop()))))
        waiting += listed(level.get("extends"))
        if len(levels) > _MAX_ROWS:
            raise Unreadable("its `extends` go round in a circle")
    job: dict[str, Any] = {}
    for level in reversed(levels):
        job = _merged(job, {key: _target(document, value) for key, value in level.items()})
    return job


def _target(document: dict[str, Any], value: Any) -> Any:
    for _ in range(_MAX_DEPTH):
        if not isinstance(value, Reference):
            return value
        keys, value = value, document
        for key in keys:
            value = mapping(value).get(text(key))
    raise Unreadable("a `!reference` refers to itself")


def _inheriting(document: dict[str, Any], job: dict[str, Any]) -> dict[str, Any]:
    def chosen(kind: str, values: dict[str, Any]) -> dict[str, Any]:
        wanted = mapping(job.get("inherit")).get(kind, True)
        return {k: v for k, v in values.items() if wanted is True or k in listed(wanted)}

    defaults = {key: document.get(key) for key in _DEFAULTS} | mapping(document.get("default"))
    variables = chosen("variables", mapping(_target(document, document.get("variables"))))
    variables |= mapping(job.get("variables"))
    whole = chosen("default", defaults) | job
    whole["variables"] = {name: _target(document, value) for name, value in variables.items()}
    for key in {"before_script", "script", "services", "rules"} & whole.keys():
        whole[key] = list(_flattened(document, whole[key]))
    return whole


def _flattened(document: dict[str, Any], value: Any) -> Iterator[Any]:
    waiting = [value]
    for _ in range(_MAX_LINES):
        if not waiting:
            return
        if isinstance(item := _target(document, waiting.pop()), list):
            waiting += reversed(item)
        elif item is not None:
            yield item
    raise Unreadable(f"a `!reference` refers to itself, or there are over {_MAX_LINES} lines")


def _with_rows(
    tree: Tree, id: str, name: str, job: dict[str, Any], after: Callable[[], list[GitLabJob]]
) -> Iterator[GitLabJob]:
    rows = list(itertools.islice(_rows(job.get("parallel")), _MAX_ROWS)) or [{}]
    lines = tuple(text(line).strip() for line in [*job.get("before_script", []), *job["script"]])
    for number, row in enumerate(rows, 1):
        title = f"{name}: [{', '.join(row.values())}]" if row else name
        commit = tree.commit or ""
        own = {"CI_COMMIT_SHA": commit, "CI_COMMIT_SHORT_SHA": commit[:8]}
        if "parallel" in job:
            title = title if row else f"{name} {number}/{len(rows)}"
            own |= {"CI_NODE_INDEX": str(number), "CI_NODE_TOTAL": str(len(rows))}
        predefined = _PREDEFINED | own | {"CI_JOB_NAME": title}
        predefined["CI_PROJECT_NAME"] = tree.repository.root.name
        written = {n: text(mapping(v).get("value", v)) for n, v in job["variables"].items()}
        variables = _expanded(written | row, predefined)
        yield GitLabJob(
            tree=tree,
            forge="gitlab",
            path=PIPELINE,
            id=f"{id}#{number}",
            key=name,
            title=title,
            matrix=row,
            image=_image(job.get("image"), variables),
            services=tuple(_service(each, variables) for each in job.get("services", [])),
            deploys="environment" in job or text(job.get("stage")) in ("deploy", "release"),
            on_change=_runs_on_change(job),
            obstacle="it runs on Windows" if "windows" in str(job.get("tags")) else "",
            lines=lines,
            variables=portable(variables),
            predefined=predefined,
            leaves_files="paths" in mapping(job.get("artifacts")) or bool(job.get("cache")),
            after=after,
        )


def _rows(parallel: Any) -> Iterator[dict[str, str]]:
    yield from ({} for _ in range(parallel if isinstance(parallel, int) else 0))
    for axes in map(mapping, listed(mapping(parallel).get("matrix"))):
        for values in itertools.product(*map(listed, axes.values())):
            yield dict(zip(axes, map(text, values), strict=True))


def _expanded(written: dict[str, str], predefined: dict[str, str]) -> dict[str, str]:
    """One that needs a variable from the project's settings, which may be a secret, is left out."""
    known: dict[str, str] = {}
    for _ in range(_MAX_DEPTH):
        for name, value in written.items():
            given = predefined | known
            used = {found[1] or found[2] for found in _VARIABLE.finditer(value)} - {None}
            if name not in known and all(n in known if n in written else n in given for n in used):
                known[name] = _substituted(value, given)
    return known


def _substituted(value: str, variables: dict[str, str]) -> str:
    return _VARIABLE.sub(lambda m: variables.get(m[1] or m[2], "$"), value)[:_MAX_TEXT]


def _rooted(variables: dict[str, str], state: JobState) -> dict[str, str]:
    return {name: value.replace(_ROOT, state.root) for name, value in variables.items()}


def _image(written: Any, variables: dict[str, str]) -> str:
    return _substituted(text(mapping(written).get("name", written)), variables)


def _service(written: Any, variables: dict[str, str]) -> Service:
    image, own = _image(written, variables), mapping(written)
    alias = re.split(r"[\s,]", text(own.get("alias")))[0]
    env = variables | {name: text(value) for name, value in mapping(own.get("variables")).items()}
    return Service(alias or re.split("[:@]", image)[0].replace("/", "-"), image, env)


def _runs_on_change(job: dict[str, Any]) -> bool:
    def is_automatic(rule: dict[str, Any]) -> bool:
        is_special = re.search(r"CI_COMMIT_TAG(?! *== *null)|== *.schedule", text(rule.get("if")))
        return (
            rule.get("when", job.get("when")) not in ("manual", "never", "on_failure")
            and not is_special
        )

    only = listed(job.get("only"))
    is_rare = only and all(each in ("tags", "schedules", "web") for each in only)
    rules = map(mapping, job.get("rules") or [{}])
    return not is_rare and job.get("allow_failure") is not True and any(map(is_automatic, rules))
