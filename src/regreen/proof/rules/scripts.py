"""The shell scripts in a workflow, a Makefile, a manifest or a script, each as it would be run."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from regreen.ecosystems.roles import is_script, is_tool_config, is_workflow, language_of
from regreen.proof.rules.exit_status import shell_options
from regreen.proof.rules.facts import MOST_FACTS, parsed

_ERREXIT, _STRICT = frozenset({"errexit"}), frozenset({"errexit", "pipefail"})
_HOLDS_COMMANDS = re.compile(r"run|bash|entry|tasks|cmds?|(\w+_)?scripts?|commands?(_pre|_post)?")
_TOLERATES = re.compile(r"(?i)continue-?on-?error|allow_failure|soft_fail|ignore_error")
_DIRECTORY = re.compile(r"(?i)working[-_]?directory|change_?dir|dir")
_CONDITIONS = ("if", "condition", "when", "rules", "only", "except", "enabled")
_NO_CONDITION = re.compile(r"(\$\{\{)? ?(always|success|succeeded|! ?cancelled|on_success|true)\W*")
_RECIPES = re.compile(r"(?i)(makefile|justfile|\.mk)$")
_IMAGE = re.compile(r"(^|/)(Docker|Container)file(\.\w+)?$")
_SHEBANG = re.compile(r"#!.*\b(ba|z|da)?sh\b(.*)")
_STRING = re.compile(r"""'''(.*?)'''|\"\"\"(.*?)\"\"\"|'([^'\n]*+)'|"([^"\n]*+)\"""", re.DOTALL)
_STARTS_A_PROGRAM = re.compile(
    rf"\b(?:run|sh|bat|system|exec|commandLine|call)[ (\[\s]++((?:(?:{_STRING.pattern})[,\s]*+)++)",
    re.DOTALL,
)


@dataclass(frozen=True)
class Script:
    text: str = ""
    name: str = ""  # of its step, target or task
    options: frozenset[str] = frozenset()  # the shell's
    tolerated_by: str = ""  # the setting under which its failure does not count
    conditions: tuple[str, ...] = ()
    directory: str = "."
    is_action: bool = False  # the text only names a step that is defined elsewhere


def is_shell(path: str, text: str) -> bool:
    return path.endswith((".sh", ".bash")) or bool(_SHEBANG.match(text))


def holds_commands(path: str, text: str) -> bool:
    return is_tool_config(path) or is_shell(path, text) or bool(_IMAGE.search(path))


def scripts_in(path: str, text: str) -> list[Script]:
    if _RECIPES.search(path):
        return list(_recipes(text))
    if _IMAGE.search(path):
        return list(map(Script, re.findall(r"(?m)^RUN (?:--\S+ )*(.*)", text.replace("\\\n", " "))))
    if (data := parsed(path, text)) is not None:
        options = (_STRICT if "gitlab" in path else _ERREXIT) if is_workflow(path) else frozenset()
        found = _in_data(data, Script(options=options), "", is_workflow(path))
        scripts = [each for each in islice(found, MOST_FACTS) if each.text]
        if next(found, None):
            raise OverflowError(path)
        return scripts
    name = posixpath.basename(path)
    if not is_shell(path, text) and (language_of(path) or name.endswith(("file", ".gradle"))):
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
        yield from (_prefixed(script, re.sub(r"^[\w{},!-]+: ", "", line)) for line in lines)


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


def _prefixed(script: Script, line: str) -> Script:
    """A leading `-` has make, just, tox and their like ignore a line's failure."""
    marks = line[: len(line) - len(line.lstrip("@+- \t"))]
    tolerated_by = "-" if "-" in marks else script.tolerated_by
    return replace(script, text=line[len(marks) :], tolerated_by=tolerated_by)


def _recipes(text: str) -> Iterator[Script]:
    """Each line has a shell of its own. A prerequisite reads as a call of that target."""
    text = text.replace("\\\n", " ")
    variables = {"MAKE": "make"} | dict(re.findall(r"(?m)^([\w.]++) *+[:?+]*= *+(.{0,500})", text))
    ignores = re.search(r"(?m)^\.IGNORE\b|^MAKEFLAGS.*(\s-[a-z]*i|--ignore-errors)", text)
    options = shell_options(f"{variables.get('SHELL')} {variables.get('.SHELLFLAGS')}".split())
    script = Script(options=options, tolerated_by=ignores[0] if ignores else "")
    for line in text.split("\n"):
        for _ in range(2):
            line = re.sub(
                r"(?<!\$)\$[({](\w+)[)}]", lambda m: variables.get(m[1], f"${m[1]}"), line
            )
        if target := re.match(r"(\w[\w./-]*+)[^:=#]*+::?(?![:=])([^#;=]*+)", line):
            script = replace(script, name=target[1])
            needed = re.findall(r"(?<!\S)[\w-]++(?!\S)", target[2])
            yield from (replace(script, text=f"make {each}") for each in needed)
        elif line[:1].isspace() and script.name:
            yield _prefixed(script, line.replace("$$", "$"))


def _in_code(text: str) -> Iterator[Script]:
    """The programs that a script in another language starts, as in `run("tool", "-q")`."""
    for found in _STARTS_A_PROGRAM.finditer(re.sub(r"(?m)^\s*+(#|//).*", "", text)):
        words = ["".join(groups) for groups in _STRING.findall(found[1])]
        yield Script(words[0] if len(words) == 1 else shlex.join(words), options=_ERREXIT)
