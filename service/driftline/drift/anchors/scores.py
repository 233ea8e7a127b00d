"""A run's scores, anchor by anchor, and how two runs differ."""

from collections.abc import Collection, Iterable, Sequence
from statistics import fmean

from driftline.evalsets import Cell
from driftline.evalsets.retries import has_failed
from driftline.stats.paired import Difference, paired

WORST = 20
"""How many of the anchors that got worse an incident keeps."""
_MOST_LOST = 0.2

Scores = dict[int, list[float]]
"""By the anchor's position."""


def scores_of(cells: Iterable[Cell], evaluator: str, among: Collection[int] | None = None) -> Scores:
    scores: Scores = {}
    for cell in cells:
        score = cell.scores.get(evaluator)
        if score and score.value is not None and (among is None or cell.position in among):
            scores.setdefault(cell.position, []).append(score.value)
    return scores


def answered(cells: Sequence[Cell]) -> float:
    return sum(cell.answer is not None for cell in cells) / max(1, len(cells))


def changes(old: Scores, new: Scores) -> dict[int, float]:
    """The change in the mean score of each anchor that has both."""
    return {at: fmean(new[at]) - fmean(old[at]) for at in old if at in new}


def compare(old: Scores, new: Scores) -> Difference:
    return paired(list(changes(old, new).values()))


def gaps(old: Sequence[Cell], new: Sequence[Cell], evaluators: Iterable[str]) -> dict[str, float]:
    """By evaluator, the share of the scored anchors that now got no score, if a fall could hide in it.

    Those that a judge can't read, or a filter refuses, are seldom the good answers.
    """
    lost = {}
    for name in evaluators:
        stored = scores_of(old, name)
        if asked := [cell for cell in new if cell.position in stored]:
            lost[name] = fmean(has_failed(cell, [name]) for cell in asked)
    return {name: share for name, share in lost.items() if share > _MOST_LOST}
