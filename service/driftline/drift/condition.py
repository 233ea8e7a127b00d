"""One state for each benchmark, which the status, the pages and the terminal all show.

A benchmark is healthy only with fresh traffic, scores for it, and detectors that are armed.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal, get_args

from msgspec import Struct

from driftline.clock import DAY, HOUR
from driftline.config import SERVED
from driftline.drift.detection.gate import LATE_S
from driftline.drift.views import BenchmarkView, ScoreView
from driftline.reports import words
from driftline.stats.failures import Failed, Period, RecentTraffic
from driftline.traces.errors import KINDS

State = Literal[
    "page",
    "failing",
    "ticket",
    "jumped",
    "blind",
    "stale",
    "watching",
    "no_samples",
    "warming_up",
    "unsure",
    "healthy",
]
"""Gravest first. A series is `unsure` when it shows no fault itself, and its benchmark has a concern."""

STATES: tuple[State, ...] = get_args(State)
LEAST_COVERAGE = 0.8
_FEW_WAITING = 10
_MANY_LATE = 0.1  # more than one burst gives, or clocks that are all set back
_JUMP, _FEWEST_FAILURES, _FEWEST_BEFORE = 0.1, 10, 200  # as the alerts on jumps have them

HOW_TO_SEND = (
    "Send traces to `POST /api/v1/traces`, point an OTLP exporter at this address, or name a Kafka topic in "
    "`driftline.yaml`. `driftline check` counts those that match each benchmark."
)


class Concern(Struct, frozen=True, omit_defaults=True):
    """What is wrong, and the next step. It leaves a benchmark in `state`, or else bears on none.

    One about a `benchmark` bears only on that, and one about a `model` on those that use it.
    """

    text: str
    action: str = ""
    state: State | None = None
    model: str | None = None
    benchmark: str | None = None


_STARVED = Concern(
    "nearly all of the newest samples repeat a prompt or a conversation, so no fall would be found",
    "Look for a fixed conversation id, a template that isn't filled in, or a probe for `match` to leave out.",
    "blind",
)


class Condition(Struct, frozen=True):
    """`series` are in the order of the benchmark's scores. A scorer doesn't see all `traffic`."""

    state: State
    series: list[State]
    concerns: list[Concern]
    traffic: RecentTraffic | None


def of_kafka(problems: Sequence[str], outage: str | None) -> list[Concern | str]:
    """With the next step for the one that is the `outage`. The others say theirs."""
    action = "`driftline check` tests the broker. Reading resumes where it stopped."
    return [Concern(text, action, "blind") if text == outage else text for text in problems]


def condition_of(
    name: str,
    view: BenchmarkView,
    outside: Sequence[Concern],
    needs: Mapping[tuple[str, str], Collection[str]],
    traffic: RecentTraffic | None,
    per_hour: int | None,
    now: float | None,
) -> Condition:
    """`needs` gives the models that a series calls, by evaluator and model. Without `now`, nothing is old."""
    used = {model for models in needs.values() for model in models}
    concerns = list(_jumps(traffic, view))
    concerns += [c for c in outside if c.state and c.model in (None, *used) and c.benchmark in (None, name)]
    concerns += [Concern(problem, "", "blind") for problem in view.problems(name)]
    concerns += _gaps(view)
    concerns += [_STARVED] if any(score.starved for score in view.scores) else []
    concerns += (_at_zero(score) for score in view.scores if view.cannot_fall(score))
    concerns += _late(view)
    concerns += _silence(view, per_hour, now)
    concerns += _no_feedback(view, now)
    concerns += (_few_votes(score) for score in view.scores if score.low_turnout is not None)
    down = {concern.model for concern in concerns if concern.model}
    stale = any(concern.state == "stale" for concern in concerns)
    unsure = any(concern.state != "no_samples" for concern in concerns)
    series: list[State] = []
    for score in view.scores:
        cut_off = not down.isdisjoint(needs.get((score.evaluator, score.model), ()))
        series.append(_series_state(score, view, cut_off, stale, unsure))
    states = [*series, *(c.state for c in concerns if c.state), *_alarms(view, None)]
    return Condition(min(states, key=STATES.index, default="no_samples"), series, concerns, traffic)


def _series_state(score: ScoreView, view: BenchmarkView, cut_off: bool, stale: bool, unsure: bool) -> State:
    states = _alarms(view, score)
    if cut_off or score.starved or _has_gap(score) or view.cannot_fall(score):
        states.append("blind")
    if stale:
        states.append("stale")
    if score.window.mean is None:
        states.append("no_samples")
    if score.warming_up:
        states.append("warming_up")
    return min([*states, "unsure" if unsure else "healthy"], key=STATES.index)


def _alarms(view: BenchmarkView, score: ScoreView | None) -> list[State]:
    severities = (i.own_severity if i.part_of else i.severity for i in view.open_incidents(score))
    return ["watching" if severity == "none" else severity for severity in severities]


def _has_gap(score: ScoreView) -> bool:
    """The first few samples of a benchmark are no gap while they wait for their scores."""
    low = score.coverage is not None and score.coverage < LEAST_COVERAGE and not score.not_applicable
    return low and (score.unscored > 0 or score.waiting >= _FEW_WAITING)


def _gaps(view: BenchmarkView) -> Iterator[Concern]:
    if not (gaps := [score for score in view.scores if _has_gap(score)]):
        return
    worst = min(gaps, key=lambda score: score.coverage or 0)
    text = (
        f"only {words.percent(worst.coverage, 0)} of the newest samples have a score from "
        f"{worst.evaluator} for {worst.model}"
    )
    if len(gaps) > 1:
        text += f", and too few in {words.count(len(gaps) - 1, 'other series', 'other series')}"
    why = worst.unscored_reasons | ({"still waiting": worst.waiting} if worst.waiting else {})
    reasons = ", ".join(f"{reason} {n:,}" for reason, n in why.items())
    yield Concern(text, f"A fall can hide among the rest. Look at the unscored samples ({reasons}).", "blind")


def _at_zero(score: ScoreView) -> Concern:
    if score.source == "feedback":
        text = f"all of the newest {score.window.n:,} votes for {score.evaluator} are bad"
        action = "Send the good votes too, and check which values the evaluator takes for good."
    else:
        text = f"none of the newest {score.window.n:,} answers passes {score.evaluator}"
        action = "`driftline try` shows why each fails. If they are good, the evaluator doesn't fit them."
    return Concern(f"{text}, so no fall would be found", action, "blind")


def _late(view: BenchmarkView) -> Iterator[Concern]:
    if (share := max((score.late_share for score in view.scores), default=0)) >= _MANY_LATE:
        yield Concern(
            f"{words.percent(share, 0)} of the newest samples are dated over {words.duration(LATE_S)} before "
            "the others, so no fall would be found in them",
            "Check the senders' clocks and time zones. A sender that is always late needs its own benchmark.",
            "unsure",
        )


def _silence(view: BenchmarkView, per_hour: int | None, now: float | None) -> Iterator[Concern]:
    waiting = [score.waiting for score in view.scores if score.source == "samples"]
    if not view.sampled:
        action = HOW_TO_SEND if now else "Look at its `match`: `driftline tasks` lists what the files hold."
        yield Concern("no trace has been sampled yet", action, "no_samples")
    elif now and view.newest_at is not None and not (waiting and all(waiting)):
        longest = HOUR * max(1, 3 / per_hour if per_hour else 1)  # a small budget leaves long pauses
        if (age := now - view.newest_at) > longest:
            yield Concern(
                f"the last trace is {words.duration(age)} old, and so are these scores",
                "Check that the application still sends traces, and that `match` still fits them.",
                "stale",
            )


def _no_feedback(view: BenchmarkView, now: float | None) -> Iterator[Concern]:
    """Feedback may come in nightly batches, or be rare, so only a silence far past its usual gap counts."""
    action = "Check that it is sent, and that it finds its traces."
    for score in view.scores:
        if view.sampled and score.source == "feedback" and not score.scored:
            yield Concern(f"no feedback for {score.evaluator} has found its trace yet", action, "no_samples")
        elif now and score.last_feedback_at and score.points:
            usual = (score.last_feedback_at - score.points[0].time) / score.history
            if (silence := now - score.last_feedback_at) > max(2 * DAY, 20 * usual):
                text = f"the last feedback for {score.evaluator} is {words.duration(silence)} old"
                yield Concern(text, action, "unsure")


def _few_votes(score: ScoreView) -> Concern:
    return Concern(
        f"the newest traces get only {words.percent(score.low_turnout, 0)} of the usual votes for "
        f"{score.evaluator}, so a fall would be found late, or not at all",
        "Check that good and bad votes are both still sent, and that users are still asked for them.",
        "unsure",
    )


def _jumps(traffic: RecentTraffic | None, view: BenchmarkView) -> Iterator[Concern]:
    """A sample is too slow for an outage, so these are of all traffic."""
    if traffic is None:
        return
    periods = traffic.ten_minutes, traffic.latest
    if failing := [period for period in periods if _has_jumped(period.calls, 0)]:
        worst = max(failing, key=lambda period: period.calls.share or 0)
        action = "Check the provider's status, your quota and the last deployment."
        yield Concern(f"{_share_of(worst.calls)} production calls failed{_mostly(worst)}", action, "failing")
        return  # failed calls fail the rules too
    # A confirmed incident says the same, and knows the cause.
    explained = {i.evaluator for i in view.open_incidents() if i.model == SERVED and i.own_severity != "none"}
    for rule in (rule for rule in traffic.since_start.rules if rule not in explained):
        for lately in (period.rules[rule] for period in periods):
            before = traffic.usual(rule).less(lately)
            if before.tried >= _FEWEST_BEFORE and _has_jumped(lately, before.share or 0):
                text = f"{_share_of(lately)} answers fail {rule}, up from {words.percent(before.share, 0)}"
                action = "Look for a change of prompt, model, output format or token limit."
                yield Concern(text, action, "jumped")
                break


def _mostly(period: Period) -> str:
    most = (kind for kind, n in period.error_kinds.items() if kind in KINDS and 2 * n > period.calls.failed)
    return next((f", most with {KINDS[kind]}" for kind in most), "")


def _has_jumped(lately: Failed, usual: float) -> bool:
    if lately.failed < _FEWEST_FAILURES:
        return False
    return (lately.share or 0) > usual + max(_JUMP, 5 * math.sqrt(usual * (1 - usual) / lately.tried))


def _share_of(lately: Failed) -> str:
    return f"{words.percent(lately.share, 0)} ({lately.failed:,}) of the last {lately.tried:,}"
