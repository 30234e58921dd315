"""What any job finds on a runner, and pre-commit's hooks."""

from regreen.ecosystems.grants import Grant, public_registries
from regreen.ecosystems.install import named
from regreen.ecosystems.setup import (
    ASKED_ORIGIN,
    IN_SETUP,
    LISTING,
    NOTE,
    SHIMS,
    SYSTEM_INSTALLERS,
    JobNeeds,
    Provision,
    Setup,
    Words,
    shims,
)

_SYSTEM_PACKAGES = f"""
case " $* " in *" install "* | *" add "*)
  echo "{NOTE}System packages are taken as this machine has them: ${{0##*/}} $*";;
esac
"""
_SUDO = f"""
while case $1 in -u | -g) shift;; -*) ;; *) false;; esac; do shift; done
env "$@" && exit
code=$?
[ -n "${IN_SETUP}" ] || exit $code
echo "{NOTE}Set-up has no root, so this failed and was passed over: sudo $*"
"""
# A copy has the history and the submodules already, and cannot reach its remote.
_GIT = f"""
for folder in $(echo "$PATH" | tr ': ' ' :'); do
  git=$(echo "$folder" | tr : ' ')/git
  case $git in */{SHIMS}/git) ;; *) [ -x "$git" ] && break;; esac
done
case $1 in fetch | pull | submodule | lfs)
  [ -n "${IN_SETUP}" ] && [ "$("$git" rev-parse --show-toplevel)" = "${IN_SETUP}" ] && exit 0
esac
exec "$git" "$@"
"""
# Git's helper for `origin`. Tools hide what it says, so it also leaves a mark.
_ORIGIN = f"""
: >"$TMPDIR/{ASKED_ORIGIN}"
echo "${{0##*/}}: regreen's sandbox has no way to origin" >&2
exit 1
"""


def provide(job: JobNeeds) -> Provision:
    files = shims(sudo=_SUDO, **dict.fromkeys(SYSTEM_INSTALLERS, _SYSTEM_PACKAGES))
    files |= shims(**{"git-remote-unreachable": _ORIGIN})
    grant = Grant(programs=("../home/.local/bin",)) | public_registries("")
    return Provision(grant, files | (shims(git=_GIT) if job.uses("git") else {}))


def fetch(launcher: Words, tool: Words) -> Words:
    if tool[0] == "just":  # its recipes are templates, which only it can fill
        listing = f'exec "$@" 2>>"${LISTING}.sh"'
        return (*launcher, "sh", "-c", listing, "-", "just", "--color=never", "-n", *tool[1:])
    if tool[0].replace("_", "-") not in ("pre-commit", "prek") or tool[1:2] not in ((), ("run",)):
        return ()
    config = [tool[at : at + 2] for at, word in enumerate(tool) if word in ("-c", "--config")]
    return (*launcher, tool[0], "install-hooks", *(config[0] if config else ()))


SETUP = Setup(
    provide,
    fetch=fetch,
    no_network=r"""
        could not resolve host|failure in name resolution|name or service not known|dns error
        |network is unreachable|failed to lookup address|nodename nor servname
    """,
    unlisted=r"\b404\W+Not Found|\b(?:HTTP(?: error)?|status(?: code)?|returned error)\W+404\b",
    manifests=named(r"\.pre-commit-config\.yaml", "(GNUm|m|M)akefile", r"\.?[jJ]ustfile"),
)
