"""rustfmt, Cargo.lock, and the suggestions of rustc and clippy."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from regreen.ecosystems.fixer import Fixer, Lock, Replacement, Suggestion


def _suggestions(output: str) -> Iterator[Suggestion]:
    """For each error in cargo's JSON output that has exactly one remedy."""
    for line in output.splitlines():
        with suppress(ValueError, KeyError, TypeError):
            message = json.loads(line)["message"]
            remedies = [
                [span for span in child["spans"] if span["suggested_replacement"] is not None]
                for child in message["children"]
            ]
            (spans,) = filter(None, remedies)
            (path,) = {span["file_name"] for span in spans}
            kinds = {span["suggestion_applicability"] for span in spans}
            is_safe = kinds == {"MachineApplicable"}
            if message["level"] == "error" and "HasPlaceholders" not in kinds:
                parts = [
                    (s["byte_start"], s["byte_end"], s["suggested_replacement"]) for s in spans
                ]
                yield Suggestion(path, [Replacement(*part) for part in parts], is_safe)


_CARGO: dict[str, Any] = {
    "files": r"\.rs",
    "options": r"-[pFAWD]|--(package|features|manifest-path|target|bin|test|exclude"
    r"|allow|warn|deny)",
    "flags": r"--|-[AWD].+|--(workspace|all|all-targets|all-features|no-default-features|tests|lib"
    r"|bins|examples|benches|locked|release|no-deps)",
    "home": "Cargo.toml",
    "takes_files": False,
    "unsafe": "",
    "suggestions": _suggestions,
}

FIXERS = (
    Fixer("cargo clippy", "--message-format=json", says=r"rust-clippy/", **_CARGO),
    Fixer(
        "cargo check",
        "--message-format=json --all-targets",
        says=r"error: could not compile `",
        also_called="cargo (build|test)",
        **_CARGO,
    ),
    Fixer(
        "cargo fmt",
        "--all",
        r"\.rs",
        says=r"(?m)^Diff in \S+\.rs",
        options=r"--(manifest-path|config|config-path|edition)",
        flags="--",
        home="Cargo.toml",
        takes_files=False,
    ),
    Fixer("rustfmt", "", r"\.rs", options=r"--(edition|config|config-path)"),
)

LOCKS = (
    Lock(r"(?s)lock file .{0,400}--locked was passed", "cargo update --workspace", "Cargo.lock"),
)
