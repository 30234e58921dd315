"""Whether a script runs a command, and whether it fails when that command does.

The script is followed on paper. The command fails the first time that it runs, a condition that
depends on anything unknown goes both ways, and everything else succeeds.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from regreen import shell

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_MOST_STATES = 64
_MOST_CALLS = 1500
_MOST_STEPS = 200_000
_MOST_NESTED_CALLS = 8
_SIMPLE = ("command", "declaration_command", "variable_assignment", "variable_assignments")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_VARIABLE = re.compile(r"\$(\?|\w+)|\$\{(\?|\w+)(?:\[0\])?(?::?-([^}]*))?\}")
_STATUS = re.compile(r"\d|true|yes|\$\?|\$\{PIPESTATUS.*|\$\(\(.*|\$\{?(rc|status|code)\}?")
_ALWAYS_SUCCEEDS = ("true", ":", "echo", "printf", "set", "trap")


class Fate(NamedTuple):
    runs: bool
    is_optional: bool  # the script can succeed without it
    counts: bool  # its failure is the script's


class _Node(NamedTuple):
    kind: str
    start: int
    text: str
    parts: tuple["_Node", ...]


class _State(NamedTuple):
    options: frozenset[str]
    variables: frozenset[tuple[str, str]] = frozenset()
    failed: bool = False
    ran: bool = False
    jump: str = ""  # the `exit`, `return`, `break` or `continue` that is under way


_Known = dict[tuple[int, _State, bool, frozenset[str]], set[_State]]


class _Script(NamedTuple):
    root: _Node
    calls: dict[int, shell.Call]  # by where they start
    functions: dict[str, _Node]
    # What a statement does where the failing command is elsewhere, which is the same for all.
    known: _Known


def fate(script: str, call: shell.Call, options: frozenset[str]) -> Fate:
    """`options` are those that the shell starts with: errexit, pipefail."""
    if "error" in call.inside:
        return Fate(runs=True, is_optional=False, counts="||" not in call.before)
    parsed = _parsed(script)
    ends = _Walk(parsed, call).run(parsed.root, {_State(options)}, is_tested=False)
    outcomes = {(end.ran, end.failed and "forgiving" not in end.options) for end in ends}
    runs = any(ran for ran, _ in outcomes)
    return Fate(runs, (False, False) in outcomes, (True, False) not in outcomes)


@lru_cache(maxsize=16)
def _parsed(script: str) -> _Script:
    def copied(node: "SgNode") -> _Node:
        where = node.range()
        parts = tuple(copied(child) for child in node.children() if child.kind() != "comment")
        start, end = where.start.index, where.end.index
        own = _Node(node.kind(), start, script[start:end], parts)
        is_negated = shell.is_negated_compound(node, script)
        if own.kind == "pipeline" and parts[0].kind == "negated_command":  # `!` takes all stages
            own, is_negated = own._replace(parts=(parts[0].parts[-1], *parts[1:])), True
        return own._replace(kind="negated_command", parts=(own,)) if is_negated else own

    calls = {call.span[0]: call for call in shell.calls(script)}
    if len(calls) > _MOST_CALLS:
        raise OverflowError("the script is too long")
    root = copied(shell.syntax_tree(script))
    functions = {
        next(part.text for part in each.parts if part.kind == "word"): each.parts[-1]
        for each in _within(root, ["function_definition"])
    }
    return _Script(root, calls, functions, {})


def _holds(node: _Node, call: shell.Call) -> bool:
    return 0 <= call.span[0] - node.start < len(node.text)


def _within(node: _Node, kinds: Sequence[str]) -> list[_Node]:
    """The outermost nodes of these kinds."""
    return [n for p in node.parts for n in ([p] if p.kind in kinds else _within(p, kinds))]


class _Walk:
    def __init__(self, script: _Script, target: shell.Call) -> None:
        _, self.calls, self.functions, self.known = script
        self.target, self.is_in_a_function = target, "function" in target.inside
        self.own: _Known = {}
        self.steps = self.depth = 0
        # Other variables only multiply the paths.
        later = (c for c in self.calls.values() if c.span > target.span or "function" in c.inside)
        assigned = (each for call in later for each in call.assignments)
        self.statuses = frozenset(each.name for each in assigned if _STATUS.fullmatch(each.value))

    def run(self, node: _Node, states: Iterable[_State], is_tested: bool) -> set[_State]:
        """`is_tested` where errexit does not apply, as in a condition."""
        after: set[_State] = set()
        for state in states:
            after |= {state} if state.jump else self._remembered(node, state, is_tested)
        self.steps += len(after)
        if self.steps > _MOST_STEPS:
            raise OverflowError("the script has too many paths")
        is_crowded = len(after) > _MOST_STATES
        return {each._replace(variables=frozenset()) for each in after} if is_crowded else after

    def _remembered(self, node: _Node, state: _State, is_tested: bool) -> set[_State]:
        may_meet_it = self.depth or self.is_in_a_function or _holds(node, self.target)
        known = self.own if may_meet_it and not state.ran else self.known
        if (key := (id(node), state, is_tested, self.statuses)) not in known:
            known[key] = self._node(node, state, is_tested)
        return known[key]

    def _node(self, node: _Node, state: _State, is_tested: bool) -> set[_State]:
        kind, parts = node.kind, node.parts
        if kind == "list":
            firsts = self.run(parts[0], [state], True)
            go_on = {each for each in firsts if each.failed == (parts[1].kind == "||")}
            return (firsts - go_on) | self.run(parts[-1], go_on, is_tested)
        if kind == "negated_command":
            ends = self.run(parts[-1], [state], True)
            return {end if end.jump else end._replace(failed=not end.failed) for end in ends}
        if kind in ("if_statement", "elif_clause"):
            return self._if(parts, state, is_tested)
        if kind in ("for_statement", "c_style_for_statement", "while_statement"):
            return self._loop(node, state, is_tested)
        if kind == "case_statement":
            return self._case(_within(node, ["case_item"]), state, is_tested)
        if kind == "function_definition":
            return {state._replace(failed=False)}
        return self._command(node, state, is_tested)

    def _command(self, node: _Node, state: _State, is_tested: bool) -> set[_State]:
        kind, parts = node.kind, node.parts
        if kind == "test_command" or node.text.startswith("(("):
            ends = _tested(re.findall(r"""[^\s"']+|""|''""", node.text.strip("[]() ")), state)
        elif kind in _SIMPLE:
            ends = self._simple(node, state, is_tested)
        elif kind == "pipeline":
            ends = self._pipeline(parts[::2], state, is_tested)
        elif kind == "subshell":
            ends = self._subshell(parts, state, is_tested)
        else:
            return self._all(parts, {state}, is_tested)
        return ends if is_tested else set(map(_errexit, ends))

    def _all(self, nodes: Sequence[_Node], states: set[_State], is_tested: bool) -> set[_State]:
        for at, node in enumerate(nodes):
            if nodes[at + 1 : at + 2] and nodes[at + 1].kind == "&":
                ends = (end for each in states for end in self._subshell([node], each, is_tested))
                states = {end if end.jump else _backgrounded(end) for end in ends}
            elif node.parts and not all(state.jump for state in states):
                states = self.run(node, states, is_tested)
        return states

    def _subshell(self, nodes: Sequence[_Node], state: _State, is_tested: bool) -> set[_State]:
        if state.jump:
            return {state}
        ends = self._all(nodes, {state}, is_tested)
        return {state._replace(failed=end.failed, ran=end.ran) for end in ends}

    def _pipeline(self, stages: Sequence[_Node], state: _State, is_tested: bool) -> set[_State]:
        paths: set[tuple[bool, bool, _State]] = {(False, False, state)}  # first failed, any did
        for stage in stages:
            paths = {
                (end.failed if stage is stages[0] else first, some or end.failed, end)
                for first, some, start in paths
                for end in self._subshell([stage], start, is_tested)
            }
        pipefail = "pipefail" in state.options
        return {
            _with(end, "PIPESTATUS", "1" if first else None)._replace(
                failed=some if pipefail else end.failed
            )
            for first, some, end in paths
        }

    def _if(self, parts: Sequence[_Node], state: _State, is_tested: bool) -> set[_State]:
        kinds = [part.kind for part in parts]
        then = kinds.index("then") if "then" in kinds else len(parts)
        clauses = [part for part in parts if part.kind in ("elif_clause", "else_clause")]
        tried = self._all(parts[:then], {state}, True)
        ends = {each for each in tried if each.jump}
        met = {each for each in tried - ends if not each.failed}
        ends |= self._all([part for part in parts[then:] if part not in clauses], met, is_tested)
        for unmet in (each for each in tried if each.failed and not each.jump):
            if not clauses:
                ends.add(unmet._replace(failed=False))
            elif clauses[0].kind == "else_clause":
                ends |= self._all(clauses[0].parts, {unmet}, is_tested)
            else:
                ends |= self._if([*clauses[0].parts, *clauses[1:]], unmet, is_tested)
        return ends

    def _case(self, items: Sequence[_Node], state: _State, is_tested: bool) -> set[_State]:
        ends = {end for item in items for end in self._all(item.parts, {state}, is_tested)}
        has_default = any(item.text.startswith("*)") for item in items)
        return ends if has_default else ends | {state._replace(failed=False)}

    def _loop(self, node: _Node, state: _State, is_tested: bool) -> set[_State]:
        """Twice round, which shows both a retry and a failure that a later round hides."""
        states, done = {state}, set()
        for round_ in range(2):
            if node.kind == "while_statement":
                tried = self._all(node.parts[:-1], states, True)
                states = {s for s in tried if s.failed == (node.parts[0].kind == "until")}
                # A loop that does no work at all says nothing about its body.
                left = tried - states if round_ or not states else set()
                done |= {each if each.jump else each._replace(failed=False) for each in left}
            ends = self.run(node.parts[-1], states, is_tested)
            done |= {end._replace(jump="") for end in ends if end.jump == "break"}
            rest = (end for end in ends if end.jump != "break")
            states = {end._replace(jump="") if end.jump == "continue" else end for end in rest}
        return done | states

    def _simple(self, node: _Node, state: _State, is_tested: bool) -> set[_State]:
        substitutions = _within(node, _SUBSTITUTIONS)
        states = {state}
        for inner in substitutions:
            states = {end for each in states for end in self._subshell(inner.parts, each, False)}
        starts = dict.fromkeys([node.start, *(part.start for part in node.parts)])
        for call in filter(None, map(self.calls.get, starts)):
            if call.words or not substitutions:  # else the status is the substitution's
                states = {end for each in states for end in self._call(call, each, is_tested)}
        return states

    def _call(self, call: shell.Call, state: _State, is_tested: bool) -> set[_State]:
        name, *arguments = call.words or ("",)
        if state.jump:
            return {state}
        if name in self.functions:
            return self._function(self.functions[name], state, is_tested, call)
        if call.span == self.target.span and not state.ran:
            return {state._replace(failed=True, ran=True, jump="exit" * (name == "exec"))}
        if name in ("exit", "return"):
            code = _value(arguments[0] if arguments else "$?", state)
            failures = (True, False) if code is None else (code != "0",)
            return {state._replace(failed=failed, jump=name) for failed in failures}
        if name in ("test", "["):
            return _tested([word for word in arguments if word != "]"], state)
        if name == "wait":
            return {state._replace(failed=bool(arguments) and ("&", "1") in state.variables)}
        state = self._effects(call, state)
        jump = name if name in ("break", "continue") else ""
        ends = {state._replace(failed=name == "false", jump=jump)}
        if name in ("$@", "$*", "$1"):  # it may name any function
            bodies = self.functions.values()
            ends |= {end for body in bodies for end in self._function(body, state, is_tested)}
        is_open = is_tested and name and not jump and name not in _ALWAYS_SUCCEEDS
        return ends | {state._replace(failed=True)} if is_open else ends

    def _effects(self, call: shell.Call, state: _State) -> _State:
        for each in call.assignments:
            if each.name in self.statuses:
                state = _with(state, each.name, _value(each.value, state))
        match call.words:
            case ["set", *words]:
                return state._replace(options=shell.shell_options(words, state.options))
            case ["trap", handler, *_]:
                code = self.functions[handler].text if handler in self.functions else handler
                if any(each.words == ("exit", "0") for each in shell.calls(code)):
                    return state._replace(options=state.options | {"forgiving"})
        return state

    def _function(
        self, body: _Node, state: _State, is_tested: bool, call: shell.Call | None = None
    ) -> set[_State]:
        if self.depth >= _MOST_NESTED_CALLS or (call is None and self.depth):
            return {state}
        # A wrapper such as `run pytest` runs its arguments as "$@".
        target = self.target
        inner = (each for each in self.calls.values() if _holds(body, each))
        if call and call.span == target.span:
            self.target = next((c for c in inner if c.runs[:1] in (("$@",), ("$*",))), target)
        self.depth += 1
        ends = self.run(body, [state], is_tested)
        self.target, self.depth = target, self.depth - 1
        return {end._replace(jump="") if end.jump == "return" else end for end in ends}


def _errexit(state: _State) -> _State:
    stops = state.failed and not state.jump and "errexit" in state.options
    return state._replace(jump="exit") if stops else state


def _backgrounded(state: _State) -> _State:
    return (_with(state, "&", "1") if state.failed else state)._replace(failed=False)


def _with(state: _State, name: str, value: str | None) -> _State:
    others = frozenset(pair for pair in state.variables if pair[0] != name)
    return state._replace(variables=others if value is None else others | {(name, value)})


def _value(word: str, state: _State) -> str | None:
    """None where it is not known. A sum is only known to be 0 or not."""
    known = {"PIPESTATUS": "0"} | dict(state.variables) | {"?": str(int(state.failed))}
    if word.startswith("$(("):
        terms = [known.get(term, term) for term in re.findall(r"\w+|\?", word)]
        return str(int(any(term.isdigit() and int(term) for term in terms)))
    if found := _VARIABLE.fullmatch(word):
        return known.get(found[1] or found[2], found[3])
    return None if re.search(r"[$`]", word) else word.strip("\"'")


def _tested(words: Sequence[str], state: _State) -> set[_State]:
    known = dict(state.variables)
    values = [known.get(word) or _value(word, state) for word in words]
    holds = None
    if None not in values:
        match values:
            case [a, "-eq" | "=" | "==", b]:
                holds = a == b
            case [a, "-ne" | "!=", b]:
                holds = a != b
            case [a, "-gt" | ">", "0"]:
                holds = a != "0"
            case ["-z" | "-n" as test, a]:
                holds = bool(a) == (test == "-n")
    return {
        state._replace(failed=not each) for each in ((True, False) if holds is None else [holds])
    }
