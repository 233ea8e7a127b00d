"""From the samples around a change point to the evidence. Pure, so the study runs exactly this."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from statistics import fmean

from msgspec.structs import replace

from driftline.drift.diagnosis.inputs import history
from driftline.drift.diagnosis.inputs.evidence import Asked, Evidence
from driftline.drift.diagnosis.inputs.likeness import MOST_FAMILIAR, Likeness, change_within
from driftline.drift.diagnosis.inputs.signs import Row, signals_of, texts_vary
from driftline.drift.diagnosis.inputs.topics import moved_topics
from driftline.stats.intervals import Z_01
from driftline.stats.paired import Difference, unpaired
from driftline.topics.prompts import sentences_of
from driftline.topics.question import last_turn_in
from driftline.topics.words import vocabulary
from driftline.traces.sample import Inputs

FEWEST = 40
_FEWEST_FAMILIAR, _FEWEST_BESIDE = 20, 8
_OWN_FALL = 0.04
_FEWEST_TO_PLACE, _CLUSTERED = 150, 500  # on each side


def examine(
    before: Sequence[Asked], since: Sequence[Asked], n: int, *, from_its_start: bool = True
) -> Evidence:
    """Unless `since` shows the fall `from_its_start`, a loss of history may have come long after."""
    varying = _varies([one.inputs for one in before if one.inputs]) or _varies(
        [one.inputs for one in since if one.inputs]
    )
    worded = [[one for one in side if one.question] for side in (before, since)]
    if min(map(len, worded)) >= FEWEST:
        before, since = worded
    else:  # a question whose text is gone must not look like another kind of question
        before, since = ([one._replace(question="") for one in side] for side in (before, since))
    if min(len(before), len(since)) < FEWEST:
        return Evidence(n, varying)
    if from_its_start and (evidence := _with_less_history(before, since, n)):
        return evidence
    before, since = _without_templates(before, since)
    return _compare(before, since, n, varying)


def _with_less_history(before: Sequence[Asked], since: Sequence[Asked], n: int) -> Evidence | None:
    """Only the last turns are compared: a question holds its chat's first, and would seem new without it."""
    if not (before[0].question and history.has_shrunk(before, since)):
        return None
    if not history.holds_the_fall(before, since, cut := history.cut_of(before, since)):
        return None
    before, since = _without_templates(
        *([one._replace(question=last_turn_in(one.question)) for one in side] for side in (before, since))
    )
    evidence = _compare(before, since, n, varying=True)
    return None if evidence.changed else replace(evidence, lost_history=True, history_cut=cut)


def _compare(before: Sequence[Asked], since: Sequence[Asked], n: int, varying: bool) -> Evidence:
    words = {one.seq: vocabulary(one.question) for one in (*before, *since)}
    likeness = Likeness(*([words[one.seq] for one in side] for side in (before, since)))
    sides = [list(zip(likeness.before, before, strict=True)), list(zip(likeness.since, since, strict=True))]
    old, new = (
        [Row(band, one.score, one.inputs, words[one.seq]) for band, one in side if one.inputs]
        for side in sides
    )
    signals = signals_of(old, new) if varying and min(len(old), len(new)) >= FEWEST else ()
    whole = unpaired(*([one.score for one in side] for side in (before, since)))
    moved = partial(moved_topics, before[-_CLUSTERED:], since[-_CLUSTERED:])
    may_be_topical = whole.z < -3 and len(since) >= _FEWEST_TO_PLACE and bool(since[0].question)
    if not likeness.changed:
        return Evidence(n, varying, signals=signals, topics=moved(growing=False, falling=may_be_topical))
    scores = [[(band, one.score) for band, one in side] for side in sides]
    familiar, surest = change_within(likeness.familiar, *scores), change_within(MOST_FAMILIAR, *scores)
    known = surest.n >= _FEWEST_FAMILIAR
    explain = known and _sits_in_the_new(whole, familiar, surest)
    topics = moved(growing=explain or not signals, falling=may_be_topical and not explain)
    return Evidence(n, varying, True, surest if known else None, explain, signals, topics)


def _without_templates(*sides: Sequence[Asked]) -> list[list[Asked]]:
    """A line that stands beside many different questions is the application's, though nothing marks it so.

    So is such a sentence, where nearly all the earlier questions share one.
    """
    if _share_a_sentence({one.question for one in sides[0]}):
        sides = tuple(
            [one._replace(question="\n".join(sentences_of(one.question))) for one in side] for side in sides
        )
    distinct = {one.question for side in sides for one in side}
    counts = Counter(line for question in distinct if "\n" in question for line in set(question.split("\n")))
    fixed = {line for line, count in counts.items() if count >= max(_FEWEST_BESIDE, len(distinct) / 100)}

    def own(question: str) -> str:
        return "\n".join(line for line in question.split("\n") if line not in fixed) or question

    return [[one._replace(question=own(one.question)) for one in side] for side in sides]


def _share_a_sentence(questions: set[str]) -> bool:
    counts = Counter(sentence for question in questions for sentence in set(sentences_of(question)))
    return max(counts.values(), default=0) >= max(_FEWEST_BESIDE, 0.9 * len(questions))


def _varies(inputs: Sequence[Inputs]) -> bool:
    return bool(inputs) and (texts_vary(inputs) or fmean(bool(i.documents or i.tools) for i in inputs) >= 0.1)


def _sits_in_the_new(whole: Difference, familiar: Difference, surest: Difference) -> bool:
    """Some new questions pass for familiar, so those may fall a little. The `surest` of them may not."""
    # The familiar samples are a part of the whole, so the variance of the gap is the difference of theirs.
    error = math.sqrt(max(familiar.error**2 - whole.error**2, whole.error**2 / 9))
    allowed = whole.effect / (2 if surest.effect > whole.effect / 4 else 3)
    own_fall = surest.effect <= -_OWN_FALL and surest.z < -Z_01
    return whole.z < -Z_01 and familiar.effect > max(allowed, whole.effect + 2.5 * error) and not own_fall
