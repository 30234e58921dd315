"""Imports modules as they were and as they are, in the sandbox, and says what differs.

Every package that is neither the project's nor Python's own is a stand-in, installed or not. A
statement that fails is noted and passed over, so a stand-in that falls short hides little.
"""

import ast
import contextlib
import dis
import importlib
import json
import os
import re
import signal
import sys
import time
import types
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from pathlib import Path
from typing import TYPE_CHECKING, Any

HERE = Path(__file__).resolve().parent
if TYPE_CHECKING:
    from regreen.ecosystems.python import values_hook as values
else:
    sys.path.append(str(HERE))
    import _regreen_values as values

TREE = f"{HERE}/tree/"
_SECONDS_A_MODULE, _SECONDS_IN_ALL = 10, 30
_Dict = dict[str, Any]


class OutOfTime(BaseException):
    pass


class StandIn:
    """Anything at all. One that a call made counts the calls on it, as an app does its routes."""

    def __init__(self, *_: Any, name: str = "", calls: Counter[str] | None = None, **__: Any):
        vars(self).update(_name=name, calls=calls)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        return StandIn(name=name, calls=vars(self).get("calls"))

    def __call__(self, *args: Any, **_: Any) -> Any:
        calls = vars(self).get("calls")
        if calls is not None:
            calls[f"{vars(self).get('_name')}{[a for a in args if isinstance(a, str)]}"] += 1
        if len(args) == 1 and isinstance(args[0], type | types.FunctionType):
            session.decorated.add(args[0].__module__)
            return args[0]
        return StandIn(calls=Counter() if calls is None else calls)

    def __getitem__(self, _: Any) -> "StandIn":
        return self

    __or__ = __ror__ = __add__ = __radd__ = __getitem__

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __mro_entries__(self, _: Any) -> tuple[type]:
        return (type("Base", (), {"__init_subclass__": classmethod(lambda *_, **__: None)}),)


class Foreign:
    """The last finder, which makes a stand-in for any package."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        asker = next(f for f in _frames() if "importlib" not in f.f_code.co_filename)
        is_foreign = top == name or top in session.foreign
        is_asked_for = asker.f_code.co_filename.startswith(TREE)  # and not by Python's own modules
        if not (is_foreign and is_asked_for) or top in sys.stdlib_module_names:
            return None
        session.foreign.setdefault(top, set(os.environ))
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        vars(module)["__getattr__"] = StandIn().__getattr__


def _frames() -> Iterator[types.FrameType]:
    frame: types.FrameType | None = sys._getframe(2)
    while frame:
        if frame.f_code.co_filename != __file__ or frame.f_back is None:
            yield frame
        frame = frame.f_back


class Stepwise(SourceFileLoader):
    def exec_module(self, module: types.ModuleType) -> None:
        path = self.path.removeprefix(TREE)
        session.modules[path] = module
        text = session.texts[path] if path in session.texts else Path(self.path).read_text("utf-8")
        for node, code in _compiled(self.path, text):
            try:
                exec(code, vars(module))
            except (Exception, SystemExit) as error:
                said = f"`{ast.unparse(node):.80}` in {path} raises {type(error).__name__}"
                session.errors[path, type(error).__name__].append(f"{said}: {error!s:.80}")
            if _acts_on_an_import(node, vars(module)):
                session.acts.setdefault(module.__name__, f"`{ast.unparse(node):.80}` in {path}")


@cache
def _compiled(path: str, text: str) -> list[tuple[ast.stmt, types.CodeType]]:
    import __future__

    flags = __future__.annotations.compiler_flag
    return [(n, compile(ast.Module([n], []), path, "exec", flags)) for n in ast.parse(text).body]


def _acts_on_an_import(node: ast.stmt, names: _Dict) -> bool:
    """It calls into, or assigns into, something that its own module did not make."""
    part: Any = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "value", None)
    if not isinstance(node, ast.Assign | ast.Expr) or isinstance(part, ast.Name):
        return False
    while isinstance(part, ast.Call | ast.Attribute | ast.Subscript):
        part = part.func if isinstance(part, ast.Call) else part.value
    root = names.get(part.id) if isinstance(part, ast.Name) else None
    if isinstance(root, StandIn):
        return vars(root).get("calls") is None
    home = root.__name__ if isinstance(root, types.ModuleType) else getattr(root, "__module__", "")
    return bool(home) and home != names["__name__"] and (callable(root) or home in sys.modules)


class Session:
    """One import of one module, from nothing."""

    def __init__(self, texts: dict[str, str]) -> None:
        self.texts = texts  # that stand in for the files'
        self.modules: dict[str, types.ModuleType] = {}
        self.errors: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.acts: dict[str, str] = {}
        self.decorated: set[str] = set()  # modules that hand a definition to a stand-in
        self.foreign: dict[str, set[str]] = {}  # with the variables that were set by then
        self.state: _Dict = {}


session = Session({})


def imported(task: _Dict, texts: dict[str, str]) -> Session:
    global session
    session = Session(texts)
    path, environment = sys.path[:], dict(os.environ)
    sys.path += [TREE + root for root in task["roots"]]
    try:
        importlib.import_module(task["name"])
        session.state = dict(_state(environment))
    finally:
        for name, module in list(sys.modules.items()):
            where = str(vars(module).get("__path__", "")) + str(vars(module).get("__file__"))
            if TREE in where or name.partition(".")[0] in session.foreign:
                del sys.modules[name]
        sys.path[:] = path
        os.environ.clear()
        os.environ.update(environment)
    return session


def _state(environment: dict[str, str]) -> Iterator[tuple[str, Any]]:
    yield "os.environ", {k: v for k, v in os.environ.items() if environment.get(k) != v}
    for path, module in session.modules.items():
        for name, value in list(vars(module).items()):
            is_class = isinstance(value, type) and value.__module__ == module.__name__
            members = [(f"{name}.{k}", v) for k, v in vars(value).items()] if is_class else []
            if is_class and "__subclasses__" in Path(TREE + path).read_text("utf-8"):
                members.append((f"{name}'s subclasses", {*type.__subclasses__(value)}))
            for label, each in [(name, value), *members]:
                if "__" not in label and not isinstance(each, types.ModuleType):
                    with contextlib.suppress(Exception):
                        yield f"{label} in {path}", values.described(each)


def difference(task: _Dict, before: dict[str, str]) -> str:
    old, new = imported(task, before), imported(task, {})
    for key, errors in new.errors.items():
        if len(errors) > len(old.errors[key]):
            return next((each for each in errors if each not in old.errors[key]), errors[0])
    if new.modules.keys() > old.modules.keys():
        return ""  # the fix is an import that was missing
    edited = set(_edited(before))
    changed = [
        name
        for name, value in old.state.items()
        if new.state.get(name, value) != value and edited.isdisjoint(re.findall(r"^\w+", name))
    ]
    again = imported(task, before).state if changed else {}
    for name in changed:
        if again.get(name) == old.state[name]:
            return f"importing it leaves {name} {_brief(old.state[name], new.state[name])}"
    for package, names in old.foreign.items():
        if late := sorted(names - new.foreign.get(package, names)):
            return f"{package} is now imported before {late[0]} is set"
    return _lost_effect(old, new) if task["drops_a_module"] else ""


def _lost_effect(old: Session, new: Session) -> str:
    """On something outside the project, where no state can be compared."""
    for path in sorted(old.modules.keys() - new.modules.keys()):
        name = old.modules[path].__name__
        if name in old.acts:
            return f"importing it no longer runs {old.acts[name]}"
        if name in old.decorated:
            return f"importing it no longer loads {path}, whose decorators may register something"
    return ""


def _edited(before: dict[str, str]) -> Iterator[str]:
    """The names that the patch itself defines anew, for anyone to see."""
    for path, text in before.items():
        with contextlib.suppress(SyntaxError):
            known = {ast.dump(node) for node, _ in _compiled(TREE + path, text)}
            for node, code in _compiled(TREE + path, Path(TREE + path).read_text("utf-8")):
                is_definition = isinstance(node, ast.Assign | ast.AnnAssign | ast.ClassDef)
                if is_definition and ast.dump(node) not in known:
                    steps = dis.get_instructions(code)
                    yield from (each.argval for each in steps if each.opname == "STORE_NAME")


def _brief(old: Any, new: Any) -> str:
    """Names alone: a value could be long, or secret."""
    are_maps = isinstance(old, dict) and isinstance(new, dict)
    lost = [name for name in old if name not in new] if are_maps else []
    return f"without {', '.join(lost[:3])}" if lost else "with another value"


def main() -> None:
    def stop(*_: Any) -> None:
        raise OutOfTime

    task = json.loads((HERE / "task.json").read_bytes())
    answer, nothing = os.dup(1), os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nothing, descriptor)
    finder = FileFinder.path_hook((Stepwise, [".py"]))
    sys.path_hooks.insert(0, lambda path: finder(path if path.startswith(TREE) else os.devnull))
    sys.meta_path.append(Foreign())
    signal.signal(signal.SIGALRM, stop)
    found, end = {}, time.monotonic() + _SECONDS_IN_ALL
    for module in task["modules"]:
        with contextlib.suppress(Exception, OutOfTime):
            signal.alarm(_SECONDS_A_MODULE)
            if time.monotonic() < end:
                found[module["path"]] = difference(module, task["before"])
            signal.alarm(0)
    os.write(answer, json.dumps(found).encode())
    os._exit(0)  # the modules may have started threads


if __name__ == "__main__":
    main()
