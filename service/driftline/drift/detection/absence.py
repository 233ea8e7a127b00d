"""When a fallen slice has gone. No score of its own will come to show a recovery."""

from msgspec import Struct

from driftline.clock import DAY, HOUR

_RELEASES = ("release", "service.version")
_MISSED = 1000  # scores of the series, so that a pause of all traffic ends nothing


class Absence(Struct, frozen=True, array_like=True):
    """Since when a slice has had no sample: the scores that the whole series had by then, and the time."""

    scored: int
    moment: float

    def is_for_good(self, in_slice: str, scored: int, moment: float) -> bool:
        return scored - self.scored >= _MISSED and moment - self.moment >= gone_after(in_slice)


def gone_after(in_slice: str) -> float:
    """In seconds. A release may be that of a nightly job, and a tenant or a model may come once a week."""
    return DAY + 2 * HOUR if in_slice.partition("=")[0].removeprefix("attributes.") in _RELEASES else 8 * DAY
