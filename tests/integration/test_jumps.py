"""The state `jumped`, which holds a rule's latest failures in all traffic against its usual ones."""

from tests.support.data import START, trace
from tests.support.running import running

CONFIG = """
benchmarks:
  b: {match: {}, sample: {per_hour: all}, evaluators: {correct: {type: match}, whole: {type: complete}}}
"""


def test_an_accepted_level_is_the_usual_one_for_its_own_rule_alone(tmp_path):
    now, sent = START, 0

    def jumps(count, right_of_ten):
        nonlocal now, sent
        for _ in range(count // 100):
            now, sent = now + 400, sent + 100
            service.post([trace(n, n % 10 < right_of_ten) for n in range(sent - 100, sent)])
        concerns = service.idle()["conditions"]["b"]["concerns"]
        return [concern["text"] for concern in concerns if concern.get("state") == "jumped"]

    with running(CONFIG, tmp_path, clock=lambda: now) as service:
        assert jumps(2000, 9) == jumps(400, 5) == []  # the incident says it
        assert service.http.post("/api/v1/incidents/i1/accept").json()["closed_by"] == "accepted"
        assert jumps(0, 5) == []
        assert jumps(100, 5) == []
        assert jumps(600, 5) == []
        with service.app.monitor.alone():  # as when the sample is too small to show it yet
            service.post([trace(n, n % 10 < 1, finish_reason="length") for n in range(sent, sent + 300)])
            concerns = service.status()["conditions"]["b"]["concerns"]
    assert [concern["text"].partition(" answers fail ")[2] for concern in concerns] == [
        "correct, up from 50%",
        "whole, up from 0%",
    ]
