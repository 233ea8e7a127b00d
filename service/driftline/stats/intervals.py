"""Means and their intervals. They are for looking at; nothing alerts on them."""

import math
from collections.abc import Sequence

from msgspec import Struct

Z95 = 1.959963984540054
Z_10, Z_02, Z_01, Z_001 = 1.645, 2.326, 2.576, 3.291
"""What |z| passes by chance that often."""
_POISSON_BOUNDS = {1: 0.0513, 2: 0.3554, 3: 0.8177}  # the rate at which so many events come one time in 20


class Estimate(Struct, frozen=True):
    """A mean with its 95% interval; None without data."""

    n: int = 0
    mean: float | None = None
    lower: float | None = None
    upper: float | None = None


def wilson(mean: float, n: float) -> tuple[float, float]:
    """Wilson's interval, widened where there are one to three passes or failures.

    There it would hold the truth as seldom as four times in five, so Poisson's bound takes its place
    (Brown, Cai and DasGupta's modification).
    """
    spread = Z95**2 / n
    centre = (mean + spread / 2) / (1 + spread)
    half = math.sqrt(max(0.0, mean * (1 - mean)) * spread + spread**2 / 4) / (1 + spread)
    lower = min(mean, centre - half, _POISSON_BOUNDS.get(round(mean * n), n) / n)
    upper = max(mean, centre + half, 1 - _POISSON_BOUNDS.get(round((1 - mean) * n), n) / n)
    return max(0.0, lower), min(1.0, upper)


def weighted_estimate(scores: Sequence[tuple[float, float]]) -> Estimate:
    """The mean of (score, weight) pairs, with Wilson's interval at the effective sample size."""
    if not scores:
        return Estimate()
    weight = sum(w for _, w in scores)
    mean = min(1.0, sum(x * w for x, w in scores) / weight)
    return Estimate(len(scores), mean, *wilson(mean, weight**2 / sum(w * w for _, w in scores)))
