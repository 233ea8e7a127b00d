"""Traffic that nobody planned for, over HTTP: a jump, wrong times, endless labels, and a model that hangs."""

import random
import threading

import pytest
from prometheus_client.parser import text_string_to_metric_families

from driftline.clock import DAY, HOUR
from driftline.config import parse_config
from driftline.ingest.sampling import MAX_AUTOMATIC_BENCHMARKS
from tests.support.data import START, trace
from tests.support.running import Service, running, sampled, score
from tests.support.scripted import Scripted
from tests.support.series import series_limit

CONFIG = "benchmarks: {b: {match: {}, slices: [plan], evaluators: {right: {type: match}}}}"


def steady(first, count, start, seconds, **fields):
    """Nine in ten are right."""
    rng = random.Random(first)
    return [
        trace(first + n, rng.random() < 0.9, time=start + seconds * n / count) | fields for n in range(count)
    ]


def series_of(service):
    return sum(len(f.samples) for f in text_string_to_metric_families(service.http.get("/metrics").text))


def test_a_hundredfold_jump_is_counted_in_full_and_sampled_within_the_budget(tmp_path):
    with running(CONFIG, tmp_path) as service:
        sent, kept = 0, []
        for half_hour, count in enumerate([120] * 4 + [12_000] * 2 + [120] * 3):
            before = sampled(service.idle())
            sent += service.post(steady(sent, count, START + half_hour * HOUR / 2, HOUR / 2))["accepted"]
            kept.append(sampled(service.idle()) - before)
        assert service.metric("driftline_traces_total") == [sent] == [24_840]
        assert sum(service.metric("driftline_rule_checks_total")) == sent
        assert service.idle()["benchmarks"]["b"]["incidents"] == []
    assert max(kept) <= 3 * 60
    assert kept[5] == pytest.approx(60, rel=0.35) == kept[-1]


@pytest.mark.parametrize(
    ("moment", "late"),
    [(START - 30 * DAY, 20), (1, 20), (START + 30 * DAY, 0), (START + 900 * DAY, 0), (None, 0)],
    ids=["late", "1970", "early", "years early", "absent"],
)
def test_wrong_times_are_scored_and_do_not_blind_the_detector(tmp_path, caplog, moment, late):
    config = CONFIG.replace("match: {},", "match: {}, sample: {per_hour: 3600},")
    with running(config, tmp_path, clock=lambda: START + 2 * HOUR) as service:
        service.post(steady(0, 200, START, HOUR))
        service.post(steady(200, 20, 0, 0, time=moment))
        service.post(steady(220, 100, START + HOUR, HOUR / 2))
        status = service.idle()
        assert (score(status, "b", "right")["scored"], status["benchmarks"]["b"]["incidents"]) == (320, [])
        assert sum(service.metric("driftline_detector_skipped_total", reason="late")) == late
        assert caplog.text.count("have no time") == (moment is None)
        assert caplog.text.count("dated over an hour ahead") == ((moment or 0) > START)
        service.post(steady(320, 40, START + 1.5 * HOUR, HOUR / 4, output="no"))
        assert [incident["state"] for incident in service.idle()["benchmarks"]["b"]["incidents"]] == ["open"]


def test_an_endpoint_that_hangs_for_an_hour_of_traffic_holds_up_nothing_else(tmp_path):
    """The hour is on the service's clock. Its calls really hang, until their timeout."""
    back, now = threading.Event(), START
    with Scripted(lambda request: back.wait(280) and "yes") as control:
        config = CONFIG.replace("match: {},", "match: {}, sample: {per_hour: all}, controls: [c],")
        config += (
            f"\nmodels: {{c: {{base_url: '{control.url}', model: c, timeout: 3s, retries: 0, pin: false}}}}"
        )
        with running(config, tmp_path, clock=lambda: now) as service:
            service.post(steady(0, 10, now, 300))
            service.until(lambda status: any("c is down: timeout" in p for p in status["problems"]))
            for step in range(1, 12):
                now += 300
                service.post(steady(10 * step, 10, now, 300))
            service.until(lambda status: score(status, "b", "right")["scored"] == 120)
            assert service.metric("driftline_model_up") == [0]
            waiting = service.metric("driftline_backlog")[0]
            assert service.http.get("/readyz").is_success
            back.set()
            replayed = score(service.idle(), "b", "right", "c")
            assert service.metric("driftline_model_up") == [1]
    # A call that times out before the endpoint counts as down is unscored.
    assert (replayed["scored"], replayed["unscored_reasons"]) == (waiting, {"timeout": 120 - waiting})
    assert waiting >= 116


def labelled(field, first, count):
    rng = random.Random(first)
    names = ("".join(rng.choices("bcdfghjklmnpqrstvwxz", k=12)) for _ in range(count))
    return [trace(n, every=0.02) | {field: name} for n, name in enumerate(names, first)]


def assert_bounded(service, field, config, count):
    status = service.idle()
    assert status["traces"]["read"] == count
    assert (
        sum(service.metric("driftline_traces_total") + service.metric("driftline_unmatched_total")) == count
    )
    assert series_of(service) <= series_limit(parse_config(config))
    if field == "task":
        assert len(status["benchmarks"]) == MAX_AUTOMATIC_BENCHMARKS
    elif field == "plan":
        assert service.metric("driftline_slice_score", slice="plan=(other)") == [1]
    else:
        assert service.metric("driftline_trace_latency_seconds_count", model="(other)") == [0]


LABELS = [("task", ""), ("plan", CONFIG), ("model", CONFIG)]


@pytest.mark.parametrize(("field", "config"), LABELS, ids=["task", "slice", "model"])
def test_many_distinct_labels(tmp_path, field, config):
    with running(config, tmp_path) as service:
        service.post(labelled(field, 0, 1000))
        assert_bounded(service, field, config, 1000)


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize(("field", "config"), LABELS, ids=["task", "slice", "model"])
def test_a_million_distinct_labels(tmp_path, field, config):
    memory = []
    with Service(tmp_path, config) as service:
        for first in range(0, 1_000_000, 5000):
            service.post(labelled(field, first, 5000))
            memory += service.metric("process_resident_memory_bytes") if first % 100_000 == 95_000 else []
        assert_bounded(service, field, config, 1_000_000)
    assert max(memory) <= 1.1 * memory[0]
    assert len(service.log.read_text().splitlines()) < 10
