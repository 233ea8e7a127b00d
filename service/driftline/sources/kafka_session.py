"""A group member's talk with the brokers: connecting, joining, polling, asking for offsets, committing."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from kafka import (
    ConsumerRebalanceListener,
    KafkaAdminClient,
    KafkaConsumer,
    OffsetAndMetadata,
    TopicPartition,
)
from kafka.errors import (
    CommitFailedError,
    CoordinatorNotAvailableError,
    KafkaError,
    KafkaTimeoutError,
    RebalanceInProgressError,
)

from driftline.config import KafkaConfig
from driftline.sources.kafka_client import connection_settings, sign_in
from driftline.sources.kafka_internals import finish_joining, request_rebalance
from driftline.sources.kafka_offsets import Note
from driftline.sources.kafka_poll import READING, Poller, fetch_settings, find_corrupt, may_be_corruption
from driftline.sources.kafka_positions import Offsets
from driftline.sources.kafka_topics import NO_LEADER, Topic, damage, describe, names_of

REQUEST_MS, _RETRY_MS = 5000, 1000  # a retry may wait behind a fetch of half a second
RECHECK_S = 30.0


class Session(ConsumerRebalanceListener):  # type: ignore[misc]
    """`open` it, set its `topics` from `describe`, and `join`. It may be opened again after `close`.

    `unreadable` are the partitions whose leader is missing or silent, and `corrupt` those that are paused at
    the offset of a corrupt batch. They hold up no other.
    """

    def __init__(self, config: KafkaConfig, environ: Mapping[str, str], member: str | None) -> None:
        self._config, self._member = config, member
        self._settings = connection_settings(config, environ)
        self._admin: Any = None
        self._poller = Poller()
        self._committed: dict[TopicPartition, OffsetAndMetadata] = {}
        self._claimed: list[TopicPartition] = []
        self.consumer: Any = None
        self.topics: dict[str, Topic] = {}
        self.unreadable: frozenset[TopicPartition] = frozenset()
        self.corrupt: Offsets = {}
        self._recheck_at = 0.0
        self.rebalanced = False

    def on_partitions_revoked(self, revoked: object) -> None:
        pass

    def on_partitions_assigned(self, assigned: object) -> None:
        """Only takes note: a listener runs on the client's own thread, where it may not call the broker."""
        self.rebalanced = True

    @property
    def partitions(self) -> list[TopicPartition]:
        """Those of every member."""
        return [partition for topic in self.topics.values() for partition in topic.leaders]

    def open(self) -> None:
        sign_in(self._settings)
        self._admin = self._admin or KafkaAdminClient(request_timeout_ms=REQUEST_MS, **self._settings)

    def describe(self) -> dict[str, Topic]:
        return describe(self._admin, self._config.topics)

    def join(self) -> None:
        consumer = KafkaConsumer(
            group_id=self._config.group,
            group_instance_id=self._member,
            session_timeout_ms=int(self._config.session_timeout * 1000),
            value_deserializer=self._poller,
            **READING,
            **fetch_settings(len(self.partitions)),
            **self._settings,
        )
        consumer.subscribe(self._config.topics, listener=self)
        self.consumer = consumer

    def close(self) -> None:
        if self.consumer is not None:
            with suppress(KafkaError, OSError):
                self.consumer.close(autocommit=False, timeout_ms=2000)
        if self._admin is not None:
            self._admin.close()
        self._admin = self.consumer = None
        self._claimed, self._committed, self.unreadable, self.corrupt = [], {}, frozenset(), {}

    def assigned(self) -> set[TopicPartition]:
        """Less those of a topic that is gone."""
        return set(self.partitions).intersection(self.consumer.assignment())

    def claim_partitions(self) -> None:
        """A named member that comes back is handed its old partitions with no rebalance, so a topic or
        partition that appeared meanwhile would never be read. It asks for one rebalance."""
        partitions = self.partitions
        if self._member and self.consumer.assignment() != set(partitions) and self._claimed != partitions:
            self._claimed = partitions
            request_rebalance(self.consumer)

    def start_at(self, starts: Mapping[TopicPartition, int | None]) -> None:
        """This settles a rebalance."""
        for partition, start in starts.items():
            self.consumer.seek(partition, start or 0)
        self.corrupt = {p: offset for p, offset in self.corrupt.items() if starts.get(p) == offset}
        self._committed, self.rebalanced = {}, False

    def poll(self, timeout_ms: int, paused: Collection[TopicPartition]) -> dict[TopicPartition, list[Any]]:
        """Each of `paused` is fetched once first, since only a fetch shows an open transaction."""
        consumer, before = self.consumer, self.consumer.paused()
        more = {
            p
            for p in consumer.assignment().intersection(paused) - before
            if consumer.highwater(p) is not None
        }
        # The client keeps an error for its next poll. If the partition is paused by then, it drops the error,
        # and spins for ever once that is resumed. A poll for one record raises the error, and keeps none.
        polled = self._poll(0, 1) if more else {}
        assigned = consumer.assignment()
        consumer.pause(*more & assigned)
        consumer.resume(*before.difference(paused, self.corrupt) & assigned)
        polled = polled or self._poll(timeout_ms)
        finish_joining(consumer, REQUEST_MS)
        return polled

    def _poll(self, timeout_ms: int, most: int | None = None) -> dict[TopicPartition, list[Any]]:
        try:
            return self._poller.poll(self.consumer, timeout_ms, most)
        except Exception as error:
            if not may_be_corruption(error):
                raise
            ends = self.ends(self.assigned() - self.corrupt.keys())
            positions = {p: self.consumer.position(p, timeout_ms=0) for p in ends}
            unread = {p: at for p, at in positions.items() if at is not None and at < ends[p]}
            if not (found := find_corrupt(self._settings, unread, REQUEST_MS)):
                raise
            self.consumer.pause(*found.keys() & self.consumer.assignment())
            self.corrupt, self._recheck_at = self.corrupt | found, time.monotonic() + RECHECK_S
            return {}

    def is_mended(self) -> bool:
        """Whether a corrupt batch is sound now, or gone. Only a new consumer can read on from there."""
        if not self.corrupt or time.monotonic() < self._recheck_at:
            return False
        self._recheck_at = time.monotonic() + RECHECK_S
        return find_corrupt(self._settings, self.corrupt, REQUEST_MS) != self.corrupt

    def beginnings(self, partitions: Collection[TopicPartition]) -> Offsets:
        return self._ask(self.consumer.beginning_offsets, partitions)

    def ends(self, partitions: Collection[TopicPartition]) -> Offsets:
        return self._ask(self.consumer.end_offsets, partitions)

    def _ask(self, offsets_of: Callable[..., Offsets], partitions: Collection[TopicPartition]) -> Offsets:
        """Each leader by itself, since the client answers for all or none. The rest become `unreadable`."""
        led = defaultdict(list)
        for partition in partitions:
            if topic := self.topics.get(partition.topic):
                led[topic.leaders.get(partition, NO_LEADER)].append(partition)
        led.pop(NO_LEADER, None)
        offsets: Offsets = {}
        for own in led.values():
            # kafka-python 3.0 raises KeyError when it knows the leaders of only some.
            with suppress(KafkaTimeoutError, KeyError):
                offsets |= offsets_of(own, _RETRY_MS if self.unreadable.issuperset(own) else REQUEST_MS)
        self.unreadable = self.unreadable.union(partitions).difference(offsets)
        return offsets

    def check_coordinator(self) -> None:
        """Without a coordinator, a poll returns nothing and raises nothing."""
        try:
            for partition in self.partitions[:1]:
                self.committed(partition)
        except KafkaTimeoutError:
            raise CoordinatorNotAvailableError from None

    def committed(self, partition: TopicPartition) -> tuple[int | None, Note]:
        """A commit counts for nothing if it was made for a topic that had just been replaced."""
        commit = self.consumer.committed(partition, metadata=True, timeout_ms=REQUEST_MS)
        note, topic_id = Note.parse(commit and commit.metadata), self.topics[partition.topic].id
        if not commit or (note.topic_id and topic_id and note.topic_id != topic_id):
            return None, Note(None, topic_id)
        return commit.offset, note

    def commit(self, offsets: Offsets, notes: Mapping[TopicPartition, Note]) -> None:
        commits = {p: OffsetAndMetadata(at, str(notes[p]), -1) for p, at in offsets.items()}
        if changed := {p: commit for p, commit in commits.items() if commit != self._committed.get(p)}:
            # After a rebalance the new owner reads these again, and the store drops the duplicates.
            with suppress(CommitFailedError, RebalanceInProgressError):
                self.consumer.commit(changed, timeout_ms=REQUEST_MS)
                self._committed |= changed

    def problem(self) -> str | None:
        """What can't be read, though the cluster answers."""
        missing = ", ".join(topic for topic in self._config.topics if topic not in self.topics)
        silent = names_of(self.unreadable)
        faults = (
            missing and f"the broker lists no topic {missing}",
            silent and f"can't read the partition {silent}: no leader answers",
            *(
                damage(p, offset, "a record batch seems corrupt")
                for p, offset in sorted(self.corrupt.items())
            ),
        )
        return "; ".join(filter(None, faults)) or None
