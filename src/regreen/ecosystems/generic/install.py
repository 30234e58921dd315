"""Tools of no one language. pre-commit's hooks are installed in a cache that commands only read."""

import re

from regreen.ecosystems.grants import Grant, Layer, cache_folder, public_registries
from regreen.ecosystems.install import (
    SCHEMAS,
    Install,
    Need,
    PackageManager,
    Product,
    Recipe,
    Toolchain,
)
from regreen.evidence import Command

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
    registry = public_registries(
        r"PIP_(\w*INDEX_URL|FIND_LINKS)|(?i:npm_config_registry)|GOPROXY", ()
    )
    return Recipe(files, (command,), caches, registry)


INSTALL = Install(
    Toolchain(
        variables=r"ASDF_(DIR|DATA_DIR|\w+_VERSION) MISE_DATA_DIR PERL5LIB",
        system="etc/perl etc/R",
        in_home=".asdf .tool-versions .local/share/mise",
        installation_marks="Cellar bin/pg_ctl versions installs",
        scripts=".sh",
        dependency_marks="CACHEDIR.TAG",
        pointers="bin/*",
        leftovers="""/.cache/ /coverage/ *.orig *.rej *.bak *.swp *~ .DS_Store nohup.out .aider*
            .claude/ .codex/ .gemini/""",
        products=(
            Product(r"\.mo$", r"\.po$"),
            Product(
                r"(^|/)(__)?generated(__)?/$|(_pb2(_grpc)?|[._](pb|gen|generated))\.\w+$", SCHEMAS
            ),
        ),
    ),
    PackageManager(
        re.compile(re.escape(_CONFIG)),
        re.compile("pre[-_]commit"),
        provide,
        recipe,
        only_by_name=True,
    ),
)
