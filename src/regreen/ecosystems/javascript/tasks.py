"""The scripts of package.json."""

from collections.abc import Sequence

from regreen.ecosystems.javascript.language import read_json, table
from regreen.ecosystems.tasks import Read, TaskRunner


def _scripts(read: Read, arguments: Sequence[str]) -> list[str]:
    scripts = table(read_json(read("package.json")).get("scripts"))
    return [str(scripts[word]) for word in arguments if word in scripts]


TASK_RUNNERS = (
    TaskRunner(("npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all"), _scripts),
)
