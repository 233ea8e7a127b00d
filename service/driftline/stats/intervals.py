"""Means and their intervals. They are for looking at; nothing alerts on them."""

import math
from collections.abc import Sequence

from msgspec import Struct

Z95 = 1.959963984540054


class Estimate(Struct, frozen=True):
    """A mean with its 95% interval; None without data."""

    n: int = 0
    mean: float | None = None
    lower: float | None = None
    upper: float | None = None


def wilson(mean: float, n: float) -> tuple[float, float]:
    spread = Z95**2 / n
    centre = (mean + spread / 2) / (1 + spread)
    half = math.sqrt(max(0.0, mean * (1 - mean)) * spread + spread**2 / 4) / (1 + spread)
    return min(mean, max(0.0, centre - half)), max(mean, min(1.0, centre + half))


def weighted_estimate(scores: Sequence[tuple[float, float]]) -> Estimate:
    """The mean of (score, weight) pairs, with Wilson's interval at the effective sample size."""
    if not scores:
        return Estimate()
    weight = sum(w for _, w in scores)
    mean = min(1.0, sum(x * w for x, w in scores) / weight)
    return Estimate(len(scores), mean, *wilson(mean, weight**2 / sum(w * w for _, w in scores)))
