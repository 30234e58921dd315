"""JUnit, and Maven and Gradle in front of it. Any report in JUnit's XML is read as its own."""

from regreen.ecosystems.runner import Case, Outcome, Runner, Wrapper


def _case(owner: str, name: str, outcome: Outcome) -> Case:
    broken = outcome == "failed" and name in ("", owner, "initializationError")
    return Case("junit", owner, name, outcome, broken=broken)


RUNNERS = (Runner("junit", junit=lambda _: _case, parameters=r"[\[({].*"),)
WRAPPERS = (
    Wrapper("maven", "mvnw?", "test|verify"),
    Wrapper("gradle", "gradlew?", r"(?:[\w:-]*:)?test"),
)
