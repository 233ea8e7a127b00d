"""Polls of a bounded size. The client limits a fetch by its compressed bytes, and a poll by its records."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import CorruptRecordError, InvalidRecordError, KafkaError, UnknownError
from kafka.serializer import Deserializer

from driftline.sources.order import BATCH_RECORDS

POLL_BYTES = 4 * 2**20
_ALL_FETCHES_BYTES = 12 * 2**20
_LEFT_OUT = object()
READING = {
    "enable_auto_commit": False,
    "auto_offset_reset": "earliest",
    "isolation_level": "read_committed",
    "metrics_enabled": False,
}


def fetch_settings(partitions: int) -> dict[str, int]:
    """The client may keep a fetch of each partition, so they share one allowance."""
    return {
        "fetch_max_bytes": 2 * POLL_BYTES,
        "max_partition_fetch_bytes": min(POLL_BYTES, _ALL_FETCHES_BYTES // max(1, partitions)),
    }


def may_be_corruption(error: Exception) -> bool:
    """A batch's header is outside its checksum, so damage there trips the broker, or the client's parser."""
    if isinstance(error, KafkaError | OSError):
        return isinstance(error, CorruptRecordError | InvalidRecordError | UnknownError)
    return True


def find_corrupt(
    settings: Mapping[str, Any], offsets: Mapping[TopicPartition, int], timeout_ms: int
) -> dict[TopicPartition, int]:
    """Those at which a corrupt batch comes next. The client's error doesn't always say where it was."""
    corrupt = {}
    with closing(KafkaConsumer(**READING, **settings)) as consumer:
        for partition, offset in offsets.items():
            consumer.assign([partition])
            consumer.seek(partition, offset)
            try:
                consumer.poll(timeout_ms=timeout_ms, max_records=1)
            except Exception as error:
                if not may_be_corruption(error):
                    raise
                corrupt[partition] = offset
    return corrupt


class Poller(Deserializer):  # type: ignore[misc]
    """Give it to the consumer as its `value_deserializer`: that is where it sees a record's true size."""

    def __init__(self) -> None:
        self._records, self._size = 16, 0

    def deserialize(self, topic: str, headers: object, data: bytes | None) -> object:
        if self._size >= POLL_BYTES:
            return _LEFT_OUT
        self._size += len(data or b"")
        return data

    def poll(self, consumer: Any, timeout_ms: int, most: int | None) -> dict[TopicPartition, list[Any]]:
        """Up to POLL_BYTES and one more record. What a poll brings beyond that is fetched again."""
        self._size, taken = 0, {}
        polled = consumer.poll(timeout_ms=timeout_ms, max_records=most or self._records)
        for partition, messages in polled.items():
            kept = [message for message in messages if message.value is not _LEFT_OUT]
            if len(kept) < len(messages) and partition in consumer.assignment():
                consumer.seek(partition, messages[len(kept)].offset)
            if kept:
                taken[partition] = kept
        if count := sum(map(len, taken.values())):
            fitting = count * POLL_BYTES // (2 * self._size + 1)
            self._records = max(1, min(BATCH_RECORDS, 4 * self._records, fitting))
        return taken
