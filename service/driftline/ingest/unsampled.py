"""The rules' results on the traces that were not sampled, which travel with the next sample.

So they are stored, relayed and ordered with it. When traces are read a second time, that sample is a
duplicate, and is dropped together with its counts. A crash loses only those since the last sample.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from driftline.traces import Counts

Values = Sequence[float | None]
"""One trace's results, a value for each rule."""

_REMEMBERED = 100


class Gap(NamedTuple):
    """The traces between two samples."""

    rules: list[str]
    draws: list[int]
    values: Sequence[Values]


def counted(counts: Counts, rules: Iterable[str], traces: Iterable[Values]) -> Counts:
    """`counts`, with the results of some more traces."""
    more = {
        rule: (scored, sum(filter(None, values), 0.0))
        for rule, values in zip(rules, zip(*traces, strict=True), strict=False)
        if (scored := len(values) - values.count(None))
    }
    return summed(counts, more)


def summed(one: Counts, other: Counts) -> Counts:
    both = {
        name: (one[name][0] + n, one[name][1] + total) for name, (n, total) in other.items() if name in one
    }
    return one | other | both


class Unsampled:
    """One benchmark's, since its last sample. Not thread safe."""

    def __init__(self) -> None:
        self._counts: Counts = {}
        self._latest: list[int] = []

    def add(self, gap: Gap) -> None:
        """A trace that is sent again and again counts once, even with no sample among the repeats."""
        by_draw = dict(zip(gap.draws, gap.values, strict=True))
        repeats = by_draw.keys() & self._latest
        self._latest = [*(draw for draw in self._latest if draw not in repeats), *by_draw][-_REMEMBERED:]
        for draw in repeats:
            del by_draw[draw]
        self._counts = counted(self._counts, gap.rules, by_draw.values())

    def take(self, gap: Gap) -> Counts:
        """For the sample that ends this gap."""
        if gap.draws:
            self.add(gap)
        counts, self._counts = self._counts, {}
        return counts
