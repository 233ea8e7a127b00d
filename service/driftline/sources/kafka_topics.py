"""The topics that are read: which partitions they have, and what the broker takes from them unread."""

import logging
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from kafka import TopicPartition
from kafka.errors import TopicAuthorizationFailedError

from driftline.clock import HOUR

log = logging.getLogger(__name__)

RESETS = ("recreated", "truncated")
NO_LEADER = -1


class Topic(NamedTuple):
    """`id` changes when a topic is deleted and made again. It is empty on brokers before 2.8."""

    id: str
    leaders: dict[TopicPartition, int]


def name_of(partition: TopicPartition) -> str:
    return f"{partition.topic}/{partition.partition}"


def names_of(partitions: Collection[TopicPartition]) -> str:
    return ", ".join(map(name_of, sorted(partitions)))


def position_of(partition: TopicPartition) -> str:
    """A record's position, less its offset."""
    return f"{partition.topic} partition {partition.partition} offset "


def damage(partition: TopicPartition, offset: int, sign: str) -> str:
    return (
        f"can't read past {position_of(partition)}{offset}: {sign}; make a sound replica its leader, "
        "or give up the damaged records with `kafka-delete-records.sh`"
    )


def describe(admin: Any, names: Sequence[str]) -> dict[str, Topic]:
    """Those of the topics that exist. Asking creates none."""
    topics = {}
    for found in admin.describe_topics(list(names)):
        name = found["name"]
        if found["error_code"] == TopicAuthorizationFailedError.errno:
            raise TopicAuthorizationFailedError(name)
        if leaders := {
            TopicPartition(name, p["partition_index"]): p["leader_id"] for p in found["partitions"]
        }:
            topics[name] = Topic(str(found.get("topic_id") or ""), dict(sorted(leaders.items())))
    return topics


class Losses:
    """`lost` counts, by topic, the offsets that the broker deleted before they were read. `resets` counts, by
    topic and cause, the times that offsets began again. Both have all their keys from the start."""

    def __init__(self, topics: Sequence[str]) -> None:
        self.lost = Counter(dict.fromkeys(topics, 0))
        self.resets = Counter({(topic, cause): 0 for topic in topics for cause in RESETS})
        self._latest: dict[tuple[str, str], tuple[float, str]] = {}

    def problems(self) -> list[str]:
        """For the status: the last hour's events, with the latest of each kind for a topic."""
        return [message for at, message in dict(self._latest).values() if time.monotonic() < at + HOUR]

    def expired(self, gaps: Mapping[TopicPartition, range], beginnings: Mapping[TopicPartition, int]) -> None:
        """Transactions and compaction leave gaps too, but after the partition's beginning."""
        for partition, gap in gaps.items():
            if lost := range(gap.start, min(gap.stop, beginnings[partition])):
                topic = partition.topic
                self.lost[topic] += len(lost)
                where = f"{position_of(partition)}{lost[0]} to {lost[-1]}"
                log.error("%d records expired before they were read: %s", len(lost), where)
                message = f"Kafka deleted {self.lost[topic]} records of {topic} before they were read"
                self._latest[topic, "expired"] = time.monotonic(), message

    def recreated(self, topic: str, unread: int) -> None:
        """`unread` is what the old topic was last seen to hold beyond the reader."""
        self.lost[topic] += unread
        lost = f"at least {unread} unread records are" if unread else "any that were unread are"
        self._reset(
            topic,
            "recreated",
            f"the topic {topic} was deleted and made again, and is read from its beginning; "
            f"of the old topic's records, {lost} lost",
        )

    def truncated(self, partition: TopicPartition, read: int, now: int) -> None:
        self._reset(
            partition.topic,
            "truncated",
            f"the broker has cut its log short of {position_of(partition)}{read}, which was read already; "
            f"reading goes on from offset {now}, and any records that were cut unread are lost",
        )

    def _reset(self, topic: str, cause: str, message: str) -> None:
        self.resets[topic, cause] += 1
        self._latest[topic, cause] = time.monotonic(), message
        log.error("%s", message)
