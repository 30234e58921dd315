"""What the local viewer's box does: `explain` in a thread, so that its steps show live."""

import shutil
import threading
from contextlib import ExitStack
from typing import BinaryIO

from regreen.commands.explain import explain
from regreen.errors import RegreenError
from regreen.redact import Redactor
from regreen.repair.request import Caller, Request
from regreen.scratch import scratch_dir
from regreen.trace import Progress, RunWriter, Store


def from_url(_: object, store: Store, url: str) -> str:
    return _start(store, url, Redactor().redact(url), ExitStack())


def from_log(_: object, store: Store, log: BinaryIO) -> str:
    with ExitStack() as held:
        path = held.enter_context(scratch_dir()) / "pasted.log"
        with path.open("wb") as file:
            shutil.copyfileobj(log, file)
        return _start(store, str(path), "a pasted log", held.pop_all())


def _start(store: Store, target: str, name: str, held: ExitStack) -> str:
    """The run is stored at once, so that there is a page to wait on."""
    run = store.start("explain", f"Explain the failure in {name}", None)
    run.add(Progress("collect", f"reading {name}"))
    threading.Thread(target=_explain, args=(store, run, target, name, held), daemon=True).start()
    return run.id


def _explain(store: Store, run: RunWriter, target: str, name: str, held: ExitStack) -> None:
    with held:
        try:
            explain(Request(target), Caller(store=store, run_id=run.id))
        except Exception as error:
            if run.load().result is None:  # it failed before the pipeline took the run over
                said = str(error) if isinstance(error, RegreenError) else f"a bug: {error!r}"
                run.finish({"error": Redactor().redact(said.replace(target, name))})
