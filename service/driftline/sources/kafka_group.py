"""A member of a Kafka consumer group. Offsets are committed only after what they cover is durable."""

import logging
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from kafka import TopicPartition
from kafka.errors import KafkaError

from driftline.config import KafkaConfig
from driftline.errors import StoreError
from driftline.sources.kafka_client import explain
from driftline.sources.kafka_offsets import Backlog, Note
from driftline.sources.kafka_positions import Offsets, Positions
from driftline.sources.kafka_session import Session
from driftline.sources.kafka_stalls import Stalls
from driftline.sources.kafka_topics import Losses, name_of
from driftline.sources.order import BATCH_BYTES, BATCH_RECORDS
from driftline.traces.requests.offsets import Split

log = logging.getLogger(__name__)

POLL_MS, BUSY_POLL_MS = 1000, 100
_NEXT_FETCH_MS = 50
COMMIT_EVERY_S = 1.0
MEASURE_EVERY_S = 2.0


class GroupMember(ABC):
    """Driven by one thread that calls `step`. A subclass says what becomes of the records.

    `member` is a name that lasts across restarts, so that the broker hands the partitions straight back
    after a crash. Such a member has a store of its own, and must read every partition.
    """

    def __init__(
        self, config: KafkaConfig, environ: Mapping[str, str], backlog: Backlog, member: str | None
    ) -> None:
        self._config, self._backlog, self._member = config, backlog, member
        self._session = Session(config, environ, member)
        self._assigned: set[TopicPartition] = set()
        self._commit_at = self._measure_at = 0.0
        self.up = False
        self.problem: str | None = "not connected yet"
        self.losses = Losses(config.topics)
        self._at = Positions(self.losses)
        self._stalls = Stalls(config)
        self.waiting = 0

    @abstractmethod
    def _take(self, partition: TopicPartition, messages: list[Any]) -> None:
        """Keep the messages in memory. This must not fail."""

    @abstractmethod
    def _deliver(self) -> None:
        """Make durable what may be. After a StoreError it is called again, with no poll between."""

    @abstractmethod
    def _queued(self) -> Mapping[TopicPartition, int]:
        """After a delivery, each partition's first offset that waits for its turn. It counts as lag."""

    @abstractmethod
    def _forget(self, partitions: Collection[TopicPartition]) -> None:
        """Drop what is held of these: it will be read again, here or elsewhere."""

    @abstractmethod
    def _let_go(self, partitions: Collection[TopicPartition]) -> None:
        """Deliver next what is held of these: the broker no longer has it."""

    @property
    @abstractmethod
    def _owing(self) -> bool:
        """Whether a delivery has begun and not ended."""

    def _held(self) -> Mapping[TopicPartition, int]:
        """After a delivery, each partition's first offset that is still only in memory."""
        return self._queued()

    def _start_of(self, partition: TopicPartition, committed: int | None) -> int | None:
        """Where to begin a partition. None is the earliest offset."""
        return committed

    def _recreated(self, topic: str) -> None:  # noqa: B027
        """Offsets that were kept for this topic mean nothing now."""

    def _measured(self) -> None:  # noqa: B027
        """`lag` and the session's `partitions` are fresh, and all that was read is delivered or held."""

    def _settled(self, offsets: Mapping[TopicPartition, int]) -> None:  # noqa: B027
        """Everything before these offsets is durable."""

    def _splits(self, offsets: Mapping[TopicPartition, int]) -> Mapping[Any, Split]:
        return {}

    def _resume(self, partition: TopicPartition, split: Split) -> None:  # noqa: B027
        """Reading goes on from a commit with this note."""

    @property
    def unreadable(self) -> frozenset[TopicPartition]:
        return self._stalls.overdue.union(self._session.unreadable, self._session.corrupt)

    @property
    def lag(self) -> Offsets:
        return self._at.lag

    def problems(self) -> list[str]:
        return ([self.problem] if self.problem else []) + self.losses.problems()

    def step(self) -> bool:
        """Poll once. Return False after a failure, so that the caller pauses."""
        try:
            if self._session.consumer is None:
                self._session.open()
                self._check_topics()
                self._session.join()
            self._consume()
        except (KafkaError, OSError) as error:
            self.up = False
            self._report(f"can't use Kafka at {', '.join(self._config.bootstrap_servers)}: {explain(error)}")
            self._disconnect()
            return False
        return True

    def close(self) -> None:
        with suppress(KafkaError, OSError, StoreError):
            if self._owing:
                self._deliver()
            self._commit()
        self._disconnect()

    def _disconnect(self) -> None:
        """What was not committed is read again by the next consumer. What is due stays, since its topic
        may be gone."""
        self._session.close()
        self._assigned, self._measure_at = set(), 0.0
        self._at.begin({}, ())
        self._stalls = Stalls(self._config)

    def _consume(self) -> None:
        if not self._owing:
            self._gather()
        self._deliver()
        self._progress()
        now = time.monotonic()
        if now >= self._measure_at:
            self._check_topics()
            if self._is_unsettled():
                self._take_over()
            if self._owing:
                return
            self._measure()
            self._measure_at = time.monotonic() + MEASURE_EVERY_S
        if now >= self._commit_at:
            self._commit()
            self._commit_at = now + COMMIT_EVERY_S
            if self._session.is_mended():
                self._disconnect()

    def _gather(self) -> None:
        """Take what has been fetched, up to a batch, since each batch may cost a transaction."""
        count, size, timeout_ms = 0, 0, BUSY_POLL_MS if self.waiting else POLL_MS
        while count < BATCH_RECORDS and size < BATCH_BYTES and (polled := self._poll(timeout_ms)):
            for partition, messages in polled.items():
                self._advance(partition, messages[0].offset, messages[-1].offset + 1)
                self._at.ends[partition] = self._session.consumer.highwater(partition) or 0
                self._take(partition, messages)
                count += len(messages)
                size += sum(message.serialized_value_size for message in messages)
            # In a backlog the next fetch is on its way.
            timeout_ms = _NEXT_FETCH_MS if any(self._at.ends[p] > self._at.read[p] for p in polled) else 0

    def _poll(
        self, timeout_ms: int, paused: Collection[TopicPartition] = ()
    ) -> dict[TopicPartition, list[Any]]:
        polled = self._session.poll(timeout_ms, paused)
        self._stalls.polled(self._assigned.difference(paused, self._session.corrupt), polled)
        if any(messages[0].offset < self._at.read.get(p, 0) for p, messages in polled.items()):
            self._check_topics()
        if self._is_unsettled():
            self._take_over()
            return {}
        return {partition: messages for partition, messages in polled.items() if partition in self._at.read}

    def _is_unsettled(self) -> bool:
        begun = self._at.read.keys() | self._session.unreadable
        return self._session.rebalanced or not self._session.assigned() == self._assigned == begun

    def _check_topics(self) -> None:
        """Let go of the topics that are gone, or are others under the same name."""
        topics, ids = self._session.describe(), self._backlog.topic_ids
        recreated = [
            name for name, topic in topics.items() if topic.id and ids.get(name, topic.id) != topic.id
        ]
        if gone := [p for p in self._at.read if p.topic in recreated or p.topic not in topics]:
            self._let_go(gone)
            self._at.drop(gone)
        for name in recreated:
            self._recreated(name)
        self._backlog.set_topic_ids(ids | {name: topic.id for name, topic in topics.items() if topic.id})
        self._at.settle(recreated)
        self._session.topics = topics

    def _take_over(self) -> None:
        """Begin each partition at a known offset, so that it shows when the broker jumps ahead of it."""
        self._check_topics()
        session = self._session
        assigned = session.assigned()
        revoked = self._at.read.keys() - assigned
        self._forget(revoked)
        known = self._backlog.targets
        targets = {name_of(p): known[name_of(p)] for p in assigned if name_of(p) in known}
        starts = {}
        for partition in assigned:
            committed, note = session.committed(partition)
            if note.target is not None:
                targets[name_of(partition)] = note.target
            if note.split and partition not in self._at.read:
                self._resume(partition, note.split)
            starts[partition] = self._start_of(partition, committed)
        # Of a partition that stays, what was read since the last commit isn't read, and counted, again.
        starts |= {p: max(offset, starts[p] or 0) for p, offset in self._at.read.items() if p in assigned}
        session.unreadable &= assigned
        if unread := [p for p, start in starts.items() if start is None]:
            if targets or len(unread) == len(assigned):  # otherwise, partitions added to a topic
                ends = dict.fromkeys(unread, sys.maxsize) | session.ends(unread)
                targets |= {name_of(p): end for p, end in ends.items() if end}
            starts |= session.beginnings(unread)
        if assigned or self._member is None:
            self._backlog.set(targets)
        session.start_at(starts)
        # One whose beginning can't be had stays out, and is begun when its leader answers.
        self._at.begin({p: start for p, start in starts.items() if start is not None}, revoked)
        self._assigned, self._measure_at = assigned, 0.0
        log.info("reading partitions: %s", ", ".join(sorted(map(name_of, assigned))) or "none")

    def _advance(self, partition: TopicPartition, first: int, following: int) -> None:
        if self._at.advance(partition, first, following):
            self._let_go([partition])
            self._commit_at = 0.0

    def _measure(self) -> None:
        """Ask the broker where the partitions end."""
        session, consumer = self._session, self._session.consumer
        session.check_coordinator()
        ends = session.ends(self._assigned)
        for partition in ends.keys() & self._at.read.keys():
            # With a timeout, it would wait for every partition's leader.
            position = consumer.position(partition, timeout_ms=0)
            if position is not None:
                if position < self._at.read[partition]:
                    self._check_topics()
                    if self._is_unsettled():
                        return
                # The position also passes what has no record: a transaction's marker, or an aborted one.
                self._advance(partition, position, position)
                self._at.ends[partition] = ends[partition]
                self._at.written[partition] = consumer.highwater(partition) or 0
        self._progress()
        self._count_losses()
        elsewhere = set(session.partitions) - self._assigned if self._member else ()
        self._stalls.measure(self._at, ends.keys() & self._at.read.keys(), elsewhere)
        self.up = not session.unreadable.union(session.corrupt).issuperset(session.partitions)
        self._report("; ".join(filter(None, (session.problem(), *self._stalls.problems))) or None)
        session.claim_partitions()
        self._measured()

    def _count_losses(self) -> None:
        jumped = self._at.gaps.keys() - self._session.unreadable
        self._at.count_expired(self._session.beginnings(jumped))

    def _progress(self) -> None:
        """A backlog has been read only once its samples are stored."""
        targets = dict(self._backlog.targets)
        for partition, position in self._at.deliver(self._queued()).items():
            name = name_of(partition)
            if position < (target := min(self._at.ends[partition], targets.pop(name, 0))):
                targets[name] = target
        self._backlog.set(targets)

    def _commit(self) -> None:
        if self._owing or not self._at.read:
            return
        self._count_losses()
        held, targets = self._held(), self._backlog.targets
        safe = {p: min(offset, held.get(p, offset)) for p, offset in self._at.read.items()}
        self._settled(safe)
        splits, topics = self._splits(safe), self._session.topics
        notes = {p: Note(targets.get(name_of(p)), topics[p.topic].id, splits.get(p)) for p in safe}
        self._session.commit(safe, notes)

    def _report(self, problem: str | None) -> None:
        if problem != self.problem:
            if problem:
                log.warning("%s; trying again until it works", problem)
            else:
                log.info("reading %s as group %s", ", ".join(self._config.topics), self._config.group)
        self.problem = problem
