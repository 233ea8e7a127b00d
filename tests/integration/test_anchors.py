"""The anchors' life, through the service on an injected clock."""

import json
import random
import re

import pytest

from driftline.clock import DAY, HOUR
from driftline.drift.diagnosis import inquirer, inquiry, looks
from driftline.evalsets import runner
from tests.support.data import START
from tests.support.scripted import verdict
from tests.support.shop import JUDGE, RULE, incidents, outline
from tests.support.stage import PAGE, Stage, anchors


@pytest.fixture
def stage():
    return Stage()


def test_a_model_that_breaks_after_the_judge_changed_still_pages(stage):
    with stage.serving(evaluator=JUDGE):
        stage.send(50)
        stage.harshness = 0.5
        assert outline(stage.until_found()) == {"served": (["judge"], "ticket")}
        stage.skill["prod"] = 0
        stage.wait()
        assert outline(stage.wait()) == {"served": (["served", "judge"], "page")}


def test_accepting_a_controls_change_leaves_the_served_models_page(stage):
    with stage.serving(controls="[pinned]") as service:
        stage.send(50)
        stage.skill["pinned"] = 0
        assert outline(stage.until_found()) == {"pinned": (["control"], "ticket")}
        stage.skill["prod"] = 0
        assert outline(stage.wait())["served"] == (["served", "control"], "page")
        assert [(i["model"], i["part_of"]) for i in incidents(service.status())] == [
            ("pinned", None),
            ("served", None),
        ]
        service.http.post("/api/v1/incidents/i1/accept")
        status = stage.wait()
        assert ({model: severity for model, (_, severity) in outline(status).items()}, anchors(status)) == (
            {"served": "page"},
            ("ready", 1),
        )


def test_two_models_that_change_at_once_are_one_incident(stage):
    with stage.serving(controls="[pinned]"):
        stage.send(50)
        stage.skill = {"prod": 0, "pinned": 0}
        told = [i for i in incidents(stage.until_found()) if i["part_of"] is None]
        assert [(i["causes"], i["severity"]) for i in told] == [(["served", "control"], "page")]


def test_each_model_gets_one_pass_a_day_while_another_is_down(stage, monkeypatch):
    monkeypatch.setattr(runner, "STALLED_AFTER_S", 0)
    with stage.serving(size=10, controls="[pinned]") as service:
        stage.send(10)
        stage.refused["prod"] = 503
        for seconds in (DAY, DAY, HOUR, HOUR):
            stage.wait(seconds)
        assert stage.calls["pinned"] == 10 + 10 + 2 * 10  # replays, the baseline, and two passes
        assert service.metric("driftline_anchors_overdue_seconds") == [DAY + 2 * HOUR]


def test_a_new_size_waits_for_the_incident_to_end(stage, tmp_path):
    with stage.serving(tmp_path):
        stage.send(80)
        stage.skill["prod"] = 0
        assert outline(stage.until_found()) == {"served": PAGE}
    with stage.serving(tmp_path, size=60):
        assert anchors(stage.send(300)) == ("ready", 1)
        stage.skill["prod"] = 1
        stage.send(100)
        assert anchors(stage.wait()) == ("ready", 2)


def test_an_edit_of_a_changed_control_retires_its_incident(stage, tmp_path):
    with stage.serving(tmp_path, controls="[pinned]"):
        stage.send(50)
        stage.skill["pinned"] = 0
        assert outline(stage.until_found()) == {"pinned": (["control"], "ticket")}
    config = stage.config("http://simulated", RULE, "{size: 50, repeats: 1}", "[pinned]")
    with stage.running(config.replace("model: pinned,", "model: pinned, params: {seed: 1},"), tmp_path):
        stage.wait()
        assert [incident["closed_by"] for incident in incidents(stage.wait())] == ["retired"]


def test_a_baseline_that_was_refused_is_asked_for_again_after_a_restart(stage, tmp_path):
    stage.refused["prod"] = 401
    with stage.serving(tmp_path, size=10):
        assert "the anchors of shop get no answers from the served model" in stage.send(10)["problems"]
    stage.refused, stage.now = {}, START + 60
    with stage.serving(tmp_path, "{type: regex, pattern: ight}", size=10) as service:
        assert anchors(service.idle()) == ("ready", 1)


def test_a_baseline_that_the_judge_failed_on_is_judged_later(stage):
    stage.refused["judge"] = 400
    with stage.serving(evaluator=JUDGE):
        stage.send(50)
        stage.refused = {}
        stage.wait(HOUR)
        stage.skill["prod"] = 0
        assert outline(stage.until_found()) == {"served": PAGE}


def test_anchors_that_the_judge_cannot_score_once_they_get_worse_are_no_sign_of_health(stage, monkeypatch):
    def in_prose_when_wrong(self, request, answer=Stage.__call__):
        wrong = request["model"] == "judge" and ": wrong" in request["messages"][-1]["content"]
        return "This is wrong." if wrong else answer(self, request)

    monkeypatch.setattr(Stage, "__call__", in_prose_when_wrong)
    with stage.serving(evaluator=JUDGE) as service:
        stage.send(50)
        assert stage.wait()["problems"] == []
        stage.skill["prod"] = 0.6
        status = stage.wait()
        (problem,) = status["problems"]
        assert "may hide a fall" in problem and problem.endswith("no score from good")
        assert status["conditions"]["shop"]["state"] == "blind"
        stage.wait(3 * HOUR)
        assert service.metric("driftline_anchors_overdue_seconds") == [3 * HOUR]
        stage.skill["prod"] = 1
        assert stage.wait()["problems"] == []
        assert service.metric("driftline_anchors_overdue_seconds") == [0]


def test_a_pass_during_a_judges_short_outage_is_made_again_within_the_hour(stage):
    with stage.serving(evaluator=JUDGE):
        stage.send(50)
        stage.refused["judge"] = 400
        assert "may hide a fall" in stage.wait()["problems"][-1]
        stage.refused = {}
        assert stage.wait(HOUR)["problems"] == []


def test_a_diagnosis_whose_calls_failed_is_finished_later_as_one_incident(stage, monkeypatch):
    monkeypatch.setattr(inquirer, "RETRY_AFTER_S", 0.1)
    with stage.serving() as service:
        stage.send(200)
        stage.skill["prod"], stage.refused["prod"] = 0, 500
        assert outline(stage.send(80)) == {"served": (["unverified"], "page")}
        stage.refused = {}
        service.until(lambda status: outline(status) == {"served": PAGE})
        assert len(incidents(stage.wait())) == 1


def test_no_anchors_are_asked_where_no_evaluator_could_score_them(stage):
    with stage.serving(evaluator="{type: feedback}"):
        stage.send(60)
        assert (stage.wait()["benchmarks"]["shop"]["anchors"], stage.calls["prod"]) == ("off", 0)


def collapse(stage, count):
    """The application fails, and its model is as good as ever."""
    stage.service.post([trace | {"output": "wrong"} for trace in stage.traces(count)])
    return stage.service.idle()


@pytest.mark.parametrize(("harshness", "seen"), [(0.1, 0), (0.4, 300)], ids=["unnoticed", "with its ticket"])
def test_a_changed_judge_hides_no_collapse(stage, harshness, seen):
    with stage.serving(evaluator=JUDGE, size=200):
        stage.send(400)
        stage.harshness = harshness
        if seen:
            assert outline(stage.send(seen)) == {"served": (["judge"], "ticket")}
        assert outline(collapse(stage, 700)) == {"served": (["judge", "unexplained"], "page")}


def test_a_page_does_not_lapse_when_late_anchors_show_a_small_change_of_the_judge(stage, monkeypatch):
    monkeypatch.setattr(inquirer, "RETRY_AFTER_S", 0.05)
    with stage.serving(evaluator=JUDGE, size=200) as service:
        stage.send(400)
        stage.harshness, stage.refused["prod"] = 0.1, 500
        with monkeypatch.context() as patch:
            patch.setattr(inquiry, "_pooled", lambda *scores: {})  # as if they weren't judged yet
            assert outline(collapse(stage, 700)) == {"served": (["unverified"], "page")}
        stage.refused, calls = {}, stage.calls["prod"]
        service.until(lambda status: outline(status) == {"served": (["judge", "unexplained"], "page")})
        service.idle()
    assert stage.calls["prod"] == calls + 200, "a second inquiry would have made it a ticket meanwhile"


def test_a_judge_that_changes_twice_is_still_a_ticket(stage):
    with stage.serving(evaluator=JUDGE, size=200) as service:
        stage.send(400)
        for stage.harshness in (0.3, 0.8):
            assert outline(stage.send(700)) == {"served": (["judge"], "ticket")}
        assert incidents(service.status())[0]["after"] < 0.3


@pytest.mark.parametrize("steps", [(0.4, 0.8), (0.15, 0.3, 0.45, 0.6, 0.7)])
def test_a_judge_that_goes_on_changing_after_its_test_is_still_a_ticket(stage, steps):
    with stage.serving(evaluator=JUDGE, size=200):
        stage.send(300)
        for stage.harshness in steps:
            stage.send(60)
        assert outline(stage.send(700)) == {"served": (["judge"], "ticket")}


class Bilingual(Stage):
    """One question in seven is in German, and only there does the judge's harshness show."""

    def traces(self, count):
        made = super().traces(count)
        return [trace | {"attributes": {"lang": self._language(trace["input"])}} for trace in made]

    def __call__(self, request):
        if request["model"] != "judge":
            return super().__call__(request)
        answer = json.loads(request["messages"][-1]["content"])["answer"]
        is_harsh = self._language(answer) == "de" and random.Random(answer).random() < self.harshness
        return verdict("pass" if "right" in answer and not is_harsh else "fail")

    @staticmethod
    def _language(text):
        return "en" if int(re.search(r"question (\d+)", text)[1]) % 7 else "de"


def test_a_judge_that_changes_for_a_slice_with_few_anchors_is_a_ticket():
    stage = Bilingual()
    stage.skill["prod"] = 0.95
    config = stage.config("http://simulated", JUDGE, "{size: 200, repeats: 1}", "[]")
    with stage.running(f"{config}    slices: [lang]\n", None):
        stage.send(1000)
        stage.harshness = 0.7
        for _ in range(5):
            found = incidents(stage.send(250))
            assert {i["own_severity"] for i in found} <= {"none", "ticket"}
    assert [i["causes"] for i in found if i["slice"] == "lang=de"] == [["judge"]]


def test_a_judges_ticket_stays_one_and_costs_no_more_while_the_served_model_is_away(stage, monkeypatch):
    monkeypatch.setattr(inquirer, "RETRY_AFTER_S", 0.05)
    with stage.serving(evaluator=JUDGE, size=100) as service:
        stage.send(300)
        stage.harshness, stage.refused["prod"] = 0.5, 500
        ticket = {"served": (["judge"], "ticket")}
        assert outline(stage.send(300)) == ticket
        calls, runs = stage.calls["judge"], service.app.runs
        stage.now += HOUR
        service.until(lambda _: any(run.finished_at == stage.now for run in runs.all.values()))
        assert (outline(stage.wait(1)), stage.calls["judge"]) == (ticket, calls)
        stage.refused = {}
        service.until(lambda _: stage.calls["judge"] == calls + 200)
        assert outline(service.idle()) == ticket


def test_a_judge_that_changes_while_the_served_model_is_away_does_not_page_for_it(stage, monkeypatch):
    monkeypatch.setattr(inquirer, "RETRY_AFTER_S", 0.1)
    stage.skill["prod"] = 0.95
    with stage.serving(evaluator=JUDGE, size=100) as service:
        stage.send(300)
        stage.refused["prod"] = 500
        collapse(stage, 100)
        stage.now, stage.harshness, stage.refused = stage.now + HOUR, 0.5, {}
        status = service.until(lambda status: "judge" in outline(status)["served"][0])
        assert "served" not in outline(status)["served"][0]


@pytest.mark.parametrize("anchors", ["{size: 50, repeats: 1}", "{size: 50, pool: 400, repeats: 1}"])
def test_an_edit_of_another_evaluator_during_a_diagnosis_loses_no_page(stage, tmp_path, anchors, monkeypatch):
    def serving(longest):
        evaluators = f"{RULE}, short: {{type: length, max: {longest}}}"
        return stage.running(stage.config("http://simulated", evaluators, anchors, "[]"), tmp_path)

    with serving(500) as service:
        stage.send(400)
        stage.skill["prod"], stage.refused["prod"] = 0.6, 503
        service.post(stage.traces(150))
        service.until(lambda status: incidents(status) and service.app.runs.left)
    stage.refused = {}
    with serving(600) as service:
        service.until(lambda status: outline(status) == {"served": PAGE})


def test_a_page_says_when_its_model_has_recovered_and_the_scores_have_not(stage):
    with stage.serving():
        stage.send(200)
        stage.skill["prod"] = 0
        assert "now answers the same anchors worse" in incidents(stage.send(80))[0]["summary"]
        stage.skill["prod"] = 1
        collapse(stage, 80)
        (incident,) = incidents(stage.wait())
        assert (incident["causes"], incident["severity"]) == PAGE
        assert "has since recovered" in incident["summary"]
        stage.skill["prod"] = 0
        assert "now answers the same anchors worse" in incidents(stage.wait())[0]["summary"]


def test_a_short_outage_of_the_control_does_not_page_for_harder_traffic(stage, monkeypatch):
    stage.skill = {"prod": 0.95, "pinned": 0.95}
    with stage.serving(controls="[pinned]") as service:
        stage.send(300)
        stage.hard_share, stage.refused["pinned"] = 1.0, 503
        monkeypatch.setattr(runner, "STALLED_AFTER_S", 0)
        service.post(stage.traces(220))
        service.until(lambda s: incidents(s) and incidents(s)[0]["evidence"] and service.app.runs.stalled)
        service.app.monitor.catch_up()
        assert outline(service.status()) == {"served": ([], "ticket")}
        monkeypatch.setattr(looks, "AWAY_AFTER_S", 0)
        service.until(lambda status: outline(status) == {"served": (["unverified"], "page")})
        stage.refused = {}
        service.until(lambda status: outline(status)["served"] == (["traffic"], "ticket"))


def test_a_diagnosis_ends_when_the_traffic_does(stage):
    with stage.serving(controls="[pinned]"):
        stage.send(200)
        stage.skill["prod"] = 0
        traces, stage.skill["prod"] = stage.traces(30), 1
        stage.service.post(traces)
        assert outline(stage.service.idle()) == {"served": ([], "none")}
        assert outline(stage.wait(HOUR)) == {"served": (["unverified"], "none")}


@pytest.mark.parametrize(
    ("level_for", "then", "expected"),
    [
        (20, "judge-2", (["judge"], "ticket")),
        (250, "judge-2", (["unverified"], "page")),
        (250, "judge-3", (["judge"], "ticket")),
    ],
)
def test_a_broken_pin_explains_only_a_fall_that_came_with_it(stage, level_for, then, expected):
    config = stage.config("http://simulated", JUDGE, "{}", "[]").replace(", pin: false", "")
    with stage.running(config.replace("    served: prod\n", "").replace("    anchors: {}\n", ""), None):
        stage.send(300)
        stage.names["judge"] = "judge-2"
        stage.send(30)
        stage.service.until(lambda _: stage.service.app.pins.broken)
        stage.now += HOUR
        stage.send(level_for)
        stage.now, stage.names["judge"] = stage.now + HOUR, then
        stage.send(20)
        stage.service.until(lambda _: stage.service.app.pins.pins["judge"].renamed == then)
        status = collapse(stage, 300)
        assert outline(status) == {"served": expected}
        by_its_pin = "no longer the model that was pinned" in incidents(status)[0]["summary"]
        assert by_its_pin == ("judge" in expected[0])
