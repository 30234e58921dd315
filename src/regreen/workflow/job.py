"""A CI job as its file defines it, in terms that GitHub and GitLab share."""

from dataclasses import dataclass, field
from typing import Any

from regreen.repo.trees import Tree

_MAX_BYTES = 1024 * 1024


@dataclass(frozen=True)
class JobStep:
    name: str
    script: str | None  # None for an action
    shell: str = ""
    directory: str = "."
    env: dict[str, str] = field(default_factory=dict)
    preamble: tuple[str, ...] = ()  # earlier lines whose effect on the shell lasts
    condition: str | None = None  # one that cannot be evaluated here


@dataclass(frozen=True)
class WorkflowJob:
    """One job, with one row of its matrix filled in."""

    path: str
    names: tuple[str, ...]
    steps: tuple[JobStep, ...]
    services: tuple[str, ...] = ()  # their images
    deploys: bool = False
    matrix: tuple[str, ...] = ()


def read_yaml(tree: Tree, path: str) -> dict[Any, Any]:
    return parse_yaml(tree.read(path) or b"")


def parse_yaml(content: bytes) -> dict[Any, Any]:
    """Every scalar stays text, as written: 3.10 is not 3.1. A broken file defines nothing."""
    import yaml

    try:
        document = yaml.load(content, yaml.BaseLoader) if len(content) < _MAX_BYTES else None
    except (yaml.YAMLError, RecursionError):
        return {}
    return mapping(document)


def mapping(value: object) -> dict[Any, Any]:
    """A YAML mapping with its `<<` merges made; empty for anything else."""
    if not isinstance(value, dict):
        return {}
    merged = {k: v for parent in listed(value.get("<<")) for k, v in mapping(parent).items()}
    return merged | {key: item for key, item in value.items() if key != "<<"}


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def text(value: object) -> str:
    return value if isinstance(value, str) else ""
