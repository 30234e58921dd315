"""The gate's result, on one line."""

from collections.abc import Mapping

from regreen.evidence import CHECKS

_STATES = {"passed": "passed", "failed": "FAILED", "missing": "NOT decided:"}


def proof_line(states: Mapping[str, str]) -> str:
    parts = [
        f"{said} {', '.join(names)}"
        for state, said in _STATES.items()
        if (names := [name for key, name in CHECKS.items() if states[key] == state])
    ]
    return f"Proof: {'; '.join(parts)}."
