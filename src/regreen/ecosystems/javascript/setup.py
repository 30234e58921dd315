"""A job's Node, its package managers, and the tools that `npx` downloads."""

import json
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from regreen.ecosystems.actions import version_in
from regreen.ecosystems.grants import Grant, public_registries
from regreen.ecosystems.install import named
from regreen.ecosystems.javascript.language import read_json
from regreen.ecosystems.javascript.toolchain import for_npm_and_pnpm
from regreen.ecosystems.setup import (
    JobNeeds,
    Provision,
    Runtime,
    Setup,
    Words,
    downloads,
    in_home,
    on_path,
    shims,
    without_keys,
    without_users_tools,
)

_LTS = "argon boron carbon dubnium erbium fermium gallium hydrogen iron jod krypton lithium"
RUNTIME = Runtime(
    "node",
    ("node", "--version"),
    parts=1,
    installed=""".nvm/versions/node/*/bin/node .volta/tools/image/node/*/bin/node
        .asdf/installs/nodejs/*/bin/node .local/share/mise/installs/node/*/bin/node
        $TOOL_CACHE/node/*/*64/bin/node""",
    names=tuple((f"lts/{name}", str(4 + 2 * at)) for at, name in enumerate(_LTS.split())),
)
_REGISTRIES = (
    r"(?i:p?npm_config_(registry|cafile|strict_ssl|fetch_\w+))|YARN_(NPM_)?REGISTRY(_SERVER)?"
    r"|COREPACK_(NPM_REGISTRY|INTEGRITY_KEYS)"
)
_DEPENDENCY_KEYS = r"\w*[dD]ependencies\w*|overrides|resolutions|pnpm\.overrides|catalogs?|version"
# Node's own directory is read-only.
_COREPACK = """
corepack=$(PATH=${PATH#*/shims:} command -v corepack) || exit 127
mkdir -p "$HOME/.local/bin"
[ "$1" = enable ] && set -- "$@" --install-directory "$HOME/.local/bin"
exec "$corepack" "$@"
"""


def provide(job: JobNeeds) -> Provision:
    if not (job.uses("node|np[mx]|pnp[mx]|yarn|bun") or "package.json" in job.source.tree.entries):
        return Provision()
    env = {
        "npm_config_prefix": in_home(".local"),
        "npm_config_audit": "false",
        "npm_config_fund": "false",
        "npm_config_cache": downloads("npm"),
        "YARN_CACHE_FOLDER": downloads("yarn"),
        "COREPACK_HOME": downloads("corepack"),
        "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    }
    if job.uses("pnpm"):  # npm warns of settings that are not its own
        env |= for_npm_and_pnpm(store_dir=downloads("pnpm"), cache_dir=downloads("pnpm-metadata"))
    if ".yarnrc.yml" in job.source.tree.entries:  # the project may keep its cache itself
        env["YARN_GLOBAL_FOLDER"] = env.pop("YARN_CACHE_FOLDER")
    registries = public_registries(_REGISTRIES, saved=_saved_registries())
    is_locked = any(map(_LOCKS.search, job.source.tree.entries))
    node = on_path(RUNTIME, job) | without_users_tools(job, _is_a_global_package, "node")
    return node | Provision(
        registries | Grant(env=env),
        shims(corepack=_COREPACK),
        before="\n".join(_before(job)),
        held={"npm_config_before": job.ci_date} if job.ci_date and not is_locked else {},
        is_unlocked=not is_locked,
    )


def _is_a_global_package(program: Path) -> bool:
    """Other than the package managers."""
    package = r"/lib/node_modules/(?!(?:npm|corepack|yarn|pnpm)/)"
    return bool(re.search(package, str(program.resolve())))


def _before(job: JobNeeds) -> Iterator[str]:
    tools = {
        name: version for name, version in job.tools if name in ("pnpm", "yarn", "bun", "deno")
    }
    if "pnpm" in job.unexplained and not shutil.which("pnpm") and not job.uses("corepack"):
        tools["pnpm"] = version_in(job.source.text, "pnpm", ["package.json"])
    if job.uses("yarn") and not shutil.which("yarn"):  # runners have it
        tools.setdefault("yarn", "1")
    for name, version in tools.items():
        package = shlex.quote(f"{name}@{version or 'latest'}")
        yield f"(cd && npm install --global --force {package})"


def _saved_registries() -> dict[str, str]:
    file = Path.home() / ".npmrc"
    found = re.findall(r"(?m)^registry *= *(\S+)", file.read_text() if file.is_file() else "")
    return for_npm_and_pnpm(registry=found[-1]) if found else {}


def fetch(launcher: Words, tool: Words) -> Words:
    is_remote = re.search(r"\b(npx|pnpx|bunx|dlx|npm exec)\b", " ".join(launcher))
    return (*launcher, tool[0], "--version") if is_remote else ()


def besides_dependencies(path: str, text: str) -> object:
    import yaml

    try:
        if path.endswith("package.json"):
            return without_keys(json.loads(text or "{}"), _DEPENDENCY_KEYS)
        if path.endswith("pnpm-workspace.yaml"):
            return without_keys(yaml.safe_load(text), _DEPENDENCY_KEYS)
    except (ValueError, yaml.YAMLError):
        return text
    return None if _LOCKS.search(path) else text


def packages_in(folder: Path) -> Iterator[tuple[str, str]]:
    for file in (*folder.glob("*/package.json"), *folder.glob("@*/*/package.json")):
        is_own = file.resolve() == file and file.is_file()
        if is_own and (version := read_json(file.read_text(errors="replace")).get("version")):
            yield file.parent.relative_to(folder).as_posix(), str(version)


_LOCKS = named(r"(package-lock|npm-shrinkwrap)\.json|pnpm-lock\.yaml|(yarn|bun)\.lock")
SETUP = Setup(
    provide,
    RUNTIME,
    personal="NODE_ENV NODE_PATH NODE_OPTIONS COREPACK_HOME",
    fetch=fetch,
    no_network=r"ENOTFOUND|EAI_AGAIN|ENOTCACHED|ERR_PNPM_NO_OFFLINE",
    no_runtime=r"""
        error code EBADENGINE|ERR_PNPM_UNSUPPORTED_ENGINE|The engine "node" is incompatible
        |node: bad option|ERR_UNKNOWN_BUILTIN_MODULE
        |requires (?:at least )?Node\.js v?(?:ersion )?[>\d]
    """,
    not_installed=r"Cannot find (?:module|package) '[^./]",
    conflict=r"ETARGET|ENOVERSIONS",
    unlisted=r"""
        \bE404\b|ETARGET|ERR_PNPM_(?:FETCH_404|NO_MATCHING_VERSION)
        |version not present in registry manifest
    """,
    unverified=r"No compatible signature found|could not be checked against|ERR_PNPM_MISSING_TIME",
    manifests=re.compile(rf"{_LOCKS.pattern}|(^|/)(package\.json|pnpm-workspace\.yaml|\.npmrc)$"),
    besides_dependencies=besides_dependencies,
    package_folder="node_modules",
    packages_in=packages_in,
)
