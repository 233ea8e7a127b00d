"""One series as it is watched: its totals, its window, and a watch on it and on each slice."""

import math
from collections import deque
from collections.abc import Container, Iterable
from functools import lru_cache
from statistics import median
from typing import Literal

from msgspec import Struct, field

from driftline.config import SERVED, Plan, Series
from driftline.drift.detection.absence import Absence
from driftline.drift.detection.canaries import Canaries, odds_for
from driftline.drift.detection.everything import AllTraffic
from driftline.drift.detection.gate import LATE_S, Gate, Item, mark_of
from driftline.drift.detection.pace import EVERY, Pace
from driftline.drift.detection.watch import Report, Settings, Watch
from driftline.stats.detector import Margin, Mark, threshold_for
from driftline.store import Store
from driftline.store.revisions import revisions_between
from driftline.store.samples import Scored, latest_scores
from driftline.store.series import Page
from driftline_evaluators.core import OTHER_KIND_OF_ANSWER

TREND_POINTS = 24
SAMPLES_BEFORE = 1000
EVERY_SLICE = "*"
_MOST_SINCE_CHANGE = 5000
_LONGEST_SPELL = 1000  # samples
_MOST_VALUES = 40  # of a slice's attribute; more than keep their names at one time
_OTHERS_OVER = 5000  # samples

Measure = Literal["score", "latency", "cost"]
Entry = tuple[float | None, float, tuple[str, ...]]


class Trend(Struct):
    """[count, total] for runs of `width` scores. The runs widen up to the window, and then roll on."""

    width: int = 1
    runs: list[list[float]] = []

    def add(self, x: float, window: int) -> None:
        if not self.runs or self.runs[-1][0] >= self.width:
            if len(self.runs) == TREND_POINTS and self.width < window:
                self.width *= 2
                self.runs = [
                    [a[0] + b[0], a[1] + b[1]] for a, b in zip(self.runs[::2], self.runs[1::2], strict=True)
                ]
            self.runs = [*self.runs[1 - TREND_POINTS :], [0, 0.0]]
        self.runs[-1][0] += 1
        self.runs[-1][1] += x

    def means(self) -> list[float]:
        return [round(total / n, 4) for n, total in self.runs if 2 * n >= self.width]


class SeriesState(Struct):
    """All that follows from the scores up to `cursor`. It is saved whole, so the two always agree.

    Latency and cost keep their `first` readings until there are enough to freeze their `median`.
    `normal_from` is the sample after which the latest accepted level holds. `revised` is the number of
    the last revision that it has taken. `others` is the share of late of the answers that are of another
    kind than its rule is for.
    """

    cursor: int = 0
    scored: int = 0
    total: float = 0.0
    unscored: dict[str, int] = {}
    trend: Trend = field(default_factory=Trend)
    gate: Gate = field(default_factory=Gate)
    overall: Watch = field(default_factory=Watch)
    slices: dict[str, Watch] = {}
    comparable_from: int = 0
    first: list[Item] = []
    median: float | None = None
    normal_from: int = 0
    pace: Pace = field(default_factory=Pace)
    canaries: Canaries = field(default_factory=Canaries)
    revised: int = 0
    others: float = 0.0


class WatchedSeries:
    """An evaluator's scores of one model. `window` holds the latest, each with its weight and slices.

    While a series is read anew, `passed_over` holds the samples of each slice that have had their incident.
    `control` is the series whose results divide this one's strata, where a page has them.
    """

    measure: Measure = "score"

    def __init__(self, series: Series, plan: Plan, state: SeriesState, store: Store) -> None:
        self.series, self.state, self._store = series, state, store
        self.settings = Settings(threshold_for(plan.per_hour), Margin(plan.margin), series.model != SERVED)
        self.passed_over: list[tuple[str | None, range]] = []
        self.control: WatchedSeries | None = None
        self.unsaved, self.stored_at = False, 0.0
        self.newest_at: float | None = None
        self.window: deque[Entry] = deque(maxlen=plan.window)
        self._odds = odds_for(sum(one.model == SERVED for one in plan.series))
        if state.cursor and plan.window:
            self._show(latest_scores(store, series.key, state.cursor, plan.window))

    def has(self, measure: Measure, evaluator: str, model: str) -> bool:
        return (self.measure, self.series.evaluator, self.series.model) == (measure, evaluator, model)

    def watches(self) -> list[Watch]:
        return [self.state.overall, *self.state.slices.values()]

    def watch(self, in_slice: str | None) -> Watch:
        if in_slice is None:
            return self.state.overall
        return self.state.slices.get(in_slice) or self._new_watch(in_slice)

    def scores(self, first: int, last: int, limit: int, in_slice: str | None = None) -> list[Scored]:
        """The newest `limit` among the samples in [first, last], from the store, less a canary's extra."""
        stored, named = self._stored(first, last, limit, in_slice), self.state.canaries.named
        return [named(scored) for scored in stored if not scored.facts.extra]

    def before(self, began: int, in_slice: str | None, limit: int = SAMPLES_BEFORE) -> list[Scored]:
        """The scores to hold a change at `began` against. A fall that was rolled back is no norm."""
        rolled_back = self.state.slices.get(in_slice or "", self.state.overall).rolled_back
        return self._outside([rolled_back] if rolled_back else [], began, in_slice, limit)

    def sound_before(self, began: int, in_slice: str | None, limit: int) -> list[Scored]:
        """Less any mended fault, which may be back. Beside these, an edit made during one would look new."""
        own = self.state.slices.get(in_slice or "")
        return self._outside(
            [*self.state.overall.faults, *(own.faults if own else ())], began, in_slice, limit
        )

    def _outside(
        self, spans: list[tuple[int, int]], began: int, in_slice: str | None, limit: int
    ) -> list[Scored]:
        first, last, found = self.state.comparable_from, began - 1, list[Scored]()
        for start, end in [*sorted(spans, key=lambda span: -span[1]), (0, first - 1)]:
            if len(found) < limit and last >= max(first, end + 1):
                found = self.scores(max(first, end + 1), last, limit - len(found), in_slice) + found
            last = min(last, start - 1)
        return found

    def since(self, began: Mark, last: int, in_slice: str | None) -> list[Scored]:
        return self.scores(began.position, last, _MOST_SINCE_CHANGE, in_slice)

    def around(self, began: Mark, last: int, in_slice: str | None) -> tuple[list[Scored], list[Scored]]:
        """The scores before a change point, and those from it to `last`."""
        return self.before(began.position, in_slice), self.since(began, last, in_slice)

    def read(self, page: Page, replays_from: int = 0) -> list[Report]:
        state, scores, reports = self.state, page.scores[self.series.key], []
        replayed = self.series.model != SERVED or self.series.against
        boundaries = sorted([self.series.comparable_from, replays_from if replayed else 0])
        window, results = self.window.maxlen or 0, self._results(page)
        for scored in scores:
            # Neither a corrected rule nor another way of asking the controls may pass for a change.
            if state.comparable_from < boundaries[-1] and (
                crossed := [seq for seq in boundaries if state.comparable_from < seq <= scored.seq]
            ):
                reports += self._start_at(crossed[-1])
            for name in scored.facts.slices:  # one whose calls all fail has not gone
                if (watch := state.slices.get(name)) and watch.fall:
                    watch.fall.absence = None
            is_other = scored.value is None and scored.reason in OTHER_KIND_OF_ANSWER
            state.others += (is_other - state.others) / _OTHERS_OVER
            if scored.value is None:
                state.unscored[scored.reason] = state.unscored.get(scored.reason, 0) + 1
                continue
            state.scored += 1
            state.total += scored.value
            x, result = scored.value, results.get(scored.seq, "")
            scored = state.canaries.named(scored)
            if not scored.facts.extra:
                state.trend.add(x, window)
                self._feed(state.gate.offer(scored, x, result), reports)
            if not state.scored % EVERY:
                state.pace.add(state.scored - sum(state.gate.skipped.values()), state.gate.times)
                reports += self._end_gone_slices()
            if not replayed:
                state.canaries.add(scored, x, result, self._odds)
                self._count(scored, x, reports)
        self._show(scores)
        state.cursor, self.unsaved = page.last, self.unsaved or bool(page.samples)
        return reports

    def revise(self, last: int) -> list[Report]:
        """Take the scores that replaced ones it had read, up to revision `last`. Call before `read`."""
        state, reports, size = self.state, list[Report](), self.window.maxlen or 0
        changed = False
        for old, new in revisions_between(self._store, self.series.key, state.revised, last, state.cursor):
            changed = True
            for step, value, reason in ((-1, old.value, old.reason), (1, new.value, new.reason)):
                if value is None:
                    state.unscored[reason] = state.unscored.get(reason, 0) + step
                else:
                    state.scored += step
                    state.total += step * value
            if old.value is None and new.value is not None:
                state.trend.add(new.value, size)
                self._feed(state.gate.offer(new, new.value), reports)
        if changed:
            state.unscored, self.unsaved = {reason: n for reason, n in state.unscored.items() if n > 0}, True
            state.total = min(state.scored, max(0.0, state.total))  # rounding may take it past either
            self.window.clear()
            self._show(self.scores(0, state.cursor, size))
        state.revised = last
        return reports

    def release(self, now: float) -> list[Report]:
        """Feed the conversations that have gone quiet."""
        reports: list[Report] = []
        if items := self.state.gate.release(now):
            self._feed(items, reports)
            self.unsaved = True
        return reports

    def end(self, in_slice: str | None, by: str) -> list[Report]:
        self.unsaved = True
        return self.watch(in_slice).end(by)

    def retire(self, watch: Watch, by: str = "retired") -> list[Report]:
        self.unsaved = True
        return watch.retire(by)

    def accept(self, spared: Container[str | None] = ()) -> list[Report]:
        """End every fall. A watch without one has the old level in its history, and would trigger next."""
        for watch in self.watches():
            if watch.fall is None:
                watch.start_anew()
        self.state.normal_from = self.state.cursor
        ended = [watch.slice for watch in self.watches() if watch.slice not in spared]
        return [report for name in ended for report in self.end(name, "accepted")]

    def _new_watch(self, name: str) -> Watch:
        """Values come and go, as releases do. The history of those that went longest ago makes room."""
        slices, attribute = self.state.slices, name.partition("=")[0]
        alike = [other for other in slices if other.startswith(f"{attribute}=") and not slices[other].fall]
        if len(alike) >= _MOST_VALUES:
            del slices[min(alike, key=lambda other: slices[other].times[-1:])]
        return slices.setdefault(name, Watch(name))

    def _stored(self, first: int, last: int, limit: int, in_slice: str | None) -> list[Scored]:
        return latest_scores(self._store, self.series.key, last, limit, first=first, in_slice=in_slice)

    def _count(self, scored: Scored, x: float, reports: list[Report]) -> None:
        """A sample, with the unsampled traces before it. The gate has said whether it is late."""
        facts, moment, watch = scored.facts, self.state.gate.moment, self.state.overall
        on_time = (
            facts.time is None or facts.time == moment or (facts.extra and abs(facts.time - moment) < LATE_S)
        )
        if on_time and not (self.passed_over and self._passes_over(None, scored.seq)):
            n, total = facts.unsampled.get(self.series.evaluator, (0, 0.0))
            counts = watch.all_traffic = watch.all_traffic or AllTraffic()
            if counts.add(n + 1, total + x, scored, moment):
                reports += watch.end_hour(counts, mark_of(scored), self.settings)

    def _end_gone_slices(self) -> list[Report]:
        state, reports = self.state, list[Report]()
        for name, watch in state.slices.items():
            if fall := watch.fall:
                now = median(state.gate.times or [state.gate.moment])  # a few may be dated ahead
                fall.absence = fall.absence or Absence(state.scored, now)
                if fall.absence.is_for_good(name, state.scored, now):
                    reports += watch.retire("gone")
        return reports

    def _results(self, page: Page) -> dict[int, str]:
        """By sample, whether the control passed. Another control, or another level of it, has other names."""
        if (control := self.control) is None:
            return {}
        theirs, fall = control.state, control.state.overall.fall
        # A lasting fault of the application makes both models fail, and must not pass for hard questions.
        if fall and (fall.rose or fall.held or fall.n > _LONGEST_SPELL):
            return {}
        name = f"{control.series.key[-4:]}{max(theirs.comparable_from, theirs.normal_from)}"
        names, scores = (f"{name}-", f"{name}+"), page.scores.get(control.series.key, [])
        return {scored.seq: names[scored.value >= 0.5] for scored in scores if scored.value is not None}

    def _start_at(self, seq: int) -> list[Report]:
        state = self.state
        state.gate, state.comparable_from = Gate(skipped=state.gate.skipped), seq
        state.canaries.comparisons = [each.anew() for each in state.canaries.comparisons]
        watches = [watch for watch in self.watches() if not self._passes_over(watch.slice, seq)]
        for watch in watches:
            watch.start_anew()
        return [report for watch in watches for report in watch.end("retired")]

    def _passes_over(self, in_slice: str | None, seq: int) -> bool:
        return any(seq in span for name, span in self.passed_over if name in (in_slice, EVERY_SLICE))

    def _feed(self, items: Iterable[Item], reports: list[Report]) -> None:
        overall = self.state.overall
        for item in items:
            had_fallen = overall.fall
            for name in (None, *item.slices):
                if not (self.passed_over and self._passes_over(name, item.mark.position)):
                    self.watch(name).feed(item, self.settings, reports)
            if had_fallen and not overall.fall:  # with their few samples, slices would keep the incident open
                for fall in filter(None, (watch.fall for watch in self.state.slices.values())):
                    fall.expect_recovery()

    def _show(self, scores: list[Scored]) -> None:
        if scores:  # a trace that is dated ahead must not keep its benchmark fresh
            times = (s.stored_at if s.facts.time is None else min(s.facts.time, s.stored_at) for s in scores)
            self.newest_at = max(-math.inf if self.newest_at is None else self.newest_at, *times)
        shown = scores[-(self.window.maxlen or 1) :]
        self.window.extend(
            _entry(None, math.inf, s.facts.slices)  # without weight, so it is no gap in the coverage
            if s.value is None and s.reason in OTHER_KIND_OF_ANSWER
            else _entry(s.value, s.facts.probability, s.facts.slices)
            for s in shown
        )
        self.stored_at = scores[-1].stored_at if scores else self.stored_at


@lru_cache(maxsize=4096)
def _entry(x: float | None, probability: float, slices: tuple[str, ...]) -> Entry:
    """Most scores repeat, and all the windows share one copy."""
    return x, 1 / probability, slices
