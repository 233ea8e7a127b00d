"""Reads the newest records of each topic. It joins no group, commits nothing and creates no topic."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from kafka.errors import KafkaError

from driftline.cli.checks.finding import Finding
from driftline.cli.checks.traces import check_format, check_matches
from driftline.config import Config, KafkaConfig
from driftline.config.base import nearest
from driftline.errors import ConfigError
from driftline.reports import words
from driftline.sources.kafka_client import connection_settings, diagnose, sign_in
from driftline.sources.kafka_framing import decode_record
from driftline.sources.kafka_tombstones import is_tombstone
from driftline.sources.kafka_topics import NO_LEADER, Topic, describe, position_of
from driftline.traces import Joiner, Record

RECORDS = 200
WAIT_MS = 10_000


def check_kafka(config: Config, kafka: KafkaConfig, environ: Mapping[str, str]) -> Iterator[Finding]:
    where = ", ".join(kafka.bootstrap_servers)
    try:
        settings = connection_settings(kafka, environ)
    except ConfigError as error:
        yield Finding("failed", "kafka", str(error), "put that right where Driftline runs")
        return
    try:
        sign_in(settings)
        consumer = KafkaConsumer(
            group_id=kafka.group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            request_timeout_ms=WAIT_MS,
            **settings,
        )
        with closing(consumer), closing(KafkaAdminClient(request_timeout_ms=WAIT_MS, **settings)) as admin:
            known = consumer.topics()
            yield Finding("ok", "kafka", f"connected to {where}")
            topics = describe(admin, sorted(known.intersection(kafka.topics)))
            yield from _check_topics(config, kafka, consumer, known, topics)
    except (KafkaError, OSError) as error:
        fault = diagnose(error)
        yield Finding("failed", "kafka", f"can't use {where}: {fault.what}", fault.fix)


def _check_topics(
    config: Config, kafka: KafkaConfig, consumer: Any, known: set[str], topics: Mapping[str, Topic]
) -> Iterator[Finding]:
    # One for all topics: OpenTelemetry puts a call in one, and its text in another.
    joiner = Joiner()
    joiner.units = {"call", *config.units}
    records: list[Record] = []
    any_read = False
    for topic in kafka.topics:
        subject = f"topic {topic}"
        if topic not in topics:
            hint = f"; {nearest(topic, sorted(known)).partition(' (')[0]}" if known else ""
            fix = "correct kafka.topics, create the topic, or allow this user to Describe and Read it"
            yield Finding("failed", subject, f"the broker lists no such topic{hint}", fix)
        elif leaderless := _leaderless(topics[topic]):
            yield Finding("failed", subject, f"partition {leaderless} has no leader", "bring its broker back")
        elif messages := _newest(consumer, topic):
            age = words.duration(time.time() - max(message.timestamp for message in messages) / 1000)
            yield Finding("ok", subject, f"read {len(messages)} records; the newest is {age} old")
            valued = [message for message in messages if not is_tombstone(message)]
            any_read |= bool(valued)
            if not valued:
                fix = "unless keys are being deleted, check its producer's serializer"
                yield Finding("warning", subject, "all are tombstones, so its format is untested", fix)
            elif tombstones := len(messages) - len(valued):
                yield Finding("ok", subject, f"tombstones passed over: {tombstones}")
            for m in valued:
                position = f"{position_of(TopicPartition(topic, m.partition))}{m.offset}"
                records += decode_record(m.value, position, m.timestamp / 1000, joiner)
        else:
            fix = "have the application write a trace to it, and check again"
            yield Finding("warning", subject, "it is empty, so its format is untested", fix)
    records += joiner.flush()
    if any_read:
        yield from check_format([record for record in records if record.unit != "request"])
        yield from check_matches(config, records)


def _leaderless(topic: Topic) -> str:
    return ", ".join(str(each.partition) for each, leader in topic.leaders.items() if leader == NO_LEADER)


def _newest(consumer: Any, topic: str) -> list[Any]:
    partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
    consumer.assign(partitions)
    consumer.committed(partitions[0], timeout_ms=WAIT_MS)  # fails if the group is denied
    starts = consumer.beginning_offsets(partitions, timeout_ms=WAIT_MS)
    ends = consumer.end_offsets(partitions, timeout_ms=WAIT_MS)
    for partition in partitions:
        consumer.seek(
            partition, max(starts[partition], ends[partition] - max(10, RECORDS // len(partitions)))
        )
    messages, deadline = [], time.monotonic() + WAIT_MS / 1000
    while time.monotonic() < deadline and any(consumer.position(p) < ends[p] for p in partitions):
        for partition, batch in consumer.poll(timeout_ms=500).items():
            messages += [message for message in batch if message.offset < ends[partition]]
    return messages
