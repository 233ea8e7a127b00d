"""The running service, with simulated models and a simulated judge."""

import json
import math
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from driftline.evalsets import runner
from tests.support.data import START, shared
from tests.support.running import Service, driftline, running
from tests.support.scripted import Scripted, completion
from tests.support.shop import JUDGE, RULE, Shop, incidents, outline
from tools.servers.process import wait_for

HISTORY = 400
ANCHORS = "{size: 100, repeats: 1}"


class FixedShop(Shop):
    """Each model has its own luck with each question, so the order in which threads ask decides nothing."""

    def _answer(self, model, question):
        seed = f"{model} {question}"
        chance = self.skill[model] - (0.5 if question.startswith("Hard") else 0.0)
        return f"{seed}: {'right' if random.Random(seed).random() < chance else 'wrong'}"

    def serving(self, folder, evaluator=RULE):
        return running(
            self.config("http://simulated", evaluator, ANCHORS), folder, transport=in_process(self)
        )


def in_process(script):
    """Over loopback, the thousands of calls would take most of these tests' time."""

    def respond(request):
        reply = script(json.loads(request.content))
        return (
            httpx.Response(reply[0])
            if isinstance(reply, tuple)
            else httpx.Response(200, json=completion(reply))
        )

    return httpx.MockTransport(respond)


def send(service, shop, count):
    service.post(shop.traces(count))
    return service.idle()


def told(status):
    """The incidents that anybody hears of. Whether a test or a detector is first only changes their parts."""
    return [incident for incident in incidents(status) if incident["severity"] != "none"]


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A data folder after some healthy samples, for each evaluator that is asked for."""
    folders = {}

    def copy(target, evaluator=RULE):
        if evaluator not in folders:
            shop, folders[evaluator] = FixedShop(), tmp_path_factory.mktemp("history")
            with shop.serving(folders[evaluator], evaluator) as service:
                status = send(service, shop, HISTORY)
            assert (status["benchmarks"]["shop"]["anchors"], incidents(status)) == ("ready", [])
        shutil.copytree(folders[evaluator], target, dirs_exist_ok=True)
        shop = FixedShop()
        shop.sent = HISTORY
        return shop

    return copy


TICKET = "ticket"
CASES = {
    "nothing": (lambda shop: None, {}),
    "served": (lambda shop: shop.skill.update(prod=0.5), {"served": (["served"], "page")}),
    "control": (lambda shop: shop.skill.update(pinned=0.5), {"pinned": (["control"], TICKET)}),
    "traffic": (
        lambda shop: setattr(shop, "hard_share", 0.7),
        dict.fromkeys(("served", "pinned"), (["traffic"], TICKET)),
    ),
    "judge": (
        lambda shop: setattr(shop, "harshness", 0.4),
        dict.fromkeys(("served", "pinned"), (["judge"], TICKET)),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_change_gets_exactly_its_own_cause(case, history, tmp_path):
    shop, (change, expected) = history(tmp_path, JUDGE), CASES[case]
    with shop.serving(tmp_path, JUDGE) as service:
        change(shop)
        status = send(service, shop, 250)
        assert outline(status) == expected
        assert len(told(status)) == bool(expected)
        assert service.metric("driftline_incident", severity="page") == ([1] if case == "served" else [])
        if case in ("served", "control", "judge"):
            report = service.http.get(f"/api/v1/incidents/{told(status)[0]['id']}").json()
            (finding,) = [f for f in report["evidence"] if f["holds"]]
            assert (finding["cause"], finding["n"]) == (case, 100)
            assert finding["lower"] < -0.35 < finding["upper"] < 0
            worst = report["worse"][0]
            assert (worst["old"]["score"], worst["new"]["score"]) == (1, 0)
            assert (worst["old"]["answer"] == worst["new"]["answer"]) == (case == "judge")


def test_an_open_incident_is_shown_whole_while_the_monitor_is_busy(history, tmp_path):
    shop = history(tmp_path)
    with shop.serving(tmp_path) as service, ThreadPoolExecutor(1) as visitor:
        shop.skill["prod"] = 0.5
        (brief,) = told(send(service, shop, 250))
        with service.app.monitor.alone():
            route, page = (
                visitor.submit(service.http.get, f"{root}/incidents/{brief['id']}").result(30)
                for root in ("/api/v1", "")
            )
        whole = route.json()
        assert len(whole["worse"]) > len(brief["worse"]) == 3
        assert whole | {"worse": whole["worse"][:3]} == brief
        assert whole["worse"][-1]["anchor"] in page.text


def test_a_worse_model_and_harder_traffic_at_once_are_both_named(history, tmp_path):
    shop = history(tmp_path)
    with shop.serving(tmp_path) as service:
        shop.skill["prod"], shop.hard_share = 0.55, 0.6
        assert outline(send(service, shop, 250))["served"] == (["served", "traffic"], "page")


def test_a_model_that_breaks_during_harder_traffic_still_pages(history, tmp_path):
    shop = history(tmp_path)
    with shop.serving(tmp_path) as service:
        shop.hard_share = 0.6
        assert outline(send(service, shop, 600))["served"] == (["traffic"], TICKET)
        shop.skill["prod"] = 0.3
        assert outline(send(service, shop, 200))["served"] == (["served", "traffic"], "page")


def test_a_control_that_rises_is_a_ticket(history, tmp_path):
    shop = history(tmp_path)
    with shop.serving(tmp_path) as service:
        shop.skill["pinned"] = 1.0
        status = send(service, shop, 300)
        assert outline(status) == {"pinned": (["control"], TICKET)}
        assert "of the control pinned rose from" in incidents(status)[0]["summary"]


def test_a_fall_that_the_anchors_do_not_cover_is_unexplained_and_pages(history, tmp_path):
    shop = history(tmp_path)
    with shop.serving(tmp_path) as service:
        shop.skill["prod"] = 0.2
        traces = shop.traces(250)
        shop.skill["prod"] = 0.85
        service.post(traces)
        assert outline(service.idle()) == {"served": (["unexplained"], "page")}


@pytest.mark.long
def test_a_sigkill_during_a_diagnosis_ends_in_the_right_incident(history, tmp_path):
    shop, held = history(tmp_path / "driftline-data"), threading.Event()

    def stall_half_way(request):
        if request["model"] == "prod" and shop.calls["prod"] >= 50 and not held.is_set():
            held.wait(60)
        return shop(request)

    with (
        Scripted(stall_half_way) as models,
        Service(tmp_path, shop.config(models.url, RULE, ANCHORS)) as service,
    ):
        shop.skill["prod"] = 0.4
        service.post(shop.traces(120))
        wait_for(lambda: shop.calls["prod"] >= 50, "half of the fresh answers")
        assert incidents(service.until(incidents, "an incident"))[0]["causes"] == []
        service.kill()
        held.set()
        service.start()
        status = service.idle()
        assert (outline(status), len(told(status))) == ({"served": (["served"], "page")}, 1)
        assert shop.calls["prod"] <= 200 + 8  # only the calls in flight are made again
        shown = driftline("status", "--url", service.url).stdout
        assert "served: changed" in shown and "old answer" in shown


def test_a_served_endpoint_that_is_down_gives_unverified_and_then_the_cause(history, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "STALLED_AFTER_S", 0.5)
    shop = history(tmp_path)
    with shop.serving(tmp_path) as service:
        shop.skill["prod"], shop.down = 0.2, {"prod"}
        status = send(service, shop, 250)
        assert outline(status) == {"served": (["unverified"], "page")}
        assert "no anchors could tell: they wait for prod: unavailable" in incidents(status)[0]["details"]
        shop.down = set()
        service.until(lambda status: outline(status) == {"served": (["served"], "page")})


def test_a_dead_control_does_not_hold_back_the_page(history, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "STALLED_AFTER_S", math.inf)
    shop = history(tmp_path)
    with shop.serving(tmp_path) as service:
        shop.skill["prod"], shop.down = 0.4, {"pinned"}
        service.post(shop.traces(120))
        service.until(lambda status: outline(status) == {"served": (["served"], "page")})


def test_accept_renews_the_anchors_and_a_later_fall_is_measured_from_the_new_level(history, tmp_path):
    shop = history(tmp_path)
    with shop.serving(tmp_path) as service:
        shop.skill["prod"] = 0.55
        send(service, shop, 200)
        assert service.http.post("/api/v1/incidents/i1/accept").json()["closed_by"] == "accepted"
        status = send(service, shop, 400)
        assert (outline(status), status["benchmarks"]["shop"]["anchor_set"]["version"]) == ({}, 2)
        shop.hard_share = 0.8
        assert outline(send(service, shop, 250))["served"] == (["traffic"], TICKET)


def test_a_new_prompt_renews_the_anchors_and_the_old_ones_go(history, tmp_path):
    shop = history(tmp_path)
    with shop.serving(tmp_path) as service:
        shop.fields["model"] = "prod-2"
        assert send(service, shop, 200)["benchmarks"]["shop"]["anchor_set"]["version"] == 1
        status = send(service, shop, 300)["benchmarks"]["shop"]
        assert (status["anchors"], status["anchor_set"]["version"], status["incidents"]) == ("ready", 2, [])
        assert status["anchor_set"]["passes"] == 1  # the last look at the old anchors
        assert [version.number for version in service.app.versions.all("shop", "anchors")] == [2]


@pytest.mark.parametrize(("size", "repeats", "loss"), [(200, 3, 0.105), (500, 1, 0.098)])
@pytest.mark.long
def test_scheduled_anchors_alone_find_a_return_to_the_older_mistral(size, repeats, loss):
    rows = {}
    for version in ("v0.1", "v0.2"):
        lines = shared(f"mmlu-pro/Mistral-7B-Instruct-{version}.jsonl").read_text().splitlines()
        rows[version] = {f"q{row['question_id']}": row for row in map(json.loads, lines)}
    now, behind = [START], ["v0.2"]

    def recorded(request):
        return rows[behind[0]][request["messages"][-1]["content"].partition(":")[0]]["generated_text"]

    def next_day():
        now[0] += 86400
        passes = service.status()["benchmarks"]["mmlu"]["anchor_set"]["passes"]
        service.until(lambda status: status["benchmarks"]["mmlu"]["anchor_set"]["passes"] > passes)
        return service.idle()

    config = rf"""
models: {{prod: {{base_url: 'http://simulated', model: mistral}}}}
benchmarks:
  mmlu:
    match: {{}}
    sample: {{per_hour: all}}
    served: prod
    anchors: {{size: {size}, repeats: {repeats}}}
    evaluators: {{correct: {{type: match, extract: 'answer is \(?([A-J])\)?'}}}}
"""
    with running(config, clock=lambda: now[0], transport=in_process(recorded)) as service:
        service.post(
            {
                "id": key,
                "input": f"{key}: {row['question']}",
                "output": row["generated_text"],
                "reference": row["answer"],
            }
            for key, row in list(rows["v0.2"].items())[:size]
        )
        service.idle()
        assert incidents(next_day(), "mmlu") == []
        behind[0] = "v0.1"
        (incident,) = incidents(next_day(), "mmlu")
        assert (incident["found_by"], incident["causes"], incident["severity"]) == (
            "anchors",
            ["served"],
            "page",
        )
        assert incident["evidence"][0]["effect"] == pytest.approx(-loss)
        behind[0] = "v0.2"
        assert [i["closed_by"] for i in incidents(next_day(), "mmlu")] == ["recovered"]
