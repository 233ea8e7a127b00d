"""Behind a simulated router, one model is rate limited."""

import random

import pytest

from tests.support.data import trace
from tests.support.running import running

CONFIG = """
benchmarks:
  b: {match: {}, sample: {per_hour: all}, evaluators: {ok: {type: no_error}}}
"""


def test_the_metrics_and_the_page_say_which_model_fails_and_how(tmp_path):
    rng = random.Random(0)

    def call(n):
        model = rng.choice(["large", "small"])
        is_limited = n >= 1200 and model == "large" and rng.random() < 0.9
        return trace(n, model=model, **{"output": None, "error": "RateLimitError"} if is_limited else {})

    with running(CONFIG, tmp_path) as service:
        service.post(map(call, range(1600)))
        concern, *_ = service.idle()["conditions"]["b"]["concerns"]
        assert concern["text"].endswith("production calls failed, most with rate limits")
        assert service.metric("driftline_symptom_ratio", kind="rate_limited") == [
            pytest.approx(0.45, abs=0.1)
        ]
        assert service.metric("driftline_part_drop", value="large") == [pytest.approx(0.9, abs=0.1)]
        assert "It shows as rate limits in " in service.http.get("/incidents/i1").text
