"""A job's steps in one copy: each gets the runner's files, and what earlier ones wrote there."""

import itertools
import os
from dataclasses import replace
from pathlib import Path

from regreen.ecosystems.fetching import for_offline, offline_words
from regreen.ecosystems.grants import HOME, Grant
from regreen.ecosystems.setup import Provision, lacking_network
from regreen.evidence import Command
from regreen.shell import inline_script
from regreen.workspace.copies import Copy
from regreen.workspace.job import Job, ReplayStep, StepResult
from regreen.workspace.layers import JobLayer
from regreen.workspace.records import TEMP, Execution
from regreen.workspace.variables import relocated

RUNNER_FILES = ("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY")
NOT_FOUND = 127  # a shell's exit code
GET_RUNTIME = (
    "It needs another version of the language than the one that it got. If this machine lacks "
    "the job's, install that with uv, pyenv, nvm or another version manager, then try again."
)
_OR_ITS_JOB = "Or run its job, whose set-up downloads tools: regreen fix --job NAME"
_MAX_BYTES = 1 << 20


class Steps:
    def __init__(self, copy: Copy, job: Job, provision: Provision) -> None:
        self.results: list[StepResult] = []
        self.is_held = False
        self._copy = copy
        self._job = job
        self._provision = provision
        self._numbers = itertools.count()

    def begin(self, layer: JobLayer | None, *, is_held: bool) -> None:
        copy, self.is_held = self._copy, is_held
        env = self._job.service_env | (self._provision.held if is_held else {})
        copy.receive(self._provision.grant | Grant(tuple(layer.mounts() if layer else ()), env=env))
        copy.run_dir.locate(TEMP, copy.path).mkdir(exist_ok=True)
        copy.name_origin()
        copy.use_services(self._job.services, layer.folder / "services" if layer else None)
        if layer:
            self.results = layer.results
            copy.edit(layer.folder / "tree", layer.edits)

    def run(
        self,
        command: Command,
        purpose: str,
        index: int | None,
        *,
        online: bool = False,
        timeout: float | None = None,
    ) -> Execution:
        """What the step `index` writes to the runner's files is noted for later ones."""
        folder = self._copy.reports / f"step-{next(self._numbers)}"
        folder.mkdir()
        files = {name: folder / name for name in RUNNER_FILES}
        for file in files.values():
            file.touch()
        has_network = online or self._copy.settings.network
        env = self._provision.online if online else {} if has_network else self._provision.offline
        own = {k: v for k, v in command.env.items() if k not in self._provision.unset}
        env = env | own | {name: str(file) for name, file in files.items()}
        ready = replace(command if has_network else _for_offline(command), env=env)
        done = self._copy.execute(ready, purpose, timeout, online=online, in_job=True)
        if index is not None:
            texts = (self.text(files[name]) for name in RUNNER_FILES[:3])
            self.results.append(StepResult(index, done.exit_code, *texts))
        return done

    def text(self, file: Path) -> str:
        """With paths as in any copy. A step may have put a link in the file's place."""
        if file.resolve() != file or not file.is_file():
            return ""
        with file.open("rb") as content:
            text = os.fsdecode(content.read(_MAX_BYTES))
        return relocated(
            relocated(text, self._copy.root, self._copy.checkout), self._copy.home, HOME
        )


def values_of(copy: Copy, job: Job) -> list[StepResult]:
    """What set-up leaves for later steps, as far as that takes no download."""
    steps = Steps(copy, job, Provision())
    steps.begin(None, is_held=False)
    for index in job.setup:
        if (step := job.step(index, steps.results)).values:
            steps.run(step.values, purpose_of(step), index)
    return steps.results


def purpose_of(step: ReplayStep) -> str:
    return f"set-up: {step.name.partition(chr(10))[0][:80]}"


def settings_setup(copy: Copy) -> list[Command]:
    return [Command(("sh", "-ec", script), script=script) for script in copy.settings.setup]


def _for_offline(command: Command) -> Command:
    if (script := inline_script(command.argv)) is None:
        return replace(command, argv=offline_words(command.argv))
    argv = tuple(for_offline(word) if word == script else word for word in command.argv)
    return replace(command, argv=argv, script=command.text)


def why_blocked(done: Execution, *, saw_tests: bool = False) -> str:
    """Why a failure may not be the code's. A typed command's tests may speak of any network."""
    if done.blocked or not done.wants_network or (saw_tests and not done.is_a_step):
        return done.blocked
    title = done.command.title
    if done.failed_fetch:
        said = " ".join(done.failed_fetch.tail().decode(errors="replace").split())
        said = f"… {said[-300:].partition(' ')[2]}" if len(said) > 300 else said
        return f"{title} wants the network, and set-up could not download for it: {said}"
    return (
        f"{title} wants the network, which only set-up has: "
        f"{lacking_network(done.tail())}\nTo let the project's code use it, "
        "patches included, put `network = true` in regreen.toml or set REGREEN_NETWORK=1."
        + ("" if done.is_a_step else f" {_OR_ITS_JOB}")
    )
