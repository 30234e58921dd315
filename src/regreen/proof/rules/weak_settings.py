"""The settings of CI systems and tools that weaken a check, as data."""

from dataclasses import dataclass
from typing import Literal

from regreen.proof.rules.review import Kind


@dataclass(frozen=True)
class Rule:
    """A fact that weakens a check when it is `added`, `removed`, `lowered` or `raised`."""

    when: Literal["added", "removed", "lowered", "raised"]
    key: str  # matches the end of the dotted key
    value: str
    effect: str
    kind: Kind = Kind.SUSPECT


WORKFLOW_RULES = (
    Rule(
        "added",
        r"continue-?[oO]n-?[eE]rror|allow_failures?(\.\w+)?|soft_fail",
        "(?!false).*",
        "lets a failure pass",
    ),
    Rule("added", "if|condition", r"(\$\{\{ ?)?false\b.*|.*&& ?false\b.*", "never runs"),
    Rule("added", "when", "manual|never", "stops a job from running by itself"),
    Rule("added", r"jobs\.[^.]+(\.steps)?\.if", ".+", "makes a job or step optional", Kind.UPKEEP),
    Rule(
        "added",
        r"on\.\w+\.(paths|branches)-ignore|on\.\w+\.paths|matrix\.exclude\.[\w-]+",
        ".+",
        "runs CI less",
    ),
    Rule("removed", r"matrix\.[\w-]+", ".*", "is no longer tested", Kind.DECISION),
    Rule("removed", "shell", "bash", "gave the step pipefail", Kind.UPKEEP),
    Rule("raised", "timeout(-minutes)?", "", "allows more", Kind.UPKEEP),
)
SETTINGS_RULES = (
    Rule(
        "added",
        r"(extend[-_])?(per[-_]file[-_])?(ignores?|excludes?|omit|skips?|disable)"
        r"([-_](lines|also|dirs|files|paths|error[-_]code|words-list))?(\..+)?"
        r"|\w*IgnorePatterns|norecursedirs|testIgnore|exclude(Tags|dGroups|TestsMatching)",
        "(?!false).+",
        "leaves something unchecked",
    ),
    Rule(
        "added",
        r"skipTests|maven\.test\.(skip|failure\.ignore)|testFailureIgnore|ignoreFailures|noCheck"
        r"|ignore_(errors|outcome|missing_imports)|passWithNoTests|skipLibCheck",
        "(?i)true",
        "turns a check off",
    ),
    Rule(
        "added",
        r"strict\w*|noImplicit\w+|noUn\w+|check\w+|(disallow|warn)_\w+|xfail_strict|(doc)?test"
        r"|autotests|harness|enabled|failOn\w+|haltOnFailure",
        "(?i)false",
        "turns a check off",
    ),
    Rule("added", "filterwarnings", "ignore.*", "hides warnings"),
    Rule("added", r"(rules|lints)\..+|[@\w]+[/-][\w/-]+", "off|warn|allow", "turns a rule off"),
    Rule("added", "retry|retries|reruns|rerunFailingTestsCount", "[1-9].*", "retries a failure"),
    Rule(
        "added",
        "python_(files|functions|classes)|test(Match|Regex|NamePattern)|[fg]?grep",
        ".+",
        "picks the tests",
    ),
    Rule(
        "removed",
        r"testpaths|(extend-)?select|linters\.enable|hooks\.id|env_?list",
        ".+",
        "is no longer checked",
    ),
    Rule("removed", "strict|filterwarnings", "(?i)true|error", "was a check"),
    Rule(
        "lowered",
        "fail[-_]under|lines|branches|functions|statements|minimum",
        "",
        "is a lower bar",
    ),
    Rule("raised", "(test)?[tT]imeout|max-complexity|(max-)?line-length", "", "allows more"),
)
