"""What a log says of the job, the commit that it tested and the machine that it ran on."""

import re

ORIGIN_MARKS = (
    "Complete job name: |git log -1 --format|HEAD is now at |Checking out "
    "|git checkout -|Successfully set up "
    "|Image: |node: v|go version go|Using docker image|Docker executor with image|--version"
)

_COMMITS = (
    r"git log -1 --format=\S+\n'?([0-9a-f]{40})\b",
    r"^Checking out (?:Revision )?([0-9a-f]{7,40}) (?:as |\()",
    r"git checkout -q?f ([0-9a-f]{40})\b",
    r"^HEAD is now at ([0-9a-f]{7,40}) ",
)
_RUNTIME = {
    "os": r"^Image: ((?:ubuntu|macos|windows)\S*)",
    "image": r"Docker executor with image (\S+)",
    "python": r"(?:Successfully set up \w+ \(|^platform \w+ -- Python |^Python )(\d+\.\d+[\w.]*)",
    "node": r"^(?:node: |Node\.js |\$ node --version\n)v(\d+\.\d+\.\d+)",
    "go": r"^go version go(\d[\w.]+)",
    "rust": r"^rustc (\d+\.\d+\S*)",
}


def commit_in(text: str) -> str | None:
    matches = (re.search(pattern, text, re.M) for pattern in _COMMITS)
    return next((match[1] for match in matches if match), None)


def job_in(text: str) -> str | None:
    named = re.search(r"^Complete job name: (.+)", text, re.M)
    return named[1] if named else None


def runtime_in(text: str) -> dict[str, str]:
    matches = {name: re.search(pattern, text, re.M) for name, pattern in _RUNTIME.items()}
    return {name: match[1] for name, match in matches.items() if match}
