"""Has the traffic changed? A model that did not change is the witness: its production scores would move."""

import math
from collections.abc import Callable, Sequence

from driftline.clock import HOUR
from driftline.drift.causes import Look, Stage, next_look
from driftline.drift.gate import Gate
from driftline.drift.incident import Incident
from driftline.drift.series import Follower
from driftline.stats.paired import Difference, unpaired
from driftline.store.samples import Scored

LONGEST_WAIT_S = HOUR
_FEWEST = 20
_BEFORE = 2000  # as many as retention keeps


def take_looks(
    incident: Incident,
    samples: int,
    cursor: int,
    witnesses: Sequence[Follower],
    now: float,
    is_away: Callable[[Follower], bool],
    ending: bool,
) -> bool:
    """Take the looks that are due, `samples` after the change point. When `ending`, no more will come.

    Return False when one is due whose witnesses are all away or an hour behind. The diagnosis must then
    end without it; it is still taken when their scores arrive.
    """
    diagnosis = incident.diagnosis
    if not witnesses:
        diagnosis.reached = Stage.LAST
    while witnesses and (look := next_look(diagnosis.looked_at, diagnosis.at_trigger)):
        stage, n = look
        if samples < n and not ending:
            break
        last, due_at = diagnosis.look_due = diagnosis.look_due or (cursor, now)
        ready = [witness for witness in witnesses if witness.state.cursor >= last]
        if now < due_at + LONGEST_WAIT_S and not all(w in ready or is_away(w) for w in witnesses):
            break
        if not ready:
            return False
        changes = {w.series.model: _change(w, incident, n) for w in ready}
        diagnosis.looks.append(Look(stage, {name: c for name, c in changes.items() if c.n >= _FEWEST}))
        diagnosis.looked_at, diagnosis.look_due, diagnosis.reached = n, None, stage
        if samples < n and stage >= Stage.FIRST:  # a later look would see the same samples
            diagnosis.looked_at, diagnosis.reached = 10**9, Stage.LAST
    return True


def _change(witness: Follower, incident: Incident, n: int) -> Difference:
    before, since = witness.around(incident.diagnosis.since, witness.state.cursor, incident.slice, _BEFORE)
    # After a second fall, only the level between the two is the one to compare with.
    if incident.diagnosis.since != incident.began:
        before = [scored for scored in before if scored.seq >= incident.began.position]
    old = _independent(before)
    return unpaired(old, _independent(since)[:n]) if len(old) >= _FEWEST else Difference()


def _independent(scores: Sequence[Scored]) -> list[float]:
    """Without the repeats and further turns that would make the test too sure of itself."""
    gate = Gate()
    items = [item for s in scores if s.value is not None for item in gate.offer(s, s.value)]
    return [item.x for item in items + gate.release(math.inf)]
