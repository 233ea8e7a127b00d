"""An incident, and the rules that give it its causes and severity."""

from typing import Literal

from msgspec import Struct, field

from driftline.config import SERVED
from driftline.drift.release import Change
from driftline.stats.detector import Mark

Severity = Literal["none", "ticket", "page"]
SEVERITIES: tuple[Severity, ...] = ("none", "ticket", "page")

CAUSES = ("served", "release", "judge", "control", "traffic", "unexplained", "unverified")
"""In order of who must act first: an alert carries the first that holds."""

PAGE_WITH_RELEASE = 0.05
PAGE_WITHOUT_CAUSE = 0.10
_UNKNOWN = {"unexplained", "unverified"}


class Incident(Struct):
    """`drop` is measured on samples after the trigger only, since those before it overstate it."""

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
    drop: float | None = None
    confirmed: bool = False
    changes: list[Change] = []
    causes: list[str] = field(default_factory=list)
    severity: Severity = "none"
    closed_at: float | None = None
    closed_by: str | None = None

    @property
    def number(self) -> int:
        return int(self.id[1:])

    def assess(self) -> None:
        """Work out the causes and the severity from what is known now."""
        causes = ["release"] if self.changes else ["unverified"]
        explained = bool(set(causes) - set(self.causes) - _UNKNOWN)
        self.causes, severity = causes, self._severity(set(causes))
        self.severity = (
            severity if explained and not self.changes else max(severity, self.severity, key=SEVERITIES.index)
        )

    def _severity(self, causes: set[str]) -> Severity:
        drop = (self.drop or 0.0) + 1e-9 if self.confirmed else 0.0
        # Users never see a control's answers, so its own fall wakes nobody.
        if self.model == SERVED and (
            ("release" in causes and drop >= PAGE_WITH_RELEASE)
            or (causes & _UNKNOWN and drop >= PAGE_WITHOUT_CAUSE)
        ):
            return "page"
        return "ticket" if self.confirmed else "none"
