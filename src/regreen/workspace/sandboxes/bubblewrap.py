"""Bubblewrap: namespaces in which nothing exists but what the policy names."""

import shutil
from functools import cache, partial
from pathlib import Path

from regreen import process
from regreen.scratch import scratch_dir
from regreen.threads import meanwhile
from regreen.workspace.records import Overlay
from regreen.workspace.sandboxes.policy import NOBODY, Policy, Sandbox, is_root

_ISOLATE = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
_BASICS = ("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp")


def probe() -> Sandbox | None:
    program = shutil.which("bwrap")
    return _probe(program) if program else None


@cache
def _probe(program: str) -> Sandbox | None:
    def works(*words: str) -> bool:
        argv = [program, *_ISOLATE, "--ro-bind", "/", "/", *_BASICS, *words, "/bin/sh", "-c", ":"]
        return process.run(argv, timeout=20).exit_code == 0

    as_nobody = meanwhile(lambda: is_root() and works("--unshare-user"), is_long=is_root())
    with as_nobody as maps_user, scratch_dir() as folder:
        trial = Overlay(folder / "source", folder / "changes", folder / "work", Path("/tmp/trial"))
        for part in (trial.source, trial.changes, trial.work):
            part.mkdir()
        overlays = works(*_overlay(trial))  # since bubblewrap 0.11 and Linux 5.11
    if not overlays and not works():
        return None
    return Sandbox(
        "bubblewrap",
        partial(_wrap, program),
        mounts=True,
        overlays=overlays,
        private_network=True,
        maps_user=maps_user(),
    )


def _wrap(program: str, policy: Policy) -> list[str]:
    words = [program, *_ISOLATE, *_BASICS]
    if policy.network:
        words.append("--share-net")
    if policy.leaves_root:
        words += ["--unshare-user", "--uid", str(NOBODY), "--gid", str(NOBODY)]
    for link, target in policy.links.items():
        words += ["--symlink", target, str(link)]
    for path in policy.readable:
        words += ["--ro-bind-try", str(path), str(path)]
    for inside, outside in policy.writable.items():
        words += ["--bind", str(outside), str(inside)]
    for overlay in policy.overlays:
        words += _overlay(overlay)
    return [*words, "--remount-ro", "/", "--chdir", "/", "--"]


def _overlay(overlay: Overlay) -> list[str]:
    written = (overlay.changes, overlay.work, overlay.target)
    return ["--overlay-src", str(overlay.source), "--overlay", *map(str, written)]
