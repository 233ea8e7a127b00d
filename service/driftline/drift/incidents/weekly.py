"""Recognises a fall that comes each week and passes by itself, as when the weekend's users are harder.

Persistence can't: a weekend is longer than the hard spells that it allows for.
"""

from collections.abc import Iterable

from driftline.clock import DAY, HOUR
from driftline.drift.incidents.incident import Incident, Weekly

WEEK = 7 * DAY
_WEEKS = 3
_SLACK = 12 * HOUR
_SHORTEST, _LONGEST = 6 * HOUR, WEEK / 2
_DEEPER, _DEEPEST = 0.05, 0.25


def weekly_of(incident: Incident, earlier: Iterable[Incident]) -> Weekly | None:
    """What to expect of it, if such a fall began at this time last week, or in two of the last three."""
    if incident.rose or (began := incident.began.time) is None:
        return None
    found: dict[int, Weekly] = {}
    slack = _SLACK * (2 if incident.voted else 1)  # votes are too few to place a fall as well
    for other in earlier:
        if not _has_passed(other, incident) or other.began.time is None or other.last_time is None:
            continue
        if other.weekly and other.began.time <= began < other.weekly.until:
            return other.weekly  # the same weekend, after some good hours
        start, end = other.began.time, other.last_time
        weeks = round((began - start) / WEEK)
        if (
            0 < weeks <= _WEEKS
            and abs(began - start - weeks * WEEK) <= slack
            and _SHORTEST <= end - start <= _LONGEST
        ):
            # Against the depth that was last news, so that it can't grow a little each week.
            depth = other.weekly.depth if other.weekly and other.usual_for else other.deepest + _DEEPER
            found[weeks] = Weekly(1, end + weeks * WEEK + slack, depth)
    if 1 not in found and len(found) < 2:
        return None
    return Weekly(len(found), max(w.until for w in found.values()), max(w.depth for w in found.values()))


def _has_passed(other: Incident, incident: Incident) -> bool:
    """Whether it was in the same scores, and was no collapse and nobody's fault."""
    return (
        (other.evaluator, other.model, other.measure)
        == (incident.evaluator, incident.model, incident.measure)
        and other.slice in (None, incident.slice)
        and other.closed_by == "recovered"
        and 0 < other.deepest < min(_DEEPEST, other.before / 2)
        and other.is_blameless
    )
