"""What a service meets only after months, on an injected clock."""

import random

from driftline.clock import DAY, HOUR
from tests.support import feedback
from tests.support.data import START, trace
from tests.support.running import running
from tests.support.stage import Stage, anchors


class Months:
    def __init__(self):
        self.now, self.sent = START, 0

    def running(self, config, folder=None):
        return running(config, folder, clock=lambda: self.now)

    def spread(self, count, span, fields=lambda n: {}):
        """So many traces, over the next `span` seconds. `fields` is a function of a trace's number."""
        numbers = range(self.sent, self.sent + count)
        times = (self.now + span * at / count for at in range(count))
        made = [trace(n, time=time) | fields(n) for n, time in zip(numbers, times, strict=True)]
        self.now, self.sent = self.now + span, self.sent + count
        return made


def sent(service, records):
    service.post(records)
    return service.idle()


def falls(status):
    return [(i["slice"], i["closed_by"]) for i in status["benchmarks"]["b"]["incidents"] if not i["part_of"]]


def voted(traces, level, rng):
    good = (rng.random() < level(one) for one in traces)
    return traces + [
        feedback.vote(t["id"], g, time=t["time"] + 60) for t, g in zip(traces, good, strict=True)
    ]


def test_a_slice_that_has_gone_makes_way_across_restarts(tmp_path):
    months, config = Months(), "benchmarks: {b: {match: {}, slices: [plan], sample: {per_hour: all}}}"

    def slices(records):
        with months.running(config, tmp_path) as service:
            return sent(service, records)["benchmarks"]["b"]["scores"][0]["slices"].keys()

    assert len(slices(months.spread(25, HOUR, lambda n: {"plan": f"p{n}"}))) == 25
    months.now += 30 * DAY
    ahead = trace(999, plan="early", time=months.now + 100 * DAY)
    assert "plan=(other)" in slices([ahead, *months.spread(24, HOUR, lambda n: {"plan": f"p{n - 24}"})])
    months.now += 10 * DAY
    found = slices(months.spread(3, HOUR, lambda n: {"plan": ("new", "newer", "p1")[n % 3 - 1]}))
    assert {"plan=new", "plan=newer", "plan=early"} & found == {"plan=new"}
    months.now += 40 * DAY
    found = slices(months.spread(2, HOUR, lambda n: {"plan": ("newer", "newest")[n % 2]}))
    assert {"plan=newer", "plan=newest"} & found == {"plan=newest"}, "one that is in (other) stays there"


def test_a_problem_with_the_traces_follows_the_last_hours_and_not_all_since_the_start():
    months = Months()
    with months.running("benchmarks: {b: {match: {}, slices: [plan]}}") as service:

        def after(hours, **fields):
            for _ in range(hours):
                status = sent(service, months.spread(120, HOUR, lambda n: fields))
            return " ".join(status["problems"])

        assert "without their prompt and answer" in after(6, plan="pro", input="", output=None)
        assert after(2, plan="pro") == ""
        assert "none of its 240 traces has the attribute 'plan'" in after(2)


def test_a_lasting_change_to_tool_calls_is_a_gap_in_a_rule_for_text_only_for_a_while():
    months, call = Months(), {"output": None, "tool_calls": [{"name": "search", "arguments": {}}]}
    config = "benchmarks: {b: {match: {}, sample: {per_hour: all}, evaluators: {e: {type: no_repetition}}}}"
    with months.running(config) as service:
        sent(service, months.spread(8000, 3 * DAY))
        spells = (months.spread(count, DAY, lambda n: call if n % 2 else {}) for count in (500, 3500))
        assert [sent(service, each)["conditions"]["b"]["state"] for each in spells] == ["blind", "healthy"]


def test_the_anchors_are_renewed_after_a_quarter_of_a_year():
    stage = Stage()
    with stage.serving():
        stage.send(50)
        for days, fields, version in (80, {}, 1), (11, {"input": "Are you there?"}, 1), (1, {}, 2):
            stage.wait(days * DAY)
            stage.service.post([one | fields for one in stage.traces(300)])
            stage.service.idle()
            assert anchors(stage.wait(1)) == ("ready", version)


def test_a_fall_in_the_feedback_of_a_slice_ends_once_the_slice_has_gone():
    months, rng = Months(), random.Random(1)

    def send(days, level, plans):
        traces = months.spread(100 * days, days * DAY, lambda n: {"plan": plans[n % len(plans)]})
        return sent(service, voted(traces, lambda one: level if one["plan"] == "b" else 0.9, rng))

    with months.running(f"{feedback.CONFIG}    sample: {{per_hour: 1}}\n") as service:
        send(15, 0.9, "aaab")
        assert falls(send(5, 0.2, "aaab")) == falls(send(6, 0, "a")) == [("plan=b", None)]
        assert falls(send(6, 0, "a")) == [("plan=b", "gone")]
        assert falls(send(3, 0.9, "aaab")) == [("plan=b", "gone")]


def test_a_fall_in_feedback_keeps_its_level_once_the_votes_before_it_have_expired():
    months, rng = Months(), random.Random(1)

    def send(days, level):
        sent(service, voted(months.spread(150 * days, days * DAY), lambda one: level, rng))
        service.app.housekeeper.step()
        service.app.monitor.step()
        (incident,) = service.idle()["benchmarks"]["b"]["incidents"] or [None]
        return incident

    config = feedback.CONFIG.replace("slices: [plan]", "sample: {per_hour: 1}")
    with months.running(f"retention: 10d\n{config}") as service:
        send(9, 0.95)
        for level in (0.8, 0.8, 0.8, 0.8, 0.8, 0.5, 0.8, 0.8):
            incident = send(5, level)
    assert incident["state"] == "open" and incident["before"] > 0.92
