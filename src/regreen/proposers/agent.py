"""The user's own agent: it gets the context on stdin, and what it leaves changed is the patch."""

import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from regreen import process
from regreen.errors import InputError
from regreen.proposers.protocol import Answer, Briefing, Miss, Proposal, Task
from regreen.redact import last_words

# Each may edit files and nothing more, commits nothing, and ignores the repository's own hooks.
PRESETS = {
    "claude": "claude --bare -p --permission-mode acceptEdits --tools Read,Edit,Write,Glob,Grep"
    " --max-turns 30 --max-budget-usd {dollars:.2f}",
    "codex": "codex exec --sandbox workspace-write -",
    "aider": "aider --message-file /dev/stdin --config /dev/null --yes-always --no-auto-commits"
    " --no-dirty-commits --no-gitignore --no-detect-urls --no-suggest-shell-commands"
    " --no-auto-lint --no-auto-test --no-check-update",
    "gemini": "gemini -p 'Do the task above.' --approval-mode auto_edit",
}
_CANNOT_START = (126, 127)


def agent_script(agent: str, dollars_a_round: float) -> str:
    """The shell text for a preset or a command, its program found from where the user stands."""
    script = PRESETS[agent].format(dollars=dollars_a_round) if agent in PRESETS else agent.strip()
    try:
        program = shlex.split(script)[0]
    except (ValueError, IndexError) as error:
        raise InputError(
            f"the agent's command cannot be read ({error}): check its quotes"
        ) from None
    if agent in PRESETS and not shutil.which(program):
        raise InputError(f"the agent {program} is not on PATH: install it, or give its command")
    if "/" in program and script.startswith(program) and Path(program).is_file():
        return shlex.quote(str(Path(program).absolute())) + script.removeprefix(program)
    return script


@dataclass(frozen=True)
class AgentProposer:
    script: str
    seconds_left: Callable[[], float]
    on_run: Callable[[process.Finished], None]

    def __call__(self, task: Task, briefing: Briefing, /) -> Answer:
        from regreen.proposers.model import question_in, with_question

        prompt = briefing.package.text.encode()
        with task.workspace.checkout(task.red, task.command) as checkout:
            done = process.run(
                ["sh", "-c", self.script],
                cwd=checkout.path,
                env=checkout.environment,
                stdin=prompt,
                timeout=self.seconds_left(),
            )
            self.on_run(done)
            patch = task.red.diff(checkout.capture())
        asked = question_in(done.stdout.decode(errors="replace"), task)
        if patch:
            return with_question(Proposal("agent", patch, ""), asked)
        said = last_words((done.stderr or done.stdout).decode(errors="replace"))
        if done.exit_code in _CANNOT_START:
            raise InputError(f"the agent cannot start ({said}): check its command")
        failed = f" It exited with {done.exit_code}: {said}" if done.exit_code else ""
        return asked or Miss(f"The agent changed no file.{failed}")
