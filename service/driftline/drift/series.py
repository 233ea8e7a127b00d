"""One series as the monitor follows it: its totals, its window and its watches."""

from collections import deque
from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from driftline.config import Plan, Series
from driftline.drift.gate import Gate, Item
from driftline.drift.incident import Incident
from driftline.drift.journal import Journal
from driftline.drift.release import SAMPLES_BEFORE, Facets
from driftline.drift.watch import Watch
from driftline.stats.detector import Mark, threshold_for
from driftline.store import Store
from driftline.store.samples import Scored, latest_scores

TREND_POINTS = 24
_MOST_SINCE_CHANGE = 5000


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
    """All that follows from the scores up to `cursor`. It is saved whole, so the two always agree."""

    cursor: int = 0
    scored: int = 0
    total: float = 0.0
    unscored: dict[str, int] = {}
    trend: Trend = field(default_factory=Trend)
    gate: Gate = field(default_factory=Gate)
    overall: Watch = field(default_factory=Watch)
    slices: dict[str, Watch] = {}


class Follower:
    """Feeds a series' watches, and is their Surroundings."""

    def __init__(
        self, series: Series, plan: Plan, state: SeriesState, store: Store, journal: Journal
    ) -> None:
        self.series, self.state, self._store, self._journal = series, state, store, journal
        self.threshold, self.margin, self._size = threshold_for(plan.per_hour), plan.margin, plan.window
        stored = latest_scores(store, series.key, state.cursor, plan.window) if state.cursor else []
        self.window = deque(stored, plan.window)

    def watches(self) -> Iterator[Watch]:
        yield self.state.overall
        yield from self.state.slices.values()

    def incidents(self) -> list[Incident]:
        return [watch.episode.incident for watch in self.watches() if watch.episode]

    def read(self, scores: list[Scored], up_to: int) -> None:
        state = self.state
        for scored in scores:
            if scored.value is None:
                state.unscored[scored.reason] = state.unscored.get(scored.reason, 0) + 1
                continue
            state.scored += 1
            state.total += scored.value
            state.trend.add(scored.value, self._size)
            self.feed(state.gate.offer(scored, scored.value))
        self.window.extend(scores)
        state.cursor = up_to

    def feed(self, items: Iterable[Item]) -> None:
        slices = self.state.slices
        for item in items:
            self.state.overall.feed(item, self)
            for name in item.slices:
                (slices.get(name) or slices.setdefault(name, Watch(name))).feed(item, self)

    def open(
        self, in_slice: str | None, began: Mark, triggered: Mark, before: float, after: float
    ) -> Incident:
        return self._journal.open(self.series, in_slice, began, triggered, before, after)

    def close(self, incident: Incident, by: str) -> None:
        self._journal.close(incident, by)

    def facets(self, in_slice: str | None, began: Mark, last: Mark) -> Facets:
        store, key, first = self._store, self.series.key, began.position
        earlier = latest_scores(store, key, first - 1, SAMPLES_BEFORE, in_slice=in_slice)
        facets = Facets.against([scored.facts.facets for scored in earlier if scored.value is not None])
        for scored in latest_scores(
            store, key, last.position, _MOST_SINCE_CHANGE, first=first, in_slice=in_slice
        ):
            if scored.value is not None:
                facets.add(scored.facts.facets, scored.value)
        return facets
