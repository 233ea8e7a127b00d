"""Recognises a fall that comes each night or each weekend and passes by itself, as when other users are on.

Persistence can't: these last as long as the faults that it looks for.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from driftline.clock import DAY, HOUR
from driftline.drift.incidents.incident import Incident, Recurrence
from driftline.stats.late import COLLAPSE

LOOKED_BACK = 3  # periods
DEEPER = 0.05
_SHORTEST = 6 * HOUR


class _Rhythm(NamedTuple):
    """A fall may begin or end `slack` from its usual time, and lasts for `longest` at most."""

    period: float
    slack: float
    longest: float


_RHYTHMS = [_Rhythm(DAY, 4 * HOUR, 20 * HOUR), _Rhythm(7 * DAY, 12 * HOUR, 3.5 * DAY)]


def recurrences_of(incident: Incident, earlier: Iterable[Incident]) -> list[Recurrence]:
    if incident.rose or (began := incident.began.time) is None:
        return []
    alike = [other for other in earlier if _has_passed(other, incident)]
    rhythms, by = _RHYTHMS, began
    if incident.voted:
        # Votes are too few to place a fall as well, and more voting on the day before passes for its start.
        rhythms = [rhythm._replace(slack=2 * rhythm.slack) for rhythm in rhythms]
        by = incident.triggered.time or began
    own = (_recurrence(rhythm, began, by, alike) for rhythm in rhythms)
    # The rest of the same night or weekend, after some good hours.
    going_on = (r for other in alike for r in other.recurrences if r.began <= began < r.until)
    return list(dict.fromkeys([*filter(None, own), *going_on]))


def _recurrence(rhythm: _Rhythm, began: float, by: float, alike: Sequence[Incident]) -> Recurrence | None:
    """If such a fall began at this time in the last period, or in two of the last three.

    This one seems to have `began` at one time, and surely had `by` the other. If only that fits, it may be
    a new fall, and is known no better than after one time.
    """
    slack, on_time = rhythm.slack, False
    found: dict[int, tuple[float, float]] = {}
    for other in alike:
        start, end = other.began.time, other.last_time
        if start is None or end is None or not _SHORTEST <= end - start <= rhythm.longest:
            continue
        ago = round((began - start) / rhythm.period)
        due = start + ago * rhythm.period
        if 0 < ago <= LOOKED_BACK and began - slack <= due <= max(began + slack, by):
            own = max(other.deepest, other.before - other.after)
            # Against the depth that was last news, so that it can't grow a little each time.
            depth = other.usual.depth if other.usual else min(COLLAPSE, own + DEEPER)
            on_time |= due <= began + slack
            found[ago] = end + ago * rhythm.period + slack, depth
    if 1 not in found and len(found) < 2:
        return None
    until, depth = map(max, zip(*found.values(), strict=True))
    times = len(found) if on_time else 1
    return Recurrence(rhythm.period, times, began, min(until, by + rhythm.longest + slack), depth)


def _has_passed(other: Incident, incident: Incident) -> bool:
    """Whether it was in the same scores, and was no collapse and nobody's fault."""
    return (
        (other.evaluator, other.model, other.measure)
        == (incident.evaluator, incident.model, incident.measure)
        and other.slice in (None, incident.slice)
        and other.closed_by == "recovered"
        and 0 < other.deepest < min(COLLAPSE, other.before / 2)
        and not (other.voted and other.before - other.after >= COLLAPSE)
        and other.is_blameless
    )
