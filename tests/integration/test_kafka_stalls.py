"""Partitions that give nothing while the others do: behind a transaction, corrupt, or another service's."""

from contextlib import closing, contextmanager
from functools import partial

import pytest
from kafka import KafkaConsumer, KafkaProducer

from driftline.traces.requests import assembler
from tests.support.roles import Topics, sampler
from tests.support.running import running, sampled, score
from tests.traces.agents import request
from tests.traces.exports import as_protobuf, spans
from tools.servers.process import wait_for

ALL = "benchmarks: {b: {match: {}, sample: {per_hour: all}}}\n"
REQUESTS = """
benchmarks:
  b: {match: {}, unit: request, sample: {per_hour: all}, evaluators: {retrieved: {type: retrieved}}}
"""


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr("driftline.sources.kafka_group.MEASURE_EVERY_S", 0.1)
    monkeypatch.setattr("driftline.sources.kafka_group.POLL_MS", 100)


def unreadable(service):
    return [n for n in (0, 1) if service.metric("driftline_partition_unreadable", partition=str(n))]


def steps(service, count):
    """Wait for this many more of the source's measurements."""
    source, seen = service.app.kafka, []
    source.on_progress = seen.append
    wait_for(lambda: len(seen) >= count, "measurements")


def test_a_request_waits_for_its_spans_behind_a_transaction_but_not_for_ever(broker, monkeypatch):
    topics = Topics(broker, 2)

    @contextmanager
    def search_withheld(number):
        search, *rest = request(trace=number)
        monkeypatch.setattr(assembler, "WAIT_S", 3600)
        producer.begin_transaction()
        producer.send(topics.traces, as_protobuf(spans(search)), partition=1).get(30)
        topics.produce([as_protobuf(spans(*rest))])
        wait_for(lambda: service.app.kafka.joiner.waiting, "the other spans")
        wait_for(lambda: service.metric("driftline_consumer_lag", partition="1") == [1], "the open one's lag")
        monkeypatch.setattr(assembler, "WAIT_S", 0)
        yield
        producer.commit_transaction()

    with (
        running(topics.config + REQUESTS) as service,
        closing(KafkaProducer(bootstrap_servers=broker.address, transactional_id=topics.traces)) as producer,
    ):
        producer.init_transactions()
        with search_withheld(1):
            steps(service, 15)
            assert (sampled(status := service.status()), status["problems"]) == (0, [])
        status = service.until(lambda status: sampled(status) == 1 and not status["pending"])
        assert score(status, "b", "retrieved")["total"] == 1
        wait_for(topics.is_read, "the transaction's marker")
        with search_withheld(2):
            monkeypatch.setattr("driftline.sources.kafka_stalls.TRANSACTION_S", 0)
            (problem,) = service.until(lambda status: sampled(status) == 2)["problems"]
            assert f"an open transaction holds back {topics.traces}/1," in problem
            assert unreadable(service) == [1]
        service.until(lambda status: not status["problems"])
        assert unreadable(service) == []


def test_a_service_names_the_partitions_that_another_takes_and_a_sampler_does_not(broker, monkeypatch):
    topics = Topics(broker, 2)
    monkeypatch.setattr("driftline.sources.kafka_stalls.REBALANCE_S", 3600)
    monkeypatch.setattr(
        "driftline.sources.kafka_session.KafkaConsumer", partial(KafkaConsumer, heartbeat_interval_ms=200)
    )
    with running(topics.config + ALL) as service:
        with sampler(topics.config + ALL) as other:
            wait_for(lambda: len(other.metric("driftline_consumer_lag")) == 1, "a partition for the other")
            steps(service, 3)
            assert service.status()["problems"] == []
            monkeypatch.setattr("driftline.sources.kafka_stalls.REBALANCE_S", -3600)
            (problem,) = service.until(lambda status: status["problems"])["problems"]
            (taken,) = unreadable(service)
            assert f"another consumer in the group {topics.traces} takes {topics.traces}/{taken}," in problem
            assert other.metric("driftline_consumer_lag", partition=str(taken)) == [0]
            steps(other, 3)
            assert (other.status()["problems"], unreadable(other)) == ([], [])
        service.until(lambda status: not status["problems"])
