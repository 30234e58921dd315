"""The hand-over between CI's two jobs, and the second job, which trusts nothing in it."""

import base64
import json
import re
import textwrap
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from regreen.errors import InputError, ServiceError
from regreen.evidence import Stop, Stopped
from regreen.forges import connect, inert
from regreen.forges.refusals import ForgeError
from regreen.frozen import frozen
from regreen.git import GitError
from regreen.proof.rules import read_patch
from regreen.proof.violations import Mode
from regreen.redact import Redactor
from regreen.remote.collect import Collected, RemoteRun, open_remote
from regreen.remote.comment import comment, diagnosis
from regreen.remote.publish import Publication, Published, publish
from regreen.remote.source import Source
from regreen.repair.request import Caller, Request
from regreen.repair.result import FixResult
from regreen.repo.repository import open_repository
from regreen.settings import Settings, load_settings
from regreen.trace import open_store

MAX_PACKED = 120_000  # it travels in a variable, and Linux allows one 128 KiB
_LINE = 1000
_LOGGED = re.compile(rb"regreen-handover (\d+)/\d+ ([\w+/=]+)")
_MAX_UNPACKED = 16 * 1024**2
_MOST_OPTIONS, _MAX_OPTION = 4, 8000  # characters, so that a comment holds them all


@frozen
class Offer:
    """The first job's result. It names no destination: the second job finds that for itself."""

    outcome: str
    message: str
    patch: str = ""
    tree: str = ""
    title: str = ""
    body: str = ""
    draft: bool = False
    options: tuple[tuple[str, str], ...] = ()  # a question's answers: label and patch


@frozen
class Report:
    outcome: str
    message: str
    summary: str  # inert Markdown
    url: str | None = None


def first_job(target: str, progress: Callable[[str], None]) -> tuple[Offer, Report]:
    """All of `fix --pr`, up to the moment at which it would ask for approval."""
    from regreen.commands.fix import fix

    proved: list[Publication] = []

    def withhold(publication: Publication) -> bool:
        proved.append(publication)
        return False

    # Whoever wrote the checkout's settings also wrote the workflow that runs this.
    request = Request(target, flags={"trust_settings": True}, then="pr")
    result = fix(request, Caller(progress=progress, approve=withhold))
    offer = offer_of(result)
    for each in proved:
        offer = Offer("fixed", "", each.patch, each.tree, each.title, each.body, each.draft)
    return report_of(offer, result)


def offer_of(result: FixResult) -> Offer:
    """Without a patch to publish."""
    options = tuple((o.label, o.patch) for o in result.options if len(o.patch) <= _MAX_OPTION)
    return Offer(result.outcome, result.message[:2000], options=options)


def report_of(offer: Offer, result: FixResult) -> tuple[Offer, Report]:
    if offer.patch:
        said = "The patch is proved, and waits for the job that publishes it."
        offer = replace(offer, message=said)
    if len(packed(offer)) > MAX_PACKED:
        offer = Offer("needs_person", "The patch is too large to hand over: run regreen fix.")
    parts = [f"### regreen: {offer.outcome.replace('_', ' ')}", inert.text(offer.message)]
    patch = inert.block(result.patch, "diff") if result.patch else ""
    parts += [offer.body, *(_options(offer, str) or [patch])]
    return offer, Report(offer.outcome, offer.message, inert.fit("\n\n".join(parts)))


def packed(offer: Offer) -> str:
    return base64.b64encode(zlib.compress(json.dumps(asdict(offer)).encode(), 9)).decode()


def unpacked(text: bytes) -> Offer | None:
    from pydantic import TypeAdapter

    if not text.strip():
        return None
    try:
        content = zlib.decompressobj().decompress(base64.b64decode(text), _MAX_UNPACKED)
        return TypeAdapter(Offer).validate_json(content)
    except (ValueError, zlib.error) as error:
        raise InputError("the hand-over is damaged: pass what `regreen ci fix` wrote") from error


def as_log_lines(offer: Offer) -> list[str]:
    """Short ones, as runners break long lines."""
    parts = textwrap.wrap(packed(offer), _LINE)
    return [f"regreen-handover {n}/{len(parts)} {part}" for n, part in enumerate(parts, 1)]


def offer_in_log(log: Path) -> Offer | None:
    """The last one, as regreen's step is the job's last. One that is damaged counts as none."""
    parts: list[bytes] = []
    with log.open("rb") as lines:
        for found in filter(None, map(_LOGGED.search, iter(partial(lines.readline, 4096), b""))):
            parts = [found[2]] if found[1] == b"1" else [*parts[: MAX_PACKED // _LINE], found[2]]
    with suppress(InputError):
        return unpacked(b"".join(parts))
    return None


def second_job(
    target: str,
    offer: Offer | None,
    approve: Callable[[Publication], bool],
    with_comment: bool,
    progress: Callable[[str], None],
    from_logs: bool = False,
) -> Report:
    """Read the run afresh, judge the patch by the default branch's rules, publish and comment."""
    with ExitStack() as stack:
        try:
            got = stack.enter_context(
                open_remote(target, None, redactor_for=_redactor, progress=progress)
            )
        except Stopped as nothing:  # say, cancelled for a newer run
            return Report(nothing.stop.outcome, str(nothing), inert.text(str(nothing)))
        run, failure = got.run, None
        if from_logs:
            logs = [got.logs[job.id] for job in run.groups[0].jobs if job.id in got.logs]
            offers = filter(None, map(offer_in_log, logs))
            offer = max(offers, key=lambda each: bool(each.patch), default=None)
        try:
            report = _settled(got, offer, approve)
        except ServiceError as error:  # the diagnosis is still worth posting
            said = "A fix was proved, but publishing it failed: see regreen's job, and rerun it."
            report, failure = Report("not_fixed", said, said), error
    if with_comment and report.outcome != "already_green":
        try:
            comment(run, outcome=report.summary)
        except ForgeError as error:
            if run.pull_request or error.status is None:
                raise
            progress(f"no comment was left, as a repository may turn off those on commits: {error}")
    if failure:
        raise failure
    return replace(report, summary=diagnosis(run, report.summary))


def _settled(got: Collected, offer: Offer | None, approve: Callable[[Publication], bool]) -> Report:
    run, redact = got.run, got.redactor.redact
    if run.stop:
        return Report(run.stop.outcome, run.stop.message, "")  # the diagnosis's notes say it
    if run.fork:
        return _report(run, "diagnosed", "regreen does not run a fork's code, so tried no fix.")
    if offer is None:
        return _report(run, "diagnosed", "No fix was tried.")
    if not offer.patch:
        known = offer.outcome in ("retry", "needs_person")
        report = _report(run, offer.outcome if known else "not_fixed", redact(offer.message)[:2000])
        if options := _options(offer, redact):
            how = (
                f"Apply one with `git apply`, or choose in {inert.code(f'regreen fix {run.url}')}."
            )
            return replace(report, summary="\n\n".join([report.summary, *options, how]))
        return report
    title, body = redact(offer.title), inert.guarded(redact(offer.body))
    publication = Publication(run.destination, offer.patch, offer.tree, title, body, offer.draft)
    if stop := _checked_again(got, publication):
        return _report(run, stop.outcome, stop.message)
    trace = open_store(on_failure=lambda _: None).start("publish", title, run.project.url)
    result = publish(publication, approve, trace=trace)
    if isinstance(result, Published):
        said = " ".join([f"A proved fix is in {result.url}", *result.notes])
        report = replace(_report(run, "fixed", said), url=result.url)
    else:
        report = _report(run, result.outcome, result.message)
    trace.finish({"run": trace.id, "outcome": report.outcome, "message": report.message})
    return report


def _options(offer: Offer, redact: Callable[[str], str]) -> list[str]:
    return [
        f"**Option {number}:** {inert.text(redact(label)[:300])}\n\n"
        + inert.block(redact(patch)[:_MAX_OPTION], "diff")
        for number, (label, patch) in enumerate(offer.options[:_MOST_OPTIONS], 1)
    ]


def _checked_again(got: Collected, publication: Publication) -> Stop | None:
    assert got.root
    run = got.run
    with connect(run.project, None) as forge:
        source = Source.at(forge.git, got.root)
        source.require(tip := source.tip(run.branch) or run.head)
    with open_repository(got.root) as repository:
        head = repository.tree(tip)
        try:
            patched = head.apply(publication.patch)
        except GitError:
            return Stop(None, f"The patch no longer applies to {run.branch}.", "not_fixed")
        if patched.id != publication.tree:
            return Stop(None, f"{run.branch} has moved since the patch was proved.", "not_fixed")
        findings = read_patch(
            head,
            patched,
            _settings(got.root),
            redactor=got.redactor,
            mode=Mode.REPAIR,
            evidence=run.evidence,
        ).findings
    if first := next((finding for finding in findings if finding.severity != "note"), None):
        said = f"The patch was refused: {first.path}: {first.message} ({first.constraint})"
        return Stop(None, said, "not_fixed")
    return None


def _report(run: RemoteRun, outcome: str, message: str) -> Report:
    return Report(outcome, message, inert.sentence(message, run.project.url))


def _settings(root: Path) -> Settings:
    with open_repository(root) as repository:
        return load_settings(repository.tree("HEAD").read)


def _redactor(root: Path | None) -> Redactor:
    return Redactor(_settings(root).redact if root else ())
