"""What Driftline relies on inside kafka-python. A failure here means that the library has changed."""

import socket
from contextlib import closing
from unittest.mock import create_autospec

import pytest
from kafka import KafkaConsumer
from kafka.net import KafkaNetClient

from driftline.sources.kafka_internals import CreatesNoTopic, finish_joining, request_rebalance

CHANGED = "kafka-python has changed: adapt sources/kafka_internals.py"


@pytest.fixture
def settings():
    """For a port where nothing listens. A client that is told the version asks no broker."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield {"bootstrap_servers": f"127.0.0.1:{unused.getsockname()[1]}", "api_version": (3, 0)}


@pytest.fixture
def consumer(settings):
    with closing(KafkaConsumer(group_id="g", enable_auto_commit=False, **settings)) as consumer:
        coordinator = getattr(consumer, "_coordinator", None)
        for name in ("rejoining", "rejoin_needed", "request_rejoin", "ensure_active_group"):
            assert hasattr(coordinator, name), f"no _coordinator.{name}; {CHANGED}"
        coordinator.rejoin_needed = False
        yield consumer


def test_a_consumer_can_be_made_to_rebalance(consumer):
    request_rebalance(consumer)
    assert consumer._coordinator.rejoin_needed, CHANGED


@pytest.mark.parametrize("joining", [False, True])
def test_only_a_join_that_has_begun_is_finished(consumer, joining):
    coordinator = consumer._coordinator
    coordinator.rejoining = joining
    coordinator.ensure_active_group = join = create_autospec(coordinator.ensure_active_group)
    finish_joining(consumer, 5)
    assert (coordinator.rejoin_needed, join.called) == (joining, joining), CHANGED


@pytest.mark.parametrize(("client", "creates"), [(CreatesNoTopic, False), (KafkaNetClient, True)])
def test_only_our_own_client_keeps_from_creating_topics(settings, client, creates):
    with closing(client(allow_auto_create_topics=False, **settings)) as made:
        made.cluster.set_topics(["t"])
        assert made.cluster.metadata_request().allow_auto_topic_creation == creates, CHANGED
