"""Reads traces from Kafka."""

import time
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from kafka import TopicPartition

from driftline.config import KafkaConfig
from driftline.sources.kafka_group import COMMIT_EVERY_S, Backlog, GroupMember, name_of, position_of
from driftline.sources.pace import Pace
from driftline.traces import Joiner, Record, Trace, decode


class Progress(NamedTuple):
    """By partition: the trace time that each of a member's own has reached, or None at its end."""

    reached: dict[str, float | None]
    others: list[str]
    catching_up: bool


class KafkaSource(GroupMember):
    """`deliver` returns once a batch is durable, and may be called with the same batch again.

    No offset is committed past a record that has a part waiting in `joiner`. `waiting` counts such calls.
    """

    def __init__(
        self,
        config: KafkaConfig,
        environ: Mapping[str, str],
        deliver: Callable[[list[Record]], object],
        backlog: Backlog,
        member: str | None,
    ) -> None:
        super().__init__(config, environ, backlog, member)
        self._hand_over = deliver
        self.joiner = Joiner()
        self.on_progress: Callable[[Progress], None] = lambda progress: None
        self._pace: Pace[TopicPartition] = Pace()
        self._records: list[Record] = []
        self._reached: dict[TopicPartition, float] = {}
        self._expire_at = 0.0

    @property
    def _owing(self) -> bool:
        return bool(self._records)

    def _take(self, partition: TopicPartition, messages: list[Any]) -> None:
        joiner, records, where = self.joiner, self._records, position_of(partition)
        fed, before = joiner.fed, len(records)
        for message in messages:
            # The record's own timestamp, unlike the clock, is the same when it is read again.
            arrived = message.timestamp / 1000 if message.timestamp > 0 else time.time()
            joiner.origin = partition, message.offset
            records += decode(message.value or b"", f"{where}{message.offset}", arrived, joiner)
        last = records[-1].item if len(records) > before else None
        self._reached[partition] = (isinstance(last, Trace) and last.time) or arrived
        self._pace.note(partition, arrived, joiner.fed > fed)
        self.waiting = max(self.waiting, joiner.waiting)

    def _deliver(self) -> None:
        self._flush()
        if self.joiner.fed:
            self._keep_pace()
        if (now := time.monotonic()) >= self._expire_at:
            self._records = self.joiner.expire(self._pace.read_up_to(self._lags()))
            self._flush()
            self.waiting, self._expire_at = self.joiner.waiting, now + COMMIT_EVERY_S

    def _flush(self) -> None:
        if self._records:
            self._hand_over(self._records)
            self._records = []

    def _held(self) -> Mapping[TopicPartition, int]:
        return self.joiner.earliest()

    def _forget(self, partitions: Collection[TopicPartition]) -> None:
        self.joiner.forget(partitions)
        self._reached = {p: reached for p, reached in self._reached.items() if p not in partitions}

    def _disconnect(self) -> None:
        super()._disconnect()
        self._records, self._reached = [], {}
        self._pace, self.waiting = Pace(), 0
        self.joiner.reset()

    def _measured(self) -> None:
        reached = {name_of(p): self._reached.get(p, 0.0) if lag else None for p, lag in self._lags().items()}
        others = [name_of(partition) for partition in self.partitions if partition not in self._assigned]
        self.on_progress(Progress(reached, others, bool(self._backlog.targets)))

    def _lags(self) -> dict[TopicPartition, int]:
        return {p: self.lag.get((p.topic, p.partition), 1) for p in self._assigned}

    def _keep_pace(self) -> None:
        several = len({partition.topic for partition in self._assigned}) > 1
        ahead, paused = set(self._pace.ahead(self._lags()) if several else ()), self._consumer.paused()
        if ahead != paused:
            self._consumer.resume(*(paused - ahead))
            self._consumer.pause(*(ahead - paused))
