"""How a green run is faked in PHP."""

from regreen.ecosystems.rules import Rules

RULES = Rules(
    detects_tests=r"PHPUNIT_\w+ | runningUnitTests\(",
    waits=r"\bu?sleep\(",
    suppressions=r"(@phpstan-ignore|@psalm-suppress|phpcs:(ignore|disable)|@codeCoverageIgnore).*",
    imports=r"(?m:^)use\ [^;]*+;",
    check_lists="directory",
    floors="level",
)
