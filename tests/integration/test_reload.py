"""A running service takes up a changed config."""

import gc
import signal
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

import driftline
from driftline.clock import DAY
from driftline.errors import StoreError
from driftline.store import jobs
from driftline_evaluators import Score
from tests.support.data import trace
from tests.support.hooks import Hook
from tests.support.roles import Topics, sampler, scorer
from tests.support.running import Service, running, sampled, score
from tests.support.scripted import Scripted, verdict
from tools.servers.process import wait_for


def config(evaluators="", keys="sample: {per_hour: all}", top=""):
    evaluators = f"evaluators: {{e: {{type: match}}, {evaluators}}}"
    return f"{top}\nbenchmarks:\n  b: {{match: {{}}, {keys}, {evaluators}}}\n"


SHORT = "short: {type: regex, pattern: '^yes$'}"
JUDGED = "kind: {type: judge, model: j, rubric: It is kind.}"


def models(url, model="judge", more=""):
    return f"models: {{j: {{base_url: '{url}', model: {model}, pin: false, retries: 0, {more}}}}}"


def reload(service, text):
    service.app.reloader.path.write_text(text)
    return service.http.post("/api/v1/reload")


@contextmanager
def from_file(role, folder, text, name="driftline.yaml"):
    with role as service:
        service.app.reloader.path = folder / name
        service.app.reloader.path.write_text(text)
        yield service


def started(folder, text):
    return from_file(running(text, folder / "data"), folder, text)


def test_under_steady_ingest_no_trace_is_lost_or_refused_and_a_broken_file_changes_nothing(tmp_path):
    file, sent, done = tmp_path / "driftline.yaml", [0, 0, 0], threading.Event()

    def send(lane):
        while not done.is_set():
            service.post([trace(3 * (sent[lane] + n) + lane, every=1) for n in range(10)])
            sent[lane] += 10

    def go_on():
        before = sum(sent)
        wait_for(lambda: sum(sent) >= before + 90 or any(sender.done() for sender in senders), "more traces")

    with Service(tmp_path, config()) as service, ThreadPoolExecutor(3) as pool:
        senders = [pool.submit(send, lane) for lane in range(3)]
        try:
            go_on()
            file.write_text(config(SHORT))
            before = sum(sent)
            with driftline.Client(service.url) as client:
                assert client.reload() == ["benchmarks.b.evaluators.short"]
            after = sum(sent) + 30
            assert score(service.status(), "b", "short")
            go_on()
            file.write_text(config("short: {type: regx}"))
            refused = service.http.post("/api/v1/reload")
            assert refused.status_code == 400
            assert "driftline.yaml:3: benchmarks.b.evaluators.short.type: unknown type" in refused.text
            go_on()
        finally:
            done.set()
        for sender in senders:
            sender.result()
        status, total = service.idle(), sum(sent)
        assert (status["traces"]["read"], score(status, "b", "e")["total"]) == (total, total)
        assert total - after <= score(status, "b", "short")["total"] <= total - before
        assert service.metric("driftline_traces_total") == [total]
        assert any("is not in force" in problem for problem in status["problems"])
        assert service.metric("driftline_config_refused") == [1]

        file.write_text(config())
        service.process.send_signal(signal.SIGHUP)
        status = service.until(lambda s: len(s["benchmarks"]["b"]["scores"]) == 1 and not s["problems"])
        assert score(status, "b", "e")["total"] == total
        assert service.metric("driftline_config_reloads_total") == [2, 1]


def test_a_watched_file_is_followed_when_its_link_is_swapped_as_kubernetes_does(tmp_path):
    for version, text in (("one", config()), ("two", config(SHORT))):
        (tmp_path / version).mkdir()
        (tmp_path / version / "config.yaml").write_text(text)
    (tmp_path / "..data").symlink_to("one")
    (tmp_path / "config.yaml").symlink_to("..data/config.yaml")
    with Service(tmp_path, "", "--config", "config.yaml", "--watch-config") as service:
        (tmp_path / "next").symlink_to("two")
        (tmp_path / "next").replace(tmp_path / "..data")
        wait_for(lambda: service.metric("driftline_config_reloads_total") == [1, 0], "the reload")
        service.post([trace(1)])
        assert score(service.idle(), "b", "short")["total"] == 1


def test_the_budget_the_series_and_an_open_incident_go_on(tmp_path):
    traces = [trace(n, n < 3600 or n % 2 == 0, every=10) for n in range(5400)]
    budget, results = "sample: {per_hour: 120}", []
    for reloads in (False, True):
        (folder := tmp_path / str(reloads)).mkdir()
        with started(folder, config(keys=budget)) as service:
            for turn, start in enumerate(range(0, len(traces), 700)):
                service.post(traces[start : start + 700])
                if reloads:
                    assert reload(service, config(SHORT if turn % 2 else "", budget)).status_code == 200
            status = service.idle()
        falls = [i for i in status["benchmarks"]["b"]["incidents"] if i["evaluator"] == "e"]
        shown = [(i["id"], i["state"], i["severity"], i["before"], i["after"]) for i in falls]
        results.append((sampled(status), score(status, "b", "e")["total"], shown))
    assert results[0] == results[1]
    assert [state for _, state, *_ in results[0][2]] == ["open"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (config(SHORT, top="kafka: {topics: [t]}"), "kafka: a change here needs a restart"),
        (config(SHORT, top="privacy: {allow: [a@example.org]}"), "privacy.allow: a change here needs"),
        (config(JUDGED, top=models("http://127.0.0.1:1", more="api_key_env: UNSET_KEY")), "UNSET_KEY"),
        (config("own: {type: python, class: 'no_such_module:f'}"), "no_such_module"),
        ("", "the file is empty"),
        ("benchmarks: [", "not valid YAML"),
    ],
)
def test_a_refusal_names_its_cause_and_the_old_config_runs_on(tmp_path, text, words):
    with started(tmp_path, config()) as service:
        refused = reload(service, text)
        assert refused.status_code == 400
        assert words in refused.json()["error"]
        service.post([trace(1)])
        assert [(s["evaluator"], s["total"]) for s in service.idle()["benchmarks"]["b"]["scores"]] == [
            ("e", 1)
        ]
        assert reload(service, config()).json() == {"changed": []}
        assert service.status()["problems"] == []


def test_a_store_that_fails_during_a_reload_leaves_the_old_config_working(tmp_path, monkeypatch):
    def fail(*arguments):
        raise StoreError("the disk is full")

    with (
        Scripted(lambda request: verdict("pass")) as judge,
        started(tmp_path, config(JUDGED, top=models(judge.url))) as service,
    ):
        with monkeypatch.context() as patch:
            patch.setattr(jobs, "queues", fail)
            assert reload(service, config(SHORT, top=models(judge.url, "other"))).status_code == 503
        service.post([trace(1)])
        scores = service.idle()["benchmarks"]["b"]["scores"]
        assert {s["evaluator"]: s["total"] for s in scores} == {"e": 1, "kind": 1}


def test_models_come_and_change_while_a_call_hangs_and_their_budget_is_kept(tmp_path):
    asked, freed = [], threading.Event()

    def judge(request):
        asked.append(request["model"])
        if len(asked) == 4:
            freed.wait(60)
        return verdict("pass")

    with Scripted(judge) as server, started(tmp_path, config()) as service:
        limited = models(server.url, more="budget: {calls_per_day: 6}")
        assert reload(service, config(JUDGED, top=limited)).status_code == 200
        service.post([trace(n) for n in range(3)])
        assert score(service.idle(), "b", "kind")["total"] == 3
        service.post([trace(3)])
        wait_for(lambda: len(asked) == 4, "the call that hangs")
        longer = models(server.url, more="budget: {calls_per_day: 6}, timeout: 99s")
        assert reload(service, config(JUDGED, top=longer)).json() == {"changed": ["models.j.timeout"]}
        assert score(service.idle(), "b", "kind")["total"] == 4
        freed.set()
        service.post([trace(n) for n in range(4, 8)])
        kind = score(service.idle(), "b", "kind")
        assert (len(asked), kind["total"], kind["unscored"]) == (6, 5, 3)


def test_nothing_holds_on_to_the_old_config(tmp_path):
    """A part that did would go on by it, in silence."""
    with Scripted(lambda request: verdict("pass")) as server:
        keys, top = (
            "sample: {per_hour: all}, served: j, controls: [j], anchors: {size: 5}",
            models(server.url),
        )
        with started(tmp_path, config(JUDGED, keys, top)) as service:
            service.post([trace(n) for n in range(10)])
            service.idle()
            old = [weakref.ref(held) for held in (service.app.config, service.app.config.benchmarks["b"])]
            assert reload(service, config(f"{JUDGED}, {SHORT}", keys, top)).status_code == 200
            service.idle()
            wait_for(lambda: gc.collect() >= 0 and not any(ref() for ref in old), "them to go", 20, every=0.5)


def test_benchmarks_come_and_go(tmp_path):
    other = "benchmarks: {c: {match: {task: c}, sample: {per_hour: all}, evaluators: {e: {type: match}}}}"
    with started(tmp_path, config()) as service:
        service.post([trace(1)])
        assert reload(service, other).json() == {"changed": ["benchmarks.b", "benchmarks.c"]}
        service.post([trace(2), trace(3, task="c")])
        status = service.idle()
        assert (list(status["benchmarks"]), sampled(status), status["traces"]["unmatched"]) == (["c"], 1, 1)
        assert service.http.get("/").is_success
        assert service.metric("driftline_traces_total") == [1]
        reload(service, config())
        assert score(service.idle(), "b", "e")["total"] == 1


@pytest.mark.long
def test_a_sampler_and_a_scorer_reload_without_leaving_their_groups(broker, tmp_path):
    topics = Topics(broker)
    old, new = (config(evaluators, top=topics.config) for evaluators in ("", SHORT))
    with (
        from_file(sampler(old), tmp_path, old, "sampler.yaml") as sampling,
        from_file(scorer(old, tmp_path / "data"), tmp_path, old, "scorer.yaml") as scoring,
    ):
        topics.produce([trace(n) for n in range(20)])
        topics.drain(scoring)
        assert [reload(role, new).status_code for role in (sampling, scoring)] == [200, 200]
        topics.produce([trace(n) for n in range(20, 50)])
        (status,) = topics.drain(scoring)
        assert (score(status, "b", "e")["total"], score(status, "b", "short")["total"]) == (50, 30)
        refused = reload(scoring, new + "  c: {match: {}}\n")
        assert "benchmarks.c: a scorer needs a restart" in refused.json()["error"]


def test_a_fall_that_an_edit_retired_is_found_again_when_the_edit_is_taken_back(tmp_path):
    def incidents():
        return [(i["state"], i["severity"]) for i in service.idle()["benchmarks"]["b"]["incidents"]]

    with started(tmp_path, config()) as service:
        service.post([trace(n, n % 10 > 0, model="old") for n in range(1200)])
        service.post([trace(n, n % 3 == 0, model="new") for n in range(1200, 1400)])
        assert incidents() == [("open", "page")]
        reload(service, config().replace("{e:", "{typo:"))
        reload(service, config())
        assert incidents() == [("closed", "page")]
        service.post([trace(n, n % 3 == 0, model="new") for n in range(1400, 1700)])
        assert incidents() == [("closed", "page"), ("open", "page")]


def test_a_benchmark_that_leaves_with_a_page_open_says_so_to_prometheus_for_a_day(tmp_path):
    now = [time.time()]
    role = running(config(), tmp_path / "data", clock=lambda: now[0])
    with from_file(role, tmp_path, config()) as service:
        service.post([trace(n, n < 300) for n in range(400)])
        service.idle()
        assert service.metric("driftline_incident", benchmark="b") == [1]
        assert service.metric("driftline_benchmark_retired") == []
        reload(service, config().replace("  b:", "  c:"))
        assert service.metric("driftline_benchmark_retired", benchmark="b") == [1]
        now[0] += DAY
        service.app.monitor.step()
        assert service.metric("driftline_benchmark_retired") == []


@pytest.mark.parametrize("between", ["", SHORT.replace("yes", "no")], ids=["taken out", "changed"])
def test_a_rule_that_changes_is_not_held_against_its_earlier_counts(tmp_path, between):
    with started(tmp_path, config(SHORT)) as service:
        for first in range(0, 600, 100):
            service.post([trace(n, n % 100 > 0) for n in range(first, first + 100)])
        reload(service, config(between))
        reload(service, config(SHORT))
        service.post([trace(n, output="yes" if n % 2 else "Yes") for n in range(600, 700)])
        condition = service.idle()["conditions"]["b"]
    assert condition["traffic"]["hour"]["rules"] == {
        "e": {"failed": 6, "tried": 700},
        "short": {"failed": 50, "tried": 100},
    }
    assert "jumped" not in [concern.get("state") for concern in condition["concerns"]]


def test_another_order_of_the_evaluators_is_a_change(tmp_path):
    with started(tmp_path, config(SHORT)) as service:
        turned = config().replace("{e:", f"{{{SHORT}, e:")
        assert reload(service, turned).json() == {"changed": ["benchmarks.b.evaluators"]}
        assert list(service.app.config.benchmarks["b"].evaluators) == ["short", "e"]


@pytest.mark.parametrize(
    ("before", "value", "after", "total"),
    [
        ("liked: {type: feedback}", True, "loved: {type: feedback}", 1),
        ("v: {type: feedback, range: [0, 5]}", 4, "v: {type: feedback, range: [0, 10]}", 0.4),
        (
            "v: {type: feedback, choices: {so_so: 1}}",
            "So so",
            "v: {type: feedback, choices: {so_so: 0.5}}",
            0.5,
        ),
    ],
)
def test_a_vote_that_waits_is_scored_by_its_evaluators_new_settings(tmp_path, before, value, after, total):
    with started(tmp_path, config(before)) as service:
        service.post([{"feedback_for": "t1", "value": value}])
        reload(service, config(after))
        service.post([trace(1)])
        status = service.idle()
    assert status["feedback"] == {"received": 1, "matched": 1, "waiting": 0, "expired": 0}
    found = score(status, "b", after.partition(":")[0])
    assert (found["scored"], found["total"]) == (1, total)


def test_a_label_of_two_numbers_is_scored_as_it_was_on_arrival(tmp_path):
    with started(tmp_path, config("v: {type: feedback, choices: {'0-6': 0, '9-10': 1}}")) as service:
        service.post([trace(1), {"feedback_for": "t1", "value": "9-10"}])
        found = score(service.idle(), "b", "v")
    assert (found["scored"], found["total"]) == (1, 1)


@pytest.mark.parametrize("change", ["name: stars", "range: [1, 5]"])
def test_a_vote_that_no_evaluator_takes_any_more_does_not_count_as_matched(tmp_path, change):
    with started(tmp_path, config("liked: {type: feedback}")) as service:
        service.post([{"feedback_for": "t1", "value": True}])
        reload(service, config(f"liked: {{type: feedback, {change}}}"))
        service.post([trace(1)])
        assert service.idle()["feedback"] == {"received": 1, "matched": 0, "waiting": 1, "expired": 0}


@pytest.mark.parametrize("how", ["reload", "restart"])
@pytest.mark.parametrize("undone_at", [None, 1400, 2000])
def test_an_incident_goes_on_in_silence_when_the_evaluator_that_leads_it_is_edited(tmp_path, how, undone_at):
    def change(text):
        if how == "reload":
            assert reload(service, text).status_code == 200
            return service
        stack.close()
        return stack.enter_context(started(tmp_path, text))

    def send(first, last, low):
        fields = {"release": "2" if low else "1"}
        service.post([trace(n, n % 3 == 0 if low else n % 10 > 0, **fields) for n in range(first, last)])
        leads = [i for i in service.idle()["benchmarks"]["b"]["incidents"] if i["severity"] != "none"]
        return [(i["id"], i["evaluator"], i["closed_by"]) for i in leads]

    with Hook() as hook, ExitStack() as stack:
        text = config(SHORT, top=f"notify: {{webhook: '{hook.url}'}}")
        service = stack.enter_context(started(tmp_path, text))
        send(0, 1200, low=False)
        assert send(1200, 1400, low=True) == [("i1", "e", None)]
        hook.wait(1)
        service = change(text.replace("type: match", "type: match, extract: '(.+)'"))
        if undone_at == 2000:
            send(1400, undone_at, low=True)
        if undone_at:
            service = change(text)
        assert send(undone_at or 1400, 2300, low=True) == [("i1", "short", None)]
        assert send(2300, 2800, low=False) == [("i1", "short", "recovered")]
        wait_for(lambda: any(m["incident"]["closed_by"] == "recovered" for m in hook.taken), "the closing")
    told = [(m["event"], m["incident"]["id"]) for m in hook.taken if m["event"] != "escalated"]
    assert told == [("opened", "i1"), ("closed", "i1")]


def test_a_later_fall_of_an_edited_evaluator_is_another_incident(tmp_path):
    def answers(first, last, says_yes, right):
        for n in range(first, last):
            yield trace(n, says_yes(n), reference="yes" if says_yes(n) == right(n) else "no")

    def high(n):
        return n % 10 > 0

    def low(n):
        return n % 5 == 0

    with started(tmp_path, config(SHORT)) as service:
        service.post(list(answers(0, 1200, high, high)) + list(answers(1200, 1400, low, low)))
        service.idle()
        reload(service, config(SHORT).replace("type: match", "type: match, extract: '(.+)'"))
        service.post(list(answers(1400, 2600, low, high)) + list(answers(2600, 2900, low, low)))
        incidents = service.idle()["benchmarks"]["b"]["incidents"]
    assert [(i["evaluator"], i["state"]) for i in incidents if not i["part_of"]] == [
        ("short", "open"),
        ("e", "open"),
    ]


class Polite:
    def score(self, case, answer):
        return Score(1.0)


def test_an_untouched_file_with_an_own_evaluator_has_no_changes(tmp_path):
    own = config(f"own: {{type: python, class: '{__name__}:Polite'}}")
    with started(tmp_path, own) as service:
        assert reload(service, own).json() == {"changed": []}
