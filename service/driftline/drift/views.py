"""What status, metrics and pages show: immutable, and made ahead of time so that no reader waits."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from driftline.clock import iso
from driftline.config import SERVED
from driftline.drift.anchors.state import AnchorState
from driftline.drift.detection.comparison import Comparison
from driftline.drift.detection.series import Measure, SeriesState, WatchedSeries
from driftline.drift.detection.votes import Point
from driftline.drift.detection.watch import WARM_AT
from driftline.drift.diagnosis.causes import CAUSES
from driftline.drift.diagnosis.causes.release import Change
from driftline.drift.diagnosis.context import Shift, SliceDrop
from driftline.drift.diagnosis.edits import PromptCheck
from driftline.drift.diagnosis.facts import Finding, Severity
from driftline.drift.diagnosis.holders import LongInputs, Route
from driftline.drift.diagnosis.symptoms import Symptom
from driftline.drift.examples import Example
from driftline.drift.incidents.falls import by_fall, severity_of
from driftline.drift.incidents.incident import SEVERITIES, Incident
from driftline.drift.incidents.wording import describe, details, headline
from driftline.drift.sharpness import Sharpness
from driftline.drift.topics import TopicView
from driftline.evalsets import Runs
from driftline.reports import words
from driftline.stats.intervals import Estimate, weighted_estimate
from driftline_evaluators.core import OTHER_KIND_OF_ANSWER

CLOSED_SHOWN = 100
_FEWEST_AT_ZERO = 50

AnchorStatus = Literal["off", "collecting", "running", "ready"]


class AnchorsView(Struct, frozen=True):
    """`changes` is the last pass's mean less the stored answers', by model and evaluator.

    `due_at` is when the served model's next answers are, or were, due, in seconds since the epoch. `size`
    is the whole pool's, which grows to `wanted`. `verdicts` counts those of its tests, by outcome.
    """

    version: int
    size: int
    frozen_time: str
    answered: dict[str, float | None]
    renewing: bool
    passes: int
    due_at: float
    changes: dict[str, dict[str, float]]
    problem: str | None
    wanted: int = 0
    verdicts: dict[str, int] = {}


class SilentView(Struct, frozen=True):
    """Of a model's `assessed` answers, whose correctness is known, `failures` were wrong with no signal."""

    model: str
    assessed: int
    failures: int
    window: Estimate


class CanaryView(Struct, frozen=True):
    """`difference` is the canary's mean less the stable version's, with its 95% interval."""

    field: str
    stable: str | None
    canary: str
    pairs: int
    difference: float
    lower: float
    upper: float
    worse: bool


class ScoreView(Struct, frozen=True):
    """`history` is how many scores the detector has to compare with; `skipped` fed no detector.
    `all_traffic` is how many of the served model's scores have been counted, sampled or not. It is `starved`
    while nearly all of its scores are skipped, and `late_share` of the newest were skipped as late.
    It is `not_applicable` while all of the newest answers are of another kind than its rule is for, as is
    usual for it. Its `coverage` is then 0, which is no gap.

    A series whose `source` is feedback has no `coverage`. It has the share of the traces that have feedback,
    and its `trend` as `points`. `low_turnout` is its newest rate of votes over the earlier one, if far lower.
    """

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
    waiting: int = 0
    canaries: list[CanaryView] = []
    sharpness: Sharpness | None = None
    source: Literal["samples", "feedback"] = "samples"
    feedback_share: float | None = None
    points: list[Point] = []
    last_feedback_at: float | None = None
    all_traffic: int = 0
    starved: bool = False
    late_share: float = 0.0
    not_applicable: bool = False
    low_turnout: float | None = None


class IncidentView(Struct, frozen=True):
    """`summary` and `details` say in words what the other fields hold.

    One that is `part_of` another is evidence for that, and has the severity `none` whatever its own.
    """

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
    part_of: str | None = None
    parts: list[str] = []
    own_severity: Severity = "none"
    diff: list[str] = []
    canary: str | None = None
    topics: list[TopicView] = []
    route: Route | None = None
    symptoms: list[Symptom] = []
    long_inputs: LongInputs | None = None

    def without_text(self) -> "IncidentView":
        lines = [line for line in self.details if line not in map(TopicView.in_words, self.topics)]
        return replace(self, worse=[], diff=[], topics=[], details=lines)


class BenchmarkView(Struct, frozen=True):
    """While it is `failing`, nothing is detected, and the rest is as it last was.

    `newest_at` is the time of the newest sampled trace, in seconds since the epoch.
    """

    sampled: int
    anchors: AnchorStatus
    scores: list[ScoreView]
    incidents: list[IncidentView]
    silent_failures: list[SilentView] = []
    anchor_set: AnchorsView | None = None
    failing: bool = False
    newest_at: float | None = None

    def problems(self, name: str) -> list[str]:
        """For the status, in which this benchmark has that name."""
        if self.failing:
            return [f"no drift is detected in {name}; the log has the error"]
        return (
            [f"the anchors of {name} {self.anchor_set.problem}"]
            if self.anchor_set and self.anchor_set.problem
            else []
        )

    def advice(self) -> list[str]:
        """What would sharpen those of its series that are poor, and have warmed up."""
        known = [score.sharpness for score in self.scores if score.sharpness and not score.warming_up]
        return list(dict.fromkeys(line for sharpness in known for line in sharpness.advice))

    def open_incidents(self, of: ScoreView | None = None) -> list[IncidentView]:
        """All, or those of one series."""
        place = of and (of.evaluator, of.model, "score")
        return [
            i
            for i in self.incidents
            if i.state == "open" and place in (None, (i.evaluator, i.model, i.measure))
        ]

    def cannot_fall(self, score: ScoreView) -> bool:
        """A series that is at 0 with no incident began there, or was accepted there."""
        at_zero = score.window.mean == 0 and score.window.n >= _FEWEST_AT_ZERO
        return at_zero and score.model == SERVED and not self.open_incidents(score)

    def related(self) -> list[list[IncidentView]]:
        """Each incident, followed by its parts."""
        by_id = {i.id: i for i in self.incidents}
        return [[i, *(by_id[part] for part in i.parts)] for i in self.incidents if i.part_of is None]

    def gravest(self) -> IncidentView | None:
        """The open incident that an alert would be about."""
        return max((i for i in self.open_incidents() if i.severity != "none"), key=_gravity, default=None)


def _gravity(incident: IncidentView) -> tuple[int, ...]:
    first_cause = min(map(CAUSES.index, incident.causes), default=len(CAUSES))
    return SEVERITIES.index(incident.severity), -first_cause, incident.model == SERVED, incident.slice is None


def anchors_view(state: AnchorState | None, runs: Runs, most: int) -> tuple[AnchorStatus, AnchorsView | None]:
    if state is None or state.off:
        return "off", None
    if (anchors := state.current) is None:
        return "collecting", None
    stalled, baselines = runs.stalled, anchors.baselines
    problem = next((f"wait for {stalled[run]}" for run in sorted(state.runs() & stalled.keys())), None)
    if gaps := state.pass_gaps:
        worst = max(gaps, key=lambda name: gaps[name])
        problem = problem or (
            f"may hide a fall: in the last pass, {words.percent(gaps[worst], 0)} of them got no answer, "
            f"or no score from {worst}"
        )
    if SERVED in baselines and (baselines[SERVED].answered == 0 or state.pass_failed):
        problem = "get no answers from the served model"
    if anchors.emptied:
        problem = "were all forgotten; new ones follow once there are samples enough and no open incident"
    view = AnchorsView(
        anchors.version.number,
        anchors.size(most),
        iso(anchors.version.created_at),
        {model: baseline.answered for model, baseline in baselines.items()},
        state.renewal_due or state.coming is not None,
        state.pass_count,
        state.due_at,
        {model: dict(changes) for model, changes in state.pass_changes.items()},
        problem,
        most,
        dict(state.verdicts),
    )
    if anchors.emptied and not state.coming:
        return "collecting", view
    running = any(b.answered is None and b.run not in stalled for b in baselines.values())
    return "running" if running or not anchors.usable() else "ready", view


def score_view(series: WatchedSeries, waiting: int, sharpness: Sharpness | None = None) -> ScoreView:
    """`waiting` samples have no score yet. They are the newest, so they count against the coverage."""
    state, window, size = series.state, list(series.window), series.window.maxlen or 0
    missing = min(waiting, size)
    latest = window[max(0, len(window) + missing - size) :]
    newest = [x is not None for x, weight, _ in latest if weight]
    newest += [False] * (missing + _unusually_many(len(latest) - len(newest), len(latest), state))
    groups: dict[str | None, list[tuple[float, float]]] = {None: []}
    for x, weight, slices in window:
        for name in (None, *slices):
            group = groups.setdefault(name, [])
            if x is not None:
                group.append((x, weight))
    watch, threshold = state.overall, series.settings.threshold
    return ScoreView(
        evaluator=series.series.evaluator,
        model=series.series.model,
        scored=state.scored,
        unscored=sum(state.unscored.values()),
        total=state.total,
        window=weighted_estimate(groups[None]),
        coverage=sum(newest) / len(newest) if newest else 0.0 if latest else None,
        evidence=max(w.progress(threshold) for w in series.watches()),
        history=watch.history,
        warming_up=watch.fall is None and watch.history < WARM_AT,
        unscored_reasons=dict(state.unscored),
        skipped=dict(state.gate.skipped),
        slices={name: weighted_estimate(groups[name]) for name in sorted(filter(None, groups))},
        trend=state.trend.means(),
        waiting=waiting,
        canaries=[_canary_view(each) for each in state.canaries.comparisons if each.is_shown],
        sharpness=sharpness,
        all_traffic=watch.all_traffic.counted if watch.all_traffic else 0,
        starved=state.gate.is_starved(state.scored),
        late_share=round(state.gate.late_share, 3),
        not_applicable=bool(latest) and not newest,
    )


def _unusually_many(others: int, size: int, state: SeriesState) -> int:
    """Of the `others`, which are of a kind that a rule isn't for, those beyond what came before the window.

    A model that stops calling tools, or starts to, takes its answers out of the rule's sight.
    """
    if (before := state.scored + sum(state.unscored.values()) - size) < size or not others:
        return 0
    usual = min(1, max(0, sum(state.unscored.get(why, 0) for why in OTHER_KIND_OF_ANSWER) - others) / before)
    usual = max(usual, state.others)  # a lasting change becomes the usual, however long the past is
    return max(0, others - math.ceil(size * usual + 4 * math.sqrt(size * usual * (1 - usual))))


def _canary_view(comparison: Comparison) -> CanaryView:
    test, names = comparison.test, (comparison.field_name, comparison.stable or None, comparison.canary)
    return CanaryView(*names, test.n, test.effect, *test.interval, comparison.worse_at is not None)


def incident_views(
    incidents: Iterable[Incident],
    worse: Callable[[Incident], Sequence[Example]] = lambda incident: (),
    diff: Callable[[PromptCheck], list[str]] = lambda check: [],
    topics: Callable[[Incident], Sequence[TopicView]] = lambda incident: (),
) -> list[IncidentView]:
    """Oldest first: the open incidents and the latest closed ones, with their parts."""
    falls = list(by_fall(incidents).values())
    closed = [parts for parts in falls if all(part.closed_by for part in parts)]
    hidden = {parts[0].id for parts in closed[:-CLOSED_SHOWN]}
    views = [
        incident_view(part, parts, worse(part), diff(part.shown_prompts), topics(part))
        for parts in falls
        if parts[0].id not in hidden
        for part in parts
    ]
    return sorted(views, key=lambda view: int(view.id[1:]))


def incident_view(
    incident: Incident,
    parts: Sequence[Incident],
    worse: Sequence[Example] = (),
    diff: Sequence[str] = (),
    topics: Sequence[TopicView] = (),
) -> IncidentView:
    """`parts` are all those of its fall, itself included."""
    context, (before, after) = incident.context, incident.levels
    leads = incident.fall in (None, incident.name)
    others = sorted((p for p in parts if leads and p is not incident), key=lambda part: int(part.name[1:]))
    return IncidentView(
        id=incident.name,
        evaluator=incident.evaluator,
        model=incident.model,
        slice=incident.slice,
        state="open" if incident.closed_at is None else "closed",
        severity=severity_of(parts) if leads else "none",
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
        opened_time=iso(min(part.opened_at for part in (incident, *others))),
        closed_time=_time(incident.closed_at),
        closed_by=incident.closed_by,
        headline=headline(incident),
        summary=describe(incident),
        benchmark=incident.benchmark,
        measure=incident.measure,
        direction="up" if incident.rose or incident.measure != "score" else "down",
        found_by="anchors" if incident.anchored else "traffic",
        evidence=incident.findings,
        slices=context.slices if context else [],
        shifts=context.shifts if context else [],
        worse=list(worse),
        details=[*details(incident), *map(TopicView.in_words, topics)],
        topics=list(topics),
        part_of=None if leads else incident.fall,
        parts=[part.name for part in others],
        own_severity=incident.severity,
        diff=list(diff),
        canary=incident.canary.name if incident.canary else None,
        route=incident.route,
        symptoms=incident.symptoms,
        long_inputs=incident.long_inputs,
    )


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else iso(seconds)
