"""Metrics of a Kafka consumer."""

from driftline.metrics import names
from driftline.metrics.metric import Families
from driftline.sources.kafka_group import GroupMember
from driftline.sources.kafka_tombstones import Tombstones


def kafka_metrics(source: GroupMember, writable: bool = True) -> Families:
    yield names.KAFKA_UP.at(source.up and writable)
    yield names.CONSUMER_LAG.of(
        (*p, lag) for p, lag in dict(source.lag).items() if p not in source.unreadable
    )
    yield names.PARTITION_UNREADABLE.of((*partition, 1) for partition in source.unreadable)
    yield names.RECORDS_LOST.of(source.losses.lost.items())
    yield names.TOPIC_RESETS.of((*key, count) for key, count in source.losses.resets.items())


def tombstone_metrics(tombstones: Tombstones) -> Families:
    yield names.TOMBSTONES.of(dict(tombstones.counts).items())
