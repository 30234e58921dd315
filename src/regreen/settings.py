"""Settings: flags, then REGREEN_* variables, then regreen.toml or [tool.regreen]."""

import json
import os
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import MISSING, field, fields
from pathlib import Path
from types import UnionType
from typing import Any, Literal, get_args, get_origin

from regreen.errors import InputError
from regreen.frozen import frozen

MAX_LOG_BYTES = 2 * 1024**3  # of a log after decompression, and of a command's output

Allowable = Literal[
    "test_change", "public_api", "migration", "large_deletion", "new_package", "behavior_change"
]
ALLOWABLE = get_args(Allowable)
AGENTS = ("claude", "codex", "aider", "gemini")  # those that `agent` knows by name

# A repository cannot vouch for itself: only a flag or a variable sets these.
_NEVER_FROM_A_FILE = ("no_sandbox", "trust_fork", "trust_settings")
# These choose what runs unconfined, where text goes, and what may be reached, spent or deleted.
_NEED_TRUST = (
    *("agent", "model", "model_url", "max_cost", "max_tokens", "retention_days"),
    *("sandbox", "network", "host_ports", "readable"),
)


def _setting(default: Any, about: str) -> Any:
    return field(default=default, metadata={"about": about})


@frozen
class ProjectRule:
    """A project's own constraint: no change under `paths`, or none that adds `pattern` there."""

    id: str
    rule: str
    severity: Literal["blocker", "ask"] = "blocker"
    paths: tuple[str, ...] = ()
    pattern: str | None = None


@frozen
class Settings:
    model: str | None = _setting(None, "The model to ask, as provider:name.")
    model_url: str | None = _setting(None, "The address of an Ollama or OpenAI-compatible server.")
    agent: str | None = _setting(None, "An agent's command, or the name of a preset.")

    rounds: int = _setting(4, "Patches that a model or agent may try.")
    context_tokens: int = _setting(6000, "The ceiling of one round's context.")
    max_reads: int = _setting(12, "Look-ups that a model may ask for in a run.")
    max_commands: int = _setting(200, "Commands that a run may start.")
    max_tokens: int = _setting(200_000, "Model tokens that a run may use.")
    max_cost: float = _setting(2.0, "US dollars that a run may spend on a model.")
    max_seconds: float = _setting(3600, "The time that a run may take.")
    culprit_runs: int = _setting(40, "Runs of the command spent on finding the culprit.")
    repeats: int = _setting(5, "Runs of the failing tests, before and after a patch.")

    timeout: float = _setting(900, "Seconds that one command may take.")
    memory_mb: int = _setting(8192, "Memory that one command may use.")
    sandbox: Literal["auto", "bubblewrap", "landlock", "seatbelt"] = _setting(
        "auto", "Which sandbox runs the project's code."
    )
    no_sandbox: bool = _setting(False, "Run the project's code unconfined. Never from a file.")
    trust_fork: bool = _setting(False, "Run a fork's code. Never from a file.")
    trust_settings: bool = _setting(False, "Do without `regreen trust`. Never from a file.")
    network: bool = _setting(False, "Let the project's commands use the network.")
    host_ports: tuple[int, ...] = _setting((), "Ports on this machine that commands may reach.")
    readable: tuple[str, ...] = _setting((), "More paths that commands may read.")
    setup: tuple[str, ...] = _setting((), "Shell commands that prepare each scratch copy.")
    env: dict[str, str] = field(
        default_factory=dict, metadata={"about": "Variables for the project's commands."}
    )
    services: tuple[Literal["postgres", "redis"], ...] = _setting(
        (), "Throwaway services to start inside the sandbox."
    )
    commands: tuple[str, ...] = _setting((), "Commands that a log may name and have run unasked.")

    checks: tuple[str, ...] = _setting((), "More shell commands that every patch must pass.")
    protected_paths: tuple[str, ...] = _setting((), "Gitignore patterns that no patch may touch.")
    constraints: tuple[ProjectRule, ...] = _setting((), "The project's own rules.")
    max_changed_lines: int = _setting(400, "A proposed patch that is larger goes to a person.")
    max_deleted_lines: int = _setting(60, "A proposed patch that deletes more goes to a person.")
    allow: tuple[Allowable, ...] = _setting((), "Kinds of change that need no person's approval.")

    redact: tuple[str, ...] = _setting((), "Regular expressions for more secrets to mask.")
    retention_days: int | None = _setting(None, "Delete stored runs older than this.")


def home() -> Path:
    """Where state lives. It may not exist yet."""
    if chosen := os.environ.get("REGREEN_HOME"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("regreen")


def load_settings(
    read: Callable[[str], bytes | None] = lambda _: None,
    flags: Mapping[str, object] | None = None,
) -> Settings:
    """`read` gives a file of the project's own (never of the patch or fork under judgement).

    The file has a say in how its code is run and judged. What it may reach or spend is left out:
    see `privileged_settings`.
    """
    filed = _from_files(read)
    return _layered({k: v for k, v in filed.items() if not _needs_trust(k, v)}, flags)


def load_trusted_settings(
    read: Callable[[str], bytes | None], flags: Mapping[str, object] | None = None
) -> Settings:
    return _layered(_from_files(read), flags)


def privileged_settings(read: Callable[[str], bytes | None]) -> dict[str, object]:
    """Those of the file's settings that count only once the user has trusted them."""
    return {k: v for k, v in _from_files(read).items() if _needs_trust(k, v)}


def _needs_trust(name: str, value: object) -> bool:
    default = getattr(Settings, name, None)
    if name in ("max_cost", "max_tokens") and isinstance(value, int | float):
        return bool(value > getattr(Settings, name))
    return name in _NEED_TRUST and value not in (default, [])


def _layered(filed: dict[str, object], flags: Mapping[str, object] | None) -> Settings:
    given = {name: value for name, value in (flags or {}).items() if value is not None}
    values: dict[str, object] = {}
    for layer in (filed, _from_environment(), given):
        if layer.keys() & {"model", "agent"}:  # one choice, so the higher layer makes all of it
            values = {k: v for k, v in values.items() if k not in ("model", "agent")}
        values |= layer
    return _validated(values) if values else Settings()


def _from_files(read: Callable[[str], bytes | None]) -> dict[str, object]:
    name = "regreen.toml"
    if table := _parse_toml(name, read(name) or b""):  # one that sets nothing hides nothing
        table = _own_table(name, table) if "tool" in table else table
    elif (content := read("pyproject.toml")) and b"regreen" in content:
        name = "pyproject.toml"
        table = _own_table(name, _parse_toml(name, content))
    else:
        return {}
    values = {key.replace("-", "_"): value for key, value in table.items()}
    for key in values:
        if key in _NEVER_FROM_A_FILE:
            flag = f"pass --{key.replace('_', '-')}"
            advice = "run 'regreen trust'" if key == "trust_settings" else flag
            raise InputError(f"{name} may not set {key}: {advice} instead")
        if key not in _names():
            raise InputError(f"{name} has an unknown setting {key!r}{_hint(key)}")
    return values


def _own_table(name: str, document: dict[str, Any]) -> dict[str, Any]:
    tools = document.get("tool", {})
    table = tools.get("regreen", {}) if isinstance(tools, dict) else None
    if not isinstance(table, dict):
        raise InputError(f"{name}: tool.regreen must be a table, written [tool.regreen]")
    return table


def _parse_toml(name: str, content: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{name} is not valid UTF-8 TOML: {error}") from error


def _from_environment() -> dict[str, object]:
    for variable in os.environ:
        name = variable.removeprefix("REGREEN_").lower()
        # Other parts have variables of their own, so only a near miss is taken for a slip.
        is_other = variable.startswith("REGREEN_") and name not in ("home", *_names())
        if is_other and (close := _nearest(name, 0.8)):
            raise InputError(f"{variable} is unknown: did you mean REGREEN_{close.upper()}?")
    values: dict[str, object] = {}
    for name in _names():
        if text := os.environ.get(variable := f"REGREEN_{name.upper()}"):
            is_collection = isinstance(getattr(Settings(), name), tuple | dict)
            values[name] = _parse_json(variable, text) if is_collection else text
    return values


def _parse_json(variable: str, text: str) -> object:
    try:
        return json.loads(text)
    except ValueError as error:
        raise InputError(f'{variable} must be JSON, such as ["a", "b"]: {error}') from error


def _validated(values: dict[str, object]) -> Settings:
    from pydantic_core import SchemaValidator, ValidationError

    known = {name: value for name, value in values.items() if name in _names()}
    try:
        settings: Settings = SchemaValidator(_schema(Settings)).validate_python(known)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(part) for part in first["loc"])
        raise InputError(f"setting {where}: {first['msg']} (got {first['input']!r})") from error
    for name in known:
        value = getattr(settings, name)
        if type(value) in (int, float) and not value > 0:
            raise InputError(f"setting {name} must be above zero (got {value})")
    if settings.model and settings.agent:
        raise InputError("both a model and an agent are set: choose one")
    return settings


def _schema(kind: Any) -> Any:
    """Pydantic itself would derive this, but loading it adds a tenth of a second to every start."""
    from pydantic_core import core_schema as core

    origin, parts = get_origin(kind), get_args(kind)
    if origin is Literal:
        return core.literal_schema(list(parts))
    if origin is UnionType:
        return core.nullable_schema(_schema(parts[0]))
    if origin is tuple:
        return core.tuple_schema([_schema(parts[0])], variadic_item_index=0)
    if origin is dict:
        return core.dict_schema(*map(_schema, parts))
    if kind in (str, bool, int, float):
        return {"type": kind.__name__}
    table = {
        each.name: core.typed_dict_field(
            _schema(each.type), required=each.default is each.default_factory is MISSING
        )
        for each in fields(kind)
    }
    given = core.typed_dict_schema(table, extra_behavior="forbid")
    return core.no_info_after_validator_function(lambda values: kind(**values), given)


def _names() -> list[str]:
    return [setting.name for setting in fields(Settings)]


def _hint(word: str) -> str:
    close = _nearest(word, 0.6)
    return f": did you mean {close!r}?" if close else ": see docs/reference.md"


def _nearest(word: str, likeness: float) -> str | None:
    import difflib

    return next(iter(difflib.get_close_matches(word, _names(), 1, likeness)), None)
