"""Reads the samples around a change point, each time that enough more have come."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from driftline.clock import HOUR
from driftline.drift.detection.series import WatchedSeries
from driftline.drift.diagnosis.inputs.evidence import Asked, Evidence
from driftline.drift.diagnosis.inputs.examine import FEWEST, examine
from driftline.drift.diagnosis.state import Diagnosis, Subject
from driftline.stats.intervals import Z_001, Z_01
from driftline.stats.paired import unpaired
from driftline.stats.persistence import GRAVE
from driftline.store.samples import Scored

Questions = Callable[[Sequence[int]], Mapping[int, str]]
"""Those of these samples that still have their text."""

READ = 800  # on each side
_UP_TO = 1500
_OUTLASTS = 12 * HOUR


def evidence_of(
    subject: Subject, diagnosis: Diagnosis, series: WatchedSeries, questions: Questions, ending: bool
) -> Evidence | None:
    fall, known = series.watch(subject.slice).fall, diagnosis.inputs.n if diagnosis.inputs else 0
    earlier, is_late = diagnosis.inputs, known >= _UP_TO
    due = known + max(READ, known // 8) if is_late else known + 1 if ending else max(FEWEST, 2 * known)
    # The samples of a recovery would dilute what is known.
    if not fall or fall.rose or fall.n < due or (known and fall.recovery > 5):
        return earlier
    if is_late and not (earlier and earlier.changed and [f.cause for f in diagnosis.held] == ["traffic"]):
        return earlier
    before = scores_before(subject, diagnosis, series, READ)
    since = series.scores(diagnosis.since.position, series.state.cursor, READ, subject.slice)
    found = reread(before, since, fall.n, questions, earlier)
    return _unless_outlasted(earlier, found, before, since) if is_late and earlier else found


def is_outlasted(earlier: Evidence | None, now: Evidence | None) -> bool:
    """Whether this reading has found the fall to go on after the changed questions."""
    return bool(earlier and now and earlier.n >= _UP_TO and earlier.changed and not now.changed)


def _unless_outlasted(
    earlier: Evidence, found: Evidence, before: Sequence[Scored], since: Sequence[Scored]
) -> Evidence:
    """Other questions go on explaining a fall, until they have long gone and it hasn't, or a fault shows."""
    change = unpaired(*([s.value for s in side if s.value is not None] for side in (before, since)))
    if found.changed or change.effect > -GRAVE or change.z > -Z_001:
        return replace(earlier, n=found.n, usual_since=None)
    first, last = (s.facts.time or s.stored_at for s in (since[0], since[-1]))
    began = earlier.usual_since or first
    if found.signals or last - began >= _OUTLASTS:
        return found
    return replace(earlier, n=found.n, usual_since=began)


def reread(
    before: Sequence[Scored], since: Sequence[Scored], n: int, questions: Questions, earlier: Evidence | None
) -> Evidence:
    """A cut that was found stays, as an edit does. Of a long fall, only the newest samples are read.

    New questions that explained it still do, unless the familiar ones are seen to fall.
    """
    from_its_start = len(since) < READ or bool(earlier and earlier.lost_history)
    sides = as_asked(before, questions), as_asked(since, questions)
    if earlier and earlier.changed and any(_has_lost_its_text(side, earlier) for side in sides):
        return replace(earlier, n=n)  # or they would all seem alike
    found = examine(*sides, n, from_its_start=from_its_start)
    if earlier and earlier.history_cut and not found.history_cut:
        return replace(earlier, n=n)
    if earlier and earlier.explain and found.familiar and found.familiar.z > -Z_01 and not found.signals:
        return found if found.explain else replace(earlier, n=n, familiar=found.familiar)
    return found


def _has_lost_its_text(side: Sequence[Asked], earlier: Evidence) -> bool:
    """It takes more to show that long known questions have gone."""
    return sum(bool(one.question) for one in side) < max(FEWEST, len(side) / 2 if earlier.n >= _UP_TO else 0)


def scores_before(subject: Subject, diagnosis: Diagnosis, series: WatchedSeries, limit: int) -> list[Scored]:
    """After a second fall, only the level between the two is the one to compare with."""
    before = series.sound_before(diagnosis.since.position, subject.slice, limit)
    return [s for s in before if diagnosis.since == subject.began or s.seq >= subject.began.position]


def as_asked(scores: Sequence[Scored], questions: Questions) -> list[Asked]:
    """One turn of each conversation, since its turns are alike."""
    turns = {
        s.facts.conversation or s.seq: s
        for s in sorted(scores, key=lambda s: s.facts.rank)
        if s.value is not None
    }
    kept = sorted(turns.values(), key=lambda s: s.seq)
    texts = questions([s.seq for s in kept])
    return [
        Asked(s.seq, s.value or 0.0, texts.get(s.seq, ""), s.facts.inputs, 1 / s.facts.probability)
        for s in kept
    ]
