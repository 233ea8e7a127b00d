"""The sampler in the service, with the real store."""

import random

import pytest

from driftline.ingest.labels import MAX_SLICE_VALUES
from driftline.ingest.sampling import MAX_AUTOMATIC_BENCHMARKS
from tests.support.data import trace
from tests.support.running import running, sampled, score

CONFIG = """
benchmarks:
  b: {match: {}, slices: [plan], sample: {per_hour: 120, window: 2000}, evaluators: {right: {type: match}}}
"""


def test_ten_hours_give_the_budget_with_an_unbiased_mean_and_a_resend_adds_nothing():
    """The small slice is always wrong, so its floor would pull an unweighted mean down by 0.07."""
    rng = random.Random(0)
    plans = ["vip" if rng.random() < 0.01 else "free" for _ in range(36_000)]
    traces = [trace(n, p == "free" and rng.random() < 0.8, every=1.0, plan=p) for n, p in enumerate(plans)]
    truth = sum(t["output"] == "yes" for t in traces) / len(traces)
    with running(CONFIG, keep_text=False) as service:
        for start in range(0, len(traces), 6000):
            service.post(traces[start : start + 6000])
        status = service.idle()
        right = score(status, "b", "right")
        assert sampled(status) == pytest.approx(1200, rel=0.2)
        assert right["window"]["lower"] < truth < right["window"]["upper"]
        assert right["total"] / right["scored"] < right["window"]["lower"]
        service.post(traces[:1000] + traces[-1000:])
        again = service.idle()
        assert sampled(again) == sampled(status)
        assert again["traces"]["duplicates"] > 0


def test_a_duplicate_has_the_same_id_and_content_even_after_a_restart(tmp_path):
    first = trace(1, attributes={"a": 1, "b": 2})
    with running(CONFIG, tmp_path, keep_text=False) as service:
        service.post([first, first])
    with running(CONFIG, tmp_path, keep_text=False) as service:
        service.post([first | {"attributes": {"b": 2, "a": 1}}])
        assert sampled(service.idle()) == 1
        service.post([first | {"output": "other"}, first | {"id": "other"}])
        assert sampled(service.idle()) == 3


def test_the_key_changes_the_stored_identities_and_not_the_choice():
    def kept(key):
        with running(CONFIG, environ={"DRIFTLINE_HASH_KEY": key}, keep_text=False) as service:
            service.post(trace(n, every=1.0) for n in range(900))
            return dict(service.app.store.rows("SELECT facts ->> 'trace_id', identity FROM samples"))

    one, other = kept("one key, long enough for any check"), kept("another key, long enough for any check")
    assert one.keys() == other.keys()
    assert 20 < len(one) < 90
    assert set(one.values()).isdisjoint(other.values())


def test_each_task_gets_a_benchmark_up_to_the_limit_and_keeps_it(tmp_path):
    limit = MAX_AUTOMATIC_BENCHMARKS
    with running("", tmp_path, keep_text=False) as service:
        service.post([trace(0), *(trace(n, task=f"task {n}") for n in range(1, limit + 3))])
        status = service.idle()
    assert set(status["benchmarks"]) == {"default", *(f"task {n}" for n in range(1, limit))}
    assert status["traces"]["unmatched"] == 3
    evaluators = [s["evaluator"] for s in status["benchmarks"]["default"]["scores"]]
    assert evaluators == ["no_error", "no_refusal", "complete"]
    with running("", tmp_path, keep_text=False) as service:
        service.post([trace(100, task="newcomer"), trace(101, task="task 7")])
        status = service.idle()
    assert (len(status["benchmarks"]), status["benchmarks"]["task 7"]["sampled"]) == (limit, 2)


def test_slice_values_are_bounded_across_restarts_and_ids_are_hashed(tmp_path):
    config = "benchmarks: {b: {match: {}, slices: [plan, user], sample: {per_hour: all}}}"
    for first in (0, 20):
        with running(config, tmp_path, keep_text=False) as service:
            service.post(trace(n, plan=f"p{n}", user="ada") for n in range(first, first + 20))
            slices = set(score(service.idle(), "b", "no_error")["slices"])
    (user,) = (name for name in slices if name.startswith("user="))
    assert "=ada" not in user
    assert slices - {user} == {"plan=(other)", *(f"plan=p{n}" for n in range(MAX_SLICE_VALUES))}
