"""PHPUnit."""

from regreen.ecosystems.format import Format, Output

FORMATS = (
    Format(
        "phpunit",
        "test",
        ("::",),
        r"\d+\) (?P<test>[\w\\]+::\w+(?: with data set (?:#\d+|\".*?\"))?).*",
        extent="end",
        end=r"\d+\) [\w\\]+::|FAILURES!|ERRORS!|--$",
        reach=80,
        needs=("FAILURES!", "ERRORS!"),
    ),
)

OUTPUT = Output(
    suffixes=r"php",
    comparisons=(
        r"Failed asserting that (?P<actual>.+) (?:is identical to|matches expected) "
        r"(?P<expected>.+)\.",
    ),
    commands={"lint": r"phpstan|psalm|phpcs", "dependency": r"\bcomposer install"},
)
