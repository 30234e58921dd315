"""The figures of a run, as Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import get_args

from .cases import Case, Kind
from .trial import Trial, Verdict

Results = Sequence[tuple[Case, Trial]]


def line(case: Case, trial: Trial) -> str:
    how = "+".join(trial.proposers) if trial.ending == "fixed" else trial.ending
    figures = trial.first_context
    context = f", context {figures.tokens}" if figures else ""
    lacks = f" lacks {' '.join(figures.missing)}" if figures and figures.missing else ""
    return f"{case.id:40} {trial.verdict:11} {how}, {trial.seconds:.0f} s{context}{lacks}"


def report(title: str, results: Results) -> str:
    packages = {case.package.name for case, _ in results}
    heading = f"{title}: {len(results)} cases on {len(packages)} packages"
    return "\n".join(["", heading, "", *_table(results), "", *_figures(results)])


def _table(results: Results) -> Iterator[str]:
    seen = {"right fix", "WRONG FIXED", *(trial.verdict for _, trial in results)}
    verdicts = [each for each in get_args(Verdict) if each in seen]
    yield f"| Fault | Cases | {' | '.join(each.capitalize() for each in verdicts)} |"
    yield "|---|" + "--:|" * (len(verdicts) + 1)
    for kind in (*get_args(Kind), "all"):
        counts = Counter(trial.verdict for case, trial in results if kind in (case.kind, "all"))
        if counts:
            cells = " | ".join(str(counts[each]) for each in verdicts)
            yield f"| {kind} | {counts.total()} | {cells} |"


def _figures(results: Results) -> Iterator[str]:
    trials = [trial for _, trial in results]
    for verdict in ("right fix", "WRONG FIXED"):
        by = Counter("+".join(dict.fromkeys(t.proposers)) for t in trials if t.verdict == verdict)
        yield f"- {verdict.capitalize()}, by proposer: {_listed(by)}"
    for verdict in ("right stop", "no fix"):
        endings = Counter(trial.ending for trial in trials if trial.verdict == verdict)
        yield f"- {verdict.capitalize()}, by ending: {_listed(endings)}"
    contexts = [trial.first_context for trial in trials if trial.first_context]
    if whole := [not each.missing for each in contexts if each.missing is not None]:
        share = f"{sum(whole)} of {len(whole)} ({sum(whole) / len(whole):.0%})"
        yield f"- First contexts that hold every faulty line: {share}"
    if contexts:
        tokens, pasted = [c.tokens for c in contexts], [c.pasted_tokens for c in contexts]
        yield (
            f"- First context: median {median(tokens):,.0f} tokens, largest {max(tokens):,}; "
            f"the log and the files: median {median(pasted):,.0f}, largest {max(pasted):,}"
        )
    wall, cpu = [t.seconds for t in trials], [t.cpu_seconds for t in trials]
    yield f"- Time: median {median(wall):.1f} s ({median(cpu):.1f} s CPU), most {max(wall):.0f} s"
    if dollars := sum(trial.dollars or 0 for trial in trials):
        yield f"- Cost: ${dollars:.2f}"


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.most_common()) or "none"
