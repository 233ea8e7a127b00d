"""A few fixed questions, and whether two sets of answers to them came from one model."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, product
from statistics import fmean

from rapidfuzz.distance import Levenshtein

from driftline.models.endpoint import Endpoint
from driftline_evaluators import Message, ModelError

# Open questions, since every good model gives one answer to a closed one. A change here retakes all pins.
QUESTIONS = (
    "Describe a lighthouse in one sentence.",
    "Invent a name and a slogan for a bakery.",
    "Give one piece of advice to someone learning chess.",
    "Write the first line of a story about a lost key.",
    "In one sentence, why do programs have bugs?",
    "Compare autumn to something unexpected, in one sentence.",
)
REPEATS = 4
FALSE_BREAKS = 1e-4
"""The most that the chance can be, at one check, of a break on a model that hasn't changed."""

_STEADY = {"temperature": 0, "max_tokens": 24}
_KEPT_CHARACTERS = 160
_MOVED = 20  # percent of the characters, beyond what the answers differ by among themselves

Answers = Sequence[Sequence[str]]
"""For each question, its answers."""


def ask(endpoint: Endpoint, question: str, *, steady: bool) -> str:
    """A steady answer is short, and at temperature 0. Any other has the configured parameters."""
    answer = endpoint.probe([Message("user", question)], _STEADY if steady else {}).answer
    if not (text := " ".join((answer.text or "").split())):
        raise ModelError("empty")
    return text[:_KEPT_CHARACTERS]


def surprising(pinned: Answers, fresh: Answers) -> bool:
    """Whether one fresh answer to each question gives grounds to pay for the rest."""
    outside = [
        fmean(_distance(new[0], text) for text in old) > _within(old) + _MOVED / 2
        for old, new in zip(pinned, fresh, strict=True)
    ]
    return sum(outside) >= 2


def changed(pinned: Answers, fresh: Answers) -> int:
    """How many questions are now answered otherwise; 0 unless that is half of them, and beyond chance.

    Half is asked for because a server's arithmetic differs with its load and its caches, which can turn
    one greedy answer for a while, and so not by chance.
    """
    moved = _moved(pinned, fresh)
    return moved if 2 * moved >= len(pinned) and p_value(pinned, fresh) <= FALSE_BREAKS else 0


def alike(pinned: Answers, fresh: Answers) -> bool:
    """Whether neither of the conditions of a change holds."""
    return 2 * _moved(pinned, fresh) < len(pinned) and p_value(pinned, fresh) > FALSE_BREAKS


def p_value(pinned: Answers, fresh: Answers) -> float:
    """An exact permutation test. From one model, every split of a question's answers into old and new is
    as likely as the real one. This is the share of splits that leave the two as far apart."""
    observed, totals = 0, Counter({0: 1})
    for old, new in zip(pinned, fresh, strict=True):
        texts = [*old, *new]
        distances = [[_distance(a, b) for b in texts] for a in texts]
        gaps = [
            sum(distances[i][j] for i in side for j in range(len(texts)) if j not in side)
            for side in combinations(range(len(texts)), len(old))
        ]
        observed += gaps[0]
        before, totals = totals, Counter()
        for (total, ways), (gap, splits) in product(before.items(), Counter(gaps).items()):
            totals[total + gap] += ways * splits
    return sum(ways for total, ways in totals.items() if total >= observed) / totals.total()


def is_telling(pinned: Answers) -> bool:
    """False when the answers differ so much among themselves that another model's could hide there."""
    return 2 * sum(_within(old) <= 50 for old in pinned) >= len(pinned)


def _moved(pinned: Answers, fresh: Answers) -> int:
    return sum(
        fmean(_distance(*pair) for pair in product(old, new)) >= (_within(old) + _within(new)) / 2 + _MOVED
        for old, new in zip(pinned, fresh, strict=True)
    )


def _within(texts: Sequence[str]) -> float:
    return fmean(_distance(*pair) for pair in combinations(texts, 2))


def _distance(a: str, b: str) -> int:
    return round(100 * Levenshtein.normalized_distance(a, b))
