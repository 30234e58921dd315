"""regreen check"""

import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from regreen import __version__
from regreen.cli.gate import proof_line
from regreen.cli.output import json_option, plain, print_json, progress, say, status_line, styled
from regreen.commands.check import CheckResult, check
from regreen.errors import InputError
from regreen.evidence import Finding

_HEADLINES = {
    "passed": ("Passed", "green"),
    "blocked": ("Blocked", "red"),
    "needs_person": ("Needs a person", "yellow"),
}
_COLOURS = {"blocker": "red", "ask": "yellow", "note": None}
_SARIF_LEVELS = {"blocker": "error", "ask": "warning", "note": "note"}
_GITHUB_LEVELS = _SARIF_LEVELS | {"note": "notice"}


@click.command(
    epilog="Example: regreen check --base origin/main -- pytest",
    context_settings={"allow_interspersed_args": False},
)
@click.option("--base", metavar="REF", help="What the patch started from.")
@click.option("--repo", type=Path, default=".", metavar="DIR", help="The checkout to judge.")
@click.option("--sarif", type=Path, metavar="FILE", help="Also write the findings as SARIF.")
@click.option(
    "--annotations/--no-annotations",
    default=None,
    help="Print findings as GitHub annotations. On by default in GitHub Actions.",
)
@click.option(
    "--allow", multiple=True, type=click.Choice(["test_change"]), help="Ask no person for it."
)
@click.option("--no-sandbox", is_flag=True, help="Run the command unconfined.")
@json_option
@click.argument("words", nargs=-1, metavar="[-- COMMAND...]")
def command(
    base: str | None,
    repo: Path,
    sarif: Path | None,
    annotations: bool | None,
    allow: tuple[str, ...],
    no_sandbox: bool,
    as_json: bool,
    words: tuple[str, ...],
) -> int:
    """Judge the working tree, untracked files included, against a base.

    The base is HEAD or, where nothing is uncommitted, the point where the branch left the main one.
    Without a command it only reads the diff. With one it also proves the patch by running it.
    Exits 0 for passed, 1 for blocked and 3 for needs a person.
    """
    if sarif and (sarif.is_dir() or not sarif.parent.is_dir()):
        raise InputError(f"cannot write {sarif}: give --sarif a file in a directory that exists")
    flags = {"allow": allow or None, "no_sandbox": no_sandbox or None}
    with status_line():
        result = check(repo, base=base, command=words, flags=flags, progress=progress)
    if sarif:
        sarif.write_text(json.dumps(as_sarif(result), indent=2))
    if as_json:
        print_json(result)
    else:
        _show(result)
    if os.environ.get("GITHUB_ACTIONS") if annotations is None else annotations:
        for finding in result.findings:
            click.echo(annotation(finding), err=as_json)
    return result.exit_code


def _show(result: CheckResult) -> None:
    blocked = {(f.place, f.constraint) for f in result.findings if f.severity == "blocker"}
    for finding in result.findings:
        if (
            finding.severity == "ask"
            and finding.line
            and (finding.place, finding.constraint) in blocked
        ):
            continue  # one edit, which running has settled
        label = styled(f"{finding.severity:<8}", fg=_COLOURS[finding.severity], bold=True)
        is_open = result.approved_in or finding.severity == "ask"  # a question gives no orders
        message = finding.message if is_open else finding.text
        said = f"{finding.place}  {message}  [{finding.constraint}]"
        click.echo(label + plain(said.strip()))
    for note in result.notes:
        click.echo(plain(f"{'note':<8}{note}"))
    if result.gate:
        click.echo(proof_line(vars(result.gate)))
    headline, colour = _HEADLINES[result.outcome]
    detail = f" {result.message}" if result.outcome == "passed" else ""
    if result.outcome != "passed" and result.base:
        detail = f" Judged: every change since {result.base[:7]}."
    click.echo(styled(f"{headline}.", fg=colour, bold=True) + plain(f"{detail} (run {result.run})"))
    if result.approved_in:
        say(
            f"This very change was approved in run {result.approved_in}, by you or by an agent.",
            f"If it was you: {result.accept}",
        )
    elif result.accept:
        click.echo(plain(f"If that is meant: {result.accept}"))


def annotation(finding: Finding) -> str:
    properties = {"file": finding.path, "line": finding.line, "title": finding.constraint}
    listed = ",".join(
        f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    return f"::{_GITHUB_LEVELS[finding.severity]} {listed}::{_escaped(finding.message)}"


def _escaped(text: str) -> str:
    return plain(text).replace("%", "%25").replace("\n", "%0A")


def as_sarif(result: CheckResult) -> dict[str, Any]:
    rules = [{"id": rule} for rule in dict.fromkeys(f.constraint for f in result.findings)]
    tool = {"driver": {"name": "regreen", "version": __version__, "rules": rules}}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": tool, "results": [_sarif_result(f) for f in result.findings]}],
    }


def _sarif_result(finding: Finding) -> dict[str, Any]:
    # Code scanning refuses a result with no place, so one about the whole run points at the root.
    artifact = {"uri": quote(os.fsencode(finding.path or ".")), "uriBaseId": "%SRCROOT%"}
    place = {"artifactLocation": artifact, "region": {"startLine": finding.line or 1}}
    return {
        "ruleId": finding.constraint,
        "level": _SARIF_LEVELS[finding.severity],
        "message": {"text": finding.message},
        "locations": [{"physicalLocation": place}],
    }
