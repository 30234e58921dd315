"""Seatbelt: macOS's sandbox, driven by a profile that denies whatever it does not name."""

import json
import re
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from regreen import process
from regreen.workspace.sandboxes.policy import REAPER, Policy, Sandbox

_PROGRAM = "/usr/bin/sandbox-exec"
_BASE = """(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read-metadata pseudo-tty)
(allow ipc-posix-sem ipc-posix-shm ipc-sysv-sem ipc-sysv-shm)
(allow signal process-info* (target same-sandbox))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.FSEvents"))
(allow system-socket)
(allow network-bind network-inbound (local ip "localhost:*"))"""
_NETWORK = """(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.trustd.agent")
  (global-name "com.apple.dnssd.service")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))"""


@cache
def probe() -> Sandbox | None:
    if sys.platform != "darwin":
        return None
    trial = [_PROGRAM, "-p", profile(Policy((Path("/"),)), ()), "/bin/sh", "-c", ":"]
    return Sandbox("seatbelt", _wrap) if process.run(trial, timeout=20).exit_code == 0 else None


def profile(policy: Policy, listening: Iterable[int]) -> str:
    """Loopback is shared with the host, so ports that were `listening` before are shut."""
    rules = [_BASE]
    rules += [f"(allow file-read* {_beneath(path)})" for path in policy.readable]
    rules += [
        f"(allow file-read* file-write* network-bind network-outbound {_beneath(path)})"
        for path in policy.writable
    ]
    if policy.network:
        return "\n".join([*rules, _NETWORK])
    rules.append('(allow network-outbound (remote tcp "localhost:*"))')
    shut = sorted(set(listening) - set(policy.ports))
    rules += [f'(deny network-outbound (remote tcp "localhost:{port}"))' for port in shut]
    return "\n".join(rules)


def listening_ports(netstat: str) -> list[int]:
    return [int(port) for port in re.findall(r"\.(\d+) +\S+ +LISTEN\b", netstat)]


def _wrap(policy: Policy) -> list[str]:
    netstat = process.run(["/usr/sbin/netstat", "-an", "-p", "tcp"]).stdout.decode()
    return [*REAPER, _PROGRAM, "-p", profile(policy, listening_ports(netstat))]


def _beneath(path: Path) -> str:
    return f"(subpath {json.dumps(str(path), ensure_ascii=False)})"
