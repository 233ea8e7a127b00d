"""Reads the samples around a change point, each time that enough more have come."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from driftline.drift.detection.series import WatchedSeries
from driftline.drift.diagnosis.inputs.evidence import Asked, Evidence
from driftline.drift.diagnosis.inputs.examine import FEWEST, examine
from driftline.drift.diagnosis.state import Diagnosis, Subject
from driftline.store.samples import Scored

Questions = Callable[[Sequence[int]], Mapping[int, str]]
"""Those of these samples that still have their text."""

READ = 800  # on each side
_UP_TO = 1500


def evidence_of(
    subject: Subject, diagnosis: Diagnosis, series: WatchedSeries, questions: Questions, ending: bool
) -> Evidence | None:
    fall, known = series.watch(subject.slice).fall, diagnosis.inputs.n if diagnosis.inputs else 0
    due = known + 1 if ending else max(FEWEST, 2 * known)
    # The samples of a recovery would dilute what is known.
    if not fall or fall.rose or fall.n < due or known >= _UP_TO or (known and fall.recovery > 5):
        return diagnosis.inputs
    before = scores_before(subject, diagnosis, series, READ)
    since = series.scores(diagnosis.since.position, series.state.cursor, READ, subject.slice)
    return reread(before, since, fall.n, questions, diagnosis.inputs)


def reread(
    before: Sequence[Scored], since: Sequence[Scored], n: int, questions: Questions, earlier: Evidence | None
) -> Evidence:
    """A cut that was found stays, as an edit does. Of a long fall, only the newest samples are read."""
    from_its_start = len(since) < READ or bool(earlier and earlier.lost_history)
    found = examine(as_asked(before, questions), as_asked(since, questions), n, from_its_start=from_its_start)
    return replace(earlier, n=n) if earlier and earlier.history_cut and not found.history_cut else found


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
