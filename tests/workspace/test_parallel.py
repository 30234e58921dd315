import threading
import time

import pytest

from regreen.workspace import parallel


def test_tasks_overlap_only_while_they_wait():
    both, inside = threading.Barrier(2, timeout=60), []

    def task(name):
        inside.append(name)
        time.sleep(0.05)
        alone = inside == [name]
        inside.remove(name)
        with parallel.waiting():
            both.wait()
        return name, alone

    tasks = [lambda: task("a"), lambda: task("b")]
    assert parallel.side_by_side(tasks, 2) == [("a", True), ("b", True)]


def test_an_error_ends_the_other_tasks_before_it_is_raised():
    started, ended = threading.Event(), []

    def fails():
        with parallel.waiting():
            assert started.wait(60)
        raise ValueError

    def endless():
        try:
            with parallel.waiting():
                started.set()
                while True:
                    time.sleep(0.01)
                    parallel.raise_if_cancelled()
        finally:
            ended.append(True)

    with pytest.raises(ValueError):
        parallel.side_by_side([fails, endless], 2)
    assert ended


@pytest.mark.parametrize(("percent_busy", "extras"), [(0, 1), (100, 0)])
def test_extras_start_only_on_idle_cores(monkeypatch, percent_busy, extras):
    monkeypatch.setattr("psutil.cpu_percent", lambda: percent_busy)
    ran = threading.Event()

    def main():
        with parallel.waiting():
            return ran.wait(60 if extras else 0.4)

    assert parallel.meanwhile(main, [ran.set], 2, bool) == extras
