"""`regreen init`: the workflow, and a regreen.toml that shows every setting."""

import json
import re
import shlex
import textwrap
from dataclasses import fields
from importlib import metadata, resources
from pathlib import Path
from statistics import mode
from urllib.parse import unquote, urlsplit

import jinja2

from regreen import git
from regreen.errors import InputError
from regreen.forges.access import Access
from regreen.forges.protocol import Project
from regreen.frozen import frozen
from regreen.remote.source import remotes_of
from regreen.repo.repository import find_root, open_repository
from regreen.settings import Settings
from regreen.workflow.edit import with_last_step
from regreen.workflow.find import workflows_of
from regreen.workflow.github.jobs import GitHubJob, testing_workflows
from regreen.workflow.job import WorkflowJob
from regreen.workflow.plan import checks_changes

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


_IN_JOB_STEP = """\
- name: Prove a fix
  if: failure() && runner.os == 'Linux'
  uses: {}
  with:
    job: in-job
"""


@frozen
class _Origin:
    host: str
    pinned: str  # PATH@REF


@frozen
class Written:
    forge: str
    written: tuple[str, ...]
    kept: tuple[str, ...]
    next_steps: tuple[str, ...]


def init(
    start: Path, forge: str | None, source: str | None, force: bool, in_job: bool = False
) -> Written:
    """`source` is where CI gets regreen, as OWNER/REPO@REF. No file is replaced unless forced."""
    root = find_root(start)
    if root is None:
        raise InputError(f"{start} is not in a git repository: run this in one, or pass --repo")
    projects = list(remotes_of(root, Access.from_environment().hosts))
    forge = forge or _forge_of(root, projects)
    server = next((urlsplit(p.url).netloc for p in projects if p.forge == forge), "github.com")
    origin = _origin(source, forge, server)
    with open_repository(root) as repository:
        jobs = [j for j in workflows_of(repository.working_tree()).jobs if j.forge == forge]
        jobs = [job for job in jobs if job.on_change and not job.obstacle and checks_changes(job)]
    files = {
        _WORKFLOWS[forge]: _workflow(root, forge, origin, in_job, jobs),
        "regreen.toml": commented_settings(),
    }
    kept = [name for name in files if _exists(root, name) and (not force or name == "regreen.toml")]
    pyproject = root / "pyproject.toml"
    if pyproject.is_file() and b"[tool.regreen" in pyproject.read_bytes():
        del files["regreen.toml"]  # it would hide those settings
    steps = _next_steps(root, forge, origin)
    if in_job and forge == "github" and _WORKFLOWS[forge] not in kept:
        edited, by_hand = _with_steps(root, jobs, origin)
        files, steps = files | edited, [*by_hand, *steps]
    written = [name for name in files if name not in kept]
    for name in written:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(files[name].encode())
    if ignored := git.ask(root, "check-ignore", "--", *written).splitlines() if written else ():
        steps.insert(0, f"Git ignores what was written. Add it: git add -f {shlex.join(ignored)}")
    return Written(forge, tuple(written), tuple(kept), tuple(steps))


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


def _forge_of(root: Path, projects: list[Project]) -> str:
    if projects and projects[0].forge in _WORKFLOWS:
        return projects[0].forge
    return "gitlab" if (root / ".gitlab-ci.yml").exists() else "github"


def _origin(source: str | None, forge: str, server: str) -> _Origin:
    """`uses:` holds no host: it names whoever has that path on the project's own server."""
    parts = _SOURCE.fullmatch(source or _own_source() or _UNKNOWN_SOURCE)
    if parts is None:
        raise InputError(f"--source {source!r} is not OWNER/REPO@REF or https://HOST/PATH@REF")
    host, pinned = parts["host"], f"{parts['path'].removesuffix('.git')}@{parts['ref']}"
    if forge == "github" and host and host.lower() != server.lower():
        if source is None:
            return _Origin(server, _UNKNOWN_SOURCE)
        raise InputError(
            f"a workflow on {server} cannot use an Action on {host}, and whoever owns "
            f"{parts['path']} on {server} would get its write token: copy regreen to {server}"
        )
    return _Origin(host or "github.com", pinned)


def _workflow(
    root: Path, forge: str, origin: _Origin, in_job: bool, jobs: list[WorkflowJob]
) -> str:
    template = resources.files("regreen.commands").joinpath(f"workflows/{forge}.yml").read_text()
    # The trigger reads a name as a pattern.
    names = [re.sub(r"[*+?\[\]!\\]", r"\\\g<0>", name) for name in _workflow_names(root)]
    # regreen's libraries have no wheels for Alpine, and it needs Python 3.11 from the system.
    images = [job.image for job in jobs if re.fullmatch(r"[\w./:@-]+", job.image)]
    usable = [image for image in images if not re.search("alpine|bullseye|buster", image)]
    form: jinja2.Template = jinja2.Template(
        template,
        variable_start_string="<< ",
        variable_end_string=" >>",
        line_statement_prefix="%%",
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    return form.render(
        in_job=in_job,
        action=origin.pinned,
        source=f"git+https://{origin.host}/{origin.pinned}",
        workflows=json.dumps(names or ["CI"], ensure_ascii=False),
        image=mode(usable or ["python:3.12"]),
    )


def _with_steps(
    root: Path, jobs: list[WorkflowJob], origin: _Origin
) -> tuple[dict[str, str], list[str]]:
    """The workflows with regreen's step in each job that checks changes, and what is left to do."""
    step = _IN_JOB_STEP.format(origin.pinned)
    keys: dict[str, dict[str, None]] = {}
    for scope in (job.scope for job in jobs if isinstance(job, GitHubJob)):
        if "in-job" not in str(scope.job.get("steps")) and _exists(root, scope.path):
            keys.setdefault(scope.path, {})[scope.key] = None
    edited: dict[str, str] = {}
    by_hand = []
    for path in keys:
        before = (root / path).read_bytes().decode()
        after, left = with_last_step(before, keys[path], step)
        edited |= {path: after} if after != before else {}
        by_hand += [f"In {path}, end the job {key} with this step:\n{step}" for key in left]
    return edited, by_hand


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


def _next_steps(root: Path, forge: str, origin: _Origin) -> list[str]:
    workflow, steps = _WORKFLOWS[forge], []
    if origin.pinned == _UNKNOWN_SOURCE:
        steps.append(
            "CI installs regreen from a repository, so push a copy of it beside this project. "
            f"In {workflow}, replace {origin.pinned} with that repository and commit."
        )
    how = {
        "github": "share its Actions with this repository under its Settings > Actions > Access",
        "gitlab": "override REGREEN_PIP_SOURCE with a masked variable that holds a login",
    }
    steps.append(f"If {origin.pinned.partition('@')[0]} is private, {how[forge]}.")
    if forge == "gitlab":
        steps.append(f"Add to .gitlab-ci.yml: include: [{{local: {workflow}}}]")
        return [*steps, "Create the token variables that the top of the file describes."]
    if not _workflow_names(root):
        steps.append("Found no workflow to watch: put its name under `workflows:`.")
    return [
        *steps,
        "On GitHub, under Settings > Actions > General, allow Actions to create pull requests.",
        "Commit the files, and merge them into the default branch: the workflow runs only there.",
    ]
