"""JUnit XML: every test's identity and outcome, and the failures among them."""

from typing import TYPE_CHECKING, Any, Literal

from regreen.ecosystems.format import Hit
from regreen.errors import InputError
from regreen.evidence import Failure
from regreen.frozen import frozen
from regreen.logs.failures import failures_of
from regreen.logs.reports import JUNIT, junit_lines
from regreen.logs.view import View

if TYPE_CHECKING:
    from regreen.redact import Redactor

Outcome = Literal["passed", "failed", "error", "skipped"]
_OUTCOMES: dict[str, Outcome] = {"failure": "failed", "error": "error", "skipped": "skipped"}


@frozen
class JUnitCase:
    classname: str
    name: str
    outcome: Outcome
    file: str | None = None

    @property
    def id(self) -> str:
        return f"{self.classname}::{self.name}" if self.classname else self.name


@frozen
class JUnitReport:
    cases: tuple[JUnitCase, ...]
    failures: tuple[Failure, ...]  # their `lines` count within the failures' texts, not the XML


def read_junit(xml: bytes, *, redactor: "Redactor | None" = None) -> JUnitReport:
    """Pass a redactor if the failures will be shown. Cases keep their names as they are."""
    redact = redactor.redact if redactor else str
    cases, lines, hits = [], list[str](), []
    for element in _parse(xml).iter("testcase"):
        result = next((e for e in element if e.tag in _OUTCOMES), None)
        outcome: Outcome = "passed" if result is None else _OUTCOMES[result.tag]
        names = element.get("classname", ""), element.get("name", "")
        case = JUnitCase(*names, outcome, element.get("file"))
        cases.append(case)
        if outcome != "skipped" and (text := junit_lines(element)):
            own = redact("\n".join(text)).split("\n")
            rows = range(len(lines), len(lines) + len(own))
            hits.append(Hit(JUNIT, rows, test=own[0], file=case.file))
            lines += own
    found = failures_of(View(range(1, len(lines) + 1), lines), hits)
    return JUnitReport(tuple(cases), tuple(one.failure for one in found))


def _parse(xml: bytes) -> Any:
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(xml)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"the JUnit report is not valid XML ({error}): write it again") from error
    if root.tag not in ("testsuite", "testsuites"):
        raise InputError("this XML is not a JUnit report: give a file with <testsuite> elements")
    return root
