"""A benchmark never looks healthier than it is: in Chromium, in the status and in the terminal."""

import re
import threading
import time
from datetime import datetime

import pytest
from playwright.sync_api import expect

from driftline.clock import DAY
from tests.dashboards.shipped import RULES, rules
from tests.support.browsing import check_on_a_phone, update
from tests.support.data import trace
from tests.support.running import COMMAND, Service, driftline
from tests.support.scripted import Scripted, verdict
from tests.support.topics import kafka_config, new_topic, produce
from tools.servers.browser import chromium, tab
from tools.servers.kafka import Kafka
from tools.servers.process import Server, free_port, wait_for
from tools.servers.prometheus import Prometheus

CONFIG = """
models:
  pinned: {base_url: DYING, model: p, retries: 0, pin: false}
  judge: {base_url: DYING, model: j, retries: 0, pin: false}
  locked: {base_url: FAULTY, model: locked, pin: false}
  slow: {base_url: FAULTY, model: slow, timeout: 8s, pin: false}
benchmarks:
  judged:
    match: {task: judged}
    sample: &all {per_hour: all}
    controls: [pinned]
    evaluators: {correct: {type: match}, kind: {type: judge, model: judge, rubric: Kind.}}
  old: {match: {task: old}, sample: *all, evaluators: &match {correct: {type: match}}}
  fell: {match: {task: fell}, sample: *all, evaluators: *match}
  errors: {match: {task: errors}, evaluators: {no_error: {type: no_error}}}
  rules: {match: {task: rules}, evaluators: *match}
  locked: {match: {task: locked}, controls: [locked], evaluators: *match}
  late: {match: {task: late}, sample: *all, slices: [plan], evaluators: *match}
  voted:
    match: {task: voted}
    slices: [plan]
    evaluators: {correct: {type: match}, context_relevance: {type: feedback, range: [1, 5]}}
  slow: {match: {task: slow}, controls: [slow], evaluators: *match}
"""
ARMED = 1000


def traces(task, first, size, right=True, age=0, **fields):
    return [trace(n, right, task=task, time=time.time() - age, **fields) for n in range(first, first + size)]


def link_of(alert, benchmark=""):
    (rule,) = (rule for rule in rules() if rule.get("alert") == f"Driftline{alert}")
    return re.sub(
        r"http://[^/]+|\{\{.*\}\}", lambda m: benchmark * ("{" in m[0]), rule["annotations"]["dashboard_url"]
    )


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def service(browser, tmp_path_factory):
    ended, down = threading.Event(), threading.Event()

    def dying(request):
        return (503, {}, b"") if down.is_set() else verdict("pass") if request["model"] == "j" else "yes"

    def faulty(request):
        return (401, {}, b"{}") if request["model"] == "locked" else ended.wait(280) and "yes"

    with Scripted(dying) as first, Scripted(faulty) as second:
        text = CONFIG.replace("DYING", first.url).replace("FAULTY", second.url)
        with Service(tmp_path_factory.mktemp("state"), text) as service:
            service.down = down
            yield service
        ended.set()


@pytest.fixture
def page(browser, service):
    with tab(browser, service.url) as page:
        yield page
        assert page.complaints == []


def state(service, benchmark):
    return service.status()["conditions"][benchmark]["state"]


def has_green(page):
    return page.locator(".badge.good").count() > 0


def test_a_config_without_traffic_says_how_to_send_some(page, service):
    for address in ("/", "/benchmarks/old"):
        page.goto(address)
        expect(page.get_by_text("POST /api/v1/traces")).to_be_visible()
    assert state(service, "old") == "no_samples"


def test_old_traces_are_not_the_present(page, service):
    service.post(traces("old", 0, ARMED, age=30 * DAY))
    service.idle()
    page.goto("/benchmarks/old")
    expect(page.locator("main .notice")).to_contain_text("The last trace is 30 days old")
    assert (has_green(page), page.get_by_role("heading", name=re.compile("^Now")).count()) == (False, 0)
    service.post(traces("old", ARMED, 1))
    service.idle()
    update(page)
    assert has_green(page) and state(service, "old") == "healthy"


def test_a_jump_in_all_traffic_is_shown_where_its_alert_leads(page, service):
    for task in ("errors", "rules"):
        service.post(traces(task, 0, 1200, age=3600))
    service.post(traces("errors", 1200, 450) + traces("errors", 1650, 150, error="timeout"))
    service.post(traces("rules", 1200, 450) + traces("rules", 1650, 150, right=False))
    page.goto(link_of("ErrorsJumped", "errors"))
    expect(page.locator(".notice.bad")).to_contain_text("25% (150) of the last 600 production calls failed")
    expect(page.locator("#traffic")).to_contain_text("150 of 1,800")
    expect(page.locator("#alert")).to_contain_text("Check the provider's status")
    check_on_a_phone(page)
    page.goto(link_of("RuleFailuresJumped", "rules"))
    expect(page.get_by_text("25% (150) of the last 600 answers fail correct, up from 0%")).to_be_visible()


def test_the_drift_alert_leads_to_the_incident_which_says_since_when(page, service):
    service.post(trace(n, n < 250, task="fell", time=1_690_000_000 + n) for n in range(400))
    (incident,) = service.idle()["benchmarks"]["fell"]["incidents"]
    page.goto(link_of("Drift", "fell"))
    assert page.url.endswith(f"/incidents/{incident['id']}")
    expect(page.locator(".lead")).to_contain_text("What to do. Look at what changed")
    expect(page.get_by_text("None has been found")).to_have_count(2)
    page.goto("/")
    expect(page.locator(".alerts")).to_contain_text("since 2023-07-22")


def test_an_incident_of_latency_does_not_clear_the_slices_that_it_never_looked_at(page, service):
    def sent(n):
        plan = ("free", "pro")[n % 2]
        return trace(
            n, task="late", plan=plan, latency_s=(1 + n % 7 / 10) * (9 if n > ARMED and n % 2 else 1)
        )

    service.post(map(sent, range(ARMED + 600)))
    (incident,) = service.idle()["benchmarks"]["late"]["incidents"]
    page.goto(f"/incidents/{incident['id']}")
    expect(page.get_by_text("not looked for")).to_have_count(2)
    assert "None has been found" not in page.inner_text("main")


def test_a_crowded_table_keeps_its_words_whole_and_a_warning_shows_keys_as_code(page, service):
    service.post(traces("voted", 0, 60, plan="x" * 60))
    service.post({"feedback_for": f"t{n}", "value": 9 if n % 2 else 4} for n in range(60))
    service.idle()
    page.set_viewport_size({"width": 1024, "height": 800})
    for address in ("/", "/benchmarks/voted"):
        page.goto(address)
        expect(page.locator(".notice code", has_text="range")).to_be_visible()
        assert "`" not in page.inner_text("main")
    lines = "e => { const r = new Range(); r.selectNodeContents(e); return r.getClientRects().length }"
    for cell in ("th:text-is('context_relevance')", "td:text-is('served')", "a:text-is('Failures')"):
        assert page.locator(f"tbody {cell}").first.evaluate(lines) == 1, cell
    assert page.locator(".card").evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth + 1)")


def test_every_other_alert_leads_to_its_own_advice(service):
    for rule in rules():
        if (name := rule.get("alert", "DriftlineDrift").removeprefix("Driftline")) != "Drift":
            page = service.http.get(
                link_of(name, "old" * ("benchmark" in rule["expr"])), follow_redirects=True
            ).text
            assert 'id="alert"' in page and re.match(r"[\w ]*", rule["annotations"]["description"])[0] in page


@pytest.mark.slow
def test_with_its_models_away_a_benchmark_has_no_green_and_others_keep_theirs(page, service):
    service.post(traces("judged", 0, ARMED) + traces("old", 2 * ARMED, ARMED))
    service.until(lambda status: not status["pending"], timeout=240)
    page.goto("/benchmarks/judged")
    expect(page.locator("td .badge.good")).to_have_count(4)
    service.down.set()
    service.post(traces("judged", ARMED, 350))
    service.until(lambda status: len(status["problems"]) == 2)
    update(page)
    expect(page.get_by_text("Model judge is down")).to_be_visible()
    expect(page.get_by_text("Only 0% of the newest samples have a score")).to_be_visible()
    assert not has_green(page)
    page.get_by_role("row", name="kind served").get_by_role("link", name="350").click()
    expect(page.locator("#count")).to_contain_text("350 samples")
    page.goto("/")
    expect(page.locator("section:has(.badge.good) h3")).to_have_text(["old"])
    printed = driftline("status", "--url", service.url).stdout.partition("\njudged:")[2].partition("\n\n")[0]
    assert (state(service, "judged"), "; blind" in printed, " ok" in printed) == ("blind", True, False)


def test_a_refused_key_comes_with_the_next_step_and_a_hang_is_shown_within_its_timeout(page, service):
    service.post(traces("locked", 0, 10) + traces("slow", 0, 10))
    service.until(lambda status: "model slow has not answered" in str(status["problems"]))
    assert service.metric("driftline_model_calls_total", model="slow", outcome="timeout") == []
    page.goto("/benchmarks/slow")
    expect(page.locator(".notice", has_text="Model slow")).to_contain_text("raise its timeout")
    page.goto("/benchmarks/locked")
    expect(page.locator(".notice", has_text="is down: unauthorized")).to_contain_text("api_key_env")


@pytest.mark.slow
def test_the_demo_stays_in_the_past_and_accepting_its_ticket_ends_the_whole_fall(browser, tmp_path):
    port = free_port()
    with (
        Server([COMMAND[0], "-u", *COMMAND[1:], "demo", "--port", port], port, tmp_path / "log") as demo,
        tab(browser, demo.url) as page,
    ):
        wait_for(lambda: "Where to look" in demo.log.read_text(), "the demo's end", 240)
        page.goto(link_of("Drift", "refunds"))
        clock = re.search(r"clock is simulated.*reads (.*) UTC", page.inner_text("main"))[1]
        assert datetime.fromisoformat(f"{clock}Z").timestamp() < time.time()
        page.get_by_role("button", name="Accept…").click()
        page.locator("#confirm .primary").click()
        expect(page.locator(".lead .badge")).to_have_text("Accepted")
        alerts = re.findall(r'driftline_incident\{benchmark="(\w+)"', page.request.get("/metrics").text())
        assert alerts == ["helpdesk", "totals"]


@pytest.mark.slow
def test_the_alert_for_a_killed_broker_leads_to_the_cause(browser, tmp_path):
    """The shipped rules, but that none waits for minutes."""
    (tmp_path / "rules.yaml").write_text(re.sub(r"for: \d+[mh]", "for: 1s", RULES.read_text()))
    with Kafka(tmp_path) as broker:
        topic = new_topic(broker)
        produce(broker, topic, traces("b", 0, 20))
        with (
            Service(tmp_path / "service", kafka_config(broker, topic)) as service,
            Prometheus(tmp_path, [service.port], {"rule_files": ["rules.yaml"]}) as prometheus,
            tab(browser, service.url) as page,
        ):

            def firing():
                alerts = page.request.get(f"{prometheus.url}/api/v1/alerts").json()["data"]["alerts"]
                return [
                    a
                    for a in alerts
                    if (a["labels"]["alertname"], a["state"]) == ("DriftlineKafkaDown", "firing")
                ]

            service.until(lambda status: status["benchmarks"] and not status["problems"])
            wait_for(lambda: prometheus.query("driftline_kafka_up == 1") and not firing(), "no alert")
            broker.kill()
            (alert,) = wait_for(firing, "the alert", 180, every=0.5)
            page.goto(alert["annotations"]["dashboard_url"].replace("http://localhost:8470", service.url))
            cause = page.locator(".notice", has_text=f"Can't use Kafka at {broker.address}")
            expect(cause).to_contain_text("driftline check")
            expect(page.locator("section header .badge", has_text="Blind")).to_be_visible()
            page.goto("/benchmarks/b")
            expect(cause).to_be_visible()
