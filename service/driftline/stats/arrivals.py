"""Which of several arrivals, such as releases, a fall began with, if it began with any."""

import math
from collections.abc import Sequence
from itertools import accumulate


def nearest_arrival(scores: Sequence[float], versions: Sequence[str | None]) -> tuple[str, str, float]:
    """The version that was replaced, the one whose arrival fits the fall best, and the odds against a fall
    at any moment. There must be two versions or more.

    Some arrival is near every fall, so the odds are divided by the number to choose from. Each split is
    weighed over all levels: the one that was measured comes from the worst samples.
    """
    size, whole = len(scores), sum(scores)

    def fit(n: int, total: float) -> float:
        """That the last `n` scores, which add up to `total`, have a lower level of their own."""
        if not (0 < n < size and total / n < whole / size):
            return -math.inf
        return _evidence(n, total) + _evidence(size - n, whole - total)

    own: dict[str, list[float]] = {}
    for version, x in zip(versions, scores, strict=True):
        if version:
            own.setdefault(version, []).append(x)
    names, newest_first = list(own), list(own.values())[::-1]
    counts, totals = accumulate(map(len, newest_first)), accumulate(map(sum, newest_first))
    by_arrival = list(map(fit, counts, totals))[::-1]
    at = max(range(1, len(names)), key=by_arrival.__getitem__)
    by_moment = [fit(n, total) for n, total in enumerate(accumulate(reversed(scores)), 1)]
    odds = 0.0
    if math.isfinite(best := by_arrival[at]):
        chance = sum(math.exp(min(50.0, each - best)) for each in by_moment) / size
        odds = 1 / max(1e-9, (len(names) - 1) * chance)
    return names[at - 1], names[at], odds


def _evidence(n: int, total: float) -> float:
    """The log of the chance of these scores, with every level as likely as another."""
    return math.lgamma(total + 1) + math.lgamma(n - total + 1) - math.lgamma(n + 2)
