"""A judge against people's labels."""

import math
from collections.abc import Sequence
from statistics import covariance, fmean, variance

from msgspec import Struct

from driftline.stats.intervals import Z95, Estimate


class Confusion(Struct, frozen=True):
    """A false pass is an answer that the judge passed and the person failed."""

    both_pass: int
    both_fail: int
    false_pass: int
    false_fail: int

    @classmethod
    def of(cls, labels: Sequence[float], scores: Sequence[float]) -> "Confusion":
        pairs = [(label >= 0.5, score >= 0.5) for label, score in zip(labels, scores, strict=True)]
        return cls(*map(pairs.count, [(True, True), (False, False), (False, True), (True, False)]))

    @property
    def n(self) -> int:
        return self.both_pass + self.both_fail + self.false_pass + self.false_fail

    @property
    def agreement(self) -> float:
        return (self.both_pass + self.both_fail) / self.n

    @property
    def kappa(self) -> float | None:
        """Cohen's. None when both gave one and the same verdict throughout, as chance alone would."""
        people, judge = (
            (self.both_pass + self.false_fail) / self.n,
            (self.both_pass + self.false_pass) / self.n,
        )
        chance = people * judge + (1 - people) * (1 - judge)
        return (self.agreement - chance) / (1 - chance) if chance < 1 else None


def corrected(
    labels: Sequence[float], scores: Sequence[float], unlabelled: Sequence[tuple[float, float]]
) -> Estimate:
    """The mean that people would give, by PPI++ (arXiv:2311.01453).

    `labels` and `scores` are of two or more randomly chosen answers. `unlabelled` is the judge's score of
    each other answer, with its weight.
    """
    n, estimate, k, of_the_rest = len(labels), fmean(labels), 0.0, 0.0
    if len(unlabelled) > 1 and (spread := variance(scores)) > 0:
        weight = math.fsum(w for _, w in unlabelled)
        size = weight**2 / math.fsum(w * w for _, w in unlabelled)
        mean = math.fsum(f * w for f, w in unlabelled) / weight
        k = min(1.0, max(0.0, covariance(labels, scores) / ((1 + n / size) * spread)))
        estimate += k * (mean - fmean(scores))
        of_the_rest = k**2 * math.fsum(w * (f - mean) ** 2 for f, w in unlabelled) / weight / size
    residuals = [y - k * f for y, f in zip(labels, scores, strict=True)]
    # The last term keeps the interval from closing when a few labels happen to show no error.
    half = Z95 * math.sqrt(variance(residuals) / n + of_the_rest + 2 / n**2)
    return Estimate(n, *(min(1.0, max(0.0, x)) for x in (estimate, estimate - half, estimate + half)))
