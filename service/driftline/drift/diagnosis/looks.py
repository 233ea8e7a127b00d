"""Looks at how other models' production scores have moved since a change point."""

import math
from collections.abc import Callable, Mapping, Sequence

from driftline.clock import HOUR
from driftline.drift.detection.gate import Gate
from driftline.drift.detection.series import WatchedSeries
from driftline.drift.diagnosis.facts import Look, Stage
from driftline.drift.diagnosis.reading import READ, scores_before
from driftline.drift.diagnosis.state import Diagnosis, Subject
from driftline.stats.paired import Difference, unpaired
from driftline.store.samples import Scored

LONGEST_WAIT_S = HOUR
_FEWEST = 20
_BEFORE = 2000  # as many as retention keeps


def next_look(done: int, at_trigger: int) -> tuple[Stage, int] | None:
    """The look after one at `done` samples, when `at_trigger` had come since the change point by then."""
    first = max(200, at_trigger)
    plan = [(Stage.EARLY, n) for n in (50, 100) if 2 * n > at_trigger]
    plan += [(Stage.FIRST, first), (Stage.LAST, max(600, 2 * first))]
    return next(((stage, n) for stage, n in plan if n > done), None)


def take_looks(
    subject: Subject,
    diagnosis: Diagnosis,
    samples: int,
    cursor: int,
    others: Sequence[WatchedSeries],
    now: float,
    is_away: Callable[[WatchedSeries], bool],
    ending: bool,
) -> bool:
    """Take the looks that are due, `samples` after the change point. When `ending`, no more will come.

    Return False when one is due whose `others` are all away or an hour behind. The diagnosis must then
    end without it; it is still taken when their scores arrive.
    """
    if not others:
        diagnosis.reached = Stage.LAST
    while others and (look := next_look(diagnosis.looked_at, diagnosis.at_trigger)):
        stage, n = look
        if samples < n and not ending:
            break
        last, due_at = diagnosis.look_due = diagnosis.look_due or (cursor, now)
        ready = [other for other in others if other.state.cursor >= last]
        if now < due_at + LONGEST_WAIT_S and not all(o in ready or is_away(o) for o in others):
            break
        if not ready:
            return False
        changes = {o.series.model: _change(o, subject, diagnosis, n) for o in ready}
        diagnosis.looks += (_look_of(stage, changes),)
        diagnosis.looked_at, diagnosis.look_due, diagnosis.reached = n, None, stage
        if samples < n and stage >= Stage.FIRST:  # a later look would see the same samples
            diagnosis.looked_at, diagnosis.reached = 10**9, Stage.LAST
    return True


def look_again(subject: Subject, diagnosis: Diagnosis, others: Sequence[WatchedSeries]) -> Look:
    """At the newest scores alone."""
    changes = {o.series.model: _change(o, subject, diagnosis, READ, newest=True) for o in others}
    return _look_of(Stage.LAST, changes)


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
