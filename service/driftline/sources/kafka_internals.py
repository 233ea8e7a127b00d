"""What kafka-python 3.0 has no documented way to do. Only this file reaches inside its clients."""

from typing import Any

from kafka.net import KafkaNetClient


class CreatesNoTopic(KafkaNetClient):  # type: ignore[misc]
    """The clients take `allow_auto_create_topics`, and never pass it on to their metadata requests."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.cluster.config["allow_auto_create_topics"] = False


def request_rebalance(consumer: Any) -> None:
    """`unsubscribe` can't stand in for this: a named member never leaves its group."""
    consumer._coordinator.request_rejoin()


def finish_joining(consumer: Any, timeout_ms: int) -> None:
    """When a poll times out in a rebalance that a new topic or partition began, the client forgets that it
    was joining, and never reads again. It also throws away an assignment that arrives between two polls,
    and starts another rebalance."""
    if consumer._coordinator.rejoining:
        request_rebalance(consumer)
        consumer._coordinator.ensure_active_group(timeout_ms=timeout_ms)
