"""When a fallen slice has gone. No score of its own will come to show a recovery."""

from msgspec import Struct

from driftline.clock import DAY
from driftline.traces.sample import RELEASE_KEYS

_MISSED = 1000  # scores of the series, so that a pause of all traffic ends nothing


class Absence(Struct, frozen=True, array_like=True):
    """Since when a slice has had no sample: the scores that the whole series had by then, and the time."""

    scored: int
    moment: float

    def is_for_good(self, in_slice: str, scored: int, moment: float) -> bool:
        return scored - self.scored >= _MISSED and moment - self.moment >= gone_after(in_slice)


def gone_after(in_slice: str) -> float:
    """In seconds. A release may rest for a weekend, and a tenant or a model may come once a week."""
    attribute = in_slice.partition("=")[0].removeprefix("attributes.")
    return (3 if attribute in RELEASE_KEYS else 8) * DAY
