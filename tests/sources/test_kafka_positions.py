"""The arithmetic of lag and losses, with no broker."""

import pytest
from kafka import TopicPartition

from driftline.sources.kafka_positions import Positions
from driftline.sources.kafka_topics import Losses

P = TopicPartition("t", 0)


@pytest.fixture
def losses():
    return Losses(["t"])


@pytest.fixture
def at(losses):
    """Read to 40 of 100."""
    at = Positions(losses)
    at.begin({P: 0}, ())
    at.advance(P, 0, 40)
    at.ends[P] = 100
    return at


def test_lag_counts_what_waits_for_its_turn_and_what_an_open_transaction_holds(at):
    at.written[P] = 110
    assert (at.deliver({P: 30}), at.lag) == ({P: 30}, {P: 80})


@pytest.mark.parametrize(("beginning", "lost"), [(0, 0), (50, 10), (70, 20)])
def test_a_jump_is_a_loss_only_as_far_as_the_partitions_beginning(at, losses, beginning, lost):
    assert not at.advance(P, 60, 61)
    at.count_expired({P: beginning})
    assert (losses.lost["t"], at.gaps) == (lost, {})


@pytest.mark.parametrize(("revoked", "lost"), [((), 60), ([P], 0)])
def test_a_recreated_topic_took_what_was_unread_unless_another_member_had_it(at, losses, revoked, lost):
    at.deliver({})
    at.settle([])
    at.begin({}, revoked)
    at.settle(["t"])
    assert (losses.lost["t"], losses.resets["t", "recreated"]) == (lost, 1)
