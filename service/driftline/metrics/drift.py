"""Metrics of scores and incidents."""

from collections.abc import Iterator
from typing import get_args

from driftline.config import SERVED
from driftline.drift import CAUSES, WARM_AT, AnchorStatus
from driftline.drift.status import Status
from driftline.drift.views import IncidentView
from driftline.metrics import names
from driftline.metrics.metric import Families


def drift_metrics(status: Status) -> Families:
    views = status.benchmarks
    series = [((name, s.evaluator, s.model), s) for name, view in views.items() for s in view.scores]
    yield names.PENDING.at(status.pending)
    yield names.CATCHING_UP.at(status.catching_up)
    yield names.SAMPLES.of((name, view.sampled) for name, view in views.items())
    yield names.DETECTION_FAILING.of((name, view.failing) for name, view in views.items())
    yield names.SCORED.of((*labels, s.scored) for labels, s in series)
    yield names.SCORE_SUM.of((*labels, s.total) for labels, s in series)
    yield names.UNSCORED.of((*labels, *row) for labels, s in series for row in s.unscored_reasons.items())
    yield names.SCORE.of((*labels, s.window.mean) for labels, s in series)
    yield names.SCORE_LOWER.of((*labels, s.window.lower) for labels, s in series)
    yield names.SCORE_UPPER.of((*labels, s.window.upper) for labels, s in series)
    yield names.COVERAGE.of((*labels, s.coverage) for labels, s in series if not s.not_applicable)
    yield names.SLICE_SCORE.of(
        (*labels[:2], name, estimate.mean)
        for labels, s in series
        if s.model == SERVED
        for name, estimate in s.slices.items()
    )
    yield names.SILENT_FAILURES.of(
        (name, s.model, s.window.mean) for name, view in views.items() for s in view.silent_failures
    )
    yield names.EVIDENCE.of((*labels, s.evidence) for labels, s in series)
    yield names.TIME_TO_FIND.of((*labels, s.sharpness.seconds) for labels, s in series if s.sharpness)
    yield names.WARM_UP.of((*labels, s.history / WARM_AT if s.warming_up else 1) for labels, s in series)
    yield names.SKIPPED.of((*labels, *row) for labels, s in series for row in s.skipped.items())
    yield names.STARVED.of((*labels, s.starved) for labels, s in series)
    yield names.AT_ZERO.of((*labels, views[labels[0]].cannot_fall(s)) for labels, s in series)
    canaries = [((*own[:2], c.field, c.stable or "", c.canary), c) for own, s in series for c in s.canaries]
    yield names.CANARY.of((*labels, c.difference) for labels, c in canaries)
    yield names.CANARY_LOWER.of((*labels, c.lower) for labels, c in canaries)
    yield names.CANARY_UPPER.of((*labels, c.upper) for labels, c in canaries)
    drift = {(*labels[:2], cause): 0 for labels, _ in series for cause in CAUSES}
    for name, view in views.items():
        drift |= {(name, i.evaluator, cause): 1 for i in view.open_incidents() for cause in i.causes}
    yield names.DRIFT.of((*labels, value) for labels, value in drift.items())
    yield names.INCIDENT.of(
        (name, incident.severity, next(iter(incident.causes), "diagnosing"), 1)
        for name, view in views.items()
        if not status.catching_up and (incident := view.gravest())
    )


def retired_metrics(benchmarks: list[str]) -> Families:
    yield names.RETIRED.of((name, 1) for name in benchmarks)


def anchor_metrics(status: Status, now: float) -> Families:
    views = status.benchmarks
    sets = {name: view.anchor_set for name, view in views.items() if view.anchor_set}
    yield names.ANCHORS.of(
        (name, state, state == view.anchors)
        for name, view in views.items()
        for state in get_args(AnchorStatus)
    )
    yield names.ANCHOR_COUNT.of((name, anchors.size) for name, anchors in sets.items())
    yield names.ANCHOR_TESTS.of(
        (name, outcome, anchors.verdicts.get(outcome, 0))
        for name, anchors in sets.items()
        for outcome in ("worse", "cleared", "undecided")
    )
    yield names.ANCHOR_PASSES.of((name, anchors.passes) for name, anchors in sets.items())
    yield names.ANCHORS_OVERDUE.of((name, max(0.0, now - anchors.due_at)) for name, anchors in sets.items())
    yield names.ANCHOR_CHANGE.of(
        (name, evaluator, model, change)
        for name, anchors in sets.items()
        for model, changes in anchors.changes.items()
        for evaluator, change in changes.items()
    )


def diagnosis_metrics(status: Status) -> Families:
    gravest = [(name, incident) for name, view in status.benchmarks.items() if (incident := view.gravest())]
    findings = [(name, finding) for name, incident in gravest for finding in incident.evidence]
    signals = {(name, s.cause, s.sign, s.tool or ""): s.after for name, f in findings if (s := f.signal)}
    yield names.BAD_INPUT.of((*labels, share) for labels, share in signals.items())
    yield names.EFFECT.of((name, f.cause, f.model or "judge", f.effect) for name, f in findings)
    yield names.SYMPTOM.of((name, s.kind, s.after) for name, incident in gravest for s in incident.symptoms)
    yield names.PART_DROP.of((name, *drop) for name, incident in gravest for drop in _part_drops(incident))


def _part_drops(incident: IncidentView) -> Iterator[tuple[str, str, float]]:
    if route := incident.route:
        yield "model", route.model, route.before - route.after
    if long := incident.long_inputs:
        yield "inputs_over", str(long.over), long.before - long.after
