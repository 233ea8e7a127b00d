"""The Kafka consumer group. Offsets are committed only after the samples are durable."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Protocol

from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.errors import CommitFailedError, KafkaError, RebalanceInProgressError

from driftline.config import KafkaConfig
from driftline.sources.kafka_client import connection_settings, explain, sign_in
from driftline.sources.pace import Pace
from driftline.traces import Joiner, Record, decode

log = logging.getLogger(__name__)

POLL_MS = 1000
REQUEST_MS = 5000
BATCH_RECORDS = 2000
COMMIT_EVERY_S = 1.0
MEASURE_EVERY_S = 5.0


class Backlog(Protocol):
    """The end offsets that a new group has yet to reach, by `topic/partition`. They outlast a restart."""

    targets: dict[str, int]

    def set(self, targets: dict[str, int]) -> None: ...


class KafkaSource:
    """Driven by one thread that calls `step`. `problem` is None while the broker answers.

    `deliver` returns once a batch is durable, and may be called with the same batch again. `member` is
    a name that lasts across restarts, so that the broker hands the partitions straight back after a crash.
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
        self._config, self._deliver, self._backlog, self._member = config, deliver, backlog, member
        self._settings = connection_settings(config, environ)
        self._consumer: Any = None
        self._assigned: set[TopicPartition] = set()
        self.joiner, self.waiting = Joiner(), 0
        self._pace: Pace[TopicPartition] = Pace()
        self._undelivered: list[Record] = []
        self._read: dict[TopicPartition, int] = {}
        self._uncommitted: dict[TopicPartition, int] = {}
        self._committed: dict[TopicPartition, int] = {}
        self._commit_at = self._measure_at = 0.0
        self.problem: str | None = "not connected yet"
        self.lag: dict[tuple[str, int], int] = {}

    def step(self) -> bool:
        """Poll once. Return False after a failure, so that the caller pauses."""
        try:
            self._consumer = self._consumer or self._connect()
            self._consume()
        except (KafkaError, OSError) as error:
            self._report(f"can't use Kafka at {', '.join(self._config.bootstrap_servers)}: {explain(error)}")
            self._disconnect()
            return False
        return True

    def close(self) -> None:
        with suppress(KafkaError, OSError):
            self._commit()
        self._disconnect()

    def _connect(self) -> Any:
        sign_in(self._settings)
        consumer = KafkaConsumer(
            group_id=self._config.group,
            group_instance_id=self._member,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            session_timeout_ms=10_000,
            metadata_max_age_ms=10_000,  # how soon a new topic or partition is noticed
            fetch_max_bytes=8 * 2**20,
            fetch_max_wait_ms=POLL_MS,
            max_poll_records=BATCH_RECORDS,
            metrics_enabled=False,
            **self._settings,
        )
        consumer.subscribe(self._config.topics)
        return consumer

    def _disconnect(self) -> None:
        """What was not committed is read again by the next consumer."""
        if self._consumer is not None:
            with suppress(KafkaError, OSError):
                self._consumer.close(autocommit=False, timeout_ms=2000)
        self._consumer, self._assigned, self._undelivered = None, set(), []
        self._read, self._uncommitted, self._committed = {}, {}, {}
        self._pace, self._measure_at, self.waiting = Pace(), 0.0, 0
        self.joiner.reset()

    def _consume(self) -> None:
        # A batch stays here while the store fails, since the consumer's position is already past it.
        if not self._undelivered and not self._read:
            self._decode(self._consumer.poll(timeout_ms=POLL_MS))
        if (assigned := self._consumer.assignment()) != self._assigned:
            self._take_over(assigned)
        if self._undelivered:
            self._deliver(self._undelivered)
        delivered, self._read, self._undelivered = self._read, {}, []
        self._uncommitted.update(delivered)
        for partition, position in delivered.items():
            if partition in assigned:
                self._progress(partition, position, self._consumer.highwater(partition) or position)
        now = time.monotonic()
        if now >= self._measure_at:
            self._measure()
            self._measure_at = now + MEASURE_EVERY_S
        if self.joiner.fed:
            self._keep_pace()
        if now >= self._commit_at:
            self._expire()
            self._commit()
            self._commit_at = now + COMMIT_EVERY_S

    def _decode(self, polled: Mapping[TopicPartition, list[Any]]) -> None:
        joiner, records = self.joiner, self._undelivered
        for partition, batch in polled.items():
            where, fed = f"{partition.topic} partition {partition.partition} offset ", joiner.fed
            for message in batch:
                # The record's own timestamp, unlike the clock, is the same when it is read again.
                arrived = message.timestamp / 1000 if message.timestamp > 0 else time.time()
                joiner.origin = partition, message.offset
                records += decode(message.value or b"", f"{where}{message.offset}", arrived, joiner)
            self._pace.note(partition, arrived, joiner.fed > fed)
            self._read[partition] = batch[-1].offset + 1
        self.waiting = max(self.waiting, joiner.waiting)

    def _lags(self) -> dict[TopicPartition, int]:
        return {p: self.lag.get((p.topic, p.partition), 1) for p in self._assigned}

    def _keep_pace(self) -> None:
        several = len({partition.topic for partition in self._assigned}) > 1
        ahead, paused = set(self._pace.ahead(self._lags()) if several else ()), self._consumer.paused()
        if ahead != paused:
            self._consumer.resume(*(paused - ahead))
            self._consumer.pause(*(ahead - paused))

    def _expire(self) -> None:
        self._undelivered = self.joiner.expire(self._pace.read_up_to(self._lags()))
        if self._undelivered:
            self._deliver(self._undelivered)
        self._undelivered, self.waiting = [], self.joiner.waiting

    def _take_over(self, assigned: set[TopicPartition]) -> None:
        committed = {p: self._consumer.committed(p, timeout_ms=REQUEST_MS) for p in assigned}
        targets = {
            _name(p): self._backlog.targets[_name(p)] for p in assigned if _name(p) in self._backlog.targets
        }
        if assigned and not targets and all(offset is None for offset in committed.values()):
            ends = self._consumer.end_offsets(list(assigned), timeout_ms=REQUEST_MS)
            targets = {_name(partition): end for partition, end in ends.items() if end}
        if assigned:
            self._backlog.set(targets)
        self._uncommitted = {p: offset for p, offset in self._uncommitted.items() if p in assigned}
        self.joiner.forget(self._assigned - assigned)
        self._committed = {}
        self._assigned, self.lag, self._measure_at = assigned, {}, 0.0

    def _commit(self) -> None:
        if self._undelivered:  # these have left the joiner, and hold no offset back any more
            return
        held = self.joiner.earliest()
        safe = {p: min(offset, held.get(p, offset)) for p, offset in self._uncommitted.items()}
        self._uncommitted = {p: offset for p, offset in self._uncommitted.items() if p in held}
        if offsets := {
            p: OffsetAndMetadata(at, "", -1) for p, at in safe.items() if at != self._committed.get(p)
        }:
            # After a rebalance the new owner reads these again, and the store drops the duplicates.
            with suppress(CommitFailedError, RebalanceInProgressError):
                self._consumer.commit(offsets, timeout_ms=REQUEST_MS)
                self._committed |= safe

    def _measure(self) -> None:
        """Ask the broker where the partitions end. A poll doesn't fail when it is gone; this does."""
        if not self._assigned:
            self._consumer.topics()
        else:
            for partition, end in self._consumer.end_offsets(
                list(self._assigned), timeout_ms=REQUEST_MS
            ).items():
                position = self._consumer.position(partition, timeout_ms=REQUEST_MS)
                if position is not None:
                    self._progress(partition, position, end)
        self._report(None)

    def _progress(self, partition: TopicPartition, position: int, end: int) -> None:
        self.lag[partition.topic, partition.partition] = max(0, end - position)
        targets = self._backlog.targets
        if _name(partition) in targets and position >= min(end, targets[_name(partition)]):
            self._backlog.set({name: offset for name, offset in targets.items() if name != _name(partition)})

    def _report(self, problem: str | None) -> None:
        if problem != self.problem:
            if problem:
                log.warning("%s; trying again until it works", problem)
            else:
                log.info("reading %s as group %s", ", ".join(self._config.topics), self._config.group)
        self.problem = problem


def _name(partition: TopicPartition) -> str:
    return f"{partition.topic}/{partition.partition}"
