"""The jobs of a workflow file, evaluated as the runner would."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import Any

from regreen.ecosystems.actions import tools_in_image
from regreen.errors import InputError
from regreen.frozen import frozen
from regreen.repo.trees import Tree
from regreen.workflow.documents import Unreadable, listed, mapping, parse_mapping, text
from regreen.workflow.expressions import (
    TEMPLATE,
    UNKNOWN,
    ExpressionError,
    Lookup,
    fill,
    holds,
    is_true,
    is_unknown,
    resolve,
)
from regreen.workflow.github.matrix import flat
from regreen.workflow.github.scope import ARCHITECTURE, Moment, Scope, change_events
from regreen.workflow.github.steps import Entry, StepList, reason
from regreen.workflow.job import (
    OTHER_REPOSITORY,
    THIS_SYSTEM,
    JobState,
    JobStep,
    Service,
    Tool,
    WorkflowJob,
    portable,
    why_not_here,
)

WORKFLOW = re.compile(r"\.(?:github|gitea|forgejo)/workflows/[^/]+\.ya?ml")
_AFTER_FAILURE = re.compile(r"(?:always|failure|cancelled)\(\)")
_SECRET = re.compile(r"\bsecrets[.\[]|github\.token")
_MAX_CALLS = 10  # GitHub's own limit


@frozen
class _Frame:
    """What a step sees."""

    contexts: dict[str, Any]
    variables: dict[str, str]


@dataclass(eq=False, kw_only=True)
class GitHubJob(WorkflowJob):
    scope: Scope

    @property
    def has_computed_row(self) -> bool:
        return any(is_unknown(scope.row) for scope in self.scope.chain)

    @cached_property
    def _list(self) -> StepList:
        return StepList(self.scope)

    @cached_property
    def set_by_steps(self) -> frozenset[str]:
        steps = (entry.step for entry in self._list.leaves if not _SECRET.search(str(entry.step)))
        texts = [run for step in steps if "GITHUB_ENV" in (run := text(step.get("run")))]
        return frozenset(name for run in texts for name in re.findall(r"\b(\w+)(?:=|<<)", run))

    def _count(self) -> int:
        return 1 + len(self._list.leaves)

    def _moment(self, state: JobState | None, event: str = "") -> Moment:
        event = event or (next(iter(self.scope.events), "push") if state else "")
        return Moment(event, state, self._steps_of_job, self.shown)

    def _runner_variables(self, state: JobState) -> dict[str, str]:
        github = self.scope.github(self._moment(state))
        names = [name for name in github if isinstance(github[name], str) and name != "token"]
        return {f"GITHUB_{name.upper()}": github[name] for name in names} | {
            "GITHUB_ACTIONS": "true",
            "RUNNER_OS": THIS_SYSTEM,
            "RUNNER_ARCH": ARCHITECTURE,
            "RUNNER_TEMP": state.temp,
        }

    def _fill(self, index: int, template: str, state: JobState) -> str:
        if "${{" not in template:
            return template
        frame = self._frame(self._list.leaves[index - 1], self._moment(state))
        return fill(template, frame.contexts, unknown="")

    def _step(self, index: int, state: JobState | None) -> JobStep:
        if index == 0:
            tools = tuple(Tool(*each) for each in tools_in_image(self.image))
            return JobStep(self.image, tools=tools, is_off=not tools)
        entry = self._list.leaves[index - 1]
        try:
            return self._evaluated(index, entry, state)
        except (ExpressionError, Unreadable, RecursionError) as error:
            script = text(entry.step.get("run")).strip()
            return JobStep(
                text(entry.step.get("name")) or entry.uses or script, script, skipped=reason(error)
            )

    def _evaluated(self, index: int, entry: Entry, state: JobState | None) -> JobStep:
        moment, unknown = self._moment(state), "" if state else None
        frame = self._frame(entry, moment)
        is_known = bool(entry.parent and entry.parent.is_known)
        named = entry.parent if entry.parent and is_known else entry
        script = fill(text(entry.step.get("run")), frame.contexts, unknown).strip()
        name = fill(text(named.step.get("name")), frame.contexts, unknown)
        tools = mapping(entry.step.get("tools")) if is_known else {}
        step = JobStep(
            name or named.uses or script.partition("\n")[0],
            script,
            named.uses,
            skipped=entry.problem,
            is_off=not (script or tools or entry.problem),
            tolerated=any(self._is_tolerated(each, moment) for each in entry.chain),
            tools=tuple(Tool(n, fill(v, frame.contexts, unknown)) for n, v in tools.items()),
            is_borrowed=entry.scope.address != self.scope.address,
        )
        if entry.uses.startswith("actions/checkout@"):
            other = resolve(mapping(entry.step.get("with")).get("repository"), frame.contexts)
            if other and other is not UNKNOWN:
                step = replace(step, is_off=False, skipped=OTHER_REPOSITORY)
        if script:
            shell, directory = self._place(entry, moment)
            command = self._command(index, script, shell, directory, frame.variables)
            if "runner." in text(entry.step.get("working-directory")):  # outside the tree
                moved = f'cd "{directory}"\n{script}'
                command = self._command(index, moved, shell, ".", frame.variables)
            step = replace(step, command=command and replace(command, name=name))
            step = replace(step, skipped=why_not_here(self, step))
        if is_true(entry.step.get("background")):
            step = replace(step, skipped="it runs in the background")
        return self._under_conditions(step, entry, state)

    def _under_conditions(self, step: JobStep, entry: Entry, state: JobState | None) -> JobStep:
        for each in (
            each for each in entry.chain if text(each.step.get("if")) not in ("", self.held)
        ):
            condition = text(each.step["if"])
            if holds(condition, self._frame(each, self._moment(None)).contexts) is False:
                return replace(step, is_off=True)
            moments = [self._moment(state, event) for event in self.scope.events or ["push"]]
            if all(holds(condition, self._frame(each, m).contexts) is False for m in moments):
                why = step.skipped or f"it is conditional ({condition})"
                return replace(step, skipped=why, condition=condition)
        return step

    def _is_tolerated(self, entry: Entry, moment: Moment) -> bool:
        value = entry.step.get("continue-on-error")
        return bool(value) and _is_set(resolve(value, self._frame(entry, moment).contexts))

    def _place(self, entry: Entry, moment: Moment) -> tuple[str, str]:
        """The shell and the directory. No default of the job's reaches into an action."""
        options: dict[str, Any] = {}
        for level in () if entry.parent or entry.uses else (entry.scope.workflow, entry.scope.job):
            options |= mapping(mapping(level.get("defaults")).get("run"))
        options |= entry.step
        if "working-directory" not in options and "${{" not in text(options.get("shell")):
            return text(options.get("shell")), "."
        contexts = self._frame(entry, moment, root=".").contexts
        shell, directory = (
            fill(text(options.get(key)), contexts, "" if moment.state else None)
            for key in ("shell", "working-directory")
        )
        if moment.state and f"{directory}/".startswith(f"{moment.state.root}/"):
            return shell, posixpath.relpath(directory, moment.state.root)  # a step worked it out
        path = posixpath.normpath(fill(self._checkout_path, contexts, "" if moment.state else None))
        return shell, re.sub(rf"^{re.escape(path)}(?=/|$)", ".", posixpath.normpath(directory))

    @cached_property
    def _checkout_path(self) -> str:
        given = [mapping(e.step.get("with")) for e in self._list.leaves if "/checkout@" in e.uses]
        paths = [text(each.get("path")) for each in given if "repository" not in each]
        return paths[0] if paths else "."

    def _frame(self, entry: Entry, moment: Moment, root: str | None = None) -> _Frame:
        """`root` stands for the workspace, whatever the moment."""
        if entry.parent is None:
            frame = self._job_frame(entry.scope, moment, root)
            steps = self._steps_of_job(entry.scope, moment)
            frame = replace(frame, contexts=frame.contexts | {"steps": steps})
        else:
            frame = self._inside(entry.parent, moment, root)
        return _with_env(frame, entry.step.get("env"), moment)

    def _job_frame(self, scope: Scope, moment: Moment, root: str | None) -> _Frame:
        contexts = scope.contexts(moment)
        if root:
            contexts = _with_github(contexts, workspace=root)
        frame = _with_variables(_Frame(contexts, {}), {}, moment)
        for level in (scope.workflow, scope.job):
            frame = _with_env(frame, level.get("env"), moment)
        if moment.state:
            return _with_variables(frame, moment.state.env, moment)
        later = self.set_by_steps.intersection(frame.variables)
        return _with_variables(frame, {name: f"${{{{ env.{name} }}}}" for name in later}, moment)

    def _inside(self, entry: Entry, moment: Moment, root: str | None = None) -> _Frame:
        """What the steps of the action that `entry` uses see."""
        outer = self._frame(entry, moment, root)
        declared = mapping(entry.action.get("inputs"))
        given = {name.lower(): mapping(declared[name]).get("default") for name in declared}
        given |= {name.lower(): v for name, v in mapping(entry.step.get("with")).items()}

        @cache
        def value(name: str) -> Any:
            found = fill(
                text(given.get(name.lower())), outer.contexts, "" if moment.state else None
            )
            return UNKNOWN if TEMPLATE.search(found) else found

        contexts = outer.contexts | {
            "inputs": Lookup(value),
            "steps": self._steps_context(entry.children, moment),
        }
        own: dict[str, Any] = {"action_ref": entry.uses.partition("@")[2]}
        if entry.folder is None:
            return replace(outer, contexts=_with_github(contexts, **own))
        root = root or (moment.state.root if moment.state else None)
        own["action_path"] = posixpath.join(root, entry.folder) if root else UNKNOWN
        frame = replace(outer, contexts=_with_github(contexts, **own))
        return _with_env(frame, {"GITHUB_ACTION_PATH": "${{ github.action_path }}"}, moment)

    def _steps_of_job(self, scope: Scope, moment: Moment) -> Lookup:
        return self._steps_context(self._list.of_job.get(scope.address, []), moment)

    def _steps_context(self, entries: list[Entry], moment: Moment) -> Lookup:
        def result(id: str) -> Any:
            entry = next((e for e in entries if text(e.step.get("id")).lower() == id.lower()), None)
            if entry is None:
                return moment.missing
            index = self._list.leaves.index(entry) + 1 if entry in self._list.leaves else -1
            state, outputs = moment.state, mapping(entry.action.get("outputs"))

            def output(name: str) -> Any:
                if entry.action and not entry.problem:
                    fitting = (each for each in outputs if fnmatchcase(name.lower(), each.lower()))
                    value = mapping(outputs.get(next(fitting, ""))).get("value")
                    return value and resolve(value, self._inside(entry, moment).contexts)
                if entry.problem and moment.event:  # it is skipped here
                    return None
                return state.outputs.get(index, {}).get(name) if state else UNKNOWN

            outcome = (
                UNKNOWN if state is None else "failure" if index in state.failed else "success"
            )
            return {"outputs": Lookup(output), "outcome": outcome, "conclusion": "success"}

        return Lookup(result)


def jobs(tree: Tree, path: str) -> Iterator[WorkflowJob | InputError]:
    """A job that cannot be read is given as the reason."""
    yield from _jobs(tree, path, None)


def _jobs(tree: Tree, path: str, caller: Scope | None) -> Iterator[WorkflowJob | InputError]:
    workflow = parse_mapping(path, tree.read(path) or b"")
    triggers = workflow.get("on")
    if caller is None and (
        triggers == "workflow_call" or [*mapping(triggers)] == ["workflow_call"]
    ):
        return
    if caller and not mapping(workflow.get("jobs")):
        raise Unreadable(f"{path} has no jobs")
    for key in mapping(workflow.get("jobs")):
        try:
            for scope in Scope(tree, path, workflow, key, caller).with_rows():
                yield from _called(scope) if "uses" in scope.job else [_job(scope)]
        except (Unreadable, ExpressionError, RecursionError) as error:
            yield Unreadable(f"{path}, job {key}: {reason(error)}")


def _called(scope: Scope) -> Iterator[WorkflowJob | InputError]:
    uses = text(scope.job["uses"])
    path = uses[2:] if uses[:2] in ("./", "$/") else ""
    if path not in scope.tree.entries:
        raise Unreadable(f"it calls {uses}, which is not in this repository")
    if len(scope.chain) >= _MAX_CALLS or any(each.path == path for each in scope.chain):
        raise Unreadable(f"{uses} calls itself")
    return _jobs(scope.tree, path, scope)


def _job(scope: Scope) -> GitHubJob:
    job, contexts = scope.job, scope.contexts(Moment())
    container, services = (resolve(job.get(key), contexts) for key in ("container", "services"))
    image = mapping(container).get("image", container)
    return GitHubJob(
        tree=scope.tree,
        forge="github",
        path=scope.chain[0].path,
        id="/".join(f"{each.key}#{each.number}" for each in scope.chain),
        key=" / ".join(scope.address),
        title=scope.title,
        matrix={k: v for each in scope.chain for k, v in flat(each.row).items()},
        image=image if isinstance(image, str) else "",
        services=tuple(filter(None, (_service(*each) for each in mapping(services).items()))),
        deploys=bool(re.search("prod|pages|pypi|release", str(job.get("environment")))),
        on_change=any(all(_runs_on(each, e) for each in scope.chain) for e in scope.events)
        and not _is_set(resolve(job.get("continue-on-error"), contexts)),
        obstacle="" if scope.system in (THIS_SYSTEM, "Linux") else f"it runs on {scope.system}",
        scope=scope,
    )


def _runs_on(scope: Scope, event: str) -> bool:
    condition = text(scope.job.get("if"))
    return not condition or holds(condition, scope.contexts(Moment(event))) is not False


def _service(name: str, defined: Any) -> Service | None:
    known = flat(mapping(defined).get("env"))
    image = flat(mapping(defined).get("image", defined)).get("")
    pairs = (re.findall(r"\d+", text(port))[-2:] for port in listed(mapping(defined).get("ports")))
    ports = tuple((int(pair[0]), int(pair[-1])) for pair in pairs if pair)
    return Service(name, image, known, ports) if image else None


def _is_set(value: Any) -> bool:
    return value is not UNKNOWN and is_true(value) and value != "false"


def _with_github(contexts: dict[str, Any], **values: Any) -> dict[str, Any]:
    github = contexts["github"]
    return contexts | {"github": Lookup(lambda name: values.get(name, github.get(name)))}


def _with_env(frame: _Frame, env: Any, moment: Moment) -> _Frame:
    """A variable that would hold a secret is left unset."""
    written = mapping(resolve(env, frame.contexts) if isinstance(env, str) else env)
    values = {
        name: value
        for name, template in written.items()
        if (value := fill(text(template), frame.contexts, "" if moment.state else None))
        or not _SECRET.search(text(template))
    }
    kept = portable({name: text(written[name]) for name in values})
    return _with_variables(frame, {name: values[name] for name in kept}, moment) if kept else frame


def _with_variables(frame: _Frame, values: dict[str, str], moment: Moment) -> _Frame:
    variables = frame.variables | values

    def value(name: str) -> Any:
        found = variables.get(name, moment.missing)
        return UNKNOWN if isinstance(found, str) and TEMPLATE.search(found) else found

    return _Frame(frame.contexts | {"env": Lookup(value)}, variables)


def testing_workflows(files: Mapping[str, bytes]) -> list[str]:
    """The names of those that run on a change, as a `workflow_run` trigger has to give them."""
    parsed = {path: _if_readable(content) for path, content in files.items()}
    names = [text(each.get("name")) or path for path, each in parsed.items() if change_events(each)]
    return list(dict.fromkeys(names))


def waits_for_failures(workflow: str, name: str) -> bool:
    """Whether the job of that name needs others, and runs even when they are red."""
    defined = mapping(_if_readable(workflow.encode()).get("jobs"))
    return any(
        job.get("name", key) == name
        and "needs" in job
        and _AFTER_FAILURE.search(text(job.get("if")))
        for key, job in zip(defined, map(mapping, defined.values()), strict=True)
    )


def _if_readable(content: bytes) -> dict[str, Any]:
    try:
        return parse_mapping("", content)
    except Unreadable:
        return {}
