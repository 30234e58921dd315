"""The commands of tox and nox. Which environment a call picks is not worked out."""

import re
import shlex
from collections.abc import Iterator, Sequence

from regreen.ecosystems.tasks import Read, TaskRunner


def _tox(read: Read, _arguments: Sequence[str]) -> Iterator[str]:
    for block in re.findall(r"(?m)^commands\s*=(.*(?:\n[ \t].*)*)", read("tox.ini")):
        yield re.sub(r"\{[^{}]*\}|^\s*(?:[\w,!-]+:|-) ", "", block, flags=re.M)


def _nox(read: Read, _arguments: Sequence[str]) -> Iterator[str]:
    for arguments in re.findall(r"\bsession\.run\(([^()]*)", read("noxfile.py")):
        yield shlex.join(re.findall(r"""["']([^"'\n]+)["']""", arguments))


TASK_RUNNERS = (TaskRunner(("tox",), _tox), TaskRunner(("nox",), _nox))
