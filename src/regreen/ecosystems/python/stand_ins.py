"""Scripts that stand in for what a runner has: its Python, uv and pipx."""

import shlex

from regreen.ecosystems.setup import IN_SETUP, NOTE, OWN, shims

PINS = f"{OWN}/pins"  # CI's versions, as constraints
# A runner's Python is no virtual environment, and tools tell the difference. This makes an
# installation, partly of links to the real one, with its own packages. It runs on any Python 3.
WRITABLE_COPY = """
import os, shutil, sys
new, base, library = sys.argv[1], sys.base_prefix, os.path.dirname(os.__file__)
if getattr(sys, "_framework", ""):
    import venv
    sys.exit(venv.create(new, symlinks=True))

def link(folder, leave=lambda name: False):
    place = os.path.join(new, os.path.relpath(folder, base))
    os.makedirs(place, exist_ok=True)
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        if not leave(name) and not os.path.lexists(os.path.join(place, name)):
            os.symlink(os.path.join(folder, name), os.path.join(place, name))

def copy_sources(place):
    # coverage.py follows links, and would then take the standard library for the project's code.
    for name in os.listdir(place):
        path = os.path.join(place, name)
        real = os.readlink(path)
        if name.endswith(".py") and os.path.isfile(real):
            os.remove(path)
            shutil.copy2(real, path)  # with its time, by which its bytecode is valid
        elif os.path.isdir(real) and name.isidentifier() and name not in UNUSED:
            os.remove(path)
            link(real)
            copy_sources(path)

UNUSED = ("__pycache__", "test", "tests", "idlelib", "turtledemo")
short = "python%d.%d" % sys.version_info[:2]
link(library, lambda name: name.endswith("-packages") or name == "EXTERNALLY-MANAGED")
copy_sources(os.path.join(new, os.path.relpath(library, base)))
link(os.path.join(base, "include", short))
if base != "/usr":
    link(os.path.join(base, "lib"), lambda name: name.startswith("python"))
os.makedirs(new + "/bin")
os.symlink(".", new + "/local")
shutil.copy(sys.executable, new + "/bin/" + short)
for name in ("python", "python3"):
    os.symlink(short, new + "/bin/" + name)
"""
# Where uv may download no Python, it gets an installed one, whatever the job insists on.
_UV = f"""
uv="${{0%/*}}/../python/bin/uv"
[ -x "$uv" ] || uv=UV
at_hand() {{
  case $1 in 3.*) "$uv" python find --no-project --system "$1" >/dev/null 2>&1 || {{
    [ -z "${IN_SETUP}" ] || echo "{NOTE}uv lacks Python $1, and used the job's in its place." >&2
    set -- "${{0%/*}}/../python/bin/python"; }};;
  esac
  printf %s "$1"
}}
if [ "$UV_PYTHON_DOWNLOADS" = never ]; then
  export UV_PYTHON_PREFERENCE=managed
  unset UV_MANAGED_PYTHON UV_NO_MANAGED_PYTHON
  [ -z "$UV_PYTHON" ] || UV_PYTHON=$(at_hand "$UV_PYTHON")
  if [ -z "$UV_PYTHON" ] && [ -f .python-version ]; then
    pinned=$(grep -m1 '^3' .python-version | tr -d '\\r'); used=$(at_hand "$pinned")
    [ "$used" = "$pinned" ] || export UV_PYTHON="$used"
  fi
  for word; do
    shift
    case "$last $word" in
      *" --managed-python" | *" --no-managed-python") continue;;
      "--python 3."* | "-p 3."*) word=$(at_hand "$word");;
      *" --python=3."*) word=--python=$(at_hand "${{word#*=}}");;
      *[\\ =]only-managed) word=${{word%only-managed}}managed;;
    esac
    set -- "$@" "$word"; last=$word
  done
fi
case "$1 $2" in
  "python install")
    "$uv" "$@" || echo "{NOTE}This failed, so installed versions are used: uv $*"; exit;;
  "tool install") # The project's pins would push the tool back to a release that allows them.
    if [ "$UV_CONSTRAINT" = "$HOME/{PINS}" ]; then
      UV_CONSTRAINT=$(mktemp)
      for word; do grep -i -e "^$word==" "$HOME/{PINS}"; done >"$UV_CONSTRAINT"
    fi;;
  venv*) case " $* " in *" --clear "* | *" -c "* | *" --allow-existing "*) ;;
    *) set -- "$@" --allow-existing;; esac;;
esac
exec "$uv" "$@"
"""
_PIPX = """
verb=$1; shift
for word; do
  shift
  case $word in
    --spec) set -- "$@" --from;;
    --spec=*) set -- "$@" "--from=${word#*=}";;
    --include-deps | --pip-args=*) ;;
    *) set -- "$@" "$word";;
  esac
done
case $verb in
  run) exec uv tool run "$@";;
  install) for word; do case $word in -*) exec uv tool install "$@";; esac; done
    for word; do uv tool install "$word" || exit; done;;
  inject) tool=$1; shift; exec uv pip install --python "$UV_TOOL_DIR/$tool" "$@";;
esac
"""


def launchers(uv: str) -> dict[str, str]:
    return shims(
        uv=_UV.replace("=UV", f"={shlex.quote(uv)}"), uvx='exec uv tool run "$@"', pipx=_PIPX
    )
