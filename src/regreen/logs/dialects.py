"""How each CI system marks its steps and their failure, and names the commit and machine."""

import re
from dataclasses import replace

from regreen.frozen import frozen

_ESC = r"(?:\x1b|\^\[)"


@frozen
class Dialect:
    """Patterns are searched with Hyperscan: no lookaround, and the plainer the faster."""

    name: str
    signs: tuple[str, ...] = ()  # plain text near either end of the log that gives it away
    opens: str = ""  # a step's first line
    fails: str = ""  # the step around this line failed
    remarks: str = ""  # the same, unless the step is a script: those fail only by `fails`
    verdict: str = ""  # the job failed, in its last step before the epilogue
    epilogue: str = ""  # the job's own steps are over
    success: str = ""  # near the end of a log that has none of the failing marks
    begins: str = ""  # a job's first line, in a log of several
    tolerates: bool = False  # ordinary steps go on only after a failure that is allowed
    header: bool = False  # a step opens with its script, shell and environment


GITHUB = Dialect(
    "github",
    signs=("##[group]", "##[error]", "Current runner version: '"),
    opens=r"##\[group\]Run ",
    fails=r"##\[error\](?:Process completed with exit|The operation was cancel|The runner has "
    r"|The action |The job |No space left)",
    remarks=r"##\[error\]",
    epilogue=r"Post job cleanup\.|Cleaning up orphan processes",
    success="Post job cleanup|Cleaning up orphan processes",
    begins="Current runner version: '",
    tolerates=True,
    header=True,
)

PLAIN = Dialect("plain")

DIALECTS = (
    Dialect(
        "azure",
        signs=("##[section]Starting: ", "##[section]Finishing: "),
        opens=r"##\[section\]Starting: ",
        fails=r"##\[error\]",
        epilogue=r"##\[section\]Starting: Finalize Job",
        success="Finishing: Finalize Job",
        tolerates=True,
    ),
    Dialect(
        "gitlab",
        signs=("Running with gitlab-runner", "section_start:", "ERROR: Job failed"),
        opens=rf"section_start:\d+:(?:prepare_|get_sources|restore_cache|download_artifacts"
        rf"|step_script|build_script|upload_artifacts_on_s)|{_ESC}\[32;1m\$ ",
        verdict="ERROR: Job failed|Job's log exceeded limit of",
        epilogue=r":(?:after_script|upload_artifacts_on_failure|archive_cache|cleanup_file_var)"
        r"|Running after_script|Uploading artifacts for failed job|Cleaning up project dir",
        success="Job succeeded",
    ),
    Dialect(
        "travis",
        signs=("travis_fold:", "travis_time:", "Done. Your build exited with"),
        opens=rf"{_ESC}\[0K\$ ",
        fails=r'" (?:failed and )?exited with [1-9]|No output has been received in the last'
        r"|The job exceeded the maximum |The log length has exceeded",
        verdict=r"Done\. Your build exited with [1-9]|Your build has been stopped",
        epilogue=r"travis_fold:start:(?:after_failure|after_script|cache\.2)",
        success=r"Done\. Your build exited with 0",
    ),
    GITHUB,
    Dialect(
        "jenkins",
        signs=(
            "[Pipeline] ",
            "Finished: FAILURE",
            "Finished: SUCCESS",
            "Finished: UNSTABLE",
            "Finished: ABORTED",
            "Building in workspace ",
        ),
        opens=r"\[Pipeline\] (?:sh|bat|powershell|checkout)\r?\n|\] \$ ",
        fails="' marked build as failure",
        verdict="Finished: (?:FAILURE|UNSTABLE|ABORTED)|ERROR: script returned exit code",
        epilogue=r"\(Declarative: Post Actions\)|skipped due to earlier failure|Post stage",
        success="Finished: SUCCESS",
    ),
    Dialect(
        "buildkite",
        signs=("\x1b_bk;t=", "~~~ Running commands", "~~~ Preparing working directory"),
        opens=rf"~~~ |{_ESC}\[90m\$",
        fails="Error: The command exited with status",
        epilogue=r"~~~ (?:Uploading artifacts|Running \w+ (?:post-command|pre-exit))",
    ),
    Dialect(
        "circleci",
        signs=("#!/bin/bash -eo pipefail", "CircleCI received exit code", "Exited with code exit"),
        opens=r"#!/bin/(?:ba)?sh (?:--login )?-eo pipefail",
        fails=r"Exited with code (?:exit status )?[1-9]|Too long with no output",
    ),
)

# The CI system's own report that a step or job failed: a fact to keep, but never the cause.
EXIT = re.compile(
    r"(?:^Process completed with exit code|^The process '.*' failed with exit code"
    r'|" (?:failed and )?exited with|^Done\. Your build exited with|script returned exit code'
    r"|^ERROR: Job failed: (?:command terminated with )?exit (?:code|status)"
    r"|^(?:Bash|PowerShell|Cmd\.exe) exited with code|^Exited with code(?: exit status)?"
    r"|^CircleCI received exit code|The command exited with status) '?(?P<code>-?\d{1,10})"
)

TIME_LIMIT = (
    r"execution took longer than|exceeded the maximum (?:execution time|time limit)"
    r"|No output has been received in the last|Too long with no output"
    r"|^The action .* has timed out|^Timeout has been exceeded|^Build timed out"
)
CANCELLED = r"^The operation was canceled"  # by a person, by another job's failure or by the clock

# Stands before each further job's log when those of an archive are joined.
NEXT_JOB = "===== Next red job: "


def detect(ends: bytes) -> Dialect:
    """The dialect whose sign comes first, as a job may print another system's log."""
    found = [
        (offset, order)
        for order, dialect in enumerate(DIALECTS)
        for sign in dialect.signs
        if (offset := ends.find(sign.encode())) >= 0
    ]
    dialect = DIALECTS[min(found)[1]] if found else PLAIN
    if r"\$" in dialect.opens and _ESC in dialect.opens and b"\x1b[" not in ends:
        # Copied from a web page: no colour tells the CI system's prompt from a program's.
        return replace(dialect, opens=dialect.opens + r"|\n\$ ")
    return dialect
