"""`regreen init`: the workflow, and a regreen.toml that shows every setting."""

import json
import re
import textwrap
from dataclasses import dataclass, fields
from importlib import metadata, resources
from pathlib import Path
from urllib.parse import unquote, urlsplit

from regreen import git
from regreen.errors import InputError
from regreen.forges.access import Access
from regreen.remote.source import remotes_of
from regreen.repo.trees import find_root
from regreen.settings import Settings
from regreen.workflow.github.jobs import testing_workflows

_WORKFLOWS = {"github": ".github/workflows/regreen.yml", "gitlab": ".gitlab/regreen.yml"}
# Not a possible account name, so that nobody can come to own it.
_UNKNOWN_SOURCE = "YOUR_ORG/regreen@COMMIT"
_SOURCE = re.compile(
    r"(?:https://(?P<host>[\w.:-]+)/)?(?P<path>[\w.-]+(?:/[\w.-]+)+)@(?P<ref>[\w./-]+)"
)
_EXAMPLES = {
    "model": '"provider:name"',
    "model_url": '"http://localhost:11434"',
    "agent": '"claude"',
    "retention_days": "30",
    "constraints": '[{ id = "no_print", rule = "Log, do not print.", pattern = \'print\\(\' }]',
}


@dataclass(frozen=True)
class Written:
    forge: str
    written: tuple[str, ...]
    kept: tuple[str, ...]
    next_steps: tuple[str, ...]


def init(start: Path, forge: str | None, source: str | None, force: bool) -> Written:
    """`source` is where CI gets regreen, as OWNER/REPO@REF. No file is replaced unless forced."""
    root = find_root(start)
    if root is None:
        raise InputError(f"{start} is not in a git repository: run this in one, or pass --repo")
    forge = forge or _forge_of(root)
    source = source or _own_source() or _UNKNOWN_SOURCE
    files = {
        _WORKFLOWS[forge]: _workflow(root, forge, source),
        "regreen.toml": commented_settings(),
    }
    kept = [name for name in files if _exists(root, name) and (not force or name == "regreen.toml")]
    pyproject = root / "pyproject.toml"
    if pyproject.is_file() and b"[tool.regreen" in pyproject.read_bytes():
        del files["regreen.toml"]  # it would hide those settings
    written = [name for name in files if name not in kept]
    for name in written:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(files[name], encoding="utf-8")
    return Written(forge, tuple(written), tuple(kept), tuple(_next_steps(root, forge, source)))


def commented_settings() -> str:
    parts = ["# regreen's settings, with their defaults. Flags and REGREEN_* variables win.\n"]
    for setting in fields(Settings):
        if "Never from a file" not in (about := setting.metadata["about"]):
            value = _EXAMPLES.get(setting.name) or json.dumps(getattr(Settings(), setting.name))
            said = textwrap.fill(about, 96, initial_indent="## ", subsequent_indent="## ")
            parts.append(f"{said}\n# {setting.name} = {value}\n")
    return "\n".join(parts).replace("# ", "## ", 1)


def _exists(root: Path, name: str) -> bool:
    if not (root / name).resolve().is_relative_to(root.resolve()):
        raise InputError(f"{name} is a link that leads out of the repository: remove it")
    return (root / name).exists()


def _forge_of(root: Path) -> str:
    on = [project.forge for project in remotes_of(root, Access.from_environment().hosts)]
    if on and on[0] in _WORKFLOWS:
        return on[0]
    return "gitlab" if (root / ".gitlab-ci.yml").exists() else "github"


def _workflow(root: Path, forge: str, source: str) -> str:
    parts = _SOURCE.fullmatch(source)
    if parts is None:
        raise InputError(f"--source {source!r} is not OWNER/REPO@REF or https://HOST/PATH@REF")
    pinned = f"{parts['path'].removesuffix('.git')}@{parts['ref']}"
    template = resources.files("regreen.commands").joinpath(f"workflows/{forge}.yml").read_text()
    # The trigger reads a name as a pattern.
    names = [re.sub(r"[*+?\[\]!\\]", r"\\\g<0>", name) for name in _workflow_names(root)]
    return (
        template.replace("__ACTION__", pinned)
        .replace("__SOURCE__", f"git+https://{parts['host'] or 'github.com'}/{pinned}")
        .replace("__WORKFLOWS__", json.dumps(names or ["CI"], ensure_ascii=False))
    )


def _workflow_names(root: Path) -> list[str]:
    paths = sorted((root / ".github/workflows").glob("*.y*ml"))
    return testing_workflows({p.relative_to(root).as_posix(): p.read_bytes() for p in paths})


def _own_source() -> str | None:
    """Where this copy of regreen was installed from, as pip recorded it."""
    origin = json.loads(metadata.distribution("regreen").read_text("direct_url.json") or "{}")
    url, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")
    if url.startswith("file:") and (checkout := Path(unquote(urlsplit(url).path))).is_dir():
        asked = (("remote", "get-url", "origin"), ("rev-parse", "--verify", "-q", "origin/HEAD"))
        url, commit = (git.ask(checkout, *w) for w in asked)
    place = re.fullmatch(r"(?:(?:https|ssh)://)?(?:[^/]*@)?([\w.-]+)[:/](\w.*?)(?:\.git)?", url)
    source = f"https://{place[1]}/{place[2]}@{commit}" if place and commit else ""
    return source if _SOURCE.fullmatch(source) else None


def _next_steps(root: Path, forge: str, source: str) -> list[str]:
    workflow = _WORKFLOWS[forge]
    steps = [f"In {workflow}, add the steps that install your project's dependencies."]
    if source == _UNKNOWN_SOURCE:
        steps.append(f"Replace {source} there with the repository and commit that hold regreen.")
    if forge == "gitlab":
        steps.append(f"Add to .gitlab-ci.yml: include: [{{local: {workflow}}}]")
        return [*steps, "Create the two token variables that the top of the file describes."]
    if not _workflow_names(root):
        steps.append("Found no workflow to watch: put its name under `workflows:`.")
    return [
        *steps,
        "Under Settings > Actions > General, allow GitHub Actions to create pull requests.",
        "Merge it into the default branch, which is the only place that it runs from.",
    ]
