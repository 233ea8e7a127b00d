"""Partitions that give nothing though their leader answers. The client raises no error for these."""

import time
from collections.abc import Callable, Collection, Mapping

from kafka import TopicPartition

from driftline.config import KafkaConfig
from driftline.sources.kafka_positions import Positions
from driftline.sources.kafka_topics import name_of

TRANSACTION_S = 120.0  # by default, Kafka aborts a dead producer's within 70 seconds
REBALANCE_S = 20.0  # beyond the session timeout, for which a dead member keeps its partitions
_LONGEST_STEP_S = 5.0


class Stalls:
    """Each kind is ordinary for a while, so it is timed. `withheld` are behind an open transaction, and
    `elsewhere` are not assigned to a member that should have them all."""

    def __init__(self, config: KafkaConfig, timer: Callable[[], float] = time.monotonic) -> None:
        self._config, self._timer, self._measured_at = config, timer, timer()
        self.withheld: dict[TopicPartition, float] = {}
        self._elsewhere: dict[TopicPartition, float] = {}
        self.overdue: frozenset[TopicPartition] = frozenset()
        self.problems: list[str] = []

    def gave(self, partition: TopicPartition) -> None:
        self.withheld.pop(partition, None)

    def measure(
        self, at: Positions, measured: Collection[TopicPartition], elsewhere: Collection[TopicPartition]
    ) -> None:
        # Time in which the reader itself was held up says nothing about a partition.
        now = self._timer()
        step, self._measured_at = min(now - self._measured_at, _LONGEST_STEP_S), now
        withheld = (p for p in measured if at.written.get(p, 0) > at.read[p] >= at.ends.get(p, 0))
        self.withheld = {p: self.withheld.get(p, 0) + step for p in withheld}
        self._elsewhere = {p: self._elsewhere.get(p, 0) + step for p in elsewhere}
        self.overdue, self.problems = frozenset(), []
        self._name(
            self.withheld,
            TRANSACTION_S,
            lambda names: (
                f"an open transaction holds back {names}, and requests are scored without any "
                "spans behind it; have its producer end it, or see `kafka-transactions.sh find-hanging`"
            ),
        )
        self._name(
            self._elsewhere,
            self._config.session_timeout + REBALANCE_S,
            lambda names: (
                f"another consumer in the group {self._config.group} takes {names}, whose "
                "records this service never sees; stop it, or give each its own kafka.group"
            ),
        )

    def _name(self, seconds: Mapping[TopicPartition, float], limit: float, say: Callable[[str], str]) -> None:
        if overdue := sorted(p for p in seconds if seconds[p] > limit):
            self.overdue = self.overdue.union(overdue)
            self.problems.append(say(", ".join(map(name_of, overdue))))
