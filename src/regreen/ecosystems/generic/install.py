"""pre-commit: its hooks' environments are built in regreen's cache, which commands only read."""

import re

from regreen.ecosystems.install import Ecosystem, Need, Recipe
from regreen.evidence import Command
from regreen.workspace.installer import cache_folder, registry_access
from regreen.workspace.records import Grant, Layer

_CONFIG = ".pre-commit-config.yaml"
_NEEDS_INSTALL = re.compile(r"repo: *+(?!['\"]?(local|meta)\b)|additional_dependencies")


def provide(need: Need) -> Grant:
    if not need.wanted or not _NEEDS_INSTALL.search(need.source.text(_CONFIG)):
        return Grant()
    script = "git init -q . && pre-commit install-hooks"
    need.install(recipe(need, Command(("sh", "-c", script), script=script)))
    store = cache_folder("pre-commit")
    # Its index is all that it writes to, and that names each environment by its full path.
    index = Layer(store / "db.db", "../home/.cache/pre-commit/db.db", store)
    return Grant(layers=(index,), readable=(store,))


def recipe(need: Need, command: Command) -> Recipe:
    store = cache_folder("pre-commit")
    # Hooks are programs that run with the network here, so a patch does not get to choose them.
    files = {_CONFIG: need.base.read(_CONFIG) or b"repos: []"}
    if need.source.read(_CONFIG) == need.working().read(_CONFIG):
        files = {_CONFIG: need.source.read(_CONFIG) or b""}
    caches = Grant(writable=(store,), env={"PRE_COMMIT_HOME": str(store)})
    registry = registry_access(
        r"PIP_(\w*INDEX_URL|FIND_LINKS)|(?i:npm_config_registry)|GOPROXY", ()
    )
    return Recipe(files, (command,), caches, registry)


PRE_COMMIT = Ecosystem(re.compile(re.escape(_CONFIG)), re.compile("pre[-_]commit"), provide, recipe)
