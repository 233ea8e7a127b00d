"""Differences of means, with their uncertainty."""

import math
from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

from driftline.stats.intervals import Z95


class Difference(Struct, frozen=True):
    """New less old. `error` is its standard error, and `z` what is tested."""

    n: int = 0
    effect: float = 0.0
    error: float = 0.0
    z: float = 0.0

    @property
    def lower(self) -> float:
        return self.effect - Z95 * self.error

    @property
    def upper(self) -> float:
        return self.effect + Z95 * self.error

    @property
    def p(self) -> float:
        """Two-sided."""
        return math.erfc(abs(self.z) / math.sqrt(2))

    def less(self, other: "Difference") -> "Difference":
        """This difference without an independent one."""
        return _tested(self.n, self.effect - other.effect, math.hypot(self.error, other.error))


def paired(changes: Sequence[float]) -> Difference:
    """From each item's change in mean score.

    z = Σd / √Σd² takes its scale from the changes themselves. The variance between repeats would not
    do: it is 0 at temperature 0, where an equally good model would then be blamed.
    """
    if not changes:
        return Difference()
    scale = math.sqrt(math.fsum(d * d for d in changes))
    z = math.fsum(changes) / scale if scale > 1e-9 else 0.0
    return Difference(len(changes), fmean(changes), math.sqrt(_variance_of_mean(changes)), z)


def unpaired(old: Sequence[float], new: Sequence[float]) -> Difference:
    """Between two independent groups, with unpooled variances. `n` is the size of `new`."""
    if not old or not new:
        return Difference()
    error = math.sqrt(_variance_of_mean(old) + _variance_of_mean(new))
    return _tested(len(new), fmean(new) - fmean(old), error)


def _tested(n: int, effect: float, error: float) -> Difference:
    # Two constant groups have no variance; one score's worth stands in for it.
    return Difference(n, effect, error, effect / (error or 1 / max(1, n)))


def _variance_of_mean(values: Sequence[float]) -> float:
    n, mean = len(values), fmean(values)
    return math.fsum((x - mean) ** 2 for x in values) / (n - 1) / n if n > 1 else 0.0
