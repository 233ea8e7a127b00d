"""Groups the series and tallies that are to read the same samples, so that they share a page."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from driftline.config import Series
from driftline.drift.detection.series import WatchedSeries
from driftline.drift.detection.silent import Tally
from driftline.scoring.ledger import Position, signal_key

Tallied = tuple[Tally, list[Series]]
Span = tuple[int, int]
"""The samples after the first number, up to the second."""


@dataclass
class Readers:
    series: list[WatchedSeries] = field(default_factory=list)
    tallies: list[Tallied] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        """Of the scores that they need."""
        keys = [each.series.key for one in self.series for each in (one, one.control) if each]
        for _, group in self.tallies:
            keys += [signal_key(group[0].model), *(one.key for one in group)]
        return keys


def scored_up_to(position: Position, needed: Iterable[Series]) -> int:
    """The last sample before one whose score is still to come."""
    waits = (queue.oldest - 1 for one in needed for queue in position.holding_up(one))
    return min(waits, default=position.totals.last_seq)


def by_span(
    series: Iterable[WatchedSeries],
    tallies: Iterable[Tallied],
    position: Position,
    limit: Callable[[WatchedSeries], int],
) -> dict[Span, Readers]:
    """Of those that have anything to read. `limit` gives the last sample that a series may."""
    readers: dict[Span, Readers] = defaultdict(Readers)
    for one in series:
        readers[one.state.cursor, limit(one)].series.append(one)
    for tally, group in tallies:
        readers[tally.cursor, scored_up_to(position, group)].tallies.append((tally, group))
    return {(after, last): found for (after, last), found in readers.items() if after < last}
