"""One broker of two goes away, with the only replica of some partitions."""

import signal
from contextlib import ExitStack

import pytest
from kafka import TopicPartition

from tests.support.checking import troubles
from tests.support.data import json_lines, trace
from tests.support.roles import Topics, sampler, scorer
from tests.support.running import running, sampled
from tools.servers.kafka import Kafka
from tools.servers.process import wait_for

ALL = "benchmarks: {b: {match: {}, sample: {per_hour: all}}}\n"


@pytest.fixture
def peer(broker, tmp_path):
    topics = Topics(broker)
    topics.is_read()  # so that the groups' offsets are kept on the broker that stays
    kafka = Kafka(tmp_path, joins=broker).start()
    yield kafka
    kafka.process.send_signal(signal.SIGCONT)
    kafka.stop()


def placed(broker, traces, samples):
    """Topics with one partition on each of these brokers."""
    topics = Topics(broker, len(traces), create=False)
    with topics.admin() as admin:
        for name, leaders in {topics.traces: traces, topics.samples: samples}.items():
            replicas = {number: [leader.id] for number, leader in enumerate(leaders)}
            admin.create_topics({name: {"assignments": replicas}}, wait_for_metadata=True)
    return topics


def commits(topics, group, expected):
    def committed():
        offsets = admin.list_group_offsets([group])[group]
        return [getattr(offsets.get(TopicPartition(topics.traces, n)), "offset", None) for n in range(2)]

    with topics.admin() as admin:
        wait_for(lambda: committed() == expected, "the commit")


def lacks(service, topic, partition):
    problem = f"can't read the partition {topic}/{partition}: no leader answers"
    status = service.until(lambda status: problem in status["problems"])
    assert service.metric("driftline_partition_unreadable", topic=topic, partition=str(partition)) == [1]
    assert service.metric("driftline_consumer_lag", partition=str(partition)) == []
    return status


def test_a_partition_without_a_leader_holds_up_no_other(broker, peer, tmp_path):
    topics = placed(broker, [broker, peer], [peer, broker])  # the benchmark's samples go to the first
    config, name = topics.config + ALL, topics.traces
    topics.produce(map(trace, range(20)))
    with topics.admin() as admin:
        admin.delete_records({TopicPartition(name, 1): 2})  # before any group began, so no loss
    with ExitStack() as stack:
        whole = stack.enter_context(running(config.replace("group: ", "group: whole-")))
        front = stack.enter_context(sampler(config))
        back = stack.enter_context(scorer(config, tmp_path / "scorer"))
        for one in (whole, back):
            one.until(lambda status: sampled(status) == 18)
        for group in (name, f"whole-{name}"):
            commits(topics, group, [10, 10])
        peer.stop()
        late = stack.enter_context(running(config.replace("group: ", "group: late-")))
        topics.produce(map(trace, range(20, 30)), lambda n: 0)
        for one, count in ((whole, 28), (back, 28), (late, 20)):
            one.until(lambda status, count=count: sampled(status) == count)
        for group, offsets in {name: [20, 10], f"whole-{name}": [20, 10], f"late-{name}": [20, None]}.items():
            commits(topics, group, offsets)
        assert lacks(whole, name, 1)["conditions"]["b"]["state"] == "blind"
        lacks(front, name, 1)
        lacks(back, topics.samples, 0)
        lacks(late, name, 1)
        assert late.metric("driftline_catching_up") == [1]
        assert "partition 1 has no leader" in str(troubles(tmp_path, config))

        peer.start()
        whole.until(lambda status: not status["problems"])
        topics.produce(map(trace, range(30, 40)))
        for one in (whole, late, back):
            one.until(lambda status: sampled(status) == 38 and not status["problems"])
            assert one.metric("driftline_partition_unreadable") == []
        for one in (whole, late, front):
            assert one.metric("driftline_traces_total") == [38]
            assert one.metric("driftline_records_lost_total") == [0]
        wait_for(lambda: late.metric("driftline_catching_up") == [0], "the end of the backlog")


@pytest.mark.long
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_leader_that_goes_without_a_word(broker, peer, tmp_path, how):
    topics = placed(broker, [broker, peer], [peer])
    config = topics.config + ALL
    topics.produce(map(trace, range(20)))
    with (
        running(config.replace("group: ", "group: whole-")) as whole,
        sampler(config) as front,
        scorer(config, tmp_path / "scorer") as back,
    ):
        for one in (whole, back):
            one.until(lambda status: sampled(status) == 20)
        peer.process.send_signal(how)
        lacks(whole, topics.traces, 1)
        lacks(back, topics.samples, 0)
        assert back.metric("driftline_kafka_up") == [0]
        topics.produce(map(trace, range(20, 30)), lambda n: 0)
        whole.until(lambda status: sampled(status) == 30)
        front.until(lambda status: any("has no leader" in problem for problem in status["problems"]))
        assert front.http.post("/api/v1/traces", content=json_lines([trace(30)])).status_code == 503
        peer.start() if how == signal.SIGKILL else peer.process.send_signal(signal.SIGCONT)
        back.until(lambda status: sampled(status) >= 30 and not status["problems"])


@pytest.mark.long
def test_a_group_without_a_coordinator_does_not_look_healthy(tmp_path):
    # As when the offsets' broker is down: this cluster is too small to make their topic.
    with (
        Kafka(tmp_path, settings={"offsets.topic.replication.factor": 3}) as lone,
        running(Topics(lone).config + ALL) as service,
    ):
        status = service.until(lambda status: status["problems"] != ["not connected yet"])
        assert "the group has no coordinator" in "".join(status["problems"])
        assert service.metric("driftline_kafka_up") == [0]
