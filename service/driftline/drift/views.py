"""What status, metrics and pages show: immutable, and made ahead of time so that no reader waits."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from driftline.clock import iso
from driftline.config import SERVED
from driftline.drift.causes import CAUSES, Finding
from driftline.drift.context import Shift, SliceDrop
from driftline.drift.evidence import AnchorStatus, AnchorsView, Example
from driftline.drift.incident import SEVERITIES, Incident, Measure, Severity
from driftline.drift.release import Change
from driftline.drift.sentences import describe, details, headline
from driftline.drift.series import Follower
from driftline.drift.silent import SilentView
from driftline.drift.watch import WARM_AT
from driftline.stats.intervals import Estimate, weighted_estimate
from driftline.store.samples import Scored


class ScoreView(Struct, frozen=True):
    """`history` is how many scores the detector has to compare with; `skipped` fed no detector."""

    evaluator: str
    model: str
    scored: int
    unscored: int
    total: float
    window: Estimate
    coverage: float | None
    evidence: float
    history: int
    warming_up: bool
    unscored_reasons: dict[str, int]
    skipped: dict[str, int]
    slices: dict[str, Estimate]
    trend: list[float]


class IncidentView(Struct, frozen=True):
    """`summary` and `details` say in words what the other fields hold. docs/drift.md describes them."""

    id: str
    evaluator: str
    model: str
    slice: str | None
    state: Literal["open", "closed"]
    severity: Severity
    causes: list[str]
    began_at: str
    triggered_at: str
    began_time: str | None
    triggered_time: str | None
    before: float
    after: float
    drop: float | None
    confirmed: bool
    changes: list[Change]
    opened_time: str
    closed_time: str | None
    closed_by: str | None
    headline: str
    summary: str
    benchmark: str
    measure: Measure
    direction: Literal["down", "up"]
    found_by: Literal["traffic", "anchors"]
    evidence: list[Finding]
    slices: list[SliceDrop]
    shifts: list[Shift]
    worse: list[Example]
    details: list[str]


class BenchmarkView(Struct, frozen=True):
    sampled: int
    anchors: AnchorStatus
    scores: list[ScoreView]
    incidents: list[IncidentView]
    silent_failures: list[SilentView] = []
    anchor_set: AnchorsView | None = None

    def open_incidents(self) -> list[IncidentView]:
        return [incident for incident in self.incidents if incident.state == "open"]

    def related(self) -> list[list[IncidentView]]:
        """One fall opens an incident in each slice and model that it shows in. Each group leads with the
        gravest and widest of them."""
        groups: dict[object, list[IncidentView]] = {}
        for i in self.incidents:
            key = (i.evaluator, i.measure, *i.causes, *i.changes) if i.state == "open" else i.id
            groups.setdefault(key, []).append(i)
        return [sorted(group, key=_gravity, reverse=True) for group in groups.values()]

    def gravest(self) -> IncidentView | None:
        """The open incident that an alert would be about."""
        return max((i for i in self.open_incidents() if i.severity != "none"), key=_gravity, default=None)


def _gravity(incident: IncidentView) -> tuple[int, ...]:
    first_cause = min(map(CAUSES.index, incident.causes), default=len(CAUSES))
    return SEVERITIES.index(incident.severity), -first_cause, incident.model == SERVED, incident.slice is None


def score_view(follower: Follower, waiting: int) -> ScoreView:
    """`waiting` samples have no score yet. They are the newest, so they count against the coverage."""
    state, window, size = follower.state, list(follower.window), follower.window.maxlen or 0
    waiting = min(waiting, size)
    newest = window[max(0, len(window) + waiting - size) :]
    by_slice: dict[str, list[Scored]] = {}
    for scored in window:
        for name in scored.facts.slices:
            by_slice.setdefault(name, []).append(scored)
    watch = state.overall
    return ScoreView(
        evaluator=follower.series.evaluator,
        model=follower.series.model,
        scored=state.scored,
        unscored=sum(state.unscored.values()),
        total=state.total,
        window=_estimate(window),
        coverage=sum(s.value is not None for s in newest) / (len(newest) + waiting)
        if window or waiting
        else None,
        evidence=max(
            1.0 if w.episode else w.detector.progress(follower.threshold) for w in follower.score_watches()
        ),
        history=watch.history,
        warming_up=watch.episode is None and watch.history < WARM_AT,
        unscored_reasons=dict(state.unscored),
        skipped=dict(state.gate.skipped),
        slices={name: _estimate(by_slice[name]) for name in sorted(by_slice)},
        trend=state.trend.means(),
    )


def incident_view(incident: Incident, worse: Sequence[Example] = ()) -> IncidentView:
    context, (before, after) = incident.context, incident.levels
    return IncidentView(
        id=incident.id,
        evaluator=incident.evaluator,
        model=incident.model,
        slice=incident.slice,
        state="open" if incident.closed_at is None else "closed",
        severity=incident.severity,
        causes=list(incident.causes),
        began_at=incident.began.id,
        triggered_at=incident.triggered.id,
        began_time=_time(incident.began.time),
        triggered_time=_time(incident.triggered.time),
        before=before,
        after=after,
        drop=incident.drop if incident.measure == "score" else None,
        confirmed=incident.confirmed,
        changes=list(incident.changes),
        opened_time=iso(incident.opened_at),
        closed_time=_time(incident.closed_at),
        closed_by=incident.closed_by,
        headline=headline(incident),
        summary=describe(incident),
        benchmark=incident.benchmark,
        measure=incident.measure,
        direction="up" if incident.rose or incident.measure != "score" else "down",
        found_by="anchors" if incident.anchored else "traffic",
        evidence=list(incident.diagnosis.conclusion.findings),
        slices=context.slices if context else [],
        shifts=context.shifts if context else [],
        worse=list(worse),
        details=details(incident),
    )


def _estimate(window: Sequence[Scored]) -> Estimate:
    return weighted_estimate([(s.value, 1 / s.facts.probability) for s in window if s.value is not None])


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else iso(seconds)
