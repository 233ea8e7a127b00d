"""Writes to the samples topic, and returns once every in-sync replica has the records."""

import logging
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from kafka import KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError, MessageSizeTooLargeError, RecordListTooLargeError
from kafka.net import KafkaNetClient
from kafka.partitioner import murmur2

from driftline.config import KafkaConfig
from driftline.errors import StoreError
from driftline.ingest.relay.envelope import Envelope
from driftline.sources.kafka_client import connection_settings, explain, sign_in

log = logging.getLogger(__name__)

MAX_ENVELOPE_BYTES = 1_000_000  # under a broker's default limit, however badly it compresses
REQUEST_MS = 30_000  # Event Hubs takes no less than 20 s
DELIVERY_MS = 35_000
PATIENCE_S = 4.0
REST_S = 2.0
_TOO_LARGE = (MessageSizeTooLargeError, RecordListTooLargeError)


class TopicWriter:
    """Thread safe. A write that raises StoreError may have reached the topic in part, or whole.

    It `creates` the topic where the broker allows that.
    """

    def __init__(self, config: KafkaConfig, environ: Mapping[str, str], *, creates: bool = True) -> None:
        self._topic, self._settings = config.samples_topic, connection_settings(config, environ)
        creates_none = self._settings.pop("kafka_client")
        self._client_type = KafkaNetClient if creates else creates_none
        self._codec = None if config.samples_compression == "none" else config.samples_compression
        self._producer: Any = None
        self._cluster: Any = None
        self._lock = threading.Lock()
        self._failed_at = 0.0
        self.problem: str | None = None

    def send(self, envelopes: Sequence[tuple[str, Envelope]]) -> list[int]:
        """Write each under its key. Return the indexes of those that are too large for the topic."""
        values = [msgspec.json.encode(envelope) for _, envelope in envelopes]
        fitting = [n for n, value in enumerate(values) if len(value) <= MAX_ENVELOPE_BYTES]
        refused = self._write([(envelopes[n][0].encode(), values[n]) for n in fitting])
        return sorted(set(range(len(values))).difference(fitting).union(fitting[n] for n in refused))

    def broadcast(self, envelope: Envelope) -> None:
        """To every partition that has a leader, since order holds only within one."""
        self._write([(None, msgspec.json.encode(envelope))])

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _write(self, records: list[tuple[bytes | None, bytes]]) -> list[int]:
        with self._lock:
            # Requests that queued behind a failure shouldn't each wait for one of their own.
            if self.problem and time.monotonic() < self._failed_at + REST_S:
                raise StoreError(self.problem)
            try:
                refused = self._attempt(records)
            except (KafkaError, OSError) as error:
                why = error if isinstance(error, _TopicError) else explain(error)
                self.problem = f"can't write to the topic {self._topic}: {why}"
                self._disconnect()
                self._failed_at = time.monotonic()
                raise StoreError(self.problem) from None
            if self.problem:
                log.info("writing to the topic %s again", self._topic)
            self.problem = None
            return refused

    def _attempt(self, records: list[tuple[bytes | None, bytes]]) -> list[int]:
        producer = self._producer = self._producer or self._connect()
        try:
            count = len(producer.partitions_for(self._topic))
        except KafkaError:
            sign_in(self._settings)
            raise _TopicError("the broker lists no such topic, or this user may not write to it") from None
        if not (led := self._led()):
            raise _TopicError("it has no leader")
        sent = [
            (n, partition, producer.send(self._topic, value, key, partition=partition))
            for n, (key, value) in enumerate(records)
            for partition in (led if key is None else [_place(key, count, led)])
        ]
        refused = []
        # Not `flush`, which can fail while a batch that was too large is being split.
        for n, partition, future in sent:
            try:
                self._await(partition, future)
            except _TOO_LARGE:
                refused.append(n)
        return refused

    def _led(self) -> list[int]:
        return sorted(self._cluster.available_partitions_for_topic(self._topic) or ())

    def _await(self, partition: int, future: Any) -> None:
        """A broker that is slow gets the whole timeout, and one that is gone does not."""
        while not future.is_done:
            with suppress(KafkaTimeoutError):
                future.get(PATIENCE_S)
            if not future.is_done:
                sign_in(self._settings)
                if partition not in self._led():
                    raise _TopicError(f"its partition {partition} has no leader")
        future.get()

    def _client(self, **settings: Any) -> Any:
        """The producer doesn't say which partitions have a leader, but the client under it does."""
        client = self._client_type(**settings)
        self._cluster = client.cluster
        return client

    def _connect(self) -> Any:
        sign_in(self._settings)
        return KafkaProducer(
            kafka_client=self._client,
            acks="all",
            # The store drops duplicates anyway, and one request at a time keeps the order.
            enable_idempotence=False,
            max_in_flight_requests_per_connection=1,
            compression_type=self._codec,
            max_request_size=1_040_000,  # Event Hubs hangs up on more than 1,046,528
            batch_size=2**19,
            linger_ms=5,
            max_block_ms=int(PATIENCE_S * 1000),
            request_timeout_ms=REQUEST_MS,
            delivery_timeout_ms=DELIVERY_MS,
            metrics_enabled=False,
            **self._settings,
        )

    def _disconnect(self) -> None:
        """In the background, and for longer than any record lives: a close that times out leaves the
        client's thread running."""
        if self._producer is not None:
            threading.Thread(target=self._producer.close, name="kafka-close", daemon=True).start()
        self._producer = None


def _place(key: bytes, count: int, led: list[int]) -> int:
    """Where Kafka's clients put the key, or another partition while that one has no leader."""
    number: int = murmur2(key) & 0x7FFFFFFF
    return number % count if number % count in led else led[number % len(led)]


class _TopicError(OSError):
    pass
