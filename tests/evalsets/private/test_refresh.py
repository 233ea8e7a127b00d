import threading

import pytest
from msgspec.structs import replace

from driftline.clock import DAY
from driftline.config.evalsets import EvalSetConfig
from driftline.evalsets import Item
from driftline.evalsets.private.reports import REPORTS
from driftline.evalsets.private.rotation import rotate
from driftline_evaluators import Message
from tests.support.data import START
from tests.support.reviewing import Calendar, Reviewer, banking, config, questions
from tests.support.running import running
from tests.support.scripted import Scripted, completion, verdict
from tools.servers.process import wait_for


def ids(items):
    return {item["id"] for item in items}


def test_banking77_from_an_empty_queue_to_the_second_version(tmp_path):
    settings = config(eval_set="size: 60, rotate: 0.25")
    with running(settings, tmp_path) as service:
        service.post(banking()[:120])
        reviewer = Reviewer(service)
        queue = reviewer.queue()
        assert "no verified item" in reviewer.refresh(409)["error"]
        for item in queue[:60]:
            reviewer.decide(item, reference=item["output"].upper())
        for item in queue[60:65]:
            reviewer.decide(item, "reject")
        assert service.metric("driftline_review_queue_items", state="verified") == [60]
        assert {"version": 1, "added": 60, "retired": 0}.items() <= reviewer.refresh().items()
        first = reviewer.get("sets/1")
        assert [(i["id"], i["messages"], i["reference"], i["verified_by"]) for i in first["items"]] == [
            (i["id"], i["messages"], i["output"].upper(), "reviewer-1") for i in queue[:60]
        ]
        reviewer.refresh(409)
        reviewer.decide(queue[0], "reject", 409)

        later = reviewer.accept(20)
        assert not ids(queue[:65]) & set(later)
        assert {"version": 2, "added": 15, "retired": 15, "left": 5}.items() <= reviewer.refresh().items()
        second = reviewer.items(2)
        assert len(second) == 60
        assert ids(second) - ids(first["items"]) == set(later[:15])
        core = ids(item for item in first["items"] if item["core"])
        assert len(core) == 30
        assert ids(item for item in second if item["core"]) == core
        diff = reviewer.get("sets/2/diff")
        assert (diff["added"], len(diff["retired"]), diff["kept"]) == (later[:15], 15, 45)
    with running(settings, tmp_path) as service:
        assert Reviewer(service).get("sets/1") == first
        assert wait_for(lambda: service.metric("driftline_eval_set_items"), "the metric") == [60]


def made_up(first, count):
    return [Item(f"i{n}", (Message("user", str(n)),)) for n in range(first, first + count)]


@pytest.mark.parametrize(
    ("settings", "held", "verified", "expected"),
    [
        ({"size": 20}, 0, 30, (20, 20, 0)),
        ({"size": 20}, 10, 30, (20, 15, 5)),
        ({"size": 20}, 20, 2, (20, 2, 2)),
        ({"size": 20, "rotate": 1.0}, 20, 30, (20, 10, 10)),
        ({"size": 20, "rotate": 0.01}, 20, 30, (20, 1, 1)),
        ({"size": 20, "core": 1.0}, 20, 30, (20, 0, 0)),
        ({}, 400, 200, (400, 100, 100)),
    ],
)
def test_a_refresh_fills_up_and_rotates_its_share_but_never_the_core(settings, held, verified, expected):
    settings = EvalSetConfig(**settings)
    current = rotate(made_up(0, held), [], 1, settings).members
    members, added, retired = rotate(current, made_up(held, verified), 2, settings)
    assert (len(members), len(added), len(retired)) == expected
    assert all(item in members for item in current if item.core)


def test_the_service_makes_up_a_missed_refresh_once_when_it_starts(tmp_path):
    month = Calendar(tmp_path, config(eval_set="size: 2", refresh="monthly"))
    with month.app:
        month.live(0, 6)
        month.accept(6)
    for _ in range(2):
        with running(
            config(eval_set="size: 2", refresh="monthly"), tmp_path, clock=lambda: START + 70 * DAY
        ) as service:
            assert wait_for(lambda: service.metric("driftline_eval_set_version"), "the refresh") == [1]
            assert service.metric("driftline_refresh_due_timestamp_seconds") == [START + 90 * DAY]  # 1 April


def test_the_report_says_when_a_backlog_has_made_the_fresh_items_old():
    month, notes = Calendar(None, config(eval_set="size: 4", refresh="monthly")), []
    with month.app:
        month.live(0, 8)
        month.accept(8)
        for days in (32, 28, 31):
            version = month.live(days).version
            notes.append([note[:38] for note in month.app.sets.report("b", version).notes if "ago" in note])
    assert notes == [[], [], ["the fresh items were asked 91 days ago"]]


def test_a_refresh_with_too_little_says_so_and_waits_for_the_reviewer():
    month = Calendar(None, config(refresh="monthly"))
    with month.app:
        assert month.live(0, 60).shortfall == 0
        summary = month.live(31)
        assert (summary.version, summary.shortfall, summary.waiting) == (None, 20, 60)
        month.accept(3)
        summary = month.live(0.01)
        assert (summary.version, summary.shortfall) == (None, 17)
        summary = month.live(1)
        assert (summary.version, summary.size, summary.shortfall) == (1, 3, 17)
        month.accept(17)
        summary = month.live(1)
        assert (summary.version, summary.shortfall) == (1, 0)


@pytest.mark.parametrize("settings", ["benchmarks: {b: {match: {}}}", config(refresh="manual")])
def test_nothing_is_asked_of_those_who_want_no_monthly_refresh(settings):
    month = Calendar(None, settings)
    with month.app:
        month.live(0, 5)
        summary = month.live(32)
        assert (summary.version, summary.shortfall, summary.waiting) == (None, 0, 0)


@pytest.mark.parametrize("first", [0, 100], ids=["restored", "begun anew"])
def test_an_export_from_a_store_with_the_same_key_brings_no_id_twice(first):
    key = {"DRIFTLINE_HASH_KEY": "k" * 40}
    with running(config(), environ=key) as service:
        service.post(questions(4))
        reviewer = Reviewer(service)
        reviewer.accept(4)
        reviewer.refresh()
        exported = reviewer.items()
    with running(config(), environ=key) as service:
        reviewer = Reviewer(service)
        service.post(questions(4, first))
        reviewer.accept(2)
        reviewer.call("POST", "sets", json=exported)
        service.post(questions(1, 200))
        reviewer.accept(5)
        assert reviewer.refresh()["size"] == len(ids(reviewer.items())) == (9 if first else 5)


def test_an_item_whose_params_were_edited_is_not_counted_as_kept():
    with running(config()) as service:
        reviewer = Reviewer(service)
        for temperature in (0, 1):
            reviewer.call("POST", "sets", json=questions(1, params={"temperature": temperature}))
        diff = reviewer.get("sets/2/diff")
    assert (diff["changed"], diff["kept"]) == ({"t0": ["params"]}, 0)


@pytest.mark.parametrize("by_the_release", [False, True])
def test_a_judge_that_fails_is_named_and_the_model_that_answered_is_not_blamed(by_the_release):
    verdicts = [verdict("pass")] * 2

    def reply(request):
        if request["model"] == "m":
            return "yes"
        return verdicts.pop() if verdicts and refreshing.is_set() else "hmm"

    refreshing = threading.Event()
    evaluators = "served: m, evaluators: {right: {type: match}, kind: {type: judge, model: j, rubric: Kind.}}"
    with Scripted(reply) as endpoint:
        models = ", ".join(f"{m}: {{base_url: '{endpoint.url}', model: {m}, pin: false}}" for m in "mj")
        with running(config(evaluators) + f"models: {{{models}}}") as service:
            reviewer, store = Reviewer(service), service.app.store
            service.post(questions(10))
            service.idle()
            reviewer.accept(10)
            refreshing.set()
            reviewer.refresh()
            service.idle()
            reviewer.get("sets/1/report")
            if by_the_release:
                reports = REPORTS.all(store).items()
                REPORTS.put(store, {key: replace(r, failures=None, warnings=[]) for key, r in reports})
            said = "8 of 10 calls of m got no score from kind (no_verdict 8)"
            assert said in reviewer.get("sets/1/report")["warnings"]
            page = service.http.get("/sets/b?version=1").text
            assert said in page and "look at the evaluator" in page
            assert (page.count("Scores missing"), page.count("Calls failed")) == (1, 0)


def test_a_model_that_asks_for_a_tool_on_the_hard_requests_does_not_make_the_set_look_easy():
    call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": "{}"}}

    def reply(request):
        easy = request["messages"][-1]["content"].startswith(("card", "fee", "pin"))
        return "yes" if easy else completion(None, "tool_calls", tool_calls=[call])

    with Scripted(reply) as endpoint:
        models = f"models: {{m: {{base_url: '{endpoint.url}', model: m, pin: false}}}}"
        with running(
            config("unit: request, served: m, evaluators: {right: {type: match}}") + models
        ) as service:
            reviewer = Reviewer(service)
            service.post(questions(10, steps=[{"kind": "model", "output": "yes"}]))
            reviewer.accept(10)
            reviewer.refresh()
            service.idle()
            report = reviewer.get("sets/1/report")
    assert [(each["score"]["n"], each["score"]["mean"]) for each in report["scores"]] == [(3, 1)]
    assert report["warnings"] == [
        "7 of 10 answers of m ask for a tool and have no score; the rest may be the easy items",
        "the set has 10 items; under 50, only a very large difference shows",
    ]
