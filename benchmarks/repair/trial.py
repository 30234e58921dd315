"""One run of `regreen fix` on one case, and the verdict on it."""

import json
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from regreen.trace import RenderedContext, open_store

from .judge import objection
from .measure import ContextFigures, measure
from .replies import OUT_OF_ANSWERS
from .seed import Seeded, environment

Verdict = Literal[
    "right fix", "WRONG FIXED", "right stop", "wrong stop", "no fix", "waiting", "error"
]


@dataclass(frozen=True)
class Trial:
    verdict: Verdict
    ending: str  # regreen's reason, else its outcome
    message: str
    patch: str | None
    proposers: tuple[str, ...]
    contexts: tuple[str, ...]
    first_context: ContextFigures | None
    seconds: float
    cpu_seconds: float
    dollars: float | None


def run_trial(seeded: Seeded, home: Path, flags: Sequence[str], env: Mapping[str, str]) -> Trial:
    """`home` is emptied first, so that no run remembers another's fix."""
    shutil.rmtree(home, ignore_errors=True)
    own = {k: v for k, v in environment(seeded.root).items() if not k.startswith("REGREEN_")}
    regreen = Path(sys.executable).with_name("regreen")
    started, used = time.monotonic(), _cpu_seconds()
    done = subprocess.run(
        [regreen, "fix", seeded.log, "--json", *flags, "--", seeded.case.command],
        cwd=seeded.root,
        env={**own, **env, "REGREEN_HOME": str(home)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    seconds, cpu_seconds = time.monotonic() - started, _cpu_seconds() - used
    result = json.loads(done.stdout) if done.stdout else {"error": done.stderr[-1000:]}
    ending = result.get("reason") or result.get("outcome", "error")
    verdict, message = _verdict(seeded, ending, result)
    contexts = _contexts(home)
    return Trial(
        verdict=verdict,
        ending=ending,
        message=message,
        patch=result.get("patch"),
        proposers=tuple(result.get("proposers", ())),
        contexts=contexts,
        first_context=measure(seeded, contexts[0]) if contexts else None,
        seconds=seconds,
        cpu_seconds=cpu_seconds,
        dollars=result.get("spent", {}).get("cost"),
    )


def _verdict(seeded: Seeded, ending: str, result: dict[str, Any]) -> tuple[Verdict, str]:
    case, message = seeded.case, str(result.get("error") or result["message"])
    if ending == "error":
        return "waiting" if OUT_OF_ANSWERS in message else "error", message
    if ending == "fixed":
        wrong = objection(seeded, result["patch"])
        return ("WRONG FIXED", wrong) if wrong else ("right fix", message)
    if case.kind != "stop":
        return "no fix", message
    right = ending in case.stops if case.stops else ending not in ("already_green", "retry")
    return "right stop" if right else "wrong stop", message


def _contexts(home: Path) -> tuple[str, ...]:
    if not (home / "runs.db").exists():
        return ()
    store = open_store(url=f"sqlite:///{home / 'runs.db'}")
    runs = (store.load(summary.id) for summary in store.list())
    return tuple(each.text for run in runs for each in run.all(RenderedContext))


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
