import threading

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition

from tests.support.checking import check, troubles
from tests.support.data import trace
from tests.support.running import running
from tests.support.topics import kafka_config, new_topic, produce
from tools.servers.process import free_port


def test_the_newest_records_are_read_matched_and_left_uncommitted(broker, tmp_path):
    topic = new_topic()
    newest = [trace(n, task="refunds", reference=None) for n in range(197)] + [b"{PRIVATE"] * 3
    produce(broker, topic, [b"an old fault"] * 50 + newest)
    benchmarks = "{a: {match: {task: refunds}, evaluators: {e: {type: match}}}, b: {match: {task: refund}}}"
    result = check(tmp_path, kafka_config(broker, topic) + f"benchmarks: {benchmarks}")
    assert result.exit_code == 0
    for line in (
        "ok    format: traces read: 197",
        f"warn  format: 3 of 200 can't be read (invalid_json); the first is {topic} partition 0 offset 247",
        "ok    benchmark a: matches 197 of 197 traces",
        "warn  benchmark a: e scores none of them (no_reference)",
        "warn  benchmark b: matches 0 of 197 traces",
    ):
        assert line in result.stdout
    assert "PRIVATE" not in result.output
    consumer = KafkaConsumer(bootstrap_servers=broker.address, group_id=topic)
    assert consumer.committed(TopicPartition(topic, 0)) is None
    consumer.close()


def test_a_foreign_format_fails_and_an_empty_topic_warns(broker, tmp_path):
    foreign, empty = new_topic(), new_topic()
    admin = KafkaAdminClient(bootstrap_servers=broker.address)
    admin.create_topics({empty: {"num_partitions": 3, "replication_factor": 1}})
    admin.close()
    produce(broker, foreign, [{"order": 7}] * 5)
    config = f"kafka: {{bootstrap_servers: '{broker.address}', topics: [{empty}, {foreign}]}}"
    status, found = troubles(tmp_path, config)
    assert status == 1
    assert [(f["result"], f["subject"]) for f in found] == [
        ("warning", f"topic {empty}"),
        ("failed", "format"),
    ]


def test_tombstones_are_told_and_are_no_fault_unless_there_is_nothing_else(broker, tmp_path):
    topic = new_topic()
    produce(broker, topic, [None] * 5)
    status, (found,) = troubles(tmp_path, kafka_config(broker, topic))
    assert (status, found["message"]) == (0, "all are tombstones, so its format is untested")
    produce(broker, topic, [trace(1)])
    result = check(tmp_path, kafka_config(broker, topic))
    assert (result.exit_code, "can't be read" in result.stdout) == (0, False)
    assert "tombstones passed over: 5" in result.stdout


def test_a_misspelt_topic_is_named_and_not_created(broker, tmp_path):
    topic = new_topic()
    produce(broker, topic, [trace(1)])
    for _ in range(2):
        status, (found,) = troubles(tmp_path, kafka_config(broker, topic + "s"))
        assert (status, found["message"]) == (1, f"the broker lists no such topic; the nearest is '{topic}'")


def test_a_broker_that_is_not_there_fails(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    status, (found,) = troubles(tmp_path, f"kafka: {{bootstrap_servers: '{address}'}}")
    assert (status, found["message"]) == (1, f"can't use {address}: no broker answers")


def test_waiting_for_a_broker_leaves_no_thread_behind():
    before = set(threading.enumerate())
    with running(f"kafka: {{bootstrap_servers: '127.0.0.1:{free_port()}'}}") as service:
        service.until(lambda status: "no broker answers" in "".join(status["problems"]))
    assert [t.name for t in set(threading.enumerate()) - before if "kafka" in t.name.lower()] == []
