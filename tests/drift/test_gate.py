import pytest

from driftline.drift.detection.gate import Gate
from driftline.store.samples import Scored
from driftline.traces import SampleFacts


def fed(gate, *samples):
    """The ids that reach a detector. Each sample is its id and its facts."""
    scores = [Scored(n, 1.0, "", SampleFacts(name, **facts), 0.0) for n, (name, facts) in enumerate(samples)]
    return [item.mark.id for scored in scores for item in gate.offer(scored, 1.0)]


def test_a_prompt_is_a_repeat_for_an_hour():
    samples = [(f"at {time}", {"time": time, "prompt": "p"}) for time in (0, 3000, 3700)]
    samples += [("no text", {"time": 3701}), ("none again", {"time": 3702})]
    assert fed(Gate(), *samples) == ["at 0", "at 3700", "no text", "none again"]


def test_without_times_a_prompt_is_a_repeat_for_120_samples():
    gate = Gate()
    assert fed(gate, *((str(n), {"prompt": "p"}) for n in range(250))) == ["0", "121", "242"]
    assert gate.skipped == {"repeat": 247}


def test_one_turn_of_a_conversation_is_fed_once_it_is_quiet():
    turns = [(f"turn {n}", {"time": 60 * n, "conversation": "c", "rank": r}) for n, r in enumerate((5, 1, 9))]
    gate = Gate()
    assert fed(gate, *turns, ("soon", {"time": 300})) == ["soon"]
    assert fed(gate, ("later", {"time": 800}), ("turn 3", {"time": 900, "conversation": "c"})) == [
        "turn 1",
        "later",
    ]


def test_a_conversation_that_never_goes_quiet_is_fed_after_an_hour():
    turns = [(str(n), {"time": 300 * n, "conversation": "c", "rank": -n}) for n in range(30)]
    assert fed(Gate(), *turns) == ["12"]


def test_a_late_sample_feeds_nothing():
    gate = Gate()
    fed(gate, *((str(n), {"time": 100_000 + n}) for n in range(10)))
    assert fed(gate, ("late", {"time": 80_000}), ("in time", {"time": 90_000})) == ["in time"]


@pytest.mark.parametrize(
    ("facts", "starved"),
    [
        (lambda n: {"time": 30 * n, "conversation": "c"}, True),
        (lambda n: {"time": 30 * n, "prompt": "p"}, True),
        (lambda n: {"time": 30 * n, "prompt": str(n if n < 1500 else n % 3)}, True),
        (lambda n: {"time": 30 * n, "conversation": str(n // 60)}, False),
        (lambda n: {"time": 30 * n, "prompt": str(n % 5)}, False),
        (lambda n: {"time": n, "prompt": str(min(n, 1000))}, False),
        (
            lambda n: {
                "time": 600 * min(n, 1700) + n + 9000 * (n > 1997),
                "prompt": str(n * (not 1700 < n < 1998)),
            },
            False,
        ),
    ],
    ids=[
        "one conversation",
        "one prompt",
        "three of late",
        "long conversations",
        "five always",
        "a burst",
        "in thin traffic",
    ],
)
def test_it_is_starved_when_far_fewer_are_fed_than_is_usual(facts, starved):
    fed(gate := Gate(), *((str(n), facts(n)) for n in range(2000)))
    assert gate.is_starved(2000) == starved
