"""Faults of an application's input, and new topics, through the running service with scripted endpoints."""

import re
import shutil
import time

import duckdb
import pytest

import driftline
from driftline.config import parse_config
from tests.support.data import json_lines
from tests.support.desk import EDITED, Desk
from tests.support.running import driftline as command
from tests.support.running import running
from tests.support.scripted import Scripted

HISTORY = 400


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    folder, desk = tmp_path_factory.mktemp("desk"), Desk()
    with Scripted(desk) as models, running(desk.config(models.url), folder) as service:
        service.post(desk.traces(HISTORY))
        assert service.idle()["benchmarks"]["desk"]["incidents"] == []
    return folder


def the_incident(status):
    (incident,) = [i for i in status["benchmarks"]["desk"]["incidents"] if i["severity"] != "none"]
    return incident


CASES = {
    "wrong documents": ({"wrong": 0.6}, "retrieval", r"documents with few of the question's words in \d\d%"),
    "no documents": ({"none": 0.5}, "retrieval", r"no documents in [45]\d% of requests, from \d%"),
    "a failing tool": ({"tool": 0.5}, "tool", r"the tool find_order failed in [45]\d% of requests, from \d%"),
    "a prompt edit": ({}, "release", "prompt changed"),
    "a new topic": ({"new": 0.5}, "traffic", "other questions"),
    "a worse served model": ({}, "served", "anchors worse"),
}


def change(desk, case):
    desk.faults |= CASES[case][0]
    desk.rules = EDITED if case == "a prompt edit" else desk.rules
    desk.skill["prod"] = 0.5 if case == "a worse served model" else desk.skill["prod"]


@pytest.mark.parametrize("case", CASES)
def test_each_change_gets_exactly_its_own_cause_beside_a_control(case, history, tmp_path):
    shutil.copytree(history, tmp_path, dirs_exist_ok=True)
    desk, (_, cause, words) = Desk(), CASES[case]
    desk.sent = HISTORY
    change(desk, case)
    with Scripted(desk) as models, running(desk.config(models.url), tmp_path) as service:
        service.post(desk.traces(240))
        incident, severity = the_incident(service.idle()), "ticket" if cause == "traffic" else "page"
        assert (incident["model"], incident["causes"], incident["severity"]) == ("served", [cause], severity)
        assert re.search(words, incident["summary"])
        assert bool(incident["topics"]) == (cause == "traffic")
        assert 1 in service.metric("driftline_incident", cause=cause, severity=severity)
        shares = service.metric("driftline_bad_input_ratio", cause=cause)
        assert [share > 0.3 for share in shares] == [True] * (cause in ("retrieval", "tool"))
        page = service.http.get(f"/incidents/{incident['id']}").text.replace("&#39;", "'")
        assert re.search(words, page)
        assert "Pin broken" not in page


def recording(folder, desk, case):
    healthy = desk.traces(HISTORY)
    change(desk, case)
    (folder / "traces.jsonl").write_bytes(json_lines(healthy + desk.traces(240)))
    return folder / "traces.jsonl"


@pytest.mark.parametrize("case", list(CASES)[:3])
@pytest.mark.long
def test_a_scan_of_lone_calls_needs_no_control(case, tmp_path):
    desk = Desk("call")
    status = driftline.scan(recording(tmp_path, desk, case), parse_config(desk.config()))
    (incident,) = status.benchmarks["desk"].incidents
    assert (incident.causes, incident.severity) == ([CASES[case][1]], "page")
    assert any(re.search(CASES[case][2], line) for line in incident.details)


def causes_in(folder, traces):
    (folder / "traces.jsonl").write_bytes(json_lines(traces))
    config = parse_config("benchmarks: {desk: {match: {}, unit: request, sample: {per_hour: all}}}")
    incidents = driftline.scan(folder / "traces.jsonl", config).benchmarks["desk"].incidents
    return [incident.causes for incident in incidents if incident.severity != "none"]


@pytest.mark.parametrize(
    "ending",
    [{"error": "503", "steps": [{"kind": "model", "error": "503"}]}, {"steps": [{"kind": "model"}]}],
    ids=["the model is down", "the agent stops at once"],
)
def test_a_request_that_never_searched_is_no_fault_of_retrieval(ending, tmp_path):
    traces = Desk().traces(HISTORY + 160)
    for trace in traces[HISTORY::2]:
        trace |= {"output": None, "documents": []} | ending
    assert causes_in(tmp_path, traces) == [["unverified"]]


@pytest.mark.parametrize(("others", "has_text"), [(0, False), (9, True)], ids=["no text", "tenth"])
def test_a_failing_tool_is_named_without_text_and_among_many(others, has_text, tmp_path):
    desk = Desk()
    traces = desk.traces(HISTORY)
    change(desk, "a failing tool")
    fine = [{"kind": "tool", "name": f"tool_{n}"} for n in range(others)]
    requests = [
        {"time": trace["time"], "input": "", "steps": [*fine, trace["steps"][1], {"kind": "model"}]}
        | ({"input": trace["input"], "output": "In Oslo."} if has_text else {})
        for trace in traces + desk.traces(160)
    ]
    assert causes_in(tmp_path, requests) == [["tool"]]


def scanned(folder, desk, traces):
    (folder / "traces.jsonl").write_bytes(json_lines(traces))
    incidents = (
        driftline.scan(folder / "traces.jsonl", parse_config(desk.config())).benchmarks["desk"].incidents
    )
    return [(i.causes, i.severity, i.closed_by) for i in incidents]


def test_a_scan_diagnoses_a_fall_that_is_over_long_before_the_file_ends(tmp_path):
    desk = Desk()
    traces = desk.traces(HISTORY)
    desk.faults["none"] = 0.5
    traces += desk.traces(200)
    desk.faults["none"] = 0.02
    assert scanned(tmp_path, desk, traces + desk.traces(400)) == [(["retrieval"], "page", "recovered")]


@pytest.mark.parametrize(
    ("earlier", "found"),
    [(50, (["traffic"], "ticket", None)), (0, (["release", "traffic"], "page", None))],
    ids=["a harmless release", "a release that garbles questions"],
)
def test_a_new_topic_clears_only_a_release_that_came_apart_from_it(tmp_path, earlier, found):
    desk = Desk()
    traces = desk.traces(HISTORY)
    change(desk, "a new topic")
    traces += desk.traces(300)
    for n, trace in enumerate(traces):
        trace["release"] = "v1" if n < HISTORY - earlier else "v2"
    assert scanned(tmp_path, desk, traces) == [found]


def test_a_renamed_tool_that_fails_as_it_always_did_is_not_blamed(tmp_path):
    desk = Desk()
    desk.faults["tool"] = 0.3
    traces = desk.traces(HISTORY)
    desk.skill["prod"] = 0.5
    for trace in (later := desk.traces(400)):
        trace["steps"][1]["name"] = "find_order_v2"
    assert [causes for causes, *_ in scanned(tmp_path, desk, traces + later)] == [["unverified"]]


def test_a_scan_names_a_new_topic_in_the_terminal(tmp_path):
    desk = Desk("call")
    (tmp_path / "driftline.yaml").write_text(desk.config())
    said = " ".join(command("scan", recording(tmp_path, desk, "a new topic"), cwd=tmp_path).stdout.split())
    assert "ticket (traffic)" in said
    assert re.search(r'"[^"]*voucher[^"]*" went from 0% to [45]\d% of the traffic, and score 0.00', said)


@pytest.mark.parametrize("how", ["forget", "retention"])
def test_a_topic_s_words_outlive_a_restart_but_not_their_text(how, tmp_path):
    desk, ahead = Desk(), [0.0]
    options = {"clock": lambda: time.time() + ahead[0]}
    with running(desk.config(), tmp_path, **options) as service:
        service.post(desk.traces(HISTORY))
        change(desk, "a new topic")
        service.post(desk.traces(240))
        (topic,) = the_incident(service.idle())["topics"]
    assert {"quillmart", "voucher"} <= set(topic["words"])
    assert (topic["before"], topic["score_after"]) == (0, 0)
    assert 0.4 < topic["after"] < 0.6
    with running(desk.config(), tmp_path, **options) as service:
        incident = the_incident(service.idle())
        assert incident["topics"] == [topic]
        page = service.http.get(f"/incidents/{incident['id']}").text
        assert "quillmart" in service.http.get(re.findall(r'href="([^"]*/sample/\d+)"', page)[0]).text
        if how == "forget":
            assert service.http.post("/api/v1/forget", json={"users": ["kim"]}).is_success
        else:
            ahead[0] = service.app.config.retention + 1
            service.app.storage.housekeeper.step()
        status = service.until(lambda status: the_incident(status)["topics"][0]["words"] == [])
        assert the_incident(status)["topics"] == [topic | {"words": [], "samples": []}]
        assert "quillmart" not in str(status) + service.http.get(f"/incidents/{incident['id']}").text
    with duckdb.connect(next(tmp_path.glob("*.duckdb")), read_only=True) as store:
        for (table,) in store.execute("SHOW TABLES").fetchall():
            assert "quillmart" not in str(store.execute(f"FROM {table}").fetchall()), table
