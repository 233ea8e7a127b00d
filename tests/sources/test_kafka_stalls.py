"""How long a partition may give nothing before it is named."""

from itertools import count

import pytest
from kafka import TopicPartition

from driftline.config import KafkaConfig
from driftline.sources.kafka_positions import Positions
from driftline.sources.kafka_stalls import Stalls
from driftline.sources.kafka_topics import Losses

P = TopicPartition("t", 0)


def measurements_until_named(end=5, written=5, wanted=(P,), got=(), elsewhere=(), every=2):
    stalls, at = Stalls(KafkaConfig(), count(0, every).__next__), Positions(Losses(["t"]))
    at.read, at.ends, at.written = {P: 5}, {P: end}, {P: written}
    for number in range(1, 200):
        stalls.polled(wanted, got)
        stalls.measure(at, [P], elsewhere)
        if stalls.overdue:
            return number
    return None


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        pytest.param({}, None, id="idle"),
        pytest.param({"written": 9}, 61, id="one transaction"),
        pytest.param({"written": 9, "got": [P]}, None, id="transactions that commit"),
        pytest.param({"end": 9}, 16, id="silent"),
        pytest.param({"end": 9, "written": 12, "wanted": []}, None, id="paused in a backlog"),
        pytest.param({"end": 9, "got": [TopicPartition("t", 1)]}, None, id="waiting its turn"),
        pytest.param({"elsewhere": [P]}, 16, id="taken"),
        pytest.param({"elsewhere": [P], "every": 600}, 7, id="the reader was held up"),
    ],
)
def test_only_a_lasting_stall_is_named(case, expected):
    assert measurements_until_named(**case) == expected
