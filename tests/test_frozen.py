import itertools
import pickle
from dataclasses import asdict, dataclass, field, replace

from mypy import api as mypy

from regreen.frozen import frozen


def shapes(decorate):
    @decorate
    class Login:
        name: str
        token: str = field(default="", repr=False)
        note: str = field(default="", compare=False)

    @decorate
    class Admin(Login):
        pass

    values = itertools.product("ab", repeat=3)
    return [kind(*each) for each in values for kind in (Login, Admin)]


@frozen
class Named:
    name: str

    def __repr__(self):
        return self.name


def test_it_compares_hashes_and_prints_as_a_frozen_dataclass_does():
    ours, standard = shapes(frozen), shapes(dataclass(frozen=True))

    assert [a == b for a in ours for b in ours] == [a == b for a in standard for b in standard]
    assert len(set(ours)) == len(set(standard)) == 8
    assert list(map(repr, ours)) == list(map(repr, standard))


def test_it_is_a_dataclass_that_keeps_its_own_methods():
    renamed = replace(Named("a"), name="b")

    assert (asdict(renamed), repr(renamed)) == ({"name": "b"}, "b")
    assert pickle.loads(pickle.dumps(renamed)) == renamed != "b"


def test_the_type_checker_refuses_an_assignment(tmp_path):
    program = "from regreen.frozen import frozen\n@frozen\nclass A:\n    x: int\nA(1).x = 2"
    said, _, _ = mypy.run(["--config-file=", f"--cache-dir={tmp_path}", "-c", program])

    assert 'Property "x" defined in "A" is read-only' in said


def test_defaults_hold_for_the_first_record_and_for_later_ones():
    @frozen
    class Job:
        name: str
        steps: list = field(default_factory=list)
        tries: int = 1

    @frozen
    class Row(Job):
        python: str = "3"

    assert asdict(Row("a", tries=2)) == {"name": "a", "steps": [], "tries": 2, "python": "3"}
    assert Job("a") == Job("a", [], 1)
    assert Job("a").steps is not Job("a").steps
