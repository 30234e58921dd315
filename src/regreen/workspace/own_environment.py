"""The user's environment in one copy, with what the tree needs beyond it."""

import os
from collections.abc import Sequence
from dataclasses import replace

from regreen.ecosystems.grants import Build, Grant
from regreen.evidence import Command
from regreen.scratch import remove_tree
from regreen.workspace.copies import Copy
from regreen.workspace.dependencies import Dependencies, split_installs
from regreen.workspace.job import Job, StepResult
from regreen.workspace.mounts import duplicate
from regreen.workspace.products import Builds, Built
from regreen.workspace.records import TEMP, Execution, PreparationFailed
from regreen.workspace.steps import RUNNER_FILES, settings_setup


class OwnEnvironment:
    def __init__(
        self,
        copy: Copy,
        job: Job | None,
        values: Sequence[StepResult],
        dependencies: Dependencies,
        builds: Builds,
    ) -> None:
        self._copy = copy
        self._job = job  # one whose set-up is not replayed
        self._values = values
        self._dependencies = dependencies
        self._builds = builds
        self._locked = copy.tree  # with lock files as the command's own installs left them
        self._done: list[Command] = []
        self._built: dict[Build, Built] = {}
        copy.use_services(job.services if job else {}, None)
        copy.run_dir.locate(TEMP, copy.path).mkdir(exist_ok=True)

    def run(self, command: Command, purpose: str, timeout: float | None) -> Execution:
        if self._job:
            command = self._job.bound(self._copy.tree, command, self._values)
            files = dict.fromkeys(RUNNER_FILES, os.devnull)
            command = replace(command, env=self._job.service_env | command.env | files)
        installs, rest = split_installs(command)
        done = [self._resolve(install, purpose) for install in installs]
        if rest is not None:
            done.append(self._with_packages(rest, installs, purpose, timeout))
        for built in self._built.values():
            if built.is_missed_by(done[-1]):
                raise PreparationFailed(built.execution)
        return replace(done[-1], is_a_step=self._job is not None)

    def _with_packages(
        self, command: Command, installs: list[Command], purpose: str, timeout: float | None
    ) -> Execution:
        """Packages that the user lacks are installed only once a command has missed one."""
        copy = self._copy
        self._prepare([*installs, command])
        is_settled = self._dependencies.is_short or not command.may_install
        is_missed = None if is_settled else copy.grant.shortfall
        if is_missed is None:
            return copy.execute(command, purpose, timeout)
        reports = copy.run_dir.folder / "reports-before"
        remove_tree(reports)
        duplicate(copy.reports, reports)
        done = copy.execute(command, purpose, timeout)
        if not (done.exit_code and is_missed(done.tail(), copy.tree)):
            return done
        remove_tree(copy.reports)
        reports.rename(copy.reports)
        copy.on_restart()
        self._dependencies.is_short = True
        return self._with_packages(command, installs, purpose, timeout)

    def _resolve(self, install: Command, purpose: str) -> Execution:
        execution, changed = self._dependencies.resolve(self._locked, install, purpose)
        self._locked = self._locked.with_files(changed) if changed else self._locked
        for name, content in changed.items():
            if (file := self._copy.path / name).resolve() == file and file.is_file():
                file.write_bytes(content)
        return execution

    def _prepare(self, commands: list[Command]) -> None:
        own = []
        for step in settings_setup(self._copy):
            installs, rest = split_installs(step)
            for install in installs:
                self._resolve(install, "setup")
            commands = [*commands, *installs]
            own += [rest] if rest else []
        # Set-up commands have to succeed at once, so they get every declared package.
        self._dependencies.is_short |= bool(own)
        self._copy.receive(self._dependencies.grant(self._locked, [*commands, *own]))
        self._set_up(self._copy.grant.setup)
        for build in self._copy.grant.builds:
            if build not in self._built:
                self._built[build] = self._build(build)
        self._set_up(own)

    def _set_up(self, steps: Sequence[Command]) -> None:
        for step in steps:
            if step not in self._done:
                if (execution := self._copy.execute(step, "setup", None)).exit_code:
                    raise PreparationFailed(execution)
                self._done.append(step)

    def _build(self, build: Build) -> Built:
        """A failure stops nothing yet: the command may never import this package's output."""
        copy = self._copy
        if built := self._builds.find(copy.tree, build):
            copy.receive(Grant(built.layers))
            return built
        copy.receive(Grant(build.tools))
        command = Command(build.argv, build.directory)
        execution = self._copy.execute(command, f"build {build.package}", None)
        return self._builds.keep(build, execution, copy)
