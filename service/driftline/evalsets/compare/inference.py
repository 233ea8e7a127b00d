"""The paired test between two models, its correction for many pairs, and the size that would settle it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import TypeVar

from msgspec import Struct

from driftline.stats.paired import paired

K = TypeVar("K")

ALPHA, POWER = 0.05, 0.8
_EXACT_UP_TO = 50  # items that differ; with few, the normal curve finds differences that aren't there
_STEPS = 60  # of the largest change; halves to sixths are exact


class Change(Struct, frozen=True):
    """New less old, on the `n` items that both have. `spread` is the variance of one item's change."""

    n: int
    difference: float
    lower: float
    upper: float
    p: float
    spread: float


def change(old: Mapping[K, float], new: Mapping[K, float]) -> Change | None:
    changes = [new[key] - value for key, value in old.items() if key in new]
    if not changes:
        return None
    test, n = paired(changes), len(changes)
    differing = [abs(d) for d in changes if abs(d) > 1e-9]
    p, bounds = test.p, test
    if len(differing) <= _EXACT_UP_TO:
        # So few changes understate their own variance. One more each way mends that.
        largest = max(differing, default=1.0)
        p, bounds = _sign_flips(differing, abs(math.fsum(changes))), paired([*changes, largest, -largest])
    lower, upper = max(-1.0, min(bounds.lower, test.effect)), min(1.0, max(bounds.upper, test.effect))
    return Change(n, test.effect, lower, upper, p, max(test.error**2 * n, 1 / n))


def _sign_flips(sizes: Sequence[float], observed: float) -> float:
    """The share of all ways to sign the changes whose sum is as far from 0. On 0 and 1 it is McNemar's."""
    if not sizes:
        return 1.0
    step = max(sizes) / _STEPS
    steps = [round(size / step) for size in sizes]
    rounding = math.sqrt(sum((size / step - n) ** 2 for size, n in zip(sizes, steps, strict=True)))
    sums = Counter({0: 1})
    for n in steps:
        before, sums = sums, Counter()
        for total, ways in before.items():
            sums[total + n] += ways
            sums[total - n] += ways
    least = min(observed / step - rounding - 1e-6, sum(steps))
    return sum(ways for total, ways in sums.items() if abs(total) >= least) / sums.total()


def holm(ps: Sequence[float]) -> list[float]:
    """p-values that hold the chance of any false finding among them to their level."""
    adjusted, highest = [1.0] * len(ps), 0.0
    for rank, at in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        adjusted[at] = highest = max(highest, min(1.0, ps[at] * (len(ps) - rank)))
    return adjusted


def items_needed(seen: Change, effect: float, pairs: int) -> int:
    """In all, to find a true difference of `effect` four times in five."""
    z = NormalDist().inv_cdf(1 - ALPHA / 2 / pairs) + NormalDist().inv_cdf(POWER)
    return max(seen.n + 1, math.ceil(z**2 * (seen.spread + effect**2) / effect**2))
