import subprocess
import sys

import pytest

from tests.logs.support import github, output, run_step


@pytest.fixture
def prints(read):
    return lambda log: [failure.fingerprint for failure in read(log, exit_code=1).failures]


@pytest.mark.parametrize(
    "names",
    [
        ("pytest", "pytest-quiet", "pytest-verbose", "pytest-native"),
        ("ruff", "ruff-concise", "ruff-github"),
        ("go-test", "go-test-verbose"),
        ("tsc", "tsc-pretty"),
        ("node-test", "node-test-tap"),
    ],
    ids=lambda names: names[0],
)
def test_verbosity_does_not_matter(prints, names):
    assert len({tuple(prints(output(name))) for name in names}) == 1


def test_paths_times_addresses_and_line_numbers_do_not_matter(prints):
    log = 'Traceback (most recent call last):\n  File "{}", line {}\nOSError: {} at {} after {}\n'
    here = log.format("/home/ci/shop/a.py", 3, "/tmp/tmpk2j4h5g6/db", "0x7f01", "1.5s")
    there = log.format(r"D:\a\shop\a.py", 90, r"C:\Temp\tmp9_8d7f6e\db", "0x55aa", "20ms")
    assert prints(here) == prints(there)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("pytest", "assert 4 == 3", "assert 5 == 3"),
        ("pytest", "test_total", "test_sum"),
        ("pytest", "'coffee'", "'milk'"),
        ("pytest", "shop/cart.py", "shop/menu.py"),
        ("jest", "Received: 4", "Received: 5"),
        ("ruff", "tax.py", "vat.py"),
        ("ruff", "`os`", "`re`"),
    ],
)
def test_another_failure_has_another_fingerprint(prints, name, old, new):
    assert prints(output(name)) != prints(output(name).replace(old, new))


def test_long_values_that_pytest_shortens_match_their_full_form(prints, tmp_path):
    (tmp_path / "test_long.py").write_text(
        "def test_list():\n    assert list(range(40)) == list(range(41))\n"
        "def test_text():\n    assert 'tea ' * 40 == 'coffee ' * 40\n"
        "def test_dict():\n    assert dict.fromkeys('abcdefgh') == {}\n"
        "def test_path(tmp_path):\n    assert (tmp_path / 'cart').exists()\n"
    )
    argv = [sys.executable, "-m", "pytest", "--disable-plugin-autoload"]
    quiet, verbose = (
        subprocess.run([*argv, flag], cwd=tmp_path, capture_output=True).stdout
        for flag in ("-q", "-vv")
    )
    assert prints(quiet) == prints(verbose)
    assert len(prints(quiet)) == 4


@pytest.mark.parametrize("printed", ["", "all done?", "error: 2 files differ"])
def test_a_script_fails_alike_in_ci_and_here(read, prints, printed):
    in_ci = read(github(run_step("./check", printed, 1))).failures
    assert [failure.fingerprint for failure in in_ci] == prints(printed)
