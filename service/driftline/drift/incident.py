"""An incident, and the rules that give it its causes and severity."""

from typing import Literal

from msgspec import Struct

from driftline.config import SERVED
from driftline.drift.causes import CAUSES, UNKNOWN
from driftline.drift.context import Context
from driftline.drift.diagnosis import Diagnosis
from driftline.drift.release import Change
from driftline.stats.detector import Mark

Severity = Literal["none", "ticket", "page"]
SEVERITIES: tuple[Severity, ...] = ("none", "ticket", "page")

Measure = Literal["score", "latency", "cost"]

PAGE_WITH_RELEASE = 0.05
PAGE_WITHOUT_CAUSE = 0.10


def as_score(value: float, median: float) -> float:
    return 1 / (1 + value / median)


def from_score(score: float, median: float) -> float:
    return median * (1 / max(score, 1e-9) - 1)


class Incident(Struct):
    """`drop` is measured on samples after the trigger only, since those before it overstate it.

    Latency and cost are watched as scores, on a scale whose middle is `median`. After a second fall,
    the causes and severity of the first are kept in `earlier_causes` and `floor`.
    """

    id: str
    benchmark: str
    evaluator: str
    model: str
    slice: str | None
    began: Mark
    triggered: Mark
    opened_at: float
    before: float
    after: float
    diagnosis: Diagnosis
    rose: bool = False
    pairwise: bool = False
    measure: Measure = "score"
    median: float | None = None
    drop: float | None = None
    confirmed: bool = False
    changes: list[Change] = []
    context: Context | None = None
    causes: list[str] = []
    severity: Severity = "none"
    earlier_causes: list[str] = []
    floor: Severity = "none"
    closed_at: float | None = None
    closed_by: str | None = None

    @property
    def number(self) -> int:
        return int(self.id[1:])

    @property
    def anchored(self) -> bool:
        """Whether a scheduled pass found it, and not production's scores."""
        return self.diagnosis.after_run is not None

    @property
    def levels(self) -> tuple[float, float]:
        """Before and after: scores, seconds or dollars."""
        if self.median is None:
            return self.before, self.after
        return from_score(self.before, self.median), from_score(self.after, self.median)

    def assess(self) -> None:
        """Work out the causes and the severity from what is known now."""
        conclusion = self.diagnosis.conclusion
        causes = {finding.cause for finding in conclusion.findings if finding.holds}
        if self.changes:
            causes.add("release")
        elif conclusion.fallback:
            causes.add(conclusion.fallback)
        explained = bool(causes) and not causes & UNKNOWN and not UNKNOWN.isdisjoint(self.causes)
        if causes:  # a second diagnosis shows the causes of the first until it has its own
            self.causes = sorted(causes.union(self.earlier_causes), key=CAUSES.index)
        at_least = self.floor if explained else self.severity
        self.severity = max(self._severity(causes), at_least, key=SEVERITIES.index)

    def fall_again(self, diagnosis: Diagnosis) -> None:
        self.earlier_causes = [cause for cause in self.causes if cause not in UNKNOWN]
        self.diagnosis, self.floor, self.drop, self.confirmed = diagnosis, self.severity, None, False

    def _severity(self, causes: set[str]) -> Severity:
        if "served" in causes:
            return "page"
        dropped = self.confirmed and not self.rose
        # Users never see a control's answers, so its own fall wakes nobody.
        if dropped and self.model == SERVED and self.measure == "score":
            drop = (self.drop or 0.0) + 1e-9
            if "release" in causes and drop >= PAGE_WITH_RELEASE:
                return "page"
            # A gap to a stronger control widens with harder traffic alone.
            if causes & UNKNOWN and drop >= PAGE_WITHOUT_CAUSE and not self.pairwise:
                return "page"
        return "ticket" if dropped or causes & {"judge", "control"} else "none"
