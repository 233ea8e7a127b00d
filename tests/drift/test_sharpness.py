import numpy as np
import pytest

from driftline.clock import DAY
from driftline.config import SERVED, BenchmarkConfig
from driftline.drift.detection.pace import EVERY, Pace
from driftline.drift.sharpness import sharpness_of
from driftline.traces import SampleFacts
from tests.support.data import START
from tools.study.rig import Rig

HISTORY, AFTER = 4000, 7000
JUDGED = {"e": {"type": "judge", "model": "judge", "rubric": "It is right."}}


def played(level=0.7, per_hour=120, history=HISTORY, probability=1.0):
    """A rig after its history, and the stream's facts and draws."""
    times = [START + 3600 * n / per_hour if per_hour else None for n in range(history + AFTER)]
    facts = [SampleFacts("", time=time, probability=probability) for time in times]
    rig, draws = Rig(), np.random.default_rng(0).random(len(facts))
    rig.play({SERVED: 1.0 * (draws < level)}, facts, history, step=500)
    return rig, facts, draws


def said(rig, pool=0, **config):
    return sharpness_of(rig.series[SERVED], BenchmarkConfig(evaluators=JUDGED, **config), pool)


@pytest.mark.parametrize(("level", "per_hour"), [(0.7, 120), (0.95, 120), (0.7, 8)])
def test_a_fall_is_found_by_the_time_that_was_said_and_not_far_sooner(level, per_hour):
    rig, facts, draws = played(level, per_hour)
    promise = said(rig)

    def alerts():
        return any(incident.severity != "none" for incident in rig.journal.open.values())

    found = rig.play({SERVED: 1.0 * (draws < level - promise.points / 100)}, facts, step=30, until=alerts)
    assert promise.points in (10, 20)
    assert promise.hours / 4 <= (found - HISTORY) / per_hour <= promise.hours


@pytest.mark.parametrize("unsampled", [0, 9], ids=["from the sample", "from all traffic"])
def test_a_nightly_batch_is_promised_no_sooner_than_its_nights_allow(unsampled):
    size, nights, rng = 300, 28, np.random.default_rng(0)
    levels = np.repeat([0.9] * nights + [0.8] * 30, size)
    facts = [
        SampleFacts("", time=START + n // size * DAY + n % size, unsampled={"e": (unsampled, passed)})
        for n, passed in enumerate(rng.binomial(unsampled, levels).tolist())
    ]
    rig, values = Rig(), {SERVED: 1.0 * (rng.random(len(levels)) < levels)}
    rig.play(values, facts, nights * size, step=size)
    promise = said(rig)
    found = rig.play(values, facts, step=size, until=lambda: rig.tickets)
    assert promise.points == 10 and promise.hours / 4 <= 24 * (found / size - nights) <= promise.hours


def test_the_advice_is_what_the_config_lacks():
    rig, *_ = played(probability=0.2)
    assert [line.split()[:3] for line in said(rig).advice] == [
        ["Name", "the", "`served`"],
        ["Add", "a", "control,"],
        ["Raise", "`sample.per_hour`:", "the"],
    ]
    complete = {"served": "prod", "controls": ["pinned"], "sample": {"per_hour": "all"}}
    assert said(rig, 3000, **complete).advice == []
    assert said(rig, 3000, **complete).summary.endswith(
        "the served model's loss of 10 points in about 3 hours"
    )
    small = said(rig, 200, **complete, anchors={"size": 200})
    assert small.served_hours is None and "anchors.pool" in small.advice[0]


def test_nothing_is_promised_that_is_not_known():
    assert said(played(history=100)[0]).summary == "too few scores yet to tell"
    assert said(played(level=0.03)[0]).points is None
    untimed = said(played(per_hour=None)[0])
    assert (
        untimed.hours is None
        and untimed.summary == f"{untimed.points:.0f} points in about {untimed.samples:,} samples"
    )


def test_a_busy_day_and_a_misdated_trace_leave_the_pace_slow():
    pace, times = Pace(), []
    for gap in [360] * 1700 + [30] * 2880:
        times.append((times[-1] if times else START) + gap)
        if len(times) % EVERY == 0:
            pace.add(len(times), [*times[-EVERY:-1], 2 * START])
    assert 10 < pace.per_hour < 40
