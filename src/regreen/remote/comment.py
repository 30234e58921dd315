"""The diagnosis as Markdown, and the one comment that holds it."""

import hashlib
from collections.abc import Iterator

from regreen.forges import connect, inert
from regreen.forges.access import Access
from regreen.remote.red_run import JobGroup, RemoteRun

_MARKER = "<!-- regreen diagnosis -->"
_SECTION = "\n\n<!-- regreen workflow "
_MAX_GROUPS, _MAX_NAMES, _MAX_BRIEF, _MAX_SECTIONS = 5, 6, 6000, 5


def diagnosis(run: RemoteRun, outcome: str = "") -> str:
    """`outcome` is Markdown that the caller has made inert."""
    heading = f"### {inert.text(run.run.workflow)} is red at {inert.code(run.head[:12])}"
    groups = (part for n, g in enumerate(run.groups[:_MAX_GROUPS]) for part in _group(g, n == 0))
    notes = "\n".join(f"- {inert.sentence(note, run.project.url)}" for note in run.notes)
    parts = (heading, outcome, *groups, notes, f"Read by regreen from [run {run.id}]({run.url}).")
    return inert.fit("\n\n".join(part for part in parts if part))


def _group(group: JobGroup, primary: bool) -> Iterator[str]:
    names = ", ".join(inert.code(job.name) for job in group.jobs[:_MAX_NAMES])
    more = len(group.jobs) - _MAX_NAMES
    names += f" and {more} more" if more > 0 else ""
    step = f", at the step {inert.code(group.jobs[0].step)}" if group.jobs[0].step else ""
    advice = " Run it again rather than patch it." if group.evidence.retry else ""
    yield f"**{group.evidence.category}** failure in {names}{step}.{advice}"
    brief = inert.block(group.evidence.brief[:_MAX_BRIEF])
    yield brief if primary else f"<details><summary>Its log</summary>\n\n{brief}\n\n</details>"


def comment(run: RemoteRun, *, outcome: str = "", access: Access | None = None) -> str:
    """Write or edit the comment on the run's pull request, else on its commit. Gives its URL."""
    place = run.pull_request or run.head
    with connect(run.project, access) as forge:
        forge.require_token("--comment")
        # Anyone can copy the marker, so the author counts too.
        marked = [each for each in forge.pulls.comments(place) if each.body.startswith(_MARKER)]
        user = forge.pulls.user() if marked else None
        own = (c for c in marked if (c.author == user if user else c.author.endswith("[bot]")))
        earlier = next(own, None)
        body = _joined(run, diagnosis(run, outcome), earlier.body if earlier else "")
        if earlier and earlier.body.strip() == body:
            return earlier.url
        return forge.pulls.write_comment(place, body, earlier).url


def _joined(run: RemoteRun, text: str, earlier: str) -> str:
    """Each workflow has a section, and keeps it for as long as the commit stays the same."""
    workflow = hashlib.sha256(run.run.workflow_id.encode()).hexdigest()[:8]
    # With this gone from foreign text, the comment can be split at its sections again.
    sections = [f"{run.head} {workflow} -->\n\n{text.replace('<!-- regreen', '<!- - regreen')}"]
    for section in earlier.replace("\r\n", "\n").split(_SECTION)[1:]:
        if section.startswith(run.head) and not section.startswith(f"{run.head} {workflow}"):
            sections.append(section.rstrip())
    while len(sections) > _MAX_SECTIONS or sum(map(len, sections)) > inert.MAX_BODY + 1000:
        sections.pop()
    return _SECTION.join([_MARKER, *sorted(sections)])
