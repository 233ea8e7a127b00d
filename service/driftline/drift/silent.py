"""Counts silent failures. They follow from scores that are watched already, so they open no incident."""

from collections.abc import Iterator

from msgspec import Struct

from driftline.config import Plan, Series
from driftline.config.base import fingerprint
from driftline.scoring.ledger import Position, signal_key
from driftline.stats.intervals import Estimate, weighted_estimate
from driftline.store import Store
from driftline.store.documents import Documents
from driftline.store.samples import scores_between
from driftline_evaluators import Score
from driftline_evaluators.silent import fails_silently

_SAMPLES_A_STEP = 2000


class SilentView(Struct, frozen=True):
    """Of a model's `assessed` answers, whose correctness is known, `failures` were wrong with no signal."""

    model: str
    assessed: int
    failures: int
    window: Estimate


class _Tally(Struct, frozen=True):
    """All that follows from the samples up to `cursor`. `window` holds results with their weights."""

    cursor: int = 0
    assessed: int = 0
    failures: int = 0
    window: list[tuple[float, float]] = []


_TALLIES = Documents("silent", _Tally)


class SilentFailures:
    """Not thread safe: the monitor calls it under its lock."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._tallies: dict[str, _Tally] = {}
        self._saved: dict[str, _Tally] = {}
        self.views: dict[str, list[SilentView]] = {}
        self._shown: dict[str, SilentView] = {}

    def step(self, position: Position) -> bool:
        """Read some answers whose scores are all in. Return whether more wait."""
        tallies, shown, more = {}, {}, False
        views: dict[str, list[SilentView]] = {name: [] for name in position.plans}
        for plan in position.plans.values():
            for model, series in _assessed(plan):
                key = fingerprint([(s.key, s.role) for s in series])
                old = tally = self._tallies.get(key) or _TALLIES.get(self._store, key) or _Tally()
                waits = (queue.oldest - 1 for s in series for queue in position.holding_up(s))
                limit = min(waits, default=position.totals.last_seq)
                if tally.cursor < limit:
                    last = min(limit, tally.cursor + _SAMPLES_A_STEP)
                    tally = self._read(tally, series, last, plan.window)
                view = self._shown.get(key)
                if view is None or tally.assessed != old.assessed:
                    view = SilentView(model, tally.assessed, tally.failures, weighted_estimate(tally.window))
                tallies[key], shown[key] = tally, view
                views[plan.benchmark].append(view)
                more |= tally.cursor < limit
        self._tallies, self._shown, self.views = tallies, shown, views
        return more

    def cursors(self) -> list[int]:
        return [tally.cursor for tally in self._tallies.values()]

    def save(self) -> None:
        if changed := {key: t for key, t in self._tallies.items() if self._saved.get(key) is not t}:
            _TALLIES.put(self._store, changed)
        self._saved = self._tallies

    def _read(self, tally: _Tally, series: list[Series], last: int, window: int) -> _Tally:
        signal = signal_key(series[0].model)
        found = scores_between(self._store, [signal, *(s.key for s in series)], tally.cursor, last)
        signalled = {scored.seq for scored in found[signal]}
        answers: dict[tuple[int, float], dict[str, Score]] = {}
        for one in series:
            for scored in found[one.key]:
                scores = answers.setdefault((scored.seq, 1 / scored.facts.probability), {})
                scores[one.evaluator] = Score(scored.value, scored.reason)
        roles = {one.evaluator: one.role for one in series}
        results = [
            (float(silent), weight)
            for (seq, weight), scores in sorted(answers.items())
            if (silent := fails_silently(seq in signalled, scores, roles)) is not None
        ]
        failures = tally.failures + int(sum(silent for silent, _ in results))
        return _Tally(last, tally.assessed + len(results), failures, (tally.window + results)[-window:])


def _assessed(plan: Plan) -> Iterator[tuple[str, list[Series]]]:
    """Each model whose correctness is scored, with the series that decide its silent failures."""
    for model in dict.fromkeys(s.model for s in plan.series if s.role == "correctness"):
        yield model, [s for s in plan.series if s.model == model and s.role != "other"]
