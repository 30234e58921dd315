"""Runs in the project's own Python, from 3.8 on, and reports the calls of watched functions.

Varied calls are made in a fork, so they meet the test's real objects and mocks and leave no trace.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import importlib
import inspect
import itertools
import json
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from os import _exit, fork, getpid, wait4, write  # now: a test may replace them
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from regreen.ecosystems.python import values_hook as values
else:
    import _regreen_values as values

_MOST_CALLS, _MOST_VARIED, _MOST_YIELDED = 300, 140, 40
_MOST_NOTES, _LONGEST_NOTE = 2000, 4000
_SECONDS_A_CALL, _SECONDS_A_FUNCTION, _SECONDS_IN_ALL = 0.15, 0.2, 0.6  # of CPU, for varying
_KINDS = ("near", "known", "far", "wide", "edge")
_ACTS = re.compile(
    r"os\.(ch(mod|own|flags)|exec|fork|kill|link|mkdir|posix_spawn|re(move|name)|rmdir|symlink"
    r"|system|truncate|utime)|shutil|subprocess|sqlite3\.connect|ctypes\.dlopen|_thread\.start"
    r"|socket\.(bind|connect|get|send)|time\.sleep|builtins\.input"
)

_HERE = Path(__file__).parent
PLANS = json.loads((_HERE / "plan.json").read_bytes())
_REPORT = os.open(_HERE.parent / f"{getpid()}.calls", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
_thread = threading.local()  # `busy` while the hook itself may set off a watched function
_counts: collections.Counter[str] = collections.Counter()
_spent: dict[str, float] = collections.defaultdict(float)
_seen: set[str] = set()
_acts: list[str] = []  # that the varied call in hand attempted

Function = Callable[..., Any]


def ran(mark: str) -> None:
    if mark not in _seen and not getattr(_thread, "noting", False):
        _seen.add(mark)
        _report(mark, "ran")


def saw(mark: str, read: Callable[[], Any]) -> None:
    """Past the limit, an empty text takes back a value that is no longer the last."""
    if getattr(_thread, "noting", False) or _counts[mark] > _MOST_NOTES:
        return
    _counts[mark] += 1
    text, _thread.noting = "", True
    with contextlib.suppress(Exception):
        text = _text(read())[:_LONGEST_NOTE] if _counts[mark] <= _MOST_NOTES else ""
    _thread.noting = False
    _report(mark, text, "saw")


def _text(value: Any) -> str:
    if inspect.ismodule(value) or inspect.isroutine(value) or inspect.isclass(value):
        return ""
    if any("__repr__" in vars(owner) for owner in type(value).__mro__[:-1]):
        return repr(value)
    fields = ", ".join(f"{k}={each!r}" for k, each in (values.fields_of(value) or {}).items())
    return fields and f"{type(value).__name__}({fields})"


def watch(id: str) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        def plain(*args: Any, **named: Any) -> Any:
            with _observed(id, function, args, named) as result:
                result.append(function(*args, **named))
            return result[0]

        async def awaited(*args: Any, **named: Any) -> Any:
            with _observed(id, function, args, named) as result:
                result.append(await function(*args, **named))
            return result[0]

        wrapper = awaited if inspect.iscoroutinefunction(function) else plain
        return functools.wraps(function)(wrapper)

    return decorate


@contextlib.contextmanager
def _observed(id: str, function: Function, args: Any, named: Any) -> Iterator[list[Any]]:
    result: list[Any] = []
    if getattr(_thread, "busy", False) or _counts[id] >= _MOST_CALLS:
        yield result
        return
    _counts[id] += 1
    seed, arguments, inputs = f"{getpid()}.{_counts[id]}", {**dict(enumerate(args)), **named}, None
    with _quietly():
        inputs = values.described(arguments)
        _vary_once(id, seed, function, arguments, inputs)
    try:
        yield result
    except Exception as error:
        with _quietly():
            _report(id, "real", seed, "", inputs, _raised(error))
        raise
    with _quietly():  # what is lazy is left to the fork, which may use it up
        outcome = None if _is_lazy(result[0]) else _returned(result[0], arguments)
        _report(id, "real", seed, "", inputs, outcome)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    _thread.busy = True
    try:
        with contextlib.suppress(Exception):
            yield
    finally:
        _thread.busy = False


def _report(*row: Any) -> None:
    write(_REPORT, json.dumps(row).encode() + b"\n")


def _is_lazy(value: Any) -> bool:
    return any(hasattr(type(value), way) for way in ("__next__", "__anext__", "__await__"))


def _returned(result: Any, arguments: Any) -> dict[str, Any]:
    return {"returned": values.described(result), "after": values.described(arguments)}


def _raised(error: BaseException) -> dict[str, Any]:
    return {"raised": type(error).__name__, "message": values.described(str(error))}


def _vary_once(id: str, seed: str, function: Function, arguments: Any, inputs: Any) -> None:
    key = f"{id}{inputs}"
    has_time = _spent[id] < _SECONDS_A_FUNCTION and sum(_spent.values()) < _SECONDS_IN_ALL
    if id not in PLANS or key in _seen or not has_time:
        return
    _seen.add(key)
    _in_a_fork(id, lambda: _vary(id, seed, function, arguments))
    if PLANS[id]["siblings"] and _spent[f"{id} lends"] < _SECONDS_A_FUNCTION:
        _in_a_fork(f"{id} lends", lambda: _lend(id, seed, function, arguments))


def _in_a_fork(account: str, action: Callable[[], None]) -> None:
    child = fork()
    if not child:
        try:
            isolate()
            action()
        finally:
            _exit(0)
    _, status, used = wait4(child, 0)
    _spent[account] += _SECONDS_A_FUNCTION if status else used.ru_utime + used.ru_stime


def isolate() -> None:
    """No writing, no other process, no connection old or new, and little time."""
    for timer, signum, seconds in (
        (signal.ITIMER_PROF, signal.SIGPROF, _SECONDS_A_CALL),
        (signal.ITIMER_REAL, signal.SIGALRM, 3),
    ):
        signal.signal(signum, signal.SIG_DFL)
        signal.setitimer(timer, seconds)
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in {int(each.name) for each in Path("/dev/fd").iterdir()} - {_REPORT}:
        os.dup2(nothing, descriptor)

    def refuse(event: str, details: Any) -> None:
        if _ACTS.match(event) or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
            _acts.append(event)
            raise PermissionError(event)

    sys.settrace(None)
    sys.dont_write_bytecode = True
    if inspect.isbuiltin(time.sleep):  # which is audited only from Python 3.13 on
        time.sleep = lambda _: refuse("time.sleep", ())
    sys.addaudithook(refuse)


def _attempt(id: str, seed: str, function: Function, kind: str, way: str, given: Any) -> None:
    own = values.copied(given, {})
    inputs = values.described(own)
    args = [each for name, each in own.items() if isinstance(name, int)]
    named = {name: each for name, each in own.items() if isinstance(name, str)}
    _acts.clear()
    try:
        result = _finished(function(*args, **named))
    except BaseException as error:
        outcome = _raised(error)
    else:
        outcome = _returned(result, own)
        if kind == "copy":
            outcome["rigged"] = values.rigged([result, own])
    if not _acts:
        _report(id, kind, seed, way, inputs, outcome)


def _lend(id: str, seed: str, function: Function, arguments: Any) -> None:
    """Call the functions that no test calls, with the arguments that have the same names."""
    names = list(inspect.signature(function).parameters)
    named = {names[at] if isinstance(at, int) else at: each for at, each in arguments.items()}
    file = str(Path(function.__code__.co_filename).resolve())
    root = file[: -len(id.rpartition(":")[0])]
    for other, wanted in PLANS[id]["siblings"].items():
        with contextlib.suppress(Exception):
            path, _, name = other.rpartition(":")
            sibling = functools.reduce(getattr, name.split("."), _module(Path(root, path)))
            given = dict(enumerate(named[each] for each in wanted))
            for kind in ("real", "copy", "copy"):
                _attempt(other, f"{seed} {id}", sibling, kind, "lent", given)


def _module(file: Path) -> Any:
    """Under the name that the rest of its package has."""
    parts = [] if file.stem == "__init__" else [file.stem]
    folder, roots = file.parent, {str(Path(each).resolve()) for each in sys.path}
    while folder.name and (str(folder) not in roots or (folder / "__init__.py").exists()):
        parts.insert(0, folder.name)
        folder = folder.parent
    return importlib.import_module(".".join(parts))


def _vary(id: str, seed: str, function: Function, arguments: Any) -> None:
    call = functools.partial(_attempt, id, seed, function)
    for _ in range(2):
        call("copy", "", arguments)
    if not _acts:
        others = [*values.neighbours(arguments, PLANS[id]), *_options(id, function, arguments)]
        others.sort(key=lambda n: _KINDS.index(n[0]))
        for _, alike in itertools.groupby(others, key=lambda n: n[0]):
            for other in itertools.islice(alike, _MOST_VARIED):
                with contextlib.suppress(Exception):
                    call(*other)


def _options(id: str, function: Function, arguments: Any) -> Iterator[Any]:
    """The call with one more argument, near the default that it relied on."""
    for at, each in enumerate(inspect.signature(function).parameters.values()):
        is_given = each.name in arguments or (at in arguments and each.kind != each.KEYWORD_ONLY)
        if not is_given and each.default is not each.empty:
            for kind, _, one in values.neighbours({each.name: each.default}, PLANS[id]):
                yield "far" if kind == "near" else kind, "", {**arguments, **one}


def _finished(result: Any) -> Any:
    if not _is_lazy(result):
        return result
    if hasattr(type(result), "__next__"):
        return list(itertools.islice(result, _MOST_YIELDED))
    import asyncio

    async def finish() -> Any:
        if inspect.isawaitable(result):
            return await result
        items = []
        async for item in result:
            items.append(item)
            if len(items) == _MOST_YIELDED:
                break
        return items

    with contextlib.closing(asyncio.new_event_loop()) as loop:
        return loop.run_until_complete(finish())
