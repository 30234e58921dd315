"""Adding a step to jobs of a workflow file, with the rest of its text left as it is."""

from collections.abc import Iterable
from typing import Any

from regreen.workflow.documents import Unreadable, listed, parse_mapping


def with_last_step(text: str, keys: Iterable[str], step: str) -> tuple[str, list[str]]:
    """The new text, and the jobs that are written in a way that this cannot add to."""
    added, left = parse_mapping("", f"steps:\n{step}".encode())["steps"], []
    for key in keys:
        before, edited = parse_mapping("", text.encode()), _inserted(text, key, step)
        job = before["jobs"][key]
        jobs = before["jobs"] | {key: job | {"steps": [*listed(job.get("steps")), *added]}}
        try:
            is_right = parse_mapping("", edited.encode()) == before | {"jobs": jobs}
        except Unreadable:
            is_right = False
        text = edited if is_right else text
        left += [] if is_right else [key]
    return text, left


def _inserted(text: str, key: str, step: str) -> str:
    import yaml

    def child(node: Any, name: str) -> Any:
        pairs = node.value if isinstance(node, yaml.MappingNode) else ()
        return next((value for own, value in pairs if own.value == name), None)

    steps = child(child(child(yaml.compose(text, yaml.BaseLoader), "jobs"), key), "steps")
    if not isinstance(steps, yaml.SequenceNode) or steps.flow_style:
        return text
    lines, ending = text.splitlines(keepends=True), "\r\n" if "\r\n" in text else "\n"
    first, at = lines[steps.start_mark.line], steps.end_mark.line
    at += at < len(lines) and steps.end_mark.column == len(lines[at])  # no newline ends the file
    indent = first[: len(first) - len(first.lstrip())]
    while not lines[at - 1].strip() or _is_outer_comment(lines[at - 1], indent):
        at -= 1
    lines[at - 1] = lines[at - 1].rstrip("\r\n") + ending
    return "".join(
        [*lines[:at], *(indent + each + ending for each in step.splitlines()), *lines[at:]]
    )


def _is_outer_comment(line: str, indent: str) -> bool:
    return line.lstrip().startswith("#") and not line.startswith(f"{indent} ")
