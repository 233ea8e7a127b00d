"""When a fallen slice has gone. No score of its own will come to show a recovery."""

from msgspec import Struct

from driftline.clock import DAY
from driftline.drift.detection.canaries import Version, is_a_version

GONE_AFTER_S = 8 * DAY  # a tenant may come once a week


class Presence(Struct):
    """`seen` counts in the scores of the whole series, and `moment` is the time of the slice's last."""

    seen: Version
    moment: float = 0.0

    def add(self, scored: int, moment: float) -> None:
        self.seen.add(0.0, scored)
        self.moment = moment

    def has_gone(self, name: str, scored: int, moment: float) -> bool:
        """A release or a model that has made way for another is not waited for."""
        return self.seen.is_gone(scored) and (is_a_version(name) or moment - self.moment >= GONE_AFTER_S)
