"""Landlock: the kernel's own access rules, which need no system package and no privilege."""

import sys
from functools import cache, partial

from regreen import process
from regreen.workspace.sandboxes.policy import HELPERS, PYTHON, REAPER, Policy, Sandbox

_CONFINE = (*PYTHON, str(HELPERS / "confine.py"))
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm")


@cache
def probe() -> Sandbox | None:
    if sys.platform != "linux":
        return None
    for network in ("private", "closed"):
        trial = [*_CONFINE, f"network={network}", "read=/", "--", "/bin/sh", "-c", ":"]
        if process.run(trial, timeout=20).exit_code == 0:
            return sandbox(private_network=network == "private")
    return None


def sandbox(*, private_network: bool) -> Sandbox:
    return Sandbox("landlock", partial(_wrap, private_network), private_network=private_network)


def _wrap(private_network: bool, policy: Policy) -> list[str]:
    network = "open" if policy.network else "private" if private_network else "closed"
    return [
        *REAPER,
        *_CONFINE,
        f"network={network}",
        *(f"read={path}" for path in ("/proc", *policy.readable)),
        *(f"write={path}" for path in (*_DEVICES, *policy.writable)),
        *(f"port={port}" for port in policy.ports),
        *(["keep=setuid"] if policy.leaves_root else []),
        "--",
    ]
