"""How far an open incident's scores are from the level before it, under which changes, and beside what."""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from driftline.drift.detection.gate import Item
from driftline.drift.diagnosis.causes.release import Change, Facets
from driftline.stats.detector import History, expected
from driftline.stats.recovery import CONFIRM_AFTER, Moments, confirms


class Measurement(Struct):
    """Of an open incident in production's scores. `series` is the key of its series.

    The drop is from `reference`: the level before it, or after a fall that was put down to the traffic or
    the judge. `blamed` are the last changes that it named. `under` are the drops of the samples that had
    one, and `undone` those of the earlier version since the last such sample. The `unrivalled` changes were
    named when many inputs had shown no fault, so one that shows later is a second fault. The drop is
    `at_least` the most that it has surely been, since a recovery dilutes it.

    For a slice, `rest` are the drops of the other traffic while the whole series has fallen too, and
    `changed_for_all` the fields whose change has been named there.
    """

    series: str
    reference: History
    facets: Facets
    earlier_changes: list[Change] = []
    drops: Moments = field(default_factory=Moments)
    blamed: list[Change] = []
    under: Moments = field(default_factory=Moments)
    undone: Moments = field(default_factory=Moments)
    rest: Moments = field(default_factory=Moments)
    changed_for_all: list[str] = []
    unrivalled: list[Change] = []
    at_least: float = 0.0

    @property
    def is_like_the_rest(self) -> bool:
        """Whether the other traffic has fallen too, and not clearly less."""
        own, rest = self.drops, self.rest
        return confirms(rest) and own.mean - rest.mean < 3 * math.hypot(own.error, rest.error)

    def drop_of(self, item: Item, rose: bool) -> float:
        """How far a score is from the reference, in the incident's direction."""
        usual = expected(self.reference, item.stratum)
        return item.x - usual if rose else usual - item.x

    def add_to_rest(self, drop: float, named: Sequence[Change]) -> None:
        self.rest.add(drop)
        if named:
            self.changed_for_all = sorted({*self.changed_for_all, *(change.field for change in named)})

    def add(self, facets: Mapping[str, str], drop: float) -> None:
        self.drops.add(drop)
        if self.drops.n >= CONFIRM_AFTER:
            self.at_least = max(self.at_least, self.drops.mean - 3 * self.drops.error)
        if any(facets.get(change.field) == change.new for change in self.blamed):
            self.under.add(drop)
            self.undone = Moments()
        elif any(facets.get(change.field) == change.old for change in self.blamed):
            self.undone.add(drop)
