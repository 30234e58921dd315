"""`ctest`, read from what it prints."""

import re
from collections.abc import Iterator

from regreen.ecosystems.runner import Case, Place, Runner

_TEST = re.compile(r" *(?:\d+/\d+ )?Test +#\d+: (.+?) \.+(?: +(Passed)|(.+?)) +[\d.]+ sec")


def _cases(lines: list[str], place: Place) -> Iterator[Case]:
    """With `--repeat until-pass`, a test's last result is the one that ctest counts."""
    for name, test in {test[1]: test for test in filter(None, map(_TEST.match, lines))}.items():
        is_skipped = re.search("Skipped|Disabled", test[3] or "")
        yield Case(
            "ctest", "", name, "passed" if test[2] else "skipped" if is_skipped else "failed"
        )


RUNNERS = (Runner("ctest", "ctest", prints=r"\s*(?:\d+/\d+\s)?Test\s+#", printed=_cases),)
