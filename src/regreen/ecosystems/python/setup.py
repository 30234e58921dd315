"""A job's Python: one that it may install into, the tools of set-up actions, and CI's versions."""

import csv
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from regreen.ecosystems.grants import Grant, public_registries
from regreen.ecosystems.install import Source, joined, named
from regreen.ecosystems.python import injected, venv
from regreen.ecosystems.python.command import TOOLS
from regreen.ecosystems.python.fetching import fetch
from regreen.ecosystems.python.harmless_edits import besides_dependencies
from regreen.ecosystems.python.manifests import LOCKS, name_of, read_declared
from regreen.ecosystems.python.stand_ins import PINS, WRITABLE_COPY, launchers
from regreen.ecosystems.setup import (
    NOTE,
    OWN,
    Installation,
    JobNeeds,
    Provision,
    Runtime,
    Setup,
    downloads,
    in_home,
    installations,
    substituted,
    without_users_tools,
)

RUNTIME = Runtime(
    "python",
    ("python3", "--version"),
    parts=2,
    installed=""".pyenv/versions/3.*[0-9]/bin/python3 .asdf/installs/python/3.*/bin/python3
        .local/share/uv/python/cpython-3.*[0-9]-*/bin/python3 /usr/bin/python3.*[0-9]
        .local/share/mise/installs/python/3.*/bin/python3 /opt/homebrew/bin/python3.*[0-9]
        $TOOL_CACHE/Python/3.*/*64/bin/python3""",
    legacy=".pyenv/versions/2.*/bin/python .asdf/installs/python/2.*/bin/python",
)
_PROGRAMS = rf"{TOOLS}|python|pip[x\d.]*|uvx?|poetry|pdm|hatch|pipenv|prek"
_PREFIX, _OTHERS, _WHEELS = (f"{OWN}/{name}" for name in ("python", "pythons", "wheels"))
_SPARE, _HOOK = f"{OWN}/spare", f"{OWN}/hook"
# Tools that stand alone, with the package that their makers name.
_PUBLISHED = {"just": "rust-just"} | {
    name: name
    for name in """cmake codespell hatch meson ninja nox pdm pipenv poetry pre-commit prek ruff
        tox typos yamllint zizmor""".split()  # noqa: SIM905
}
_ONLY_DOWNLOADED = ("UV_PYTHON_PREFERENCE", "UV_MANAGED_PYTHON")
_ENVIRONMENTS = ("*", "*/*", ".cache/pypoetry/virtualenvs/*", ".local/share/uv/tools/*")


def provide(job: JobNeeds) -> Provision:
    markers = ("pyproject.toml", "setup.py", "requirements.txt", "noxfile.py", "tox.ini")
    is_python = job.uses(_PROGRAMS) or any(name in job.source.tree.entries for name in markers)
    if not (is_python or _lacking(job)):
        return Provision()
    has_lock = job.uses("uv") and any(path.endswith("uv.lock") for path in job.source.tree.entries)
    # uv would write pip's indexes into its lock file.
    index = {k: v for k, v in venv.pip_index().items() if not (has_lock and k.startswith("UV_"))}
    registries = public_registries(venv.REGISTRY_VARIABLES, (".config/uv/uv.toml",), index)
    env = {
        "UV_CACHE_DIR": downloads("uv"),
        "PIP_CACHE_DIR": downloads("pip"),
        "UV_TOOL_DIR": in_home(".local/share/uv/tools"),  # tox hides HOME
        "UV_LINK_MODE": "copy",
        "PIP_ROOT_USER_ACTION": "ignore",
    }
    if job.paths_vary:  # Poetry would name its environment after the path
        env["POETRY_VIRTUALENVS_IN_PROJECT"] = "true"
    hook = {}
    if job.uses(r"[tn]ox\b.*|noxfile\.py|just"):
        hook = {f"{_HOOK}/sitecustomize.py": injected.source_of("sessions_hook.py")}
        env["PYTHONPATH"] = in_home(_HOOK)
    uv = venv.uv_program()
    programs = [each.program.resolve().parent for each in _named(job)]
    own = Grant(
        programs=(f"../home/{_PREFIX}/bin", f"../home/{_OTHERS}", f"../home/{_SPARE}"),
        env=env,
        readable=(Path(uv),),
        toolchains=tuple(programs),
        off_path=_users_environments(job),
    )
    links = f"{registries.env.get('PIP_FIND_LINKS', '')} {in_home(_WHEELS)}".strip()
    pins = "" if has_lock else _pins(job)
    held = _held(job, pins, has_lock)
    backends = "" if has_lock and not hook else _build_backends(job.source)
    provision = Provision(
        registries | own,
        launchers(uv) | {PINS: pins, **hook},
        before="\n".join(_before(job)),
        after=_back_to_the_date(job.source, held) + backends,
        online={"UV_COMPILE_BYTECODE": "1"},
        offline={"PIP_NO_BUILD_ISOLATION": "1", "UV_NO_SYNC": "0", "PIP_FIND_LINKS": links}
        | {"PDM_PYPI_URL": "file:///nowhere", "PDM_CHECK_UPDATE": "false"},
        held=held,
        is_unlocked=not has_lock,
        # tox and others bring a uv of their own, which the shim never sees.
        unset=_ONLY_DOWNLOADED if os.environ.get("UV_PYTHON_DOWNLOADS") == "never" else (),
    )
    return provision | without_users_tools(job, _is_a_packages_script, "python")


def _is_a_packages_script(program: Path) -> bool:
    with suppress(OSError), program.open("rb") as file:
        is_script = re.match(rb"#!(/bin/sh\n'''exec' )?.*/python[\d.]*\b", file.read(512))
        return bool(is_script) and str(program.parent) not in _environments_on_path()
    return False


def _users_environments(job: JobNeeds) -> tuple[str, ...]:
    """A job with its own Python has none of their tools, which would run on other packages."""
    return _environments_on_path() if job.versions("python") else ()


def _environments_on_path() -> tuple[str, ...]:
    return tuple(
        folder
        for folder in os.get_exec_path()
        if re.search(r"/\.?pyenv/(?:shims|versions/)", folder)
        or os.path.isfile(f"{folder}/../pyvenv.cfg")  # noqa: PTH113
    )


def _lacking(job: JobNeeds) -> list[str]:
    hidden = _users_environments(job)
    path = os.pathsep.join(folder for folder in os.get_exec_path() if folder not in hidden)
    return sorted(n for n in job.unexplained & _PUBLISHED.keys() if not shutil.which(n, path=path))


def _named(job: JobNeeds) -> list[Installation]:
    """Every version that the job may ask for. uv, nox and hatch find any for themselves."""
    versions = [*job.versions("python"), *_base_pythons(job)]
    wanted = [RUNTIME.nearest(job.wanted(RUNTIME)), *map(RUNTIME.find, versions)]
    everything = installations(RUNTIME)
    return [*filter(None, wanted), *(everything if job.uses("uvx?|nox|hatch") else everything[:1])]


def _base_pythons(job: JobNeeds) -> list[str]:
    """Those that tox's settings insist on. Shown any more, it would run what CI skips."""
    files = ("tox.ini", "tox.toml", "pyproject.toml", "setup.cfg") if job.uses("tox") else ()
    settings = "\n".join(map(job.source.text, files))
    return re.findall(r"(?m)^base_?python *=\W*(?:python)?(3\.\d+)", settings)


def _before(job: JobNeeds) -> Iterator[str]:
    wanted, versions = job.wanted(RUNTIME), _named(job)
    yield f'cd "$HOME" && mkdir -p {_OTHERS} {_WHEELS}'
    for each in reversed(versions):
        program = shlex.quote(str(each.program.resolve()))
        yield f"ln -sf {program} {_OTHERS}/python{RUNTIME.series(each.version)}"
    yield f"python={shlex.quote(str(versions[0].program.resolve())) if versions else 'python3'}"
    if not RUNTIME.find(wanted):
        version, note = shlex.quote(wanted), shlex.quote(NOTE + substituted(RUNTIME, wanted))
        yield f"uv python install --no-bin {version} >/dev/null 2>&1 || :"
        yield f"found=$(uv python find --system {version}) && python=$found || echo {note}"
    yield f'"$python" -I -S -c {shlex.quote(WRITABLE_COPY)} "$HOME/{_PREFIX}"'
    install = f"uv pip install --quiet --python {_PREFIX}/bin/python"
    seeds = shlex.join(["pip", "setuptools; python_version < '3.12'"])
    # An older pip cannot resolve by date.
    yield f"env -u UV_EXCLUDE_NEWER {install} {seeds} || python -m ensurepip --default-pip || :"
    for tool, version in job.tools:
        is_any = not re.search(r"\d", version)
        spec = tool if is_any else tool + re.sub(r"^v?(?=\d)", "==", version).replace(".x", ".*")
        if tool in ("poetry", "pdm", "hatch", "pipenv"):
            yield f"uv tool install --quiet {shlex.quote(spec)}"
        elif tool == "uv" and not is_any:
            yield f"{install} {shlex.quote(spec)}"
    apart = f'UV_TOOL_DIR="$HOME/{_SPARE}/.tools" UV_TOOL_BIN_DIR="$HOME/{_SPARE}"'
    for name in _lacking(job):
        note = f"{NOTE}No step that ran installs {name}, so it came from PyPI."
        yield f"if {apart} uv tool install --quiet {_PUBLISHED[name]}; then echo '{note}'; fi"


def _build_backends(source: Source) -> str:
    """pip and PDM keep nothing for offline use, and the patched project has to be built again."""
    declared = read_declared(source, ".")
    if not any(project.is_built for project in declared.projects):
        return ""
    wanted = dict.fromkeys([*declared.for_building, "setuptools", "wheel", "editables"])
    return f"""python -m pip download --quiet --dest "$HOME/{_WHEELS}" {shlex.join(wanted)}
        command -v pdm >/dev/null || exit 0
        pdm config pypi.regreen.url "file://$HOME/{_WHEELS}"
        pdm config pypi.regreen.type find_links"""


def _back_to_the_date(source: Source, held: dict[str, str]) -> str:
    """pip before 26 knows no dates, and an old Python gets no newer one.

    The newer release's bytecode goes first: it passes for that of a file of equal size and age.
    """
    if "UV_EXCLUDE_NEWER" not in held:
        return ""
    own = (re.sub(r"\W", ".", name) for name in sorted(_own_names(source)))
    return f"""python="$HOME/{_PREFIX}/bin/python"
        list=$(uv pip freeze --python "$python") || list=
        if [ -n "$UV_EXCLUDE_NEWER" ] && echo "$list" | grep -Eq '^pip==(1?[0-9]|2[0-5])[.]'; then
          find "$HOME/{_PREFIX}" -path '*/site-packages/*' -name '*.pyc' -delete
          echo "$list" | grep -Eiv '^({"|".join(["pip", *own])})==|[+]' | sed -n 's/==/<=/p' |
            uv pip install --quiet --reinstall --python "$python" -r - ||
            echo "{NOTE}This Python's pip cannot resolve by date, so its packages are today's."
        fi
    """


def _pins(job: JobNeeds) -> str:
    lines = (f"{name}=={version}" for name, version in sorted(job.ci_packages.items()))
    plain = (line for line in lines if re.fullmatch(r"\w[\w.-]*==\d+(\.\d+)*(\.?[a-z]+\d*)?", line))
    return "".join(f"{line}\n" for line in plain if name_of(line) not in _own_names(job.source))


def _held(job: JobNeeds, pins: str, has_lock: bool) -> dict[str, str]:
    if has_lock:
        return {}
    if pins:
        return {"PIP_CONSTRAINT": in_home(PINS), "UV_CONSTRAINT": in_home(PINS)}
    return (
        dict.fromkeys(("UV_EXCLUDE_NEWER", "PIP_UPLOADED_PRIOR_TO"), job.ci_date)
        if job.ci_date
        else {}
    )


def installed_copies(source: Source, home: Path, packages: list[Path]) -> Iterator[Path]:
    """pip leaves an installed version alone, though its source has changed."""
    prefixes = [*packages, *(prefix for place in _ENVIRONMENTS for prefix in home.glob(place))]
    records = [r for p in prefixes for r in p.glob("lib/python*/*-packages/*.dist-info/RECORD")]
    for record in records:
        is_own = name_of(record.parent.name.partition("-")[0]) in _own_names(source)
        if is_own and record.resolve() == record:
            rows = csv.reader(record.read_text(errors="replace").splitlines())
            yield from (record.parent.parent / row[0] for row in rows if row)
            yield record.parent


def packages_in(folder: Path) -> Iterator[tuple[str, str]]:
    for info in folder.glob("*.dist-info"):
        name, _, version = info.stem.partition("-")
        yield name_of(name), version


@lru_cache(maxsize=4)
def _own_names(source: Source) -> set[str]:
    folders = {joined(path, "..") for path in source.tree.entries if _PROJECT.search(path)}
    return {each.name for folder in folders for each in read_declared(source, folder).projects}


_PROJECT = re.compile(r"^([^/]+/){0,2}(pyproject\.toml|setup\.py)$")
SETUP = Setup(
    provide,
    RUNTIME,
    personal="VIRTUAL_ENV CONDA_PREFIX PYTHONPATH PYTHONHOME PYTEST_ADDOPTS DJANGO_SETTINGS_MODULE",
    fetch=fetch,
    no_network=r"""
        \(from versions: none\)|network (?:was|connectivity is) disabled|NewConnectionError
        |All attempts to connect to \S+ failed|Python downloads are not allowed
    """,
    no_runtime=r"""
        could not find python interpreter|Python interpreter \S+ not found|InterpreterNotFound
        |No interpreter found for|Python downloads are (?:not allowed|set to)
        |requires a different Python|incompatible with the project's Python requirement
        |Python version \S+ is not (?:supported|allowed) by the project
        |failed to find interpreter for|cannot locate Python
    """,
    not_installed=r"No module named",
    conflict=r"""
        ResolutionImpossible|No solution found|upload.time|No matching distribution|--hash\b
    """,
    unlisted=r"\(from versions: |not found in the package registry|there is no version of",
    manifests=named(
        *map(re.escape, LOCKS),
        r"pyproject\.toml|setup\.(cfg|py)|tox\.(ini|toml)|noxfile\.py|Pipfile\.lock",
        r"([^/]*(requirements|constraints)[^/]*/)[^/]+\.(txt|in)",
        r"[^/]*(requirements|constraints)[^/]*\.(txt|in)",
    ),
    besides_dependencies=besides_dependencies,
    installed_copies=installed_copies,
    package_folder="site-packages",
    packages_in=packages_in,
)
