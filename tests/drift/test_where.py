"""With no slices, an incident still says where its fall is: in long inputs, or in a topic."""

import random

import pytest

import driftline
from driftline.config import parse_config
from driftline.drift.diagnosis.holders import long_inputs_of
from driftline.metrics.drift import diagnosis_metrics
from driftline.notify.message import notice_of
from driftline.store.samples import Scored
from driftline.traces import SampleFacts
from tests.support.data import json_lines, trace

CONFIG = parse_config("benchmarks: {b: {match: {}, evaluators: {right: {type: match}}}}")
ASKED = {
    "parcel": "when will my parcel arrive at the depot",
    "refund": "please refund the money for this order",
    "router": "the router drops its wireless signal nightly",
    "invoice": "send an invoice with our company name",
}
ROUTER = set(ASKED["router"].split())


def scanned(folder, fields, is_hit):
    """From trace 1,200 on, those that are hit are right a third of the time."""
    rng, traces = random.Random(3), []
    for n in range(1700):
        own = fields(n, rng)
        traces.append(trace(n, rng.random() < (0.3 if n >= 1200 and is_hit(own["input"]) else 0.9), **own))
    (folder / "traces.jsonl").write_bytes(json_lines(traces))
    status = driftline.scan(folder / "traces.jsonl", CONFIG)
    (incident,) = status.benchmarks["b"].incidents
    return status, incident


def on_a_topic(n, rng):
    words = rng.choice(list(ASKED.values())).split()
    return {"input": f"{' '.join(rng.sample(words, 5))} {n}"}


def test_a_limit_on_the_context_is_placed(tmp_path):
    def fields(n, rng):
        return {"input": f"{n} " + "tell me more " * rng.randrange(300)}

    status, incident = scanned(tmp_path, fields, lambda asked: len(asked) > 2400)
    long = notice_of(incident).long_inputs
    assert long.over == pytest.approx(2400, abs=300)
    assert (long.before, long.after) == pytest.approx((0.9, 0.3), abs=0.1)
    assert f"Most of it is in inputs of over {long.over:,} characters, from 0." in notice_of(incident).summary
    (drop,) = (s for family in diagnosis_metrics(status) for s in family.samples if "part" in s.labels)
    assert (drop.labels["value"], drop.value) == (str(long.over), long.before - long.after)


def test_no_length_is_named_for_a_fall_of_all_lengths():
    def some(rng, level):
        sizes = (round(rng.lognormvariate(8, 1)) for _ in range(400))
        return [Scored(0, 1.0 * (rng.random() < level), "", SampleFacts("", input_chars=n), 0) for n in sizes]

    runs = map(random.Random, range(60))
    assert sum(bool(long_inputs_of(some(rng, 0.9), some(rng, 0.7))) for rng in runs) <= 1


def test_nor_where_the_fault_makes_the_inputs_long_or_spares_none():
    def some(size, is_right):
        return [Scored(0, 1.0 * is_right(n), "", SampleFacts("", input_chars=size(n)), 0) for n in range(400)]

    usual = some(lambda n: 20 * n, lambda n: n > 200 or n % 5 == 0)
    looping = some(lambda n: 20 * n + 9000 * (n % 2), lambda n: (n > 200 or n % 5 == 0) and not n % 2)
    assert long_inputs_of(usual, looping) is None
    assert long_inputs_of(usual, some(lambda n: 20 * n, lambda n: 0)) is None


def test_the_topic_that_fell_is_named_in_the_status_and_never_in_a_notification(tmp_path):
    _, incident = scanned(tmp_path, on_a_topic, lambda asked: set(asked.split()[:-1]) <= ROUTER)
    assert incident.topics
    for topic in incident.topics:
        assert topic.words and set(topic.words) <= ROUTER
        assert (topic.score_before, topic.score_after) == pytest.approx((0.9, 0.3), abs=0.15)
        assert topic.in_words() in incident.details
        assert f'"{topic.words[0]}' not in str((notice_of(incident), incident.without_text()))


def test_no_topic_is_named_for_a_fall_of_them_all(tmp_path):
    _, incident = scanned(tmp_path, on_a_topic, bool)
    assert (incident.topics, incident.long_inputs) == ([], None)
