"""Checks that are not in a file of tests: examples in source, and a home-made runner's script."""

import re
from collections import Counter
from collections.abc import Iterator

from regreen import shell
from regreen.ecosystems.roles import language_of
from regreen.ecosystems.runner import runners
from regreen.proof.originals import own_scripts
from regreen.proof.runners.report import Report
from regreen.proof.same_failure import causes
from regreen.proof.verdict import Reproduction
from regreen.proof.violations import Kind, Violation
from regreen.repo.trees import Tree

_GIVES_A_VERDICT = re.compile(rb"(?i)exit|assert")


def edited_examples(
    red: Tree, patched: Tree, before: Reproduction, now: Report
) -> Iterator[Violation]:
    """Those that the command runs. The rest of their file is source, so it cannot be put back."""
    cases = (*before.report.cases, *now.cases)
    tested = {case.file or case.name.partition(" ")[0] for case in cases}
    shown = " ".join(" ".join(failure.excerpt for failure in causes(before.evidence)).split())
    forms = [runner.examples for runner in runners() if runner.examples]
    for path in red.changed_paths(patched):
        for example in (example for paths, example in forms if re.fullmatch(paths, path)):
            old, new = (_examples(example, tree.read(path)) for tree in (red, patched))
            for text in old - new:
                first = text.partition("\n")[0]
                if path in tested or f"{first} Expected" in shown:
                    message = (
                        f"the command runs the example `{first:.80}`, and the patch changes it"
                    )
                    yield Violation(Kind.WEAKER, path, None, message)
                    break


def _examples(pattern: str, content: bytes | None) -> Counter[str]:
    found = re.findall(pattern, (content or b"").decode(errors="replace"))
    return Counter("\n".join(" ".join(row.split()) for row in text.split("\n")) for text in found)


def own_runner(red: Tree, patched: Tree, before: Reproduction) -> list[str]:
    """With no report of tests, the script that sets the exit code is the test, whatever its name.

    Not so if the failure is a crash in that very script: then it is the program that needs a fix.
    """
    command = before.command
    calls = [call for call in shell.calls_of(command.argv) if call.words and not call.inside]
    if before.status != "red" or before.is_static or before.report.saw_tests or not calls:
        return []
    scripts = own_scripts(command, calls[-1])
    crashes = [
        failure.frames[0].path
        for failure in causes(before.evidence)
        if failure.frames and "assert" not in failure.message.lower()
    ]
    return [
        path
        for path in red.changed_paths(patched)
        if path in scripts and language_of(path) and _GIVES_A_VERDICT.search(red.read(path) or b"")
        if not any(f"/{crash}".endswith(f"/{path}") for crash in crashes)
    ]
