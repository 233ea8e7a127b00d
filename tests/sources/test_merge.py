"""One consumer's partitions, merged by time. The broker is simulated, as lists."""

import random

import pytest
from kafka import TopicPartition

from driftline.sources.merge import LINGER_S, STALLED_S, Merge, Read
from driftline.sources.order import LONGEST_WAIT_S
from driftline.traces import Record, Trace

LIMIT, SIZE = 2_000_000, 4000


class Consumer:
    """Each partition is a list of (true time, time in the trace)."""

    def __init__(self, partitions):
        self.now, self.most = 100.0, 0
        self.unread = {TopicPartition("t", n): list(times) for n, times in enumerate(partitions)}
        self.merge = Merge(lambda: self.now, LIMIT)

    def behind(self):
        return {partition for partition, times in self.unread.items() if times}

    def step(self, stalled=(), after=0.01):
        """One fetch, and the true times of what is then released."""
        self.now += after
        wanted, got = self.behind() - self.merge.ahead(self.unread, self.behind()), []
        for partition in sorted(p for p in wanted if p.partition not in stalled):
            fetched, self.unread[partition] = self.unread[partition][:20], self.unread[partition][20:]
            got.append(partition)
            records = [Record(Trace((), time=given), "", true) for true, given in fetched]
            self.merge.add(partition, [Read(record, SIZE, partition) for record in records])
        self.merge.polled(after, wanted, got)
        self.most = max(self.most, sum(held.size for held in self.merge.held))
        return [held.item.record.arrived for held in self.merge.release(self.unread, self.behind())]

    def drain(self):
        released = []
        while self.behind() or self.merge.held:
            released += self.step()
        return released


def dealt(count, shares, misdated=lambda rng, time: time):
    rng, partitions = random.Random(3), [[] for _ in shares]
    for time in range(1_000_000, 1_000_000 + count):
        rng.choices(partitions, shares)[0].append((time, misdated(rng, time)))
    return partitions


@pytest.mark.parametrize("shares", [[1], [1] * 6, [90, 9, 1, 0], [1] * 12])
def test_a_backlog_leaves_in_time_order_within_the_limit(shares):
    consumer = Consumer(dealt(3000, shares))
    assert consumer.drain() == list(range(1_000_000, 1_003_000))
    assert consumer.most <= LIMIT


@pytest.mark.parametrize("error", [2 * 86400, 2000, -900_000])
def test_wrong_times_hold_up_nothing_and_leave_the_rest_nearly_in_order(error):
    partitions = dealt(6000, [3, 2, 1], lambda rng, time: time + error * (rng.random() < 0.1))
    right = {true for times in partitions for true, given in times if true == given}
    consumer = Consumer(partitions)
    released = consumer.drain()
    assert (len(set(released)), consumer.most <= LIMIT) == (6000, True)
    in_order = [time for time in released if time in right]
    misplaced = sum(abs(a - b) > 300 for a, b in zip(in_order, sorted(in_order), strict=True))
    assert misplaced < len(right) / 100


def test_a_partition_that_gives_nothing_is_soon_not_waited_for():
    consumer = Consumer(dealt(30, [1, 1]))
    assert consumer.step(stalled=[1]) == []
    assert consumer.step(stalled=[1], after=STALLED_S) != []
    assert not consumer.merge.held


def test_a_partition_far_behind_holds_up_the_rest_only_so_long():
    consumer = Consumer([[(time, time) for time in range(1, 1000)], [(9e6, 9e6)]])
    assert 9e6 not in consumer.step()
    assert 9e6 in consumer.step(after=LONGEST_WAIT_S)


def test_live_traffic_waits_a_moment_for_partitions_that_seem_idle():
    consumer = Consumer([[], [], []])
    consumer.step()
    first, second, _ = consumer.unread.values()
    first += [(20, 20), (9e9, 9e9)]
    assert consumer.step() == []
    second.append((10, 10))
    assert consumer.step() == []
    assert consumer.step(after=LINGER_S) == [10, 20, 9e9]
