"""Choosing a sandbox. Each module's `probe` tries the real thing, since presence proves little."""

from collections.abc import Callable

from regreen.errors import InputError
from regreen.settings import Settings
from regreen.workspace.sandboxes import bubblewrap, landlock, seatbelt
from regreen.workspace.sandboxes.policy import REAPER, Sandbox

PROBES: dict[str, Callable[[], Sandbox | None]] = {
    "bubblewrap": bubblewrap.probe,
    "landlock": landlock.probe,
    "seatbelt": seatbelt.probe,
}
UNCONFINED = Sandbox("none", lambda _: list(REAPER))


def choose_sandbox(settings: Settings) -> Sandbox:
    if settings.no_sandbox:
        return UNCONFINED
    if settings.sandbox != "auto":
        if sandbox := PROBES[settings.sandbox]():
            return sandbox
        raise InputError(
            f'the {settings.sandbox} sandbox does not work here: set sandbox = "auto" to try others'
        )
    for probe in PROBES.values():
        if sandbox := probe():
            return sandbox
    raise InputError(
        "no sandbox works here: install bubblewrap, "
        "or pass --no-sandbox to run the project's code unconfined"
    )
