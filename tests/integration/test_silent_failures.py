import json

from tests.support.data import trace
from tests.support.running import running
from tests.support.scripted import Scripted, completion, verdict

CONFIG = """
benchmarks:
  b:
    match: {}
    sample: {per_hour: all, window: 100}
    evaluators:
      right: {type: match}
      word: {type: regex, pattern: '^[a-zI]'}
"""
MIXED = [
    *(trace(n, n < 4) for n in range(6)),
    trace(6, output="I can't help with that."),
    trace(7, output="ye", finish_reason="length"),
    trace(8, output=""),
    trace(9, output="???"),
    trace(10, error="boom"),
    trace(11, False, reference=None),
]


def counts(status):
    return {s["model"]: (s["failures"], s["assessed"]) for s in status["benchmarks"]["b"]["silent_failures"]}


def test_the_share_is_a_metric_and_survives_a_restart(tmp_path):
    with running(CONFIG, tmp_path) as service:
        assert service.metric("driftline_silent_failure_ratio") == []
        service.post(MIXED)
        status = service.idle()
        assert counts(status) == {"served": (2, 10)}
        assert len(status["benchmarks"]["b"]["scores"]) == 2
    with running(CONFIG, tmp_path) as service:
        service.idle()
        assert service.metric("driftline_silent_failure_ratio", benchmark="b", model="served") == [0.2]
        service.post([trace(12, False)])
        assert counts(service.idle()) == {"served": (3, 11)}


def test_a_fall_opens_one_incident():
    with running(CONFIG) as service:
        service.post(trace(n, n < 400) for n in range(500))
        assert [i["evaluator"] for i in service.idle()["benchmarks"]["b"]["incidents"]] == ["right"]
        assert service.metric("driftline_silent_failure_ratio") == [1]


def test_nothing_is_reported_without_a_measure_of_correctness():
    with running("benchmarks: {b: {match: {}}}") as service:
        service.post(MIXED)
        assert counts(service.idle()) == {}


def test_judges_and_controls_count():
    def script(request):
        text = request["messages"][-1]["content"]
        if request["model"] == "judge":
            return verdict("pass" if json.loads(text)["answer"] == "yes" else "fail")
        return completion("no", "length" if text == "Question 0?" else "stop")

    with Scripted(script) as server:
        config = f"""
models:
  judge: {{base_url: "{server.url}", model: judge}}
  pinned: {{base_url: "{server.url}", model: pinned}}
benchmarks:
  b: {{match: {{}}, controls: [pinned], evaluators: {{good: {{type: judge, model: judge, rubric: Yes.}}}}}}
"""
        with running(config) as service:
            service.post(trace(n, n > 0) for n in range(4))
            assert counts(service.idle()) == {"served": (1, 4), "pinned": (3, 4)}
