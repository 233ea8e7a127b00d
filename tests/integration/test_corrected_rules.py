"""An upgrade corrects `contains`, in a data folder that the released code wrote. The models are scripted.

The release found the reference in an answer's reasoning. So the scores of `moved`, whose answers reason
about the right city and give the wrong one, fall from 1 to 0. Those of `steady` stay.
"""

import time

import pytest

from driftline.clock import DAY
from tests.support.reviewing import questions
from tests.support.running import Service, running, score
from tests.support.scripted import Scripted, verdict
from tools.servers import released
from tools.servers.process import wait_for

pytestmark = pytest.mark.servers

ANSWERS = {"moved": "<think>Oslo? No.</think>Lima, says help@acme.com", "steady": "Oslo"}
CONFIG = """
models:
  moved: {base_url: URL, model: moved}
  steady: {base_url: URL, model: steady}
benchmarks:
""" + "".join(
    f"  {name}: {{match: {{task: {name}}}, sample: {{per_hour: all}}, served: {name}, "
    f"anchors: {{size: 40, repeats: 2}}, evaluators: {{right: {{type: contains}}}}}}\n"
    for name in ANSWERS
)


def traffic(name, first, count, **fields):
    fields = {"task": name, "output": ANSWERS[name], "reference": "Oslo"} | fields
    return questions(count, first, **fields)


def call(service, method, name, path, **request):
    return service.http.request(method, f"/api/v1/benchmarks/{name}/{path}", **request)


def start_run(service, name, **more):
    (run,) = call(service, "POST", name, "runs", json={"models": [name]} | more).json()
    service.idle()
    return run["run"]


def compared(service, name, *runs):
    return call(service, "GET", name, "comparison", params={"run": runs})


def means(comparison):
    return [model["mean"] for model in comparison["models"]]


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The upgraded service, its model, its clock's offset, and the release's runs with their comparison."""
    home, ahead, stored = tmp_path_factory.mktemp("release"), [0.0], {}
    with Scripted(lambda request: ANSWERS[request["model"]]) as model:
        config = CONFIG.replace("URL", model.url)
        with Service(home, config, env=released.environment()) as service:
            for name in ANSWERS:
                service.post(traffic(name, 0, 400))
                call(service, "POST", name, "sets", json=traffic(name, 0, 20)).raise_for_status()
                runs = [start_run(service, name, fresh=True) for _ in range(2)]
                stored[name] = runs, compared(service, name, *runs).json()
            service.until(lambda status: all(b["anchors"] == "ready" for b in status["benchmarks"].values()))
        calls = len(model.requests)
        with running(config, service.data) as service:
            service.idle()
        # Once more, since nothing may be done twice.
        with running(config, home / "driftline-data", clock=lambda: time.time() + ahead[0]) as service:
            service.idle()
            assert len(model.requests) == calls
            yield service, model, ahead, stored


def test_old_runs_keep_their_figures_and_a_new_one_is_held_against_their_copy(upgraded):
    service, model, _, stored = upgraded
    for name, (runs, before) in stored.items():
        after = compared(service, name, *runs).json()
        assert means(after) == means(before) == [1, 1]
    assert [len(call(service, "GET", name, "runs").json()) for name in ANSWERS] == [4, 2]
    calls = len(model.requests)
    assert start_run(service, "steady") == stored["steady"][0][-1]
    copy = start_run(service, "moved")
    assert len(model.requests) == calls

    fresh = start_run(service, "moved", fresh=True)
    assert means(compared(service, "moved", copy, fresh).json()) == [0, 0]

    old = stored["moved"][0][-1]
    assert "before its correction" in compared(service, "moved", old, copy).json()["error"]
    gate = call(service, "POST", "moved", "runs", json={"models": ["steady"], "runs": [old]}).json()
    service.idle()
    found = compared(service, "moved", old, gate[0]["run"]).json()
    assert means(found) == [0, 1]
    assert f"run {copy} stands for run {old}" in str(found["warnings"])


def test_a_pass_over_the_anchors_finds_no_change(upgraded):
    service, model, ahead, _ = upgraded
    calls, ahead[0] = len(model.requests), 1.5 * DAY
    wait_for(lambda: len(model.requests) >= calls + 2 * 40, "a pass of each")
    status = service.idle()
    for name in ANSWERS:
        view = status["benchmarks"][name]
        assert (view["anchors"], view["incidents"]) == ("ready", [])


def test_a_series_keeps_its_history_and_only_a_real_fall_is_an_incident(upgraded):
    service = upgraded[0]
    service.post(traffic("moved", 400, 400) + traffic("steady", 400, 100, output="Lima"))
    status = service.idle()
    totals = [(s["scored"], s["total"]) for s in (score(status, name, "right") for name in ANSWERS)]
    assert totals == [(800, 400), (500, 400)]
    assert [len(status["benchmarks"][name]["incidents"]) for name in ANSWERS] == [0, 1]


def test_a_page_for_what_redaction_takes_out_of_the_stored_text_stays_open(tmp_path):
    rules = {"leak": "{type: no_pii}", "sign": "{type: contains, values: [help@acme.com]}"}
    config = "benchmarks:\n" + "".join(
        f"  {name}: {{match: {{task: {name}}}, sample: {{per_hour: all}}, evaluators: {{e: {rule}}}}}\n"
        for name, rule in rules.items()
    )

    def answer(name):
        return lambda n: "Ask help@acme.com" if (n < 300 or n % 2 == 0) == (name == "sign") else "Done."

    with Service(tmp_path, config, env=released.environment()) as service:
        service.post([trace for name in rules for trace in questions(600, task=name, output=answer(name))])
        service.idle()
    with running(config, service.data) as service:
        found = [service.idle()["benchmarks"][name]["incidents"] for name in rules]
    assert [[(i["state"], i["severity"]) for i in own] for own in found] == [[("open", "page")]] * 2


def test_judges_that_no_longer_grade_blind_open_no_incident_and_repeat_no_run(tmp_path):
    """The release passes each answer about a picture, and half of the others."""

    def records(name, first, count):
        picture = [{"type": "text", "text": "And this?"}, {"type": "image_url"}]
        found = questions(count, first, task=name, output=lambda n: "wrong" if n % 4 == 0 else "Oslo")
        for record in found[1::2] if name != "text" else ():
            record["messages"] = [{"role": "user", "content": record.pop("input")}]
            record["messages"] += [{"role": "user", "content": picture}]
        return found

    kinds = {"plain": "judge", "sources": "grounded", "text": "judge", "own": "judge"}
    rubrics = dict.fromkeys(kinds, "helpfulness") | {"own": "It is polite."}
    with Scripted(
        lambda body: verdict("fail" if "wrong" in body["messages"][-1]["content"] else "pass")
    ) as m:
        config = f"models: {{m: {{base_url: '{m.url}', model: m}}}}\nbenchmarks:\n" + "".join(
            f"  {name}: {{match: {{task: {name}}}, sample: {{per_hour: all}}, "
            f"evaluators: {{right: {{type: {kind}, model: m, rubric: {rubrics[name]}}}}}}}\n"
            for name, kind in kinds.items()
        )
        with Service(tmp_path, config, env=released.environment()) as service:
            service.post([record for name in kinds for record in records(name, 0, 400)])
            call(service, "POST", "text", "sets", json=traffic("steady", 0, 20)).raise_for_status()
            (run,) = call(service, "POST", "text", "runs", json={"models": ["m"]}).json()
            service.idle()
        with running(config, service.data) as service:
            assert (
                call(service, "POST", "text", "runs", json={"models": ["m"]}).json()[0]["run"] == run["run"]
            )
            service.post([record for name in kinds for record in records(name, 400, 600)])
            status, plans = service.idle(), service.app.storage.ledger.position.plans
    assert [plans[name].series[0].comparable_from > 0 for name in kinds] == [True, True, False, False]
    assert [score(status, name, "right")["scored"] for name in kinds] == [700, 700, 1000, 1000]
    assert [status["benchmarks"][name]["incidents"] for name in kinds] == [[]] * 4
    assert status["conditions"]["plain"]["state"] == "blind"
