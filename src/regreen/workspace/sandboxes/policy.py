"""What a sandbox is told, and what it can do."""

import os
import sys
from collections.abc import Callable
from dataclasses import field
from pathlib import Path

from regreen.frozen import frozen
from regreen.workspace.records import Overlay

# Helpers run on regreen's own interpreter, deaf to the project's files and variables.
INTERPRETER = Path(sys.executable).resolve()
PYTHON = (str(INTERPRETER), "-I", "-S")
HELPERS = Path(__file__).parent
REAPER = (*PYTHON, str(HELPERS / "reaper.py"))
NOBODY = 65534


@frozen
class Policy:
    """Everything that a command may touch. Paths are real ones; `links` lead to them."""

    readable: tuple[Path, ...]
    links: dict[Path, str] = field(default_factory=dict)
    writable: dict[Path, Path] = field(default_factory=dict)  # as seen inside -> on the host
    overlays: tuple[Overlay, ...] = ()
    network: bool = False
    ports: tuple[int, ...] = ()  # on this machine's loopback, where the network is not private
    leaves_root: bool = False  # something inside refuses to run as root


@frozen
class Sandbox:
    name: str
    wrap: Callable[[Policy], list[str]]  # the words that go before a command
    mounts: bool = False  # it shows the copy at the checkout's own path
    overlays: bool = False
    private_network: bool = False  # it has a loopback of its own
    maps_user: bool = False  # it can show root as another user


def is_root() -> bool:
    return os.geteuid() == 0
