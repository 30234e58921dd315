"""A whole `fix` run as the pipeline records one, for the tests of all that shows runs."""

from dataclasses import asdict
from functools import cache

from regreen.context import REPAIR_AREAS, Item, Plan, build
from regreen.evidence import Candidate, Evidence, Failure, Finding
from regreen.redact import Redactor
from regreen.trace import Decision, Diff, Handover, Progress, ToolCall, Usage
from regreen.trace.packages import package_records

GOAL = "Make pytest pass"
FAILURE = "assert 9999 == 9000"
FAILING_LINES = (701, 703)
GATE = dict.fromkeys(("targeted", "related", "full", "diff_policy", "secrets"), "passed")
PATCH = """\
diff --git a/billing/coupons.py b/billing/coupons.py
--- a/billing/coupons.py
+++ b/billing/coupons.py
@@ -7,2 +7,2 @@ RATES
 def discount(subtotal, rate):
-    return rate
+    return rate * subtotal
"""


def sample_log(extra=""):
    noise = "".join(f"\x1b[33mwarning\x1b[0m {number}: deprecated\r\n" for number in range(700))
    return f"{noise}___ test_welcome ___\nE   {FAILURE}{extra}\ntests/test_total.py:9\n1 failed\n"


@cache
def context_records(round=1, code="return rate", extra=""):
    plan = Plan(GOAL, f"Fix the cause.{extra}", 3000, areas=dict(REPAIR_AREAS), exclude=("old",))
    source = f"def discount(subtotal, rate):\n    {code}\n" + "# about coupons\n" * 60
    items = [
        Item("rules", "Leave the tests as they are.", "instructions", "policy", area="goal"),
        Item("failure", FAILURE + extra, "tool", "runtime", area="failure", key=True),
        Item(
            f"coupons.py{extra}", source, "knowledge", "repository", area="code", origin="a frame"
        ),
        Item("old", "Member pricing is to blame.", "memory", "inference"),
    ]
    return package_records(round, plan, items, build(plan, items), Redactor(environ={}))


def sample_records(run, extra="", log_suffix=""):
    """`extra` is added to each text that could have come from a log, a repository or a model."""
    log = run.keep([(sample_log(extra) + log_suffix).encode()])
    failure = Failure(
        "pytest",
        "test",
        FAILURE + extra,
        FAILING_LINES,
        FAILURE,
        "f1",
        1,
        (f"test_welcome{extra}",),
    )
    evidence = Evidence("test", False, (failure,), "brief", "1 failed", "plain", 704)
    found = [asdict(Candidate(f"billing/coupons.py{extra}", f"changed since green{extra}"))]
    left = [asdict(Candidate(f"billing/legacy.py{extra}", f"nothing imports it{extra}"))]
    cheat = Finding("tests-stay", f"tests/test_total.py{extra}", 9, f"it edits the test{extra}")
    command = {"command": f"pytest -q{extra}", "purpose": "reproduce"}
    return (
        Progress("reproduce", extra),
        ToolCall("command", command, raw=log, exit_code=1, seconds=0.4),
        Handover("collect", {"evidence": asdict(evidence), "log": log}),
        Progress("locate"),
        Handover("locate", {"candidates": found, "excluded": left}),
        Progress("propose"),
        *context_records(extra=extra),
        ToolCall("model", output=f"done{extra}", usage=Usage(f"test:m{extra}", 900, 60, 0, 0.01)),
        Decision("diagnosis", f"The rate is not scaled.{extra}", ("failure", f"coupons.py{extra}")),
        Progress("prove"),
        Diff("model", f"+skip{extra}", None, {"diff_policy": "failed"}, (cheat,), round=1),
        Diff("model", PATCH + extra, PATCH + extra, GATE, round=1),
    )


def sample_result(extra=""):
    pull_request = {"title": f"Scale the rate{extra}", "body": f"Why{extra}", "url": extra or None}
    fields = {"patch": PATCH + extra, "gate": GATE, "pull_request": pull_request}
    return {"outcome": "fixed", "reason": None, "message": f"Proved.{extra}", **fields}


def sample_run(store, extra="", id=None):
    run = store.start("fix", GOAL + extra, f"acme/billing{extra}", id)
    run.add(*sample_records(run, extra))
    run.finish(sample_result(extra))
    return run.id


def waiting_run(store, reason="spec_conflict"):
    run = store.start("fix", GOAL, "acme/billing")
    run.finish({"outcome": "needs_person", "reason": reason, "message": "Is it 9000 or 9999?"})
    return run.id
