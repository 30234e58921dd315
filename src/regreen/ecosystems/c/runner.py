"""`ctest`, read from what it prints."""

import re
from collections.abc import Iterator, Sequence

from regreen.ecosystems.runner import Case, Hook, Place, Runner

_TEST = re.compile(r" *(?:\d+/\d+ )?Test +#\d+: (.+?) \.+(?: +(Passed)|(.+?)) +[\d.]+ sec")


def _listen(place: Place, only: Sequence[Case]) -> Hook:
    names = "|".join(re.sub(r"[^\w -]", ".", case.name) or ".*" for case in only)
    return Hook(rewrite=(r"\bctest(?!\S)", f"ctest -R '^({names})$'") if only else None)


def _cases(lines: list[str], place: Place) -> Iterator[Case]:
    """With `--repeat until-pass`, a test's last result is the one that ctest counts."""
    for name, test in {test[1]: test for test in filter(None, map(_TEST.match, lines))}.items():
        is_skipped = re.search("Skipped|Disabled", test[3] or "")
        yield Case(
            "ctest", "", name, "passed" if test[2] else "skipped" if is_skipped else "failed"
        )


RUNNERS = (
    Runner(
        "ctest",
        "ctest",
        listen=_listen,
        narrows=True,
        prints=r"\s*(?:\d+/\d+\s)?Test\s+#",
        printed=_cases,
    ),
)
