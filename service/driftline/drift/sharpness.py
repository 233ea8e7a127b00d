"""What a series can find, about how soon, and what would sharpen it. The figures err on the slow side."""

import math

from msgspec import Struct

from driftline.clock import HOUR
from driftline.config import SERVED, BenchmarkConfig
from driftline.drift.anchors.screen import threshold
from driftline.drift.anchors.sequential import DECISIVE_FROM
from driftline.drift.detection.series import WatchedSeries
from driftline.drift.detection.watch import block_size
from driftline.reports import words
from driftline.stats.detector import count, mean
from driftline.stats.forecast import blocks_until_ticket
from driftline.stats.persistence import BAR, BAR_WITH_CONTROL, BLOCK, Rule
from driftline.stats.recovery import CONFIRM_AFTER

POOR_AFTER_HOURS = 16
_LOSSES = (0.10, 0.20, 0.40)
TOO_FEW = "too few scores yet to tell"
_FEWEST = 200
_CAUTION = 1.15
_SHOWN = 0.9
"""The share of a fall that is counted on. An easy spell may hide the rest."""
_TEST_HOURS = 0.25


class Sharpness(Struct, frozen=True):
    """A lasting fall of `points`, whatever its cause, is an alert after about `hours`, or `samples`. If the
    served model has lost 10 points, the anchors page after `served_hours`.

    What can't be told is None. `summary` says it in words, and `advice` what would help where it is poor.
    """

    points: float | None
    hours: float | None
    samples: int | None
    served_hours: float | None
    summary: str
    advice: list[str]

    @property
    def seconds(self) -> float:
        """To find 10 points."""
        return self.hours * HOUR if self.hours and self.points == 100 * _LOSSES[0] else math.inf


def sharpness_of(series: WatchedSeries, config: BenchmarkConfig, anchors: int) -> Sharpness:
    """`anchors` is how many of them a test of its evaluator could use."""
    watch, per_hour = series.state.overall, series.state.pace.per_hour
    persistence = watch.persistence
    if count(persistence.reference.counts) < _FEWEST:
        return Sharpness(None, None, None, None, TOO_FEW, [])
    level = mean(persistence.reference.counts)
    needed = ((loss, _samples_needed(series, level, loss)) for loss in _LOSSES if loss < level)
    loss, samples = next((found for found in needed if math.isfinite(found[1])), (None, math.inf))
    served_hours, of_the_model = None, ""
    if per_hour and series.series.model == SERVED and anchors >= DECISIVE_FROM and level > _LOSSES[0]:
        served_hours = _served_hours(level, per_hour, config.anchors.every)
        of_the_model = f"; the served model's loss of 10 points in about {_duration(served_hours)}"
    if loss is None:
        summary = f"no lasting fall, as the series stands{of_the_model}"
        return Sharpness(None, None, None, served_hours, summary, _advice(series, config))
    hours, samples = _rounded_up(samples / per_hour) if per_hour else None, _rounded_up(samples)
    summary = f"{100 * loss:.0f} points in about "
    summary += f"{samples:,.0f} samples" if hours is None else _duration(hours)
    poor = loss > _LOSSES[0] or (hours or samples / BLOCK) > POOR_AFTER_HOURS
    advice = _advice(series, config) if poor else []
    return Sharpness(100 * loss, hours, int(samples), served_hours, summary + of_the_model, advice)


def _samples_needed(series: WatchedSeries, level: float, loss: float) -> float:
    """By the quickest of the ways to a ticket."""
    watch, per_hour, margin = series.state.overall, series.state.pace.per_hour, series.settings.margin
    size, rule = block_size(per_hour), Rule(BAR_WITH_CONTROL if series.control else BAR, margin=margin)
    lately = watch.persistence.older + watch.persistence.newer
    if (filled := round(count(lately.counts) / max(1, lately.blocks))) > 2 * size:
        size = filled  # a nightly batch is one block, however many samples it has
    ways = [size * blocks_until_ticket(watch.persistence, _SHOWN * loss, size, rule)]
    if watch.persistence.calm and (allowed := margin.at(level)[0]) < loss / 2:
        fallen = level - loss
        to_trigger = math.log(series.settings.threshold) / _evidence(fallen, level - allowed)
        to_confirm = max(CONFIRM_AFTER, 9 * fallen * (1 - fallen) / loss**2)
        # With a control, the ticket waits for a second look at the traffic.
        ways.append(to_trigger + max(to_confirm, to_trigger if series.control else 0))
    if watch.all_traffic and per_hour:
        ways.append(per_hour * watch.all_traffic.hours_until_ticket(_SHOWN * loss, margin))
    return _CAUTION * min(ways) + size


def _served_hours(level: float, per_hour: float, every: float) -> float:
    """Until the screen fires or the schedule comes round, and the test has run."""
    hours = threshold(24 * per_hour) / _evidence(level - _LOSSES[0], level) / per_hour
    return _rounded_up(min(hours, every / HOUR / 2) + _TEST_HOURS)


def _evidence(fallen: float, usual: float) -> float:
    """The mean log-likelihood ratio of a pass or failure. Graded scores of those means tell more."""
    usual = min(usual, 0.99)
    return fallen * math.log(fallen / usual) + (1 - fallen) * math.log((1 - fallen) / (1 - usual))


def _has_anchors(series: WatchedSeries, config: BenchmarkConfig) -> bool:
    """Whether anchors can be scored as this series is."""
    return series.series.model == SERVED and config.scores_runs(series.series.evaluator)


def _advice(series: WatchedSeries, config: BenchmarkConfig) -> list[str]:
    advice = []
    if _has_anchors(series, config) and config.served is None:
        advice.append("Name the `served` model, so that anchors can tell when it gets worse.")
    elif _has_anchors(series, config) and config.anchors.most < DECISIVE_FROM:
        advice.append(f"Raise `anchors.pool` to {DECISIVE_FROM:,} or more, so that they find a small loss.")
    if _has_anchors(series, config) and not config.controls and not series.state.overall.persistence.calm:
        advice.append("Add a control, which tells hard questions from bad answers.")
    if config.sample.per_hour != "all" and any(weight > 1.1 for _, weight, _ in series.window):
        advice.append("Raise `sample.per_hour`: the budget leaves traces unscored.")
    return advice


def _rounded_up(value: float) -> float:
    """To a whole number of two digits at the most."""
    unit = 10 ** max(0, math.floor(math.log10(max(1, value))) - 1)
    return float(math.ceil(value / unit) * unit)


def _duration(hours: float) -> str:
    return words.count(int(hours), "hour") if hours <= 48 else words.count(math.ceil(hours / 24), "day")
