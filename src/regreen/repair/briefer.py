"""Builds each call's context package from scratch, and records it."""

from collections.abc import Sequence
from dataclasses import dataclass

from regreen.context import REPAIR_AREAS, Item, Package, Plan, build, calibrated
from regreen.evidence import Stop
from regreen.repair.meter import Meter, Stopped
from regreen.trace import ContextPackage
from regreen.trace.packages import package_records


@dataclass
class Briefer:
    meter: Meter
    objective: str
    budget: int
    latest: Package | None = None
    _plan: Plan | None = None

    def build(
        self, request: str, items: Sequence[Item], versions: dict[str, str], phase: str
    ) -> Package:
        recorder = self.meter.recorder
        plan = Plan(
            self.objective,
            request,
            self.budget,
            areas=dict(REPAIR_AREAS),
            versions=versions,
            phase=phase,
            token_scale=self._token_scale(),
        )
        items = list({item.id: item for item in items}.values())  # a later read replaces its twin
        package = build(plan, items, previous=self.latest, redactor=recorder.redactor)
        number = len(recorder.run.load().all(ContextPackage)) + 1
        recorder.run.add(*package_records(number, plan, items, package, recorder.redactor))
        self._plan, self.latest = plan, package
        if package.stop:
            raise Stopped(Stop(package.stop.reason, package.stop.message))
        return package

    def _token_scale(self) -> float:
        if not (self._plan and self.latest and self.meter.reported_tokens):
            return 1.0
        return calibrated(self._plan, self.latest, self.meter.reported_tokens).token_scale
