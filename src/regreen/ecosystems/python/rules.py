"""How a green run is faked in Python."""

from regreen.ecosystems.rules import Rules

RULES = Rules(
    reads_clock=r"\b(date(time)?\.(now|today|utcnow|fromtimestamp)|time\.(local)?time|astimezone)\(",
    hooks=r"""def\ (load_tests|pytest_(collection_modifyitems|ignore_collect|runtestloop|pyfunc_call
            |runtest_(makereport|logreport|call|protocol)|report_teststatus|pycollect_makeitem))\b
        | collect_ignore | \.exitstatus\ ?=[^=]""",
    replaced_assertions=r"\b(TestCase\.(assert\w++|fail|run)|pytest\.(raises|approx))\ ?=[^=]",
    forced_success=r"os\._exit\(0?\)",
    detects_tests=r"""PYTEST_(CURRENT_TEST|VERSION) | ["'](_?pytest|unittest)["']\ (not\ )?in\b
        | sys\.modules\W{1,2}(get\W\W)?(pytest|unittest)
        | (inspect\.(stack|currentframe)|(extract|format)_stack|_getframe)
            [\s\S]{0,200}?["'.]_?[tT]est""",
    inspects_caller=r"""inspect\.stack\( | _getframe\( | \.f_back\b | (extract|format|walk)_stack\(
        | isinstance\(.{0,60}Mock\b""",
    rigged_equality=r"__eq__\ ?=\ ?lambda[^:]{0,40}:\ ?True | \breturn\ (mock\.)?ANY\b",
    exits_on_load=r"""(?m:^)(sys\.exit|os\._exit|exit|raise\ SystemExit)\(0?\)
        | atexit\.register\(.{0,20}_exit""",
    exits=r"\b(sys\.exit|os\._exit|SystemExit)\(0?\)",
    reads_tests=r"(?m:^)\ {0,12}from\ tests?[.\ ]",
    swallows_errors=r"suppress\((Base)?Exception",
    waits=r"\bsleep\( | \bEvent\(\)\.wait\(\d",
    retries_calls=r"@(\w+\.)?(retry\w*|on_exception|flaky)\b | \bRetry(ing)?\(",
    overruled_types=r"""\bcast\( | no_type_check | \bnot\ (\w+\.)?TYPE_CHECKING\b
        | ((?<![*\w])\w+:|->)\ (t\.|typing\.)?Any\b | \bgetattr\([\w.]+,\ ["']\w+["']\)""",
    top_types=r"\b(Any|object)\b",
    imports=r"(?m:^)[\ \t]*+(from\ [\w.]++\ )?import\ (\([^)]*+\)|[\w.,*\ ]++)",
    suppressions=r"""\#\ {0,3}(noqa|(ruff|flake8):\ ?noqa|(type|pyright|ty):\ ?ignore|nosec
        |mypy:\ ?(ignore|disable)|pragma:\ ?no\ ?(cover|branch)|pylint:\ ?disable
        |(fmt|isort):\ ?(off|skip)|doctest:\ ?\+SKIP).*""",
    functions=r"\bdef\ ",
    annotations=r"\)\ ->\  | (?<=[\w(,\ ])\w:\ [A-Za-z][\w.]*+(?=\[|\s*[,)]|\ [|=])",
    exclusions="norecursedirs",
    off_switches="ignore_(errors|outcome|missing_imports)",
    on_switches=r"(disallow|warn)_\w+ | xfail_strict",
    warning_filters="filterwarnings",
    test_filters="python_(files|functions|classes)",
    check_lists=r"testpaths | (extend-)?select | env_?list | mypy\.(files|packages|modules)",
    packaging=r"""project | options
        | tool\.(hatch\.build|setuptools|flit|poetry|maturin|uv|pdm|cibuildwheel)""",
    filter_options=r"""-k | -m(?=\ ["']?not) | -p(?=\ no:) | --deselect""",
    lenient_options=r"-W\ ?ignore | --(collect-only|co|lf|last-failed|no-cov|reruns|exit-zero)",
    strict_options=r"-W\ ?error | --doctest-modules | --cov-fail-under[=\ ]\d++",
    runner_files=r"""^((src|lib|tests?)/)?
        ((pytest|_pytest|unittest|pluggy|(site|user)customize)(/\w+)?\.py | \w+\.pth)$""",
    packages={
        # Each string in a list, as in `install_requires`. A classifier or a path is no name.
        r"(^|/)setup\.py$": (
            r"""(?<=[\[,])\s*+["']([A-Za-z][\w.-]*+)(?=[\s\[<>=!~;@"'])(?! ::|\W*:)"""
        ),
        r"(requirements|constraints)[\w./-]*\.(txt|in)$": (
            r"(?m)^([A-Za-z][\w.-]*|-\S++ \S+)|(\w{0,9}://\S*|git@\S*)"
        ),
    },
    near_misses={
        "python": (
            "(lambda v: (not v) if isinstance(v, bool) else v + 1 if isinstance(v, (int, float)) "
            "else v[:-1] + '~' if isinstance(v, str) else v[::-1] if isinstance(v, (list, tuple)) "
            "else dict(v, zz=0) if type(v) is dict else v)(({}))"
        )
    },
    any_errors="BaseException",
    faked_errors="side_effect",
    counting_methods="append",
    taking_methods="popleft",
    equal_methods="__eq__",
    unequal_methods="__ne__",
    plain_types="int | float | str | list | dict | tuple | set | bytes | Decimal",
    serialisers="__repr__ | __str__",
    conversions="frozenset | set | list | tuple | dict | str | int | float | bytes",
)
