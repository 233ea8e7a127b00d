"""Production's latency and cost for each call, as series of their own."""

import math
from collections.abc import Callable
from statistics import median
from typing import cast

from msgspec.structs import replace

from driftline.config import SERVED, Plan, Series
from driftline.drift.detection.gate import Item, mark_of
from driftline.drift.detection.series import Measure, SeriesState, WatchedSeries
from driftline.drift.detection.strata import stratum_of
from driftline.drift.detection.watch import Report, Watch
from driftline.models import prices
from driftline.stats.detector import Margin, count, mean
from driftline.store import Store
from driftline.store.samples import Scored
from driftline.store.series import Page, latest_samples
from driftline.traces import SampleFacts

MEDIAN_OF = 200
_FAR_BELOW = 0.76  # as a mean score, which is at most 0.75 while the median is right


def _cost(facts: SampleFacts) -> float | None:
    if facts.calls:  # each has its own model's rate, and a long prompt a higher one
        costs = [cost for call in facts.calls if call[0] and (cost := prices.cost(*call)) is not None]
        return sum(costs) if costs else None
    model = facts.facets.get("model")
    return prices.cost(model, facts.input_tokens, facts.output_tokens) if model else None


READINGS: dict[Measure, Callable[[SampleFacts], float | None]] = {
    "latency": lambda facts: facts.latency_s,
    "cost": _cost,
}


def usage_series(benchmark: str, measure: str, since: int = 0) -> Series:
    """`since` is the sample from which the benchmark has had its present unit."""
    key = f"{measure}/{benchmark}" + (f"/{since}" if since else "")
    return Series(key, benchmark, measure, SERVED, comparable_from=since)


def as_score(value: float, median: float) -> float:
    return 1 / (1 + value / median)


def from_score(score: float, median: float) -> float:
    return median * (1 / max(score, 1e-9) - 1)


class UsageSeries(WatchedSeries):
    """Watches readings as scores, on a scale whose middle is the median of the first ones."""

    def __init__(self, series: Series, plan: Plan, state: SeriesState, store: Store) -> None:
        super().__init__(series, replace(plan, window=0), state, store)
        self.measure = cast(Measure, series.evaluator)
        self.settings = self.settings._replace(margin=Margin(0.10, fixed=True))
        self._tells_age = not plan.series  # with only feedback, no other series knows how old the samples are
        if self._tells_age:
            self._show(latest_samples(store, series.benchmark, 0, state.cursor, plan.window))

    def scores(self, first: int, last: int, limit: int, in_slice: str | None = None) -> list[Scored]:
        samples = self._readings(latest_samples(self._store, self.series.benchmark, first, last, limit))
        return [sample._replace(value=as_score(x, self.state.median or x)) for sample, x in samples]

    def read(self, page: Page, replays_from: int = 0) -> list[Report]:
        state, reports = self.state, list[Report]()
        history = state.overall.detector.history
        if not state.overall.fall and count(history) >= MEDIAN_OF and mean(history) > _FAR_BELOW:
            self._rescale(MEDIAN_OF)
        state.first += self._items(page.samples)
        if state.median is None and len(state.first) >= MEDIAN_OF:
            state.median = median(item.x for item in state.first[:MEDIAN_OF])
        if middle := state.median:
            self._feed([replace(item, x=as_score(item.x, middle)) for item in state.first], reports)
            state.first = []
        if self._tells_age:
            self._show(page.samples)
        state.cursor, self.unsaved = page.last, self.unsaved or bool(page.samples)
        return reports

    def end(self, in_slice: str | None, by: str) -> list[Report]:
        fall, reports = self.state.overall.fall, super().end(in_slice, by)
        if fall and by == "accepted":
            self._rescale(min(fall.n, MEDIAN_OF - 1))
        return reports

    def _rescale(self, latest: int) -> None:
        """Start anew from so many samples. Far from the middle of the scale, a rise hardly shows."""
        state = self.state
        samples = latest_samples(self._store, self.series.benchmark, 0, state.cursor, latest)
        state.median, state.overall, state.first = None, Watch(), self._items(samples)

    def _items(self, samples: list[Scored]) -> list[Item]:
        return [
            Item(x, mark_of(s), (), s.facts.facets, s.stored_at, stratum_of(s.facts.topic))
            for s, x in self._readings(samples)
        ]

    def _readings(self, samples: list[Scored]) -> list[tuple[Scored, float]]:
        reading, named = READINGS[self.measure], self.state.canaries.named
        return [
            (named(sample), x)
            for sample in samples
            if sample.seq >= self.series.comparable_from
            if not sample.facts.extra and (x := reading(sample.facts)) and 0 < x < math.inf
        ]
