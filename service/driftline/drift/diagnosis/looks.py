"""Looks at how other models' production scores have moved since a change point."""

import math
import time
from collections.abc import Callable, Mapping, Sequence

from driftline.clock import Clock
from driftline.config import SERVED, BenchmarkConfig
from driftline.drift.detection.gate import Gate
from driftline.drift.detection.series import WatchedSeries
from driftline.drift.diagnosis.facts import Look, Stage
from driftline.drift.diagnosis.reading import READ, scores_before
from driftline.drift.diagnosis.state import NO_RESULT_AFTER_S, Diagnosis, Subject
from driftline.stats.paired import Difference, unpaired
from driftline.store.samples import Scored

AWAY_AFTER_S = 60.0
_FEWEST = 20
_BEFORE = 2000  # as many as retention keeps


def next_look(done: int, at_trigger: int) -> tuple[Stage, int] | None:
    """The look after one at `done` samples, when `at_trigger` had come since the change point by then."""
    first = max(200, at_trigger)
    plan = [(Stage.EARLY, n) for n in (50, 100) if 2 * n > at_trigger]
    plan += [(Stage.FIRST, first), (Stage.LAST, max(600, 2 * first))]
    return next(((stage, n) for stage, n in plan if n > done), None)


class Looks:
    """`series` are the benchmark's scores, by key. `is_down` knows the endpoints by their names."""

    def __init__(
        self,
        config: BenchmarkConfig,
        series: Mapping[str, WatchedSeries],
        is_down: Callable[[str], bool],
        clock: Clock,
    ) -> None:
        self._config, self._series, self._is_down, self._clock = config, series, is_down, clock
        self._down_since: dict[str, float] = {}

    def take(
        self, subject: Subject, diagnosis: Diagnosis, series: WatchedSeries, samples: int, ending: bool
    ) -> bool:
        """Take the looks that are due, `samples` after the change point. When `ending`, no more will come.

        Return whether a further one can be hoped for soon: not when the scores have stopped, or the other
        models are all away or an hour behind. The diagnosis must then end without it; it is still taken when
        their scores arrive.
        """
        others, now = self._others(subject), self._clock()
        if not others:
            diagnosis.reached = Stage.LAST
        while others and (look := next_look(diagnosis.looked_at, diagnosis.at_trigger)):
            stage, n = look
            if samples < n and not ending:
                break
            last, due_at = diagnosis.look_due = diagnosis.look_due or (series.state.cursor, now)
            ready = [other for other in others if other.state.cursor >= last]
            behind = (other for other in others if other not in ready)
            if now < due_at + NO_RESULT_AFTER_S and not all(self._is_away(o, diagnosis) for o in behind):
                break
            if not ready:
                return False
            changes = {o.series.model: _change(o, subject, diagnosis, n) for o in ready}
            diagnosis.looks += (_look_of(stage, changes),)
            diagnosis.looked_at, diagnosis.look_due, diagnosis.reached = n, None, stage
            if samples < n and stage >= Stage.FIRST:  # a later look would see the same samples
                diagnosis.looked_at, diagnosis.reached = 10**9, Stage.LAST
        return not series.window or now < series.stored_at + NO_RESULT_AFTER_S

    def at_the_newest(self, subject: Subject, diagnosis: Diagnosis) -> Look:
        others = self._others(subject)
        changes = {o.series.model: _change(o, subject, diagnosis, READ, newest=True) for o in others}
        return _look_of(Stage.LAST, changes)

    def _others(self, subject: Subject) -> list[WatchedSeries]:
        alike = [s for s in self._series.values() if s.has("score", subject.evaluator, s.series.model)]
        return [s for s in alike if s.series.model != SERVED or subject.move.model != SERVED]

    def _is_away(self, other: WatchedSeries, diagnosis: Diagnosis) -> bool:
        """With anchors the look decides between a ticket and a page, so a short outage is waited out."""
        series = other.series
        judge = self._config.judge_models.get(series.evaluator)
        needed = ([] if series.model == SERVED else [series.model]) + ([judge] if judge else [])
        if not any(map(self._is_down, needed)):
            self._down_since.pop(series.key, None)
            return False
        since = self._down_since.setdefault(series.key, time.monotonic())
        return diagnosis.inquiry is None or time.monotonic() >= since + AWAY_AFTER_S


def _look_of(stage: Stage, changes: Mapping[str, Difference]) -> Look:
    return Look(stage, {name: change for name, change in changes.items() if change.n >= _FEWEST})


def _change(
    other: WatchedSeries, subject: Subject, diagnosis: Diagnosis, n: int, *, newest: bool = False
) -> Difference:
    old = _independent(scores_before(subject, diagnosis, other, _BEFORE))
    since = other.since(diagnosis.since, other.state.cursor, subject.slice)
    new = _independent(since)
    return unpaired(old, new[-n:] if newest else new[:n]) if len(old) >= _FEWEST else Difference()


def _independent(scores: Sequence[Scored]) -> list[float]:
    """Without the repeats and further turns that would make the test too sure of itself."""
    gate = Gate()
    items = [item for s in scores if s.value is not None for item in gate.offer(s, s.value)]
    return [item.x for item in items + gate.release(math.inf)]
