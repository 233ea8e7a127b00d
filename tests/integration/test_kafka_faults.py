"""The quick Kafka faults. Those that stop the broker or kill a process are in chaos/."""

import json
import threading
import time
from contextlib import ExitStack, closing

import pytest
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from driftline.traces.limits import MAX_RECORD_BYTES
from tests.support.checking import troubles
from tests.support.data import trace
from tests.support.roles import Topics, sampler, scorer, stored
from tests.support.running import running, sampled
from tools.servers.process import wait_for

ALL = "benchmarks: {b: {match: {}, sample: {per_hour: all}, evaluators: {e: {type: match}}}}\n"


def traces(first, stop):
    return [trace(n) for n in range(first, stop)]


def read(topics):
    wait_for(topics.is_read, "the group's offsets", every=0.3)


def ids(folder):
    return sorted(int(facts["trace_id"][1:]) for _, facts, *_ in stored(folder).values())


def test_an_open_transaction_is_lag_and_an_aborted_one_is_neither_read_nor_lost(broker, tmp_path):
    topics = Topics(broker)
    with (
        running(topics.config + ALL, tmp_path) as service,
        closing(KafkaProducer(bootstrap_servers=broker.address, transactional_id=topics.traces)) as producer,
    ):
        producer.init_transactions()
        for number in range(4):
            producer.begin_transaction()
            for sent in traces(number * 10, number * 10 + 10):
                producer.send(topics.traces, json.dumps(sent).encode())
            producer.flush()
            if number == 3:
                wait_for(lambda: service.metric("driftline_consumer_lag") == [10], "the open one's lag", 30)
            producer.abort_transaction() if number % 2 else producer.commit_transaction()
        read(topics)
        assert service.metric("driftline_consumer_lag") == [0]
        assert service.metric("driftline_records_lost_total") == [0]
    assert ids(tmp_path) == [*range(10), *range(20, 30)]


def test_expired_records_are_counted_and_expired_offsets_store_nothing_twice(broker, tmp_path, caplog):
    topics = Topics(broker)
    config, partition = topics.config + ALL, TopicPartition(topics.traces, 0)
    topics.produce(traces(0, 10))
    with running(config, tmp_path):
        read(topics)
    topics.produce(traces(10, 50))
    with topics.admin() as admin:
        admin.delete_records({partition: 35})
    with running(config, tmp_path) as service:
        read(topics)
        assert service.metric("driftline_records_lost_total", topic=topics.traces) == [25]
        assert service.status()["problems"] == [
            f"Kafka deleted 25 records of {topics.traces} before they were read"
        ]
    assert (
        f"25 records expired before they were read: {topics.traces} partition 0 offset 10 to 34"
        in caplog.text
    )
    # To its member, a group whose offsets have expired is a new one.
    with running(config.replace("group: ", "group: expired-"), tmp_path) as service:
        service.until(lambda status: status["traces"]["duplicates"] == 15)
        assert service.metric("driftline_records_lost_total") == [0]
    assert ids(tmp_path) == [*range(10), *range(35, 50)]


def test_a_record_at_the_size_limit_is_read_and_one_past_it_is_counted(broker, tmp_path, caplog):
    def sized(n, size):
        bare = json.dumps(trace(n)).encode()
        return bare[:-1] + b" " * (size - len(bare)) + b"}"

    topics = Topics(broker)
    topics.produce([sized(0, MAX_RECORD_BYTES), sized(1, MAX_RECORD_BYTES + 1), trace(2)])
    with running(topics.config + ALL, tmp_path) as service:
        read(topics)
        assert service.metric("driftline_rejected_total", reason="too_large") == [1]
    assert "offset 1 (too_large)" in caplog.text
    assert ids(tmp_path) == [0, 2]


@pytest.mark.long
def test_a_rebalance_in_the_middle_of_a_batch(broker, tmp_path, monkeypatch):
    topics = Topics(broker, 2)
    config, begun, go_on = topics.config + ALL, threading.Event(), threading.Event()
    with ExitStack() as stack:
        first = stack.enter_context(sampler(config))
        stack.callback(go_on.set)
        write = first.app.sink.write

        def stalled(batch):
            begun.set()
            go_on.wait(90)
            return write(batch)

        monkeypatch.setattr(first.app.sink, "write", stalled)
        topics.produce(traces(0, 100))
        assert begun.wait(90)
        second = stack.enter_context(sampler(config))
        with topics.admin() as admin:
            wait_for(
                lambda: admin.describe_groups([topics.traces])[topics.traces]["group_state"] != "Stable",
                "the rebalance",
            )
        go_on.set()
        wait_for(lambda: len(second.metric("driftline_consumer_lag")) == 1, "a partition for the second")
        topics.produce(traces(100, 200))
        (status,) = topics.drain(stack.enter_context(scorer(config, tmp_path)))
        assert second.status()["traces"]["read"] >= 50
    assert sampled(status) == 200
    assert ids(tmp_path) == list(range(200))


def test_a_topic_that_appears_is_read_though_a_poll_ends_in_the_rebalance(broker, monkeypatch):
    poll = KafkaConsumer.poll
    monkeypatch.setattr(
        KafkaConsumer, "poll", lambda self, timeout_ms, **more: time.sleep(0.02) or poll(self, 1, **more)
    )
    topics = Topics(broker, create=False)
    with running(topics.config + ALL) as service:
        with topics.admin() as admin:
            wait_for(lambda: any(g["group_id"] == topics.traces for g in admin.list_groups()), "its group")
        topics.produce(traces(0, 3))  # the broker creates the topic
        service.until(lambda status: sampled(status) == 3)


@pytest.mark.long
def test_partitions_that_are_added_are_read_from_their_beginning(broker, tmp_path):
    topics = Topics(broker)
    with sampler(topics.config + ALL) as front, scorer(topics.config + ALL, tmp_path) as back:
        topics.produce(traces(0, 10))
        back.until(lambda status: sampled(status) == 10)
        with topics.admin() as admin:
            admin.create_partitions({topics.traces: 3, topics.samples: 4})
        topics.count = 3
        topics.produce(traces(10, 40))
        back.until(lambda status: sampled(status) == 40)
        assert len(front.metric("driftline_consumer_lag")) == 3
        wait_for(lambda: len(back.metric("driftline_consumer_lag")) == 4, "the scorer's partitions")
    assert ids(tmp_path) == list(range(40))


def test_partitions_that_were_added_during_a_quick_restart_are_read(broker, tmp_path):
    topics = Topics(broker)
    with running(topics.config + ALL, tmp_path) as service:
        wait_for(lambda: service.metric("driftline_consumer_lag") == [0], "its partition")
    with topics.admin() as admin:
        admin.create_partitions({topics.traces: 2})
    with running(topics.config + ALL, tmp_path) as service:
        wait_for(lambda: service.metric("driftline_consumer_lag") == [0, 0], "both partitions", 30)


def test_framed_values_are_read_and_avro_is_named(broker, tmp_path, caplog):
    topics, frame = Topics(broker), b"\0" + (266).to_bytes(4)
    topics.produce([frame + json.dumps(trace(1)).encode(), frame + b"\x04t2\x06Why\x06yes"])
    with running(topics.config + ALL) as service:
        service.until(lambda status: sampled(status) == status["traces"]["rejected"] == 1)
        assert service.metric("driftline_rejected_total", reason="unknown_schema") == [1]
    assert "offset 1 (unknown_schema): framed by a Schema Registry, with schema 266" in caplog.text
    assert "Schema Registry" in str(troubles(tmp_path, topics.config + ALL))


def test_samples_are_written_with_a_codec_and_timeouts_that_event_hubs_takes(broker):
    topics = Topics(broker)
    with sampler(topics.config + ALL) as front:
        front.post(traces(0, 5))
        settings = front.app.writer._producer.config
    assert (len(topics.envelopes()), settings["compression_type"]) == (5, "gzip")
    assert settings["request_timeout_ms"] > 20_000
    assert max(settings["connections_max_idle_ms"], settings["metadata_max_age_ms"]) < 240_000
    assert settings["max_request_size"] < 1_046_528
