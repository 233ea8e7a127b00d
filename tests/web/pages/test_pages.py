import html
import re

import pytest
from msgspec.structs import replace

from driftline.drift import Finding, Shift
from driftline.store import browsing
from driftline.web.pages import labels
from driftline.web.pages.rendering import link
from tests.support import feedback
from tests.support.data import trace
from tests.support.reviewing import Reviewer, config, questions
from tests.support.running import running

SETTINGS = "slices: [plan], evaluators: {correct: {type: match}}"
ODD_TRACES = [
    {"id": "no-output", "input": "What now?", "time": 0},
    {"id": "error", "input": "And this?", "error": "timeout", "time": "9999-12-31T23:59:59Z"},
    {"id": "tool", "input": "Look it up", "tools": [{"name": "f"}], "tool_calls": [{"name": "f"}]},
    {"id": "media", "messages": [{"role": "user", "content": [{"type": "image_url"}]}], "output": ""},
    {"id": "long", "messages": [{"role": r, "content": "word " * 500} for r in ("system", "user")]},
]


@pytest.fixture(scope="module")
def fallen():
    """200 right answers, then 100 of which the pro plan's are wrong."""
    with running(config(SETTINGS)) as service:
        plans = ("free", "pro")
        service.post(trace(n, n < 200 or n % 2 == 0, attributes={"plan": plans[n % 2]}) for n in range(300))
        service.idle()
        yield service


def links(page):
    return [html.unescape(found) for found in re.findall(r'href="(/[^"#]*)', page)]


def listed(service, **query):
    """The trace ids of every page of samples."""
    found, address = [], link("samples", "b", **query)
    while address:
        page = service.http.get(address).text
        found += re.findall(r'<small class="under">(\w+)', page)
        address = next(iter(map(html.unescape, re.findall(r'rel="next" href="([^"]+)', page))), None)
    return found


def crawl(http):
    """Follows every link, and returns the pages by address."""
    pages, waiting = {}, ["/"]
    while waiting:
        if (address := waiting.pop()) not in pages:
            response = http.get(address)
            assert response.status_code == 200, address
            assert response.headers["cache-control"] == "no-store" or address.startswith("/static/")
            if is_page := "html" in response.headers["content-type"]:
                assert "default-src 'none'" in response.headers["content-security-policy"]
                assert not re.search(r'(src|href)="[^/#]| style=|<style|<script>|>None<', response.text), (
                    address
                )
            pages[address] = response.text
            waiting += links(response.text) if is_page else []
    return pages


def test_odd_traces_and_names_show_on_every_page_that_is_linked():
    names = ["a/b c?d#e 5%", "..", "<i>é"]
    with running() as service:
        service.post([*ODD_TRACES, *(trace(n, task=name) for n, name in enumerate(names))])
        benchmarks = service.idle()["benchmarks"]
        for item in service.app.sets.queue("default").items:
            address = link("review", "default", item=item.id)
            assert service.http.get(address).status_code == 200
            service.http.post(address, data={"action": "accept"})
        assert "Version 1" in service.http.post("/sets/default").text
        pages = crawl(service.http)
    assert len(benchmarks) == 4
    for name in benchmarks:
        assert f"<h1>{html.escape(name)}</h1>" in pages[link("review", name)]
    assert sum(address.startswith("/sample/") for address in pages) == len(ODD_TRACES) + len(names)


def test_an_offline_benchmark_has_its_set_and_a_forgotten_item_its_gap():
    with running("benchmarks: {b: {}}") as service:
        for first in (0, 1):
            rows = [{"id": f"q{n}", "input": f"Secret {n}?", "reference": "yes"} for n in (first, first + 1)]
            Reviewer(service).call("POST", "sets", json=rows)
        assert "+1 −1" in crawl(service.http)["/sets/b?version=2"]
        service.http.post("/api/v1/forget", json={"traces": ["q2"]}).raise_for_status()
        page = service.http.get("/sets/b?version=2").text
    assert ("Secret 1" in page, "Secret 2" in page, "Forgotten" in page) == (True, False, True)


def test_filters_and_paging_find_each_sample_once(fallen, monkeypatch):
    monkeypatch.setattr(browsing, "_FIRST_RANGE", 30)
    monkeypatch.setattr(browsing, "_WIDEST_RANGE", 70)
    assert listed(fallen, slice="plan=free") == [f"t{n}" for n in range(298, -1, -2)]
    assert listed(fallen, result="failed") == [f"t{n}" for n in range(299, 200, -2)]
    assert listed(fallen, trace=" t1 ") == listed(fallen, trace="t1", result="passed") == ["t1"]
    for nothing in ({"slice": "plan=fr"}, {"result": "unscored"}, {"trace": "'%{0}"}):
        assert listed(fallen, **nothing) == []
    assert listed(fallen, result="failed", evaluator="gone") == []


def test_a_chart_shows_the_stored_scores_and_where_the_fall_began(fallen):
    page = fallen.http.get("/benchmarks/b").text
    assert re.findall(r"<title>served: ([\d.]+) .* on 50 samples", page) == ["1.00"] * 4 + ["0.50"] * 2
    assert re.findall(r'x="([\d.]+)%"[^>]*>i\d began', page) == ["75.0"]
    assert fallen.http.get("/benchmarks/b?last=100").text.count("<title>served") == 2


def test_an_incident_shows_its_slices_and_why_no_test_ran(fallen):
    (whole,) = (i for i in fallen.status()["benchmarks"]["b"]["incidents"] if i["slice"] is None)
    page = fallen.http.get(f"/incidents/{whole['id']}").text
    assert re.search(r"(?s)Slices that fell.*plan=pro</a>.*1\.00.*0\.00.*Shifts in the traffic", page)
    assert "No anchors could tell" in page


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"evidence": [Finding("control", "pinned", True, pin_broke=True)]}, "Pin broken"),
        ({"evidence": [Finding("judge", None, True, -0.2, -0.3, -0.1, 80)]}, "−30.0 to −10.0"),
        ({"shifts": [Shift("input_chars", 40, 1200)]}, "<b>1,200</b>"),
        ({"shifts": [Shift("plan=pro", 0.2, 0.65)]}, "<b>65%</b>"),
        ({"measure": "latency", "direction": "up", "before": 1.2, "after": 30}, "rose from 1.2 s to 30 s"),
        ({"found_by": "anchors", "drop": None}, "Found by the anchors"),
        ({"began_time": None, "began_at": "long-gone"}, "trace long-gone"),
        ({"benchmark": "retired", "state": "closed", "closed_by": "retired"}, "Retired"),
    ],
)
def test_each_kind_of_incident_is_shown(fallen, monkeypatch, fields, says):
    incident = replace(fallen.app.monitor.incident("i1"), **fields)
    monkeypatch.setattr(fallen.app.monitor, "incident", lambda name: incident)
    assert says in fallen.http.get("/incidents/i1").text


@pytest.mark.parametrize(("closed_by", "filtered"), [("accepted", True), ("retired", False)])
def test_a_retired_incident_leads_to_no_empty_list_of_failures(fallen, monkeypatch, closed_by, filtered):
    (whole,) = (i for i in fallen.app.monitor.views["b"].incidents if i.slice is None)
    incident = replace(whole, state="closed", closed_by=closed_by)
    monkeypatch.setattr(fallen.app.monitor, "incident", lambda name: incident)
    found = links(fallen.http.get(f"/incidents/{whole.id}").text)
    lists = [address for address in found if re.match(r"/samples/b\?(?!trace)", address)]
    assert {"evaluator=correct" in address for address in lists} == {filtered}
    assert sum("result=failed" in address for address in lists) == 2 * filtered


def test_an_alert_without_a_benchmark_leads_to_the_overview(fallen):
    assert fallen.http.get("/benchmarks/?name=").url.path == "/"
    assert "<h1>b</h1>" in fallen.http.get("/benchmarks/?name=b").text


@pytest.mark.parametrize(
    ("call", "status", "says"),
    [
        ("GET /benchmarks/c", 404, "no benchmark"),
        ("GET /samples/c", 404, "no benchmark"),
        ("GET /samples/b?evaluator=corect&result=failed", 404, "has no evaluator"),
        ("GET /incidents/i99", 404, "no such incident"),
        ("GET /sample/9999", 404, "may have expired"),
        (f"GET /sample/{10**30}", 400, "less than"),
        ("GET /samples/b?result=maybe", 400, "Input should be"),
        ("GET /sets/b?version=7", 404, "Not found"),
        ("GET /review/b?item=x", 404, "no candidate"),
        ("POST /sets/b", 409, "No verified item waits"),
        ("POST /sheets/b", 400, "he sheet"),
    ],
)
def test_a_mistake_gets_a_page_that_says_what_is_wrong(fallen, call, status, says):
    response = fallen.http.request(*call.split())
    assert (response.status_code, response.headers["content-type"]) == (status, "text/html; charset=utf-8")
    assert says in response.text


def test_review_refuses_what_makes_no_sense_and_keeps_what_was_typed():
    with running(config()) as service:
        service.post(questions(5, output="two\nlines"))
        api = Reviewer(service)
        first, second = (item["id"] for item in api.queue()[:2])

        def send(item, **form):
            return service.http.post(link("review", "b", item=item), data=form)

        assert "Pass</span>" not in service.http.get("/review/b").text  # scores would sway the label
        failed = send(first, action="accept", label="fail", reference="two\r\nlines")
        assert (failed.status_code, "give the right one" in failed.text) == (400, True)
        assert "reference is empty" in send(first, action="accept", reference=" ").text
        assert send(first, action="approve").status_code == 400
        unsaved = send(first, action="skip", reference="my correction")
        assert (unsaved.status_code, "my correction</textarea>" in unsaved.text) == (400, True)
        assert len(api.queue()) == 5

        assert "marked fail" in send(first, action="skip", label="fail", reference="two\r\nlines").text
        assert 'value="Zoé"' in send(second, action="accept", reference="two\r\nlines", reviewer="Zoé").text
        api.refresh()
        assert [(item["reference"], item["verified_by"]) for item in api.items()] == [("two\nlines", "Zoé")]
        assert send(second, action="reject").status_code == 409


@pytest.mark.parametrize(
    ("text", "other", "marked"),
    [("It comes to 12 euros.", "It comes to 14 euros.", ["12"]), ("Yes", "No", []), ("a " * 999, "b", [])],
)
def test_only_a_small_difference_is_marked_and_no_text_is_lost(text, other, marked):
    pieces = labels.differences(text, other)
    assert "".join(piece for piece, _ in pieces) == text
    assert [piece for piece, new in pieces if new] == marked


def test_a_fall_in_feedback_leads_to_the_samples_since_it_began_at_an_unsampled_trace():
    traces = feedback.calls(3000, every=60)
    with running(feedback.CONFIG + "    sample: {per_hour: 1}\n") as service:
        service.post(traces + feedback.votes(traces, lambda n: 0.95 if n < 2200 else 0.2))
        (fall,) = (i for i in service.idle()["benchmarks"]["b"]["incidents"] if i["slice"] is None)
        first, stored = int(fall["began_at"][1:]), listed(service)
        later = [id for id in stored if int(id[1:]) >= first]
        assert fall["began_at"] not in stored and 0 < len(later) < len(stored)
        assert listed(service, since=fall["id"]) == later
        assert not any(
            "trace=" in address for address in links(service.http.get(f"/incidents/{fall['id']}").text)
        )


def test_the_incident_of_a_removed_benchmark_has_no_dead_link(tmp_path):
    with running(config(SETTINGS), tmp_path) as service:
        service.post(trace(n, n < 200 or n % 2 == 0, attributes={"plan": "ab"[n % 2]}) for n in range(300))
        ids = [incident["id"] for incident in service.idle()["benchmarks"]["b"]["incidents"]]
    with running("benchmarks: {other: {match: {}}}", tmp_path) as service:
        service.idle()
        found = {address for id in ids for address in links(service.http.get(f"/incidents/{id}").text)}
        assert ids and {service.http.get(address).status_code for address in found} == {200}


def test_the_overview_says_why_a_benchmark_with_samples_has_no_scores():
    with running(feedback.CONFIG) as service:
        assert "No trace has been sampled" not in service.http.get("/").text
        service.post(feedback.calls(5))
        service.idle()
        assert "No feedback for liked has found its trace yet." in service.http.get("/").text


def test_a_version_that_has_lost_an_item_gives_one_size():
    with running(config()) as service:
        reviewer = Reviewer(service)
        service.post(questions(3))
        reviewer.accept(3)
        reviewer.refresh()
        service.http.post("/api/v1/forget", json={"traces": ["t0"]}).raise_for_status()
        assert re.findall(r"The set has (\d+) items", service.http.get("/sets/b?version=1").text) == ["2"]
