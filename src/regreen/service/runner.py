"""The process that does jobs, one at a time. It can be killed at any moment.

It reads an order as one line of JSON, and answers with one line. Of the service's secrets it gets
only the token for the repository at hand.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from regreen.errors import RegreenError, ServiceError
from regreen.forges.access import Access, Host
from regreen.redact import Redactor
from regreen.repair.request import Caller
from regreen.service.job import Job
from regreen.service.perform import perform
from regreen.trace import Store, open_store
from regreen.trace.writer import UNFINISHED


def main() -> None:
    os.nice(5)  # webhooks come first on a machine that does both
    answers = os.dup(1)
    os.dup2(2, 1)  # whatever a library prints is no answer
    store = open_store()
    os.write(answers, b"ready\n")
    for line in sys.stdin:
        os.write(answers, _do(store, json.loads(line)).encode() + b"\n")


def _do(operator: Store, order: dict[str, Any]) -> str:
    job, cache = Job(**order["job"]), Path(order["cache"])
    store = operator.for_tenant(job.tenant)
    access = Access(tuple(Host(**host) for host in order["hosts"]))
    os.environ["REGREEN_CACHE"] = str(cache)
    caller = Caller(store=store, run_id=job.run, access=access, cache=cache / "clones")
    try:
        perform(job, caller, order["model"])
    except Exception as error:
        if store.summary(job.run).outcome == UNFINISHED:  # the pipeline had not taken the run over
            said = str(error) if isinstance(error, RegreenError) else f"a bug: {error!r}"
            store.resume(job.run).finish({"run": job.run, "error": Redactor().redact(said)})
        return "outage" if isinstance(error, ServiceError) else "done"
    return "done"


if __name__ == "__main__":
    main()
