"""Watches a rule's results on all traffic, hour by hour, for falls that are too small for the sample."""

from msgspec import Struct, field

from driftline.clock import HOUR
from driftline.drift.detection.gate import mark_of
from driftline.stats.detector import POOLED, Margin, Mark, count
from driftline.stats.forecast import blocks_until_ticket
from driftline.stats.persistence import BLOCK, Blocks, Persistence, Rule
from driftline.store.samples import Scored

FEWEST_AN_HOUR = 4 * BLOCK
"""With fewer, the sample says as much, and knows its topics."""

_RULE = Rule(size=0.01, blocks=6)
_RECOVERED_AT = 0.5
_A_WEEK = 7 * 24


class Hour(Struct, array_like=True, gc=False):
    """It began with the sample `start`, at `moment`."""

    start: Mark
    moment: float
    n: int = 0
    total: float = 0.0


class AllTraffic(Struct):
    """`counted` is how many traces it has been given.

    The hours that have enough are `apart` by so many on average, and the last of them began at `last`.
    """

    hour: Hour | None = None
    persistence: Persistence = field(default_factory=Persistence)
    counted: int = 0
    apart: float = 1.0
    last: float | None = None

    @property
    def has_recovered(self) -> bool:
        return self.persistence.evidence <= _RECOVERED_AT

    def hours_until_ticket(self, loss: float, margin: Margin) -> float:
        usual = self.persistence.reference
        n = round(count(usual.counts) / max(1, usual.blocks))
        blocks = blocks_until_ticket(self.persistence, loss, n, _RULE._replace(margin=margin))
        return blocks * round(self.apart, 1)

    def add(self, n: int, total: float, scored: Scored, moment: float) -> bool:
        """Count `n` traces, of which `scored` is the sample. Return whether that ends the hour."""
        hour = self.hour = self.hour or Hour(mark_of(scored), moment)
        self.counted += n
        hour.n += n
        hour.total += total
        return abs(moment - hour.moment) >= HOUR

    def weigh(self, margin: Margin, *, hold: bool) -> bool:
        """Weigh the hour, and return whether it had enough. `hold` is as for `Persistence.take`."""
        # The end of a fall must be seen, however little traffic is left.
        hour, falling = self.hour, hold and not self.has_recovered
        if hour is None or (falling and hour.n < BLOCK):
            return False
        self.hour = None
        if hour.n < FEWEST_AN_HOUR and not falling:
            return False
        if self.last is not None:
            hours = min(_A_WEEK, max(1.0, (hour.moment - self.last) / HOUR))
            self.apart += (hours - self.apart) / min(_A_WEEK, max(1, self.persistence.reference.blocks))
        self.last = hour.moment
        block = Blocks(dict.fromkeys(("", POOLED), (float(hour.n), hour.total)), 0.0, 1)
        self.persistence.take(block, hour.start, _RULE._replace(margin=margin), hold=hold)
        if self.persistence.has_risen:
            self.persistence.follow_rise()
        return True
