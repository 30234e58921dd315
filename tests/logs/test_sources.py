import gzip
import io
import random
import zipfile

import pytest

from regreen.errors import InputError
from regreen.logs import raw, read_junit, unpacked
from regreen.settings import MAX_LOG_BYTES
from tests.logs.support import TOOLS, github, output, run_step

RED = github(run_step("pytest", output("pytest"), 1))
GREEN = github(run_step("ruff check"))
CANCELLED = github(run_step("pytest", "##[error]The operation was canceled."))


def zipped(files, method=zipfile.ZIP_STORED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def plain(data):
    with unpacked(io.BytesIO(data)) as path:
        return path.read_bytes().decode().removeprefix("\ufeff")


@pytest.mark.parametrize(
    "data",
    [
        RED.encode(),
        gzip.compress(RED.encode()),
        RED[1:].encode("utf-16"),
        RED.replace("\n", "\r").encode(),
        zipped(
            {"0_lint.txt": GREEN, "1_old.txt": CANCELLED, "2_unit.txt": RED, "unit/1_a.txt": "a"}
        ),
        zipped(
            {"unit/10_end.txt": RED[900:], "unit/2_start.txt": RED[:900], "lint/1_a.txt": GREEN}
        ),
    ],
    ids=["plain", "gzip", "utf-16", "CR", "zip of jobs", "zip of steps"],
)
def test_every_packing_gives_the_failing_jobs_log(data):
    assert plain(data) == RED[1:]


def test_a_plain_file_is_not_copied():
    with unpacked(TOOLS / "jest.log") as path:
        assert path == TOOLS / "jest.log"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \r\n", "is empty"),
        (b"\n<!DOCTYPE html><title>Sign in</title>", "HTML page"),
        (random.Random(1).randbytes(4000), "is binary"),
        (bytes(4000), "is binary"),
        (gzip.compress(RED.encode())[:200], "cannot read"),
        (zipped({"a.txt": RED})[:200], "cannot unpack"),
        (zipped({"a.txt": RED}, zipfile.ZIP_BZIP2), "unusual compression"),
        (zipped({"a.png": "x"}), "holds no"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(data, message):
    with pytest.raises(InputError, match=message):
        plain(data)


@pytest.mark.parametrize("name", ["absent.log", "."])
def test_a_path_that_is_no_file_is_named(tmp_path, name):
    with pytest.raises(InputError, match="cannot read"), unpacked(tmp_path / name):
        pass


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.log").open("wb") as file:
        file.truncate(MAX_LOG_BYTES + 1)
    with pytest.raises(InputError, match="limit of 2 GB"), unpacked(tmp_path / "huge.log"):
        pass


@pytest.mark.parametrize("pack", [gzip.compress, lambda text: zipped({"a.txt": text})])
def test_the_limit_is_on_the_unpacked_size(monkeypatch, pack):
    monkeypatch.setattr(raw, "MAX_LOG_BYTES", 20_000)
    with pytest.raises(InputError, match="larger than the limit"):
        plain(pack(b"line\n" * 5000))


@pytest.mark.parametrize(
    "saved",
    [
        lambda log: log.replace(b"\n", b"\r\n"),
        lambda log: log.replace(b"\n", b"\n\xef\xbb\xbf"),
        lambda log: log.replace(b"FAILURES", b"FAIL\0URES"),
        lambda log: log.replace(b"rootdir", b"\xff\xfe" + b"x" * 2_000_000),
        lambda log: log.rstrip(),
    ],
    ids=["CRLF", "BOMs", "NUL", "megabyte line", "no last newline"],
)
def test_a_log_as_really_saved_reads_the_same(read, saved):
    assert read(saved(RED.encode())).failures == read(RED).failures


def test_junit_gives_every_outcome_and_folds_one_cause():
    report = read_junit((TOOLS / "pytest.xml").read_bytes())
    assert [case.outcome for case in report.cases] == ["passed", "failed", "failed", "failed"]
    total, coffee = report.failures
    assert (total.tests, total.expected, total.actual) == (
        ("tests.test_cart::test_total",),
        "3",
        "4",
    )
    assert (coffee.count, coffee.frames[0].path) == (2, "shop/cart.py")


def test_junit_tells_errors_and_skips_from_failures():
    cases = '<testcase name="a"><error message="boom">\n</error></testcase>'
    cases += '<testcase name="b"><skipped/>'
    report = read_junit(f"<testsuite>{cases}</testcase></testsuite>".encode())
    assert [(case.id, case.outcome) for case in report.cases] == [("a", "error"), ("b", "skipped")]
    assert [failure.message for failure in report.failures] == ["boom"]


@pytest.mark.parametrize("xml", [b"", b"<testsuite>", b"<html/>"])
def test_other_xml_is_refused(xml):
    with pytest.raises(InputError):
        read_junit(xml)
