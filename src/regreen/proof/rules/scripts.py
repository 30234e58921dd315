"""The shell scripts in a workflow, a task file, a manifest or a script, each as it would be run."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from regreen.ecosystems.roles import is_program, is_script, is_tool_config, is_workflow
from regreen.ecosystems.rules import Script, table
from regreen.proof.rules.facts import MOST_FACTS, parsed
from regreen.shell import shell_options

_ERREXIT, _STRICT = frozenset({"errexit"}), frozenset({"errexit", "pipefail"})
_HOLDS_COMMANDS = re.compile(r"run|bash|entry|tasks|cmds?|(\w+_)?scripts?|commands?(_pre|_post)?")
_TOLERATES = re.compile(r"(?i)continue-?on-?error|allow_failure|soft_fail|ignore_error")
_DIRECTORY = re.compile(r"(?i)working[-_]?directory|change_?dir|dir")
_CONDITIONS = ("if", "condition", "when", "rules", "only", "except", "enabled")
_NO_CONDITION = re.compile(r"(\$\{\{)? ?(always|success|succeeded|! ?cancelled|on_success|true)\W*")
_SHEBANG = re.compile(r"#!.*\b(ba|z|da)?sh\b(.*)")
_STRING = re.compile(r"""'''(.*?)'''|\"\"\"(.*?)\"\"\"|'([^'\n]*+)'|"([^"\n]*+)\"""", re.DOTALL)
_STARTS_A_PROGRAM = re.compile(
    rf"\b(?:run|sh|bat|system|exec|commandLine|call)[ (\[\s]++((?:(?:{_STRING.pattern})[,\s]*+)++)",
    re.DOTALL,
)


def is_shell(path: str, text: str) -> bool:
    return path.endswith((".sh", ".bash")) or bool(_SHEBANG.match(text))


def holds_commands(path: str, text: str) -> bool:
    return is_tool_config(path) or is_shell(path, text) or bool(_reader(path))


def _reader(path: str) -> Callable[[str], Iterable[Script]] | None:
    readers = table("script_readers").items()
    return next((read for paths, read in readers if re.search(paths, path)), None)


def scripts_in(path: str, text: str) -> list[Script]:
    if read := _reader(path):
        return list(read(text))
    if (data := parsed(path, text)) is not None:
        options = (_STRICT if "gitlab" in path else _ERREXIT) if is_workflow(path) else frozenset()
        found = _in_data(data, Script(options=options), "", is_workflow(path))
        scripts = [each for each in islice(found, MOST_FACTS) if each.text]
        if next(found, None):
            raise OverflowError(path)
        return scripts
    if not is_shell(path, text) and is_program(path):
        return list(_in_code(text))
    if shebang := _SHEBANG.match(text):
        return [Script(text, options=shell_options(shebang[2].split()))]
    if is_shell(path, text):
        return [Script(text)]
    lines = text.split("\n") if is_script(path) else ()
    return [Script(re.sub(r"^\W*(run|script): ", "", line)) for line in lines]


def _in_data(value: Any, script: Script, key: str, is_ci: bool) -> Iterator[Script]:
    """`key` is that of the commands that `value` is or lies under. Empty scripts count the work."""
    yield Script()
    if isinstance(value, dict):
        yield from _in_table(value, _configured(script, value), key, is_ci)
    elif isinstance(value, list):
        texts = [each for each in value if isinstance(each, str)]
        if key == "words" or (key and is_ci and texts == value):
            yield from _in_data(
                "\n".join(texts) if is_ci else shlex.join(texts), script, key, is_ci
            )
            return
        for inner in value:
            is_words = key and isinstance(inner, list)
            yield from _in_data(inner, script, "words" if is_words else key, is_ci)
    elif key and isinstance(value, str):
        lines = [value] if is_ci else value.replace("\\\n", " ").split("\n")
        yield from (script.with_line(re.sub(r"^[\w{},!-]+: ", "", line)) for line in lines)


def _in_table(value: dict[str, Any], script: Script, key: str, is_ci: bool) -> Iterator[Script]:
    if isinstance(uses := value.get("uses") or value.get("task"), str):
        text = _action(uses, value.get("with") or value.get("inputs"))
        where = _field(value.get("with"), "working-directory")  # defaults are for `run` alone
        yield replace(script, text=text, directory=str(where or "."), is_action=True)
    for name, inner in value.items():
        if _HOLDS_COMMANDS.fullmatch(name):
            after = replace(script, tolerated_by=name) if name == "after_script" else script
            yield from _in_data(inner, after, name, is_ci)
        elif key in ("scripts", "tasks"):
            yield from _in_data(inner, replace(script, name=name), "task", is_ci)
        elif isinstance(inner, dict | list):
            is_task = not is_ci and not script.name.startswith("testenv")
            named = replace(script, name=name) if is_task else script
            yield from _in_data(inner, named, "", is_ci)


def _configured(script: Script, settings: dict[str, Any]) -> Script:
    """What a workflow, job or step says about the commands in it."""
    run = _field(settings.get("defaults"), "run")
    given = run if isinstance(run, dict) else settings
    for key, value in given.items():
        if _DIRECTORY.fullmatch(key) and isinstance(value, str):
            script = replace(script, directory=value)
    if isinstance(shell := given.get("shell"), str):
        own = shell_options(shell.split()) if re.search(r"sh\b.*\{0\}", shell) else _ERREXIT
        script = replace(script, options=_STRICT if shell == "bash" else own)
    for key, value in settings.items():
        if _TOLERATES.fullmatch(key) and str(value).lower() != "false":
            script = replace(script, tolerated_by=key)
        elif key in _CONDITIONS and not _NO_CONDITION.fullmatch(text := _brief(value)):
            script = replace(script, conditions=(*script.conditions, f"{key}: {text}"))
    is_step = isinstance(settings.get("name"), str) and not settings.keys() & {"jobs", "steps"}
    return replace(script, name=settings["name"]) if is_step else script


def _field(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _brief(value: Any, depth: int = 3) -> str:
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return " ".join(_brief(inner, depth - 1) for _, inner in islice(items, 9 if depth else 0))
    return " ".join(str(value).split())


def _action(uses: str, inputs: Any) -> str:
    name = uses.partition("@")[0]
    words = [name] if name.startswith("./") else name.split("/")
    given = (_field(inputs, key) for key in ("command", "args", "extra_args"))
    return " ".join([shlex.join(words), *(each for each in given if isinstance(each, str))])


def _in_code(text: str) -> Iterator[Script]:
    """The programs that a script in another language starts, as in `run("tool", "-q")`."""
    for found in _STARTS_A_PROGRAM.finditer(re.sub(r"(?m)^\s*+(#|//).*", "", text)):
        words = ["".join(groups) for groups in _STRING.findall(found[1])]
        yield Script(words[0] if len(words) == 1 else shlex.join(words), options=_ERREXIT)
