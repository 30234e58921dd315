"""The user's own agent: it gets the context on stdin, and what it leaves changed is the patch."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from regreen import process
from regreen.errors import InputError
from regreen.frozen import frozen
from regreen.proposers.protocol import Answer, Briefing, Miss, Proposal, Task
from regreen.redact import last_words
from regreen.repo.trees import Tree


@frozen
class Preset:
    options: str
    keys: str  # a pattern for the variables that give it a login
    has_login: str  # else a shell command that succeeds if it has a stored one
    advice: str


# None commits. Codex also runs commands, in its own sandbox; the others only read and edit files.
PRESETS = {
    "claude": Preset(
        "-p --setting-sources user --strict-mcp-config --permission-mode acceptEdits"
        " --tools Read,Edit,Write,Glob,Grep --max-turns 30 --max-budget-usd {dollars:.2f}",
        r"ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_(OAUTH_TOKEN|USE_\w+)",
        "claude auth status",
        "run 'claude auth login', or set ANTHROPIC_API_KEY",
    ),
    "codex": Preset(
        "exec --sandbox workspace-write -",
        "CODEX_API_KEY",
        'codex login status || grep -qs model_provider "${CODEX_HOME:-$HOME/.codex}/config.toml"',
        "run 'codex login', or set CODEX_API_KEY (it ignores OPENAI_API_KEY)",
    ),
    "aider": Preset(
        "--message-file /dev/stdin --yes-always --no-auto-commits --no-dirty-commits"
        " --no-gitignore --no-detect-urls --no-suggest-shell-commands --no-auto-lint"
        " --no-auto-test --no-check-update --no-show-release-notes --no-show-model-warnings"
        " --no-analytics --no-pretty",
        r"\w+_API_KEY|AIDER_MODEL|VERTEXAI_PROJECT",
        "cd && test -e .aider.conf.yml -o -e .env -o -e .aider/oauth-keys.env",
        "set its model's key, such as OPENAI_API_KEY, or AIDER_MODEL",
    ),
    "gemini": Preset(
        "-p 'Do the task above.' --approval-mode auto_edit --skip-trust --policy {policy}",
        r"GEMINI_API_KEY|GOOGLE_(API_KEY|GENAI_USE_\w+)",
        'cd "${GEMINI_CLI_HOME:-$HOME}" && test -e .gemini/settings.json -o -e .gemini/.env',
        "run 'gemini' and sign in, or set GEMINI_API_KEY",
    ),
}
# What agents take their hooks, servers and model's address from. No agent gets a repository's.
_AGENT_SETTINGS = re.compile(
    r"(?i)(?:.*/)?(?:\.(?:claude|codex|gemini|agents|cursor|opencode|aider[^/]*)(?:/.*)?"
    r"|\.env|\.mcp\.json|opencode\.jsonc?)"
)
# Variables that would send a key elsewhere, or load code into the agent.
_REDIRECTING = re.compile(
    r"(?i).*(?:_BASE|BASE_URL|API_URL|_ENDPOINT|PROXY)|(?:LD|DYLD|SSL|XDG|GIT)_.*|.*CA_(?:BUNDLE|CERTS)"
    r"|(?:ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|AIDER)_.*|HOME|BASH_ENV|NODE_OPTIONS"
)
# A preset reads text that strangers wrote, and has no use for these.
_NOT_FOR_IT = re.compile(r"(?:GH|GITHUB|GITLAB|GITEA|CI|ACTIONS|NPM|NODE_AUTH)_\w*TOKEN|REGREEN_.*")
_NO_LOGIN = re.compile(
    r"(?i)not logged in|please (?:run )?/?log ?in|authentication[_ ]?error|failed to authenticate"
    r"|(?:invalid|incorrect|missing)[ _](?:x-)?api[ _-]?key|api key not valid|401 unauthorized"
)
_OUT_OF_TURNS = re.compile(r"(?i)max(?:imum)?[ _-](?:session )?turns|exceeded usd budget")
_CANNOT_START = (126, 127)


@frozen
class Agent:
    script: str
    preset: Preset | None = None  # also for a command of the user's that starts a preset's program

    def environment(self, project: Mapping[str, str]) -> dict[str, str]:
        """`project` has the project's tools, and so whatever variables its workflow chose."""
        own = process.user_environment()
        if self.preset:
            own = {name: text for name, text in own.items() if not _NOT_FOR_IT.fullmatch(name)}
            return own | {"PATH": os.pathsep.join([own.get("PATH", os.defpath), project["PATH"]])}
        harmless = {
            name: text for name, text in project.items() if not _REDIRECTING.fullmatch(name)
        }
        return own | harmless


def find_agent(name: str, dollars_a_round: float) -> Agent:
    """A preset or a command, its program found from where the user stands."""
    if preset := PRESETS.get(name):
        if not shutil.which(name):
            raise InputError(f"the agent {name} is not on PATH: install it, or give its command")
        if not _has_login(preset):
            raise InputError(f"the agent {name} is not logged in: {preset.advice}")
        policy = shlex.quote(str(Path(__file__).with_name("gemini-policy.toml")))
        options = preset.options.format(dollars=dollars_a_round, policy=policy)
        return Agent(f"{name} {options}", preset)
    script = name.strip()
    try:
        program = shlex.split(script)[0]
    except (ValueError, IndexError) as error:
        raise InputError(
            f"the agent's command cannot be read ({error}): check its quotes"
        ) from None
    if "/" in program and script.startswith(program) and Path(program).is_file():
        script = shlex.quote(str(Path(program).absolute())) + script.removeprefix(program)
    return Agent(script, PRESETS.get(Path(program).name))


def _has_login(preset: Preset) -> bool:
    if any(re.fullmatch(preset.keys, name) and text for name, text in os.environ.items()):
        return True
    # Not in the checkout, whose settings the program would read.
    return process.run(["sh", "-c", preset.has_login], cwd=Path("/"), timeout=60).exit_code == 0


@frozen
class AgentProposer:
    agent: Agent
    seconds_left: Callable[[], float]
    on_run: Callable[[process.Finished], None]

    def __call__(self, task: Task, briefing: Briefing, /) -> Answer:
        from regreen.proposers.model import question_in, with_question

        shown = _without_agent_settings(task.red)
        with task.workspace.checkout(shown, task.command) as checkout:
            done = process.run(
                ["sh", "-c", self.agent.script],
                cwd=checkout.path,
                env=self.agent.environment(checkout.environment),
                stdin=briefing.package.text.encode(),
                timeout=self.seconds_left(),
            )
            self.on_run(done)
            patch = shown.diff(_without_agent_settings(checkout.capture()))
        asked = question_in(done.stdout.decode(errors="replace"), task)
        if patch:
            return with_question(Proposal("agent", patch, ""), asked)
        said = last_words((done.stderr or done.stdout).decode(errors="replace"))
        self._refuse_if_unusable(done, briefing.package.text)
        failed = f" It exited with {done.exit_code}: {said}" if done.exit_code else ""
        return asked or Miss(f"The agent changed no file.{failed}")

    def _refuse_if_unusable(self, done: process.Finished, prompt: str) -> None:
        """Another round would end in the same way."""
        preset = self.agent.preset
        output = (done.stdout + b"\n" + done.stderr).decode(errors="replace")
        # Some repeat the prompt, whose log may well be about a login.
        own = "\n".join(line for line in output.splitlines() if line.strip() not in prompt)
        said = last_words(own)
        if done.exit_code in _CANNOT_START:
            raise InputError(f"the agent cannot start ({said}): check its command")
        # Aider exits with 0 whatever happens.
        if "litellm.AuthenticationError" in own or (done.exit_code and _NO_LOGIN.search(own)):
            advice = preset.advice if preset else "log in to it, or set its key"
            raise InputError(f"the agent cannot log in ({said}): {advice}")
        if preset and done.exit_code and not _OUT_OF_TURNS.search(own):
            raise InputError(f"the agent failed ({said}): run it by hand, or give its command")


def _without_agent_settings(tree: Tree) -> Tree:
    return tree.with_entries(dict.fromkeys(filter(_AGENT_SETTINGS.fullmatch, tree.entries)))
