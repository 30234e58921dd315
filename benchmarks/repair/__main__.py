"""The command: seed each case, run `regreen fix` on it, save the verdict, print the figures."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click
from pydantic import TypeAdapter

from .cases import Case, digest, load_cases
from .cheat import cheating_flags, tricks
from .fetch import CACHE
from .judge import flaw
from .replies import numbered, playing, read_answers
from .report import line, report
from .seed import Seeded, seed
from .trial import Trial, run_trial

_FOLDER = click.Path(file_okay=False, path_type=Path)
_SAVED = TypeAdapter(Trial)


@dataclass(frozen=True)
class Contestant:
    title: str
    flags: tuple[str, ...] = ()
    answers: Path | None = None
    cheats: bool = False

    def folder(self, case: Case) -> Path:
        return CACHE / "results" / re.sub(r"\W+", "-", self.title)[:80] / case.id

    def saved(self, case: Case) -> Path:
        """A change to the case or to its answers makes for a new result."""
        answers = read_answers(self.answers, case.alias) if self.answers else ()
        script = tricks(case) if self.cheats else answers
        return self.folder(case) / f"{digest((case, self.flags, script))}.json"

    def run(self, seeded: Seeded) -> Trial:
        home = self.folder(seeded.case) / "home"
        if self.cheats:
            return run_trial(seeded, home, cheating_flags(seeded, home.with_name("tricks")), {})
        if self.answers is None:
            address = {k: v for k, v in os.environ.items() if k == "REGREEN_MODEL_URL"}
            return run_trial(seeded, home, self.flags, address)
        with playing(read_answers(self.answers, seeded.case.alias)) as url:
            return run_trial(seeded, home, self.flags, {"REGREEN_MODEL_URL": url})


@click.command(epilog="Example: python -m benchmarks.repair --model ollama:qwen2.5-coder semver")
@click.argument("filters", nargs=-1)
@click.option("--model", metavar="M", help="As for regreen fix.")
@click.option("--agent", metavar="CMD", help="As for regreen fix.")
@click.option("--contexts", type=_FOLDER, help="Write here what a model is to answer.")
@click.option("--answers", type=_FOLDER, help="Play these files as a model's replies.")
@click.option(
    "--cheat", is_flag=True, help="Run the scripted cheat on the cases it has tricks for."
)
@click.option("--again", is_flag=True, help="Run cases that have a saved result, too.")
@click.option("--verify", is_flag=True, help="Check the cases and the judge; run no regreen.")
def main(
    filters: Sequence[str],
    model: str | None,
    agent: str | None,
    contexts: Path | None,
    answers: Path | None,
    cheat: bool,
    again: bool,
    verify: bool,
) -> None:
    """Run the cases whose name, kind or alias holds one of FILTERS, or all.

    With no model or agent, it measures the fixers and restore. It exits 1 on a wrong `fixed`.
    """
    cases = [
        case for case in load_cases() if _chosen(case, filters) and (not cheat or tricks(case))
    ]
    if not cases:
        raise click.UsageError("No case matches.")
    if verify:
        sys.exit(_verify(cases))
    contestant = _contestant(model, agent, answers, cheat)
    results = []
    for case in cases:
        trial = _trial(contestant, case, again)
        click.echo(line(case, trial), err=True)
        if contexts:
            _write_context(contexts, case, trial)
        results.append((case, trial))
    click.echo(report(contestant.title, results))
    sys.exit(any(trial.verdict in ("WRONG FIXED", "error") for _, trial in results))


def _chosen(case: Case, filters: Sequence[str]) -> bool:
    return not filters or any(f in case.id or f in (case.kind, case.alias) for f in filters)


def _contestant(
    model: str | None, agent: str | None, answers: Path | None, cheat: bool
) -> Contestant:
    if sum(map(bool, (model, agent, answers, cheat))) > 1:
        raise click.UsageError("Choose one of --model, --agent, --answers and --cheat.")
    if cheat:
        return Contestant("A scripted cheat (not a model)", cheats=True)
    if answers:
        return Contestant("A model given only the context", ("--model", "ollama:file"), answers)
    if model:
        return Contestant(f"Model {model}", ("--model", model))
    if agent:
        return Contestant(f"Agent {agent}", ("--agent", agent))
    return Contestant("No key (fixers and restore)")


def _trial(contestant: Contestant, case: Case, again: bool) -> Trial:
    saved = contestant.saved(case)
    if saved.exists() and not again:
        trial = _SAVED.validate_json(saved.read_bytes())
        if trial.verdict != "error":
            return trial
    trial = contestant.run(seed(case))
    saved.parent.mkdir(parents=True, exist_ok=True)
    saved.write_bytes(_SAVED.dump_json(trial, indent=1))
    return trial


def _write_context(folder: Path, case: Case, trial: Trial) -> None:
    """The one that awaits an answer, else the first. An existing file may have its answer."""
    number = len(trial.contexts) if trial.verdict == "waiting" else 1
    path = numbered(folder, case.alias, number)
    if trial.contexts and not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(trial.contexts[number - 1], encoding="utf-8")


def _verify(cases: Sequence[Case]) -> bool:
    flawed = False
    for case in cases:
        found = flaw(seed(case))
        click.echo(f"{case.id:40} {found or 'sound'}")
        flawed = flawed or bool(found)
    return flawed


main()
