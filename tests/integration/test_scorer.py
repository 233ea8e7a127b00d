"""The scorer, through the service in this process. The models are scripted."""

import json
import threading

import pytest

from driftline.app import App
from driftline.config import parse_config
from driftline.evalsets import Runner
from driftline.scoring import Scorer
from driftline.traces import Record
from driftline.traces.native import from_native
from tests.support.checking import check
from tests.support.data import json_lines, trace
from tests.support.running import driftline, running, score
from tests.support.scripted import Scripted, completion, verdict
from tools.servers.process import free_port, wait_for

EVALUATORS = """
      right: {type: match}
      good: {type: judge, model: judge, rubric: It says yes.}
      better: {type: pairwise, model: judge}
"""


def config(control, judge, options=""):
    return f"""
models:
  control: {{base_url: "{control}", model: c, retries: 0, {options}}}
  judge: {{base_url: "{judge}", model: j, retries: 0}}
benchmarks:
  b:
    match: {{}}
    sample: {{per_hour: all}}
    controls: [control]
    evaluators: {EVALUATORS}"""


def prefers_yes(request):
    document = json.loads(request["messages"][1]["content"])
    if "answer_a" in document:
        return verdict("A" if document["answer_a"] == "yes" else "B")
    return verdict("pass" if document["answer"] == "yes" else "fail")


def totals(status):
    rows = status["benchmarks"]["b"]["scores"]
    return {(s["evaluator"], s["model"]): (s["scored"], s["total"], s["unscored_reasons"]) for s in rows}


TRACES = [trace(n, n < 6) for n in range(8)]
ALL_SCORED = {
    ("right", "served"): (8, 6, {}),
    ("right", "control"): (8, 0, {}),
    ("good", "served"): (8, 6, {}),
    ("good", "control"): (8, 0, {}),
    ("better", "served"): (8, 7, {}),  # six wins, and two equal answers
}


@pytest.fixture
def judge():
    with Scripted(prefers_yes) as server:
        yield server


@pytest.fixture
def control():
    with Scripted(lambda request: "no") as server:
        yield server


def test_controls_get_the_same_evaluators(control, judge):
    with running(config(control.url, judge.url)) as service:
        service.post(TRACES)
        assert totals(service.idle()) == ALL_SCORED
        reasons = service.app.store.rows("SELECT count(*) FROM scores WHERE reason = 'scripted'")
    assert reasons == [(16,)]
    assert len(control.requests) == 8
    assert all(request["response_format"]["type"] == "json_schema" for request in judge.requests)


def test_a_dead_control_holds_up_no_served_series_and_a_restart_resumes(tmp_path, judge):
    port = free_port()
    settings = config(f"http://127.0.0.1:{port}/v1", judge.url)
    with running(settings, tmp_path) as service:
        service.post(TRACES)
        status = service.until(lambda status: status["pending"] == 8 and status["problems"])
        assert {series for series, total in totals(status).items() if total != (0, 0, {})} == {
            ("right", "served"),
            ("good", "served"),
        }
        assert score(status, "b", "good")["scored"] == 8
    with Scripted(lambda request: "no", port) as control, running(settings, tmp_path) as service:
        assert totals(service.idle()) == ALL_SCORED
    assert len(control.requests) == 8
    assert len(judge.requests) == 8 + 8 + 2 * 6


def test_check_tries_a_model_in_each_of_its_roles(tmp_path, control):
    text = config(control.url, control.url).replace("judge, rubric", "control, rubric")
    text = text.replace("right: {type: match}", "right: {type: reference_judge, model: control}")
    with running(text, tmp_path / "data") as service:
        service.post([trace(1, reference=None)])
        service.idle()
    said = check(tmp_path, text).stdout
    assert "model control: answered a stored sample of b" in said
    assert "model control: left a stored sample of b unscored: no verdict" in said


def test_a_model_that_only_judges_pairs_is_a_judge_like_any_other(tmp_path, control, judge):
    judge.script = lambda request: verdict("A")

    def only_pairs(url):
        return config(control.url, url).replace("good: {", "# ").replace("model: j,", "model: j-latest,")

    with running(only_pairs(judge.url), tmp_path / "data") as service:
        service.post(TRACES)
        service.idle()
        assert service.app.pins.pins.keys() == {"control", "judge"}
    said = check(tmp_path, only_pairs(judge.url)).stdout
    assert "judged a stored sample of b" in said and "'j-latest' looks like an alias" in said
    with Scripted(lambda request: (503, {}, b"")) as away, running(only_pairs(away.url)) as service:
        service.post([trace(n) for n in range(8)])
        status = service.until(lambda status: status["problems"])
    assert status["conditions"]["b"]["concerns"][0]["text"] == "model judge is down: unavailable"


@pytest.mark.parametrize(
    ("reply", "failing", "why"),
    [
        ("Well.", range(3), ""),
        ((401, {}, b""), range(40), "unauthorized"),
        (verdict("maybe"), range(12), "unknown verdict"),
        ("Well.", range(36, 40), "no verdict"),
    ],
    ids=["a few", "all", "the first", "the newest"],
)
def test_a_scan_whose_judge_fails_does_not_pass_as_free_of_drift(tmp_path, reply, failing, why):
    def script(request):
        return reply if any(f"Question {n}?" in str(request) for n in failing) else verdict("pass")

    (tmp_path / "t.jsonl").write_bytes(json_lines(trace(n, reference=None) for n in range(40)))
    with Scripted(script) as judge:
        text = config(judge.url, judge.url).replace("all}\n    controls: [control]", "all, window: 10}")
        (tmp_path / "driftline.yaml").write_text(text.replace("better: {", "# "))
        done = driftline("scan", "t.jsonl", "--fail-on-drift", cwd=tmp_path)
    assert done.returncode == 2 * bool(why)  # `right` has no references, which is no failure
    assert (f"can't be ruled out in b: the calls for good failed ({why})" in done.stderr) == bool(why)


def test_the_oldest_work_past_the_limit_is_shed(judge):
    released = threading.Event()
    with (
        Scripted(lambda request: released.wait(60) and "no") as control,
        running(config(control.url, judge.url, "backlog: 3")) as service,
    ):
        service.post(TRACES)
        service.until(lambda status: status["pending"] == 3)
        released.set()
        found = totals(service.idle())
    assert found["right", "served"] == found["good", "served"] == (8, 6, {})
    assert found["right", "control"] == found["good", "control"] == (3, 0, {"shed": 5})
    assert found["better", "served"] == (3, 2, {"shed": 5})


def test_a_failed_replay_is_unscored(judge):
    with (
        Scripted(lambda request: (400, {}, {})) as control,
        running(config(control.url, judge.url)) as service,
    ):
        service.post(TRACES[:3])
        found = totals(service.idle())
    assert found["good", "served"] == (3, 3, {})
    for series in [("right", "control"), ("good", "control"), ("better", "served")]:
        assert found[series] == (0, 0, {"bad_request": 3})


def test_a_replay_that_cannot_be_written_stops_nothing(control, judge, monkeypatch, caplog):
    def unwritable(messages, tools, recorded):
        raise ValueError("Question 0?")

    with running(config(control.url, judge.url)) as service:
        monkeypatch.setattr(service.app.endpoints["control"], "call", unwritable)
        service.post(TRACES[:1])
        assert totals(service.idle())["right", "control"] == (0, 0, {"replay_error": 1})
    assert "ValueError" in caplog.text
    assert "Question" not in caplog.text


BLOCKS = [{"type": "thinking", "thinking": verdict("fail")}, {"type": "text", "text": verdict("pass")}]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (completion(BLOCKS), (1, 1, {})),
        (completion(None, reasoning_content=verdict("pass")), (0, 0, {"empty_reply": 1})),
        (completion(verdict("pass"), "length"), (0, 0, {"cut_off": 1})),
        ((400, {}, {}), (0, 0, {"bad_request": 1})),
    ],
)
def test_a_judges_reply_on_the_wire(control, reply, expected):
    with Scripted(lambda request: reply) as judge, running(config(control.url, judge.url)) as service:
        service.post(TRACES[:1])
        assert totals(service.idle())["good", "served"] == expected


def scan(settings):
    with App(parse_config(settings), None, sampled=False, keep_text=False, environ={}) as app:
        app.scan([Record(from_native(data), data["id"]) for data in TRACES], lambda done, total: None)
        views = app.status().benchmarks["b"].scores
    return {(s.evaluator, s.model): (s.scored, s.total, s.unscored_reasons) for s in views}


def test_scan_scores_as_the_service_does(control, judge):
    assert scan(config(control.url, judge.url)) == ALL_SCORED


def test_scan_comes_to_an_end_when_a_control_is_dead(judge):
    found = scan(config(f"http://127.0.0.1:{free_port()}/v1", judge.url))
    assert found["good", "served"] == (8, 6, {})
    assert found["right", "control"] == found["better", "served"] == (0, 0, {"unreachable": 8})


@pytest.mark.parametrize(
    ("old", "new", "judged"), [("model: c,", "model: c2,", 0), ("says yes", "agrees", 8)]
)
def test_a_changed_controls_old_answers_enter_no_new_series(tmp_path, control, old, new, judged):
    port = free_port()
    settings = config(control.url, f"http://127.0.0.1:{port}/v1")
    with running(settings, tmp_path) as service:
        service.post(TRACES)
        service.until(lambda status: score(status, "b", "right", "control")["scored"] == 8)
    with Scripted(prefers_yes, port), running(settings.replace(old, new), tmp_path) as service:
        service.post([trace(8)])
        found = totals(service.idle())
    assert found["good", "served"][0] == 9
    assert found["good", "control"][0] == found["better", "served"][0] == judged + 1


def test_a_text_that_is_forgotten_while_its_replay_waits_is_not_sent(judge):
    go_on = threading.Event()
    with (
        Scripted(lambda request: go_on.wait(60) and "no") as control,
        running(config(control.url, judge.url, "concurrency: 1")) as service,
    ):
        service.post([trace(0), trace(1, user="u")])
        wait_for(lambda: control.requests, "the first replay")
        assert service.http.post("/api/v1/forget", json={"users": ["u"]}).is_success
        go_on.set()
        assert totals(service.idle())["right", "control"] == (1, 0, {"text_expired": 1})
    assert len(control.requests) == 1


def test_steps_read_nothing_while_fifty_benchmarks_have_no_work_that_can_start(monkeypatch):
    dead = f"http://127.0.0.1:{free_port()}/v1"
    settings = f"models: {{c: {{base_url: '{dead}', model: c, retries: 0}}}}\nbenchmarks:\n"
    settings += "".join(f"  b{n}: {{match: {{task: t{n}}}, controls: [c]}}\n" for n in range(50))
    with App(parse_config(settings), None, sampled=False, environ={}) as app:
        app.ledger.adopt_config()
        app.ingestor.ingest([Record(from_native(trace(n, task="t7")), str(n)) for n in range(3)])
        scorer = Scorer(app.store, app.ledger, app.config, app.endpoints, patient=True)
        runner = Runner(app.runs, app.versions, app.config, app.endpoints)
        wait_for(lambda: scorer.step() or app.endpoints["c"].outage, "the outage")
        with monkeypatch.context() as patch:
            patch.setattr(app.store, "_guard", lambda: pytest.fail("the store was used"))
            assert (scorer.step(), runner.step(), app.ledger.position.backlog) == (False, False, {"c": 3})
        app.endpoints.close()
        scorer.close()
