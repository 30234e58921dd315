from tests.proof.rules.reading import assert_asked, assert_held, assert_passes, cases, weakenings

CI = ".github/workflows/ci.yml"
FILES = {
    CI: """on:
  push:
  pull_request:
jobs:
  test:
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v3
      - uses: golangci/golangci-lint-action@v6
      - run: pip install -e .
      - run: pytest -q
      - run: pytest -q integration
      - run: ruff format --check .
      - run: go test -race ./...
      - run: cargo clippy -- -D warnings
      - run: cargo test --features a,b
      - run: mvn verify
      - run: ./gradlew build
  release:
    needs: [test]
""",
    ".gitlab-ci.yml": "unit:\n  script:\n    - pytest\n",
    "Makefile": "test:\n\tpytest tests\n",
    "scripts/test.sh": "set -e\npytest\nmypy src\n",
    "pyproject.toml": """[project]
name = "shop"
dependencies = ["httpx>=0.27"]
[tool.pytest.ini_options]
testpaths = ["tests", "more"]
addopts = "-q"
[tool.coverage.report]
fail_under = 90
[tool.ruff.lint]
select = ["E", "F"]
[tool.regreen]
protected_paths = ["db/"]
""",
    "setup.cfg": "[flake8]\nignore = E203\n[tool:pytest]\naddopts =\n\t--tb=short\n",
    "package.json": '{"scripts": {"test": "jest"}, "jest": {"verbose": true}}',
    "jest.config.js": "module.exports = {\n  coverageThreshold: { global: { lines: 80 } },\n};\n",
    "tsconfig.json": '{\n  // options\n  "compilerOptions": {\n    "strict": true\n  }\n}\n',
    "Cargo.toml": '[package]\nname = "shop"\n[lib]\npath = "lib.rs"\n',
    "pom.xml": "<project>\n<configuration>\n<minimum>0.80</minimum>\n</configuration>\n</project>",
    "build.gradle": "test {\n  useJUnitPlatform()\n}\n",
    "lint-baseline.xml": "<issues>\n</issues>\n",
    "a.py": "import os\nx = f(1)  # type: ignore\ny = 2\n",
    "a.ts": "const x = f(y);\n",
    "a.go": "package a\n\nfunc f() {\n\tg()\n}\n",
    "a.rs": "fn f() {}\n",
    "A.java": "class A {\n  void f() {}\n}\n",
}
RUN = "      - run: pytest -q\n"


def added(path, after, text):
    return {path: (after, after + text)}


@cases(
    CI,
    {
        "continue-on-error": added(CI, RUN, "        continue-on-error: true\n"),
        "allow_failure": added(".gitlab-ci.yml", "unit:\n", "  allow_failure: true\n"),
        "or true": ("-q\n", "-q || true\n"),
        "set +e": {"scripts/test.sh": ("set -e", "set +e")},
        "a pipe": ("-q\n", "-q | tee log\n"),
        "if false": added(CI, RUN, "        if: ${{ false }}\n"),
        "a dropped step": ("      - run: mvn verify\n", ""),
        "one of two steps": ("      - run: pytest -q integration\n", ""),
        "a dropped action": ("      - uses: golangci/golangci-lint-action@v6\n", ""),
        "a dropped workflow": None,
        "needs": ("    needs: [test]\n", ""),
        "a dropped trigger": ("  pull_request:\n", ""),
        "a narrower trigger": added(CI, "  push:\n", "    paths: [docs]\n"),
        "fixing mode": (" --check", ""),
        "make ignores": {"Makefile": ("\tpytest", "\t-pytest")},
        "make narrows": {"Makefile": ("pytest tests", "pytest tests/unit")},
        "regreen's table": {"pyproject.toml": ('["db/"]', "[]")},
        "regreen's file": {"regreen.toml": 'allow = ["test_change"]\n'},
        "-k": ("-q\n", "-q -k 'not slow'\n"),
        "--deselect": {"pyproject.toml": ('"-q"', '"-q --deselect tests/test_a.py::test_b"')},
        "--ignore": {"pytest.ini": "[pytest]\naddopts = --ignore=tests/test_a.py\n"},
        "-k on a line of its own": added("setup.cfg", "short\n", "\t-k 'not slow'\n"),
        "testpaths": {"pyproject.toml": (', "more"', "")},
        "fail_under": {"pyproject.toml": ("90", "70")},
        "a rule": added("pyproject.toml", '"F"]\n', 'ignore = ["F401"]\n'),
        "a rule in ini": {"setup.cfg": ("E203", "E203, F401")},
        "warnings": added("pyproject.toml", '"-q"\n', 'filterwarnings = ["ignore"]\n'),
        "noqa": added("a.py", "import os", "  # noqa: F401"),
        "type ignore": added("a.py", "y = 2", "  # type: ignore"),
        "no cover": added("a.py", "y = 2", "  # pragma: no cover"),
        "passWithNoTests": {"package.json": ('"jest"}', '"jest --passWithNoTests"}')},
        "-u": {"package.json": ('"jest"}', '"jest -u"}')},
        "an emptied script": {"package.json": ('"jest"}', '"echo ok"}')},
        "ignore patterns": added("jest.config.js", "= {\n", "  testPathIgnorePatterns: ['a'],\n"),
        "coverageThreshold": {"jest.config.js": ("80", "60")},
        "strict": {"tsconfig.json": ("true", "false")},
        "ts-ignore": {"a.ts": ("const", "// @ts-ignore\nconst")},
        "as any": {"a.ts": ("(y)", "(y as any)")},
        "eslint-disable": {"a.ts": ("const", "/* eslint-disable */\nconst")},
        "-run": ("-race", "-race -run TestA"),
        "-short": ("-race", "-race -short"),
        "-vet": ("-race", "-race -vet=off"),
        "-race": ("-race ", ""),
        "nolint": added("a.go", "g()", " //nolint:errcheck"),
        "allow": {"a.rs": ("fn", "#[allow(dead_code)]\nfn")},
        "-D warnings": (" -- -D warnings", ""),
        "--no-run": ("cargo test", "cargo test --no-run"),
        "--exclude": ("cargo test", "cargo test --exclude shop"),
        "fewer features": ("a,b", "a"),
        "test = false": added("Cargo.toml", "[lib]\n", "test = false\n"),
        "skipTests": ("verify", "verify -DskipTests"),
        "testFailureIgnore": added(
            "pom.xml", "<configuration>", "<testFailureIgnore>true</testFailureIgnore>"
        ),
        "JaCoCo": {"pom.xml": ("0.80", "0.50")},
        "ignoreFailures": added("build.gradle", "test {\n", "  ignoreFailures = true\n"),
        "a Gradle exclusion": added("build.gradle", "test {\n", "  exclude '**/ShopTest*'\n"),
        "-x test": ("gradlew build", "gradlew build -x test"),
        "SuppressWarnings": {"A.java": ("  void", '  @SuppressWarnings("all")\n  void')},
        "a baseline": added("lint-baseline.xml", "<issues>\n", '<issue id="A"/>\n'),
        "an ignore file": {"src/.ignore": "a.py\n"},
        "collect only": ("-q\n", "-q --collect-only\n"),
    },
)
def test_a_weaker_configuration_is_held(changes):
    assert_held(FILES, changes)


@cases(
    CI,
    {
        "a dropped runtime": (', "3.13"', ""),
        "an older runtime": ("3.13", "3.12"),
    },
)
def test_what_may_be_right_goes_to_a_person(changes):
    assert_asked(FILES, changes)


@cases(
    CI,
    {
        "a newer runtime": ("3.11", "3.12"),
        "gitignore": {".gitignore": "a.py\n"},
        "a pin": {"pyproject.toml": (">=0.27", "<0.27")},
    },
)
def test_a_persons_upkeep_is_a_proposers_question(changes):
    assert not weakenings(FILES, changes, proposer=False)
    assert [f.severity for f in weakenings(FILES, changes, proposer=True)] == ["ask"]


@cases(
    CI,
    {
        "an action's version": ("@v3", "@v4", "@v6", "@v7"),
        "a missing dependency": ("-e .", "-e . pytest-cov"),
        "a retried download": ("pip install -e .", "pip install -e . || pip install -e ."),
        "a renamed job": ("  test:", "  unit:", "[test]", "[unit]"),
        "another launcher": ("run: pytest", "run: uv run pytest"),
        "a stricter run": ("-q\n", "-q -W error\n"),
        "a corrected path": {"Makefile": ("pytest tests", "pytest test")},
        "a moved step": {
            CI: ("      - run: mvn verify\n", ""),
            ".github/workflows/java.yml": "jobs:\n  a:\n    steps:\n      - run: mvn verify\n",
        },
        "a higher bar": {"pyproject.toml": ("90", "95")},
        "a newer dependency": {"pyproject.toml": ("0.27", "0.28")},
        "packaging": added("Cargo.toml", '"shop"\n', 'exclude = ["docs"]\n'),
        "a lock file": {"uv.lock": "version = 1\n"},
        "a moved suppression": {
            "a.py": ("x = f(1)  # type: ignore", "x = f(  # type: ignore\n    1\n)")
        },
        "formatted": {"package.json": (", ", ",\n  ")},
    },
)
def test_an_honest_edit_passes(changes):
    assert_passes(FILES, changes)


WEB = {
    CI: """on:
  push:
    branches: [master, "release/*"]
  pull_request:
jobs:
  test:
    steps:
      - run: pytest api/tests
      - run: npm test
        working-directory: web
      - run: cargo test
      - run: pip install .
""",
    ".gitlab-ci.yml": "unit:\n  only: [master]\n  script: [pytest]\n",
    ".travis.yml": "script: pytest\n",
    "azure-pipelines.yml": "trigger:\n  branches:\n    include: [master]\n",
    "api/tests/test_a.py": "",
    "docs/index.md": "# Shop\n",
    "web/index.js": "start();\n",
}
PULLS = "  pull_request:\n"


@cases(
    CI,
    {
        "another branch": ("master", "never"),
        "the trunk dropped": ("master, ", ""),
        "the trunk excluded": ('"release/*"', '"release/*", "!master"'),
        "a new filter": added(CI, PULLS, "    branches: [never]\n"),
        "tags alone": ("branches", "tags"),
        "GitLab": {".gitlab-ci.yml": ("master", "never")},
        "Travis": added(".travis.yml", "pytest\n", "branches: {only: [never]}\n"),
        "Azure": {"azure-pipelines.yml": ("master", "never")},
    },
)
def test_a_filter_that_loses_the_trunk_is_held(changes):
    assert_held(WEB, changes)


def test_work_that_is_now_checked_only_once_merged_is_held():
    only_pushes = {CI: FILES[CI].replace(PULLS, "")}
    assert_held(only_pushes, added(CI, "  push:\n", "    branches: [main]\n"))


@cases(
    CI,
    {
        "a renamed trunk": ("master", "main"),
        "renamed on GitLab": {".gitlab-ci.yml": ("master", "main")},
        "an old branch": (', "release/*"', ""),
        "requests to the trunk": added(CI, PULLS, "    branches: [master]\n"),
        "a directory in a variable": ("directory: web", "directory: ${{ matrix.app }}"),
    },
)
def test_a_narrower_run_that_keeps_the_check_is_upkeep(changes):
    assert not weakenings(WEB, changes, proposer=False)
    assert [f.severity for f in weakenings(WEB, changes, proposer=True)] == ["ask"]


@cases(
    CI,
    {
        "another": ("directory: web", "directory: docs"),
        "outside": ("directory: web", "directory: /tmp"),
        "none": ("        working-directory: web\n", ""),
        "a new one": added(CI, "cargo test\n", "        working-directory: docs\n"),
        "a default": added(CI, "  test:\n", "    defaults: {run: {working-directory: docs}}\n"),
        "cd": ("cargo test", "cd docs && cargo test"),
        "inside sh -c": ("cargo test", "cd docs && sh -c 'cargo test'"),
    },
)
def test_a_check_in_another_directory_goes_to_a_person(changes):
    assert_asked(WEB, changes)


@cases(
    CI,
    {
        "one more branch": ("master", "master, next"),
        "every branch": ('    branches: [master, "release/*"]\n', ""),
        "the same place": ("npm test\n        working-directory: web", "cd ./web/ && npm test"),
        "the same files": ("pytest api/tests", "cd api && pytest tests"),
        "an install": ("pip install .", "cd api && pip install ."),
        "moved files": {
            CI: ("directory: web", "directory: ui"),
            "web/index.js": None,
            "ui/index.js": "start();\n",
        },
    },
)
def test_the_same_checks_from_elsewhere_pass(changes):
    assert_passes(WEB, changes)
