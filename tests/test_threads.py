import threading

import pytest

from regreen.threads import map_ahead, meanwhile


@pytest.mark.parametrize("count", [0, 1, 2, 50])
def test_results_come_in_order_and_little_is_read_ahead(count):
    taken = []
    items = (taken.append(number) or number for number in range(count))
    doubled = []
    for result in map_ahead(lambda number: 2 * number, items):
        doubled.append(result)
        assert len(taken) - len(doubled) < 10
    assert doubled == list(range(0, 2 * count, 2))


def test_a_failure_on_the_other_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(map_ahead(lambda number: 1 / number, [2, 1, 0, 3]))


@pytest.mark.parametrize("is_long", [False, True])
def test_only_long_work_gets_a_thread(is_long):
    with meanwhile(threading.get_ident, is_long=is_long) as result:
        assert (result() != threading.get_ident()) == is_long
