"""Each fixer, with the real tool: red, then the proposal, then green."""

import json
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.ecosystems.fixer import Replacement, apart, replaced
from regreen.ecosystems.fixer import fixers as catalogue
from regreen.ecosystems.tasks import followed
from regreen.proposers.fixers.calls import fixing_words, position
from regreen.shell import Call
from regreen.source.prose import prose_only
from tests.proposers.support import fix
from tests.support import new_project
from tests.workspace.registries import add_go_module, npm_tarball, use_go_proxy

slow, needs = pytest.mark.slow, pytest.mark.needs

UGLY_JS, TIDY_JS = "let a  =  1\n", "let a = 1;\n"
UGLY_GO, TIDY_GO = "package a\nvar  A = 1\n", "package a\n\nvar A = 1\n"
CRATE = {"Cargo.toml": '[package]\nname = "a"\nedition = "2021"\n', ".gitignore": "Cargo.lock\n"}
MISSPELT = "rec" + "ieve"


def case(program, script, files, expected, *marks):
    return pytest.param(script, files, expected, id=script, marks=[needs(program), *marks])


CASES = [
    case(
        "ruff",
        "ruff check --select F401,I src && ruff format --check --line-length 20 src",
        {"src/a b.py": "import os\nprint('aaaaaaaaaa', 'bbb')\n", "other.py": "import os\nx=1\n"},
        {"src/a b.py": 'print(\n    "aaaaaaaaaa",\n    "bbb",\n)\n'},
    ),
    case(
        "ruff",
        "make lint",
        {
            "Makefile": "RUN := ruff\nlint: style\nstyle:\n\t@cd app && $(RUN) format --diff .\n",
            "app/ruff.toml": "format.quote-style = 'single'\n",
            "app/a.py": 'x="a"\r\n',
        },
        {"app/a.py": "x = 'a'\r\n"},
        needs("make"),
    ),
    case(
        "black",
        f"{sys.executable} -m black --check -S .",
        {"a.py": "x='a'\n"},
        {"a.py": "x = 'a'\n"},
        slow,
    ),
    case(
        "isort",
        "isort --check-only --sl .",
        {"a.py": "from os import sep, name\n"},
        {"a.py": "from os import name\nfrom os import sep\n"},
        slow,
    ),
    case("pyupgrade", "pyupgrade a.py", {"a.py": "a = set([1])\n"}, {"a.py": "a = {1}\n"}, slow),
    case("yapf", "yapf --diff a.py", {"a.py": "a=1\n"}, {"a.py": "a = 1\n"}, slow),
    case("autopep8", "autopep8 -d --exit-code a.py", {"a.py": "a=1\n"}, {"a.py": "a = 1\n"}, slow),
    case("autoflake", "autoflake --check a.py", {"a.py": "import os\na\n"}, {"a.py": "a\n"}, slow),
    case(
        "docformatter",
        "docformatter --check a.py",
        {"a.py": '"""   Add one.   """\n'},
        {"a.py": '"""Add one."""\n'},
        slow,
    ),
    case(
        "prettier",
        "npm run -s style",
        {
            "package.json": json.dumps({"scripts": {"style": 'prettier -c --no-semi "src/**"'}}),
            "src/a.js": UGLY_JS,
            "b.js": UGLY_JS,
        },
        {"src/a.js": "let a = 1\n"},
        slow,
    ),
    case(
        "eslint",
        "eslint .",
        {"eslint.config.mjs": "export default [{rules: {'prefer-const': 2}}]", "a.js": TIDY_JS},
        {"a.js": "const a = 1;\n"},
        slow,
    ),
    case("biome", "biome ci a.js", {"a.js": "f(  1 )\n"}, {"a.js": "f(1);\n"}, slow),
    case("biome", "biome format .", {"a.js": UGLY_JS}, {"a.js": TIDY_JS}, slow),
    case("gofmt", "! gofmt -s -l . | grep .", {"p/a.go": UGLY_GO}, {"p/a.go": TIDY_GO}),
    case("gofmt", 'test -z "$(gofmt -l .)"', {"a.go": UGLY_GO, "b.go": TIDY_GO}, {"a.go": TIDY_GO}),
    case(
        "cargo-fmt",
        "cargo fmt --all -- --check",
        {**CRATE, "src/lib.rs": "pub fn  a() {}\n"},
        {"src/lib.rs": "pub fn a() {}\n"},
        slow,
    ),
    case(
        "rustfmt",
        "rustfmt --check a.rs",
        {"a.rs": "pub fn  a() {}\n"},
        {"a.rs": "pub fn a() {}\n"},
        slow,
    ),
    case(
        "cargo-clippy",
        "cargo clippy --all-targets -- -D warnings",
        {**CRATE, "src/lib.rs": "// é\r\npub fn a(s: &str) -> bool { s.len() == 0 }\r\n"},
        {"src/lib.rs": "// é\r\npub fn a(s: &str) -> bool { s.is_empty() }\r\n"},
        slow,
    ),
    case(
        "cargo",
        "cargo build",
        {**CRATE, "src/lib.rs": "#![deny(warnings)]\npub fn a() -> u8 { let mut n = 1; n }\n"},
        {"src/lib.rs": "#![deny(warnings)]\npub fn a() -> u8 { let n = 1; n }\n"},
        slow,
    ),
    case(
        "clang-format",
        "git ls-files '*.c' | xargs clang-format --dry-run -Werror --style='{IndentWidth: 3}'",
        {"a.c": "void a() {\nb();\nc();\n}\n"},
        {"a.c": "void a() {\n   b();\n   c();\n}\n"},
    ),
    case(
        "rubocop",
        "rubocop --cache false --only Style/StringLiterals a.rb",
        {"a.rb": 'puts "a"\n', "b.rb": 'puts "b"\n'},
        {"a.rb": "puts 'a'\n"},
        slow,
    ),
    *(
        case(
            tool,
            tool,
            {"README.md": f"We {MISSPELT} it\n", "a.py": f"a = 1  # {MISSPELT}\n"},
            {"README.md": "We receive it\n", "a.py": "a = 1  # receive\n"},
            slow,
        )
        for tool in ("codespell", "typos")
    ),
    case(
        "git",
        "sh generate.sh && git diff --exit-code",
        {"generate.sh": "cat names >names.gen; date >log", "names": "new\n", "names.gen": "old\n"},
        {"names.gen": "new\n"},
    ),
]


@pytest.mark.parametrize(("script", "files", "expected"), CASES)
def test_the_tool_fixes_only_the_files_at_fault(project, script, files, expected):
    assert fix(project, files, script) == expected


@needs("ruff")
def test_an_unsafe_fix_is_not_applied_even_if_the_project_allows_it(project):
    files = {"ruff.toml": "unsafe-fixes = true\n", "a.py": "def a():\n    b = print()\n"}
    assert fix(project, files, "ruff check --unsafe-fixes", green=False) == {}


@needs("ruff")
def test_a_tool_is_known_by_its_output_when_its_call_is_out_of_sight(project):
    files = {
        "lint": "import os; os.execvp('ruff', ['ruff', 'check'])",
        "a.py": "import os\na = 1\n",
    }
    assert fix(project, files, f"{sys.executable} lint")["a.py"].strip() == "a = 1"


@needs("ruff")
def test_the_projects_own_version_of_a_tool_is_the_one_that_runs(project):
    tool = project.path / ".venv/bin/ruff"
    own = "#!/bin/sh\necho a.py; case $2 in --check) grep own a.py;; *) echo own >a.py;; esac"
    project.write({".venv/bin/ruff": own, ".venv/pyvenv.cfg": "", ".gitignore": ".venv"})
    tool.chmod(0o755)
    assert fix(project, {"a.py": "x=1\n"}, "ruff format --check") == {"a.py": "own\n"}


@slow
@needs("pre-commit")
def test_pre_commit_hooks_are_installed_and_their_changes_kept(project, tmp_path):
    hooks = new_project(tmp_path / "hooks")
    hook = "- {id: trim, name: trim, language: system, entry: \"sed -i 's/ *$//'\", files: txt$}\n"
    revision = hooks.commit({".pre-commit-hooks.yaml": hook})
    config = f"repos:\n- repo: {hooks.path}\n  rev: '{revision}'\n  hooks: [{{id: trim}}]\n"
    files = {".pre-commit-config.yaml": config, "a.txt": "a  \n", "b.txt": "b\n"}
    changed = fix(project, files, "pre-commit run --all-files", readable=(str(hooks.path),))
    assert changed == {"a.txt": "a\n"}


@slow
@pytest.mark.parametrize(
    ("install", "lock"),
    [
        pytest.param("npm ci", "package-lock.json", marks=needs("npm")),
        pytest.param("pnpm install --frozen-lockfile", "pnpm-lock.yaml", marks=needs("pnpm")),
        pytest.param("yarn install --frozen-lockfile", "yarn.lock", marks=needs("yarn")),
    ],
)
def test_a_javascript_lock_is_refreshed(project, install, lock, tmp_path, monkeypatch):
    monkeypatch.setenv("YARN_CACHE_FOLDER", str(tmp_path / "yarn"))

    def package(*names):
        wanted = {name: f"file:{name}.tgz" for name in names}
        return {"package.json": json.dumps({"scripts": {"a": "b"}, "dependencies": wanted})}

    project.write(
        {f"{n}.tgz": npm_tarball(n, "1.0.0", "") for n in ("one", "two")} | package("one")
    )
    subprocess.run(
        f"{install.split()[0]} install && rm -r node_modules", shell=True, cwd=project.path
    )
    changed = fix(project, package("one", "two"), f"{install}\nnode -e 'require(\"two\")'")
    assert list(changed) == [lock]


@slow
@pytest.mark.parametrize(
    ("tool", "check"),
    [
        pytest.param("uv", "uv lock --check", marks=needs("uv")),
        pytest.param("poetry", "poetry check --lock", marks=needs("poetry")),
    ],
)
def test_a_python_lock_is_refreshed(project, tool, check, tmp_path, monkeypatch):
    monkeypatch.setenv("POETRY_VIRTUALENVS_CREATE", "false")
    pyproject = '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.{}"\n'
    project.write({"pyproject.toml": pyproject.format(9)})
    subprocess.run([tool, "lock"], cwd=project.path, check=True)
    assert list(fix(project, {"pyproject.toml": pyproject.format(10)}, check)) == [f"{tool}.lock"]


@slow
@needs("cargo")
def test_a_cargo_lock_is_refreshed(project):
    package = '[package]\nname = "a"\nversion = "{}.0.0"\nedition = "2021"\n'
    project.write({"Cargo.toml": package.format(1), "src/lib.rs": ""})
    subprocess.run(["cargo", "generate-lockfile"], cwd=project.path, check=True)
    changed = fix(project, {"Cargo.toml": package.format(2)}, "cargo check --locked")
    assert 'version = "2.0.0"' in changed["Cargo.lock"]


@slow
@needs("bundle")
def test_a_gemfile_lock_is_refreshed(project):
    spec = 'Gem::Specification.new("{}", "1") {{ |s| s.author = s.summary = "a" }}'
    one, two = (f'gem "{name}", path: "{name}"\n' for name in ("one", "two"))
    project.write({f"{n}/{n}.gemspec": spec.format(n) for n in ("one", "two")} | {"Gemfile": one})
    subprocess.run(["bundle", "lock", "--local"], cwd=project.path, check=True)
    changed = fix(project, {"Gemfile": one + two}, "BUNDLE_FROZEN=true bundle install --local")
    assert "two!" in changed["Gemfile.lock"]


@slow
@needs("go")
def test_a_missing_go_sum_is_written(project, tmp_path, monkeypatch):
    add_go_module(tmp_path / "proxy", "example.com/rates", "v1.0.0", "package rates\n")
    use_go_proxy(tmp_path / "proxy", monkeypatch)
    files = {
        "go.mod": "module a\n\ngo 1.21\n\nrequire example.com/rates v1.0.0\n",
        "a.go": 'package a\n\nimport _ "example.com/rates"\n',
    }
    assert list(fix(project, files, "go build ./...")) == ["go.sum"]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("uv run ruff check --output-format github --select=I .", "uv run ruff check --select=I"),
        (
            "xargs -0 /opt/bin/clang-format-17 -n --style file",
            "/opt/bin/clang-format-17 --style file",
        ),
        ("cargo +nightly fmt --check", "cargo +nightly fmt"),
        ("npx eslint --max-warnings 0 -c own.js src", "npx eslint -c own.js"),
        ("pip install black", None),
    ],
)
def test_the_jobs_own_call_keeps_its_launcher_and_settings(call, expected):
    call = Call(tuple(call.split()))
    found = [fixer for fixer in catalogue() if position(fixer, call) is not None]
    made = [
        " ".join(fixing_words(fixer, call, fixer.fix)).replace(f" {fixer.fix}", "")
        for fixer in found
    ]
    assert made == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("path", "line", "is_prose"),
    [
        ("a.py", "def {}(): pass", False),
        ("a.py", "a = '# {}'", False),
        ("a.py", "a = '''\n # {}\n'''", False),
        ("a.py", "def a():\n    '''We {} it.'''", True),
        ("a.py", "a = '#'  # {}", True),
        ("a.py", "{0} = 1  # {0}", False),
        ("a.js", "get('https://a/{}')", False),
        ("a.js", "/* a */ {}()", False),
        ("a.js", "a() // {}", True),
        ("a.py", "log.info('we did not {} it')", True),
        ("a.py", "assert a == 'we did not {} it'", False),
        ("docs/a.rst", "{}", True),
        ("requirements.txt", "{}", False),
    ],
)
def test_spelling_is_fixed_in_prose_only(path, line, is_prose):
    before, after = line.format(MISSPELT).encode(), line.format("receive").encode()
    assert prose_only(path, before, after) == (after if is_prose else before)


def test_a_command_is_followed_through_its_scripts_and_tasks():
    files = {
        "ci.sh": "(cd web && npm run -s lint)\nmake style\ntox -e lint",
        "web/package.json": '{"scripts": {"lint": "eslint . | cat"}}',
        "Makefile": "TOOL = black\nstyle:\n\t@cd a && $(TOOL) \\\n\t .\n\tisort .\n",
        "tox.ini": "[testenv:lint]\ncommands =\n    flake8 {posargs}\n",
    }
    calls = followed(lambda path: files.get(path, ""), ["bash", "ci.sh"])
    found = {call.words[0]: call.directory for call in calls}
    assert [found[tool] for tool in ("eslint", "black", "isort", "flake8")] == [
        "web",
        "a",
        ".",
        ".",
    ]


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 5)), max_size=6))
def test_suggestions_that_overlap_never_garble_the_source(spans):
    source = "abcdefghijklmnopqrstuvwxyz"
    bracketed = [
        [Replacement(start, start + size, f"<{source[start : start + size]}>")]
        for start, size in spans
    ]
    result = replaced(source, (bracketed[number][0] for number in apart(bracketed)))
    assert re.sub("[<>]", "", result) == source
    assert ("<" in result) == bool(spans)
