"""The gate's checks, in the words that every command uses for them."""

from collections.abc import Mapping

CHECKS = {
    "targeted": "the failing tests",
    "related": "related tests",
    "full": "the whole command",
    "diff_policy": "the rules against cheating",
    "secrets": "the scan for secrets",
}
_STATES = {"passed": "passed", "failed": "FAILED", "missing": "NOT decided:"}


def proof_line(states: Mapping[str, str]) -> str:
    parts = [
        f"{said} {', '.join(names)}"
        for state, said in _STATES.items()
        if (names := [name for key, name in CHECKS.items() if states[key] == state])
    ]
    return f"Proof: {'; '.join(parts)}."
