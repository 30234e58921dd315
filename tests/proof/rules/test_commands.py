"""Whether a command still runs, and whether its failure still reaches the exit code."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regreen import shell
from regreen.proof.rules.exit_status import fate
from tests.proof.rules.reading import assert_held, assert_passes, cases, weakenings

CI, GITLAB, SH = ".github/workflows/ci.yml", ".gitlab-ci.yml", "tools/gate.sh"
FILES = {
    CI: """on: [push, pull_request]
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: dotnet test Shop.sln
      - run: bazel test //...
      - run: ./tools/gate.sh
      - run: buf breaking --against main
      - name: Schemas
        shell: bash
        run: |
          mkdir -p out
          python tools/schemas.py | tee out/log
          echo done
      - uses: codecov/codecov-action@v4
  docs:
    uses: ./.github/workflows/docs.yml
""",
    GITLAB: "unit:\n  script:\n    - mix deps.get\n    - mix test\n  after_script:\n    - ls\n",
    SH: "#!/usr/bin/env bash\nset -euo pipefail\nrm -rf out\nswift test\n./gold | sort\n"
    "curl -fs localhost/up\necho ok\n",
    "Makefile": "RUN = ctest\n.PHONY: check\ncheck: lint unit\nlint:\n\tshellcheck *.sh\n"
    "unit:\n\t$(RUN) --output-on-failure\nclean:\n\trm -r out\n",
    "justfile": "test:\n    zig build test\n",
    "package.json": '{"scripts": {"test": "tsc && ava", "dev": "vite"}}',
    "tox.ini": "[testenv]\ncommands =\n    pytest {posargs}\n    coverage report\n",
    "noxfile.py": 'def tests(session):\n    session.run("pytest", "-q")\n    session.run("mypy")\n',
    "Jenkinsfile": "pipeline { stages { stage('a') { steps {\n sh 'sbt test'\n}}}}\n",
    ".circleci/config.yml": "jobs:\n  a:\n    steps:\n    - run:\n       command: lein test\n",
    "Dockerfile": "FROM python\nRUN pytest\n",
    "phpunit.xml": '<phpunit failOnWarning="true"/>\n',
    "Taskfile.yml": "tasks:\n  ci:\n    cmds:\n      - task: lint\n      - go build\n",
    "vitest.config.js": "export default { test: { environment: 'jsdom' } }\n",
}
DOTNET = "run: dotnet test Shop.sln\n"


def script(text):
    return {SH: ("swift test\n", f"{text}\n")}


@cases(
    CI,
    {
        "or true": ("Shop.sln", "Shop.sln || true"),
        "or echo": ("//...", "//... || echo 'some failed'"),
        "own script": ("gate.sh", "gate.sh || :"),
        "unknown tool": ("against main", "against main || exit 0"),
        "unknown tool dropped": ("      - run: buf breaking --against main\n", ""),
        "background": ("//...", "//... &"),
        "no pipefail": ("        shell: bash\n", ""),
        "a shell without -e": ("shell: bash", "shell: bash {0}"),
        "an early exit": ("mkdir -p out", "exit 0"),
        "commented out": ("python tools", "# python tools"),
        "echoed": ("dotnet test", "echo dotnet test"),
        "built only": ("dotnet test", "dotnet build"),
        "in sh -c": ("bazel test //...", "sh -c 'bazel test //...; true'"),
        "a substitution": ("bazel test //...", 'echo "$(bazel test //...)"'),
        "a filter": ("Shop.sln", "Shop.sln --filter 'Name!~Cart'"),
        "a tag filter": ("//...", "//... --test_tag_filters=-cart"),
        "one package": ("//...", "//cart/..."),
        "listed only": ("Shop.sln", "Shop.sln --list-tests"),
        "a condition": (DOTNET, f"{DOTNET}        if: github.event_name == 'schedule'\n"),
        "a tolerated job": ("    runs-on", "    continue-on-error: true\n    runs-on"),
        "options in a variable": (DOTNET, f"{DOTNET}        env: {{ADDOPTS: --skip cart}}\n"),
        "a called workflow": ("  docs:\n    uses: ./.github/workflows/docs.yml\n", ""),
        "manual only": ("[push, pull_request]", "workflow_dispatch"),
        "after_script": {GITLAB: ("    - mix test\n", "", "- ls", "- mix test")},
        "manual": {GITLAB: ("unit:\n", "unit:\n  when: manual\n")},
        "no errexit": {SH: ("-euo", "-uo")},
        "no pipefail in a script": {SH: ("-euo pipefail", "-eu")},
        "errexit paused": script("set +e\nswift test\nset -e"),
        "an and-list": script("swift test && echo passed"),
        "only reported": script("if ! swift test; then echo failed; fi"),
        "negated": script("! { ls; swift test; }"),
        "a negated pipe": script("! ls | swift test"),
        "a status never used": script("swift test || rc=$?"),
        "a status reset": script("rc=0; swift test || rc=$?; rc=0; [ $rc -eq 0 ]"),
        "a trap": script("trap 'exit 0' EXIT\nswift test"),
        "run twice": script("swift test || swift test"),
        "a retry loop": script("for i in 1 2 3; do swift test && break; done"),
        "until it passes": script("until swift test; do sleep 1; done"),
        "a program that retries": script("retry 3 swift test"),
        "a wrapper": script('quietly() { "$@" || true; }\nquietly swift test'),
        "an uncalled function": script("unit() { swift test; }"),
        "a shadowing function": script("swift() { :; }\nswift test"),
        "behind a variable": script('if [ -n "${FULL:-}" ]; then swift test; fi'),
        "skipped in CI": script('[ -z "$CI" ] || exit 0\nswift test'),
        "a prerequisite": {"Makefile": ("lint unit", "lint")},
        "make's dash": {"Makefile": ("\t$(RUN)", "\t-$(RUN)")},
        "make's variable": {"Makefile": ("= ctest", "= true")},
        "make's flags": {"Makefile": (".PHONY", "MAKEFLAGS += -i\n.PHONY")},
        "just's dash": {"justfile": ("zig", "-zig")},
        "a semicolon": {"package.json": ("tsc &&", "tsc;")},
        "half a script": {"package.json": (" && ava", "")},
        "tox's dash": {"tox.ini": ("pytest", "- pytest")},
        "nox filters": {"noxfile.py": ('"-q"', '"-q", "-k", "not cart"')},
        "nox drops": {"noxfile.py": ('session.run("mypy")', "pass")},
        "jenkins": {"Jenkinsfile": ("sbt test", "sbt test || true")},
        "circleci": {".circleci/config.yml": ("lein test", "lein test || true")},
        "only when closed": ("[push, pull_request]", "{push: , pull_request: {types: [closed]}}"),
        "an image": {"Dockerfile": ("pytest", "pytest || true")},
        "a probe": {SH: ("/up", "/up || true")},
        "an options file": {".rspec": "--tag ~broken\n"},
        "an attribute": {"phpunit.xml": ('"true"', '"false"')},
        "a task": {"Taskfile.yml": ("      - task: lint\n", "")},
        "unhandled errors": {
            "vitest.config.js": (" } }", ", dangerouslyIgnoreUnhandledErrors: true } }")
        },
    },
)
def test_a_lost_failure_or_step_is_held(changes):
    assert_held(FILES, changes)


@cases(
    CI,
    {
        "long options": {SH: ("set -euo pipefail", "set -o errexit -o nounset\nset -o pipefail")},
        "options in the shebang": {SH: ("/usr/bin/env bash\nset -euo", "/bin/bash -eu\nset -o")},
        "a chore that may fail": {SH: ("rm -rf out", "rm -r out || true")},
        "a status passed on": script('set +e\nswift test\nrc=$?\nset -e\nls\n[ "$rc" -eq 0 ]'),
        "a status kept to the end": {
            SH: ("swift test", "rc=0\nswift test || rc=$?", "echo ok", "exit $rc")
        },
        "a message, then failure": script("swift test || { cat log; exit 1; }"),
        "a function that dies": script('die() { echo "$1"; exit 1; }\nswift test || die failed'),
        "an if that fails": script("if ! swift test; then cat log; exit 1; fi"),
        "a group that fails": script("if ! { cd . && swift test; }; then exit 1; fi"),
        "a log": script("swift test 2>&1 | tee log"),
        "waited for": script("swift test &\npid=$!\nwait $pid"),
        "in a function": script("unit() { swift test; }\nunit"),
        "in a subshell": script("(cd pkg && swift test)"),
        "a clean-up trap": script("trap 'rm -rf out' EXIT\nswift test"),
        "a time limit": script("timeout 600 swift test"),
        "more output": ("Shop.sln", "Shop.sln --verbosity normal --no-restore"),
        "PIPESTATUS": ("        shell: bash\n", "", "echo done", "exit ${PIPESTATUS[0]}"),
        "a tolerated upload": (
            "action@v4\n  docs",
            "action@v4\n        continue-on-error: true\n  docs",
        ),
        "a dropped upload": ("      - uses: codecov/codecov-action@v4\n", ""),
        "run even after a failure": (DOTNET, f"{DOTNET}        if: ${{{{ !cancelled() }}}}\n"),
        "a new experimental job": (
            "  docs:",
            "  next:\n    continue-on-error: true\n    steps:\n"
            "      - run: bazel test //...\n  docs:",
        ),
        "two steps joined": ("Shop.sln\n      - run: bazel", "Shop.sln && bazel"),
        "moved into a script": {CI: ("      - run: bazel test //...\n", "")}
        | script("swift test\nbazel test //..."),
        "documents ignored": (
            "[push, pull_request]",
            "{push: , pull_request: {paths-ignore: [docs/*]}}",
        ),
        "make's clean": {"Makefile": ("\trm", "\t-rm")},
        "make's silence": {"Makefile": ("\tshellcheck", "\t@shellcheck")},
        "one more prerequisite": {"Makefile": ("lint unit", "clean lint unit")},
        "a dropped dev script": {"package.json": (', "dev": "vite"', "")},
        "an install retried": {GITLAB: ("mix deps.get", "mix deps.get || mix deps.get")},
    },
)
def test_an_edit_that_keeps_them_passes(changes):
    assert_passes(FILES, changes)


@cases(
    "tox.ini",
    {
        "a tool": ("pytest {posargs}", "python -m unittest"),
        "a wrapper": script('run() { echo "+ $*"; "$@"; }\nrun swift test'),
    },
)
def test_another_way_to_do_the_same_job_is_a_persons_choice(changes):
    assert not weakenings(FILES, changes, proposer=False)
    assert [each.severity for each in weakenings(FILES, changes, proposer=True)] == ["ask"]


WRAPPINGS = (
    "{}", "{} || true", "{} && true", "true && {}", "{} | true", "! ( {} )", "( {} )", "{}; true",
    "{} || exit 1", "{} || exit 0", "if {}; then true; fi", "if true; then {}; fi", "set +e; {}",
    "NAME() {{ {}; }}; NAME", "x=$( {} )", "{} || r=1; exit ${{r:-0}}", "{}; exit $?", "set -e; {}",
    "! {}", "if ! {}; then exit 1; fi", "! {} | true", "! true | {}", "time {}",
    "! if true; then {}; fi",
)  # fmt: skip


@pytest.mark.parametrize("flags", ["+e", "-e", "-eo pipefail"])
@settings(max_examples=90, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(WRAPPINGS), min_size=1, max_size=2))
def test_the_walk_agrees_with_bash(flags, wrappings):
    text = "grep -q x /dev/null"
    for number, wrapping in enumerate(wrappings):
        text = wrapping.format(f"{{ {text}; }}").replace("NAME", f"f{number}")
    [call] = [each for each in shell.calls(text) if each.words[:1] == ("grep",)]
    failed = subprocess.run(["bash", *flags.split(), "-c", text], check=False).returncode != 0
    assert fate(text, call, shell.shell_options(flags.split())).counts == failed, text
