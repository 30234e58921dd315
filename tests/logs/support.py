"""Logs as each CI system writes them, built around any tool's output."""

from pathlib import Path

TOOLS = Path(__file__).parent / "fixtures" / "tools"
CLOCK = "2026-03-04T05:06:07.1234567Z "
SHA = "5d41402abc4b2a76b9719d911017c592ae2f10c4"


def output(name):
    return (TOOLS / f"{name}.log").read_text()


def run_step(script, printed="", exit_code=0, env=()):
    lines = script.split("\n")
    return [
        f"##[group]Run {lines[0]}",
        *(f"\x1b[36;1m{line}\x1b[0m" for line in lines),
        "shell: /usr/bin/bash -e {0}",
        *(["env:", *(f"  {setting}" for setting in env)] if env else []),
        "##[endgroup]",
        *printed.splitlines(),
        *([f"##[error]Process completed with exit code {exit_code}."] if exit_code else []),
    ]


def action_step(name, printed=""):
    return [f"##[group]Run {name}", "with:", "  path: .", "##[endgroup]", *printed.splitlines()]


def github(*steps):
    lines = [
        "Current runner version: '2.330.0'",
        "##[group]Runner Image",
        "Image: ubuntu-24.04",
        "##[endgroup]",
        "Complete job name: unit",
        *action_step("actions/checkout@v4", f"[command]/usr/bin/git log -1 --format=%H\n{SHA}"),
        *action_step("actions/setup-python@v5", "Successfully set up CPython (3.12.4)"),
        *(line for step in steps for line in step),
        "Post job cleanup.",
        "[command]/usr/bin/git version",
        "Cleaning up orphan processes",
    ]
    return "\ufeff" + "".join(f"{CLOCK}{line}\n" for line in lines)


def github_actions(command, printed):
    return github(run_step(command, printed, 3))


def gh_cli(command, printed):
    lines = github_actions(command, printed).replace("\x1b", "^[").splitlines()
    return "".join(f"unit\tUNKNOWN STEP\t{line}\n" for line in lines)


def gitlab(command, printed, ending="ERROR: Job failed: exit code 3"):
    def section(edge, name):
        return f"section_{edge}:1700000000:{name}\r\x1b[0K"

    return (
        "\x1b[0KRunning with gitlab-runner 17.0.0 (44feccdf)\x1b[0;m\n"
        f"{section('start', 'get_sources')}Getting source from Git repository\n"
        f"\x1b[32;1mChecking out {SHA[:8]} as detached HEAD (ref is main)...\x1b[0;m\n"
        f"{section('end', 'get_sources')}{section('start', 'step_script')}Executing the script\n"
        "\x1b[32;1m$ echo error\x1b[0;m\nerror\n"
        f"\x1b[32;1m$ {command}\x1b[0;m\n{printed}"
        f"{section('end', 'step_script')}{section('start', 'after_script')}Running after_script\n"
        "\x1b[32;1m$ cat report.txt\x1b[0;m\ncat: report.txt: No such file or directory\n"
        f"{section('end', 'after_script')}\x1b[31;1m{ending}\n\x1b[0;m\n"
    )


def gitlab_stamped(command, printed):
    lines = gitlab(command, printed).split("\n")[:-1]
    return "".join(f"2026-01-02T03:04:05.123456Z 01O {line}\n" for line in lines)


def travis(command, printed):
    def timed(text):
        return f"travis_time:start:0a1b\r\x1b[0K$ {text}\n"

    return (
        f"travis_fold:start:git.checkout\r\x1b[0K{timed('git clone shop')}"
        f"$ git checkout -qf {SHA}\ntravis_fold:end:git.checkout\r\x1b[0K\n"
        f"{timed(command)}{printed}travis_time:end:0a1b:start=1,finish=2,duration=1\r\x1b[0K"
        f'\x1b[31;1mThe command "{command}" exited with 3.\x1b[0m\n'
        f'{timed("true")}The command "true" exited with 0.\n\nDone. Your build exited with 1.\n'
    ).replace("\n", "\r\n")


def jenkins(command, printed):
    lines = (
        f"[Pipeline] Start of Pipeline\n[Pipeline] checkout\nChecking out Revision {SHA} (main)\n"
        f"\x1b[8mha:////4Abc+dE=\x1b[0m[Pipeline] sh\n+ {command}\n{printed}[Pipeline] }}\n"
        "[Pipeline] { (Declarative: Post Actions)\n[Pipeline] sh\n+ rm -r build\n"
        "[Pipeline] End of Pipeline\nERROR: script returned exit code 3\nFinished: FAILURE"
    ).split("\n")
    return "".join(f"[2026-03-04T05:06:07.123Z] {line}\n" for line in lines)


def azure(command, printed):
    lines = (
        f"##[section]Starting: Checkout\nHEAD is now at {SHA[:7]} Add tax\n"
        "##[section]Finishing: Checkout\n##[section]Starting: Check\nGenerating script.\n"
        f"Script contents:\n{command}\n{printed}##[error]Bash exited with code '3'.\n"
        "##[section]Finishing: Check\n##[section]Starting: Finalize Job"
    ).split("\n")
    return "".join(f"{CLOCK}{line}\n" for line in lines)


def circleci(command, printed):
    return (
        f"#!/bin/bash -eo pipefail\ngit checkout main\nHEAD is now at {SHA[:7]} Add tax\n"
        f"#!/bin/bash -eo pipefail\n{command}\n{printed}\n"
        "Exited with code exit status 3\nCircleCI received exit code 3\n"
    )


def buildkite(command, printed):
    lines = (
        f"~~~ Preparing working directory\n\x1b[90m$\x1b[0m git checkout -f {SHA}\n"
        f"~~~ Running commands\n\x1b[90m$\x1b[0m {command}\n{printed}"
        "\x1b[31m🚨 Error: The command exited with status 3\x1b[0m\n^^^ +++"
    ).split("\n")
    return "".join(f"\x1b_bk;t=1700000000000\x07{line}\r\n" for line in lines)


WRITERS = {
    github_actions: "github",
    gh_cli: "github",
    gitlab: "gitlab",
    gitlab_stamped: "gitlab",
    travis: "travis",
    jenkins: "jenkins",
    azure: "azure",
    circleci: "circleci",
    buildkite: "buildkite",
}
