"""Feedback finds its trace, and its last word counts once."""

import json
import random
import re

import pytest

import driftline
from driftline.clock import DAY, HOUR
from driftline.config import parse_config
from driftline.feedback import book
from tests.support.data import ROOT, START, json_lines, shared
from tests.support.feedback import CONFIG, calls, vote, votes
from tests.support.reviewing import Reviewer, questions
from tests.support.roles import KEY, Topics, sampler, scorer
from tests.support.running import Service, running, sampled, score
from tests.support.running import driftline as command
from tests.support.scripted import Scripted, verdict
from tests.traces.exports import log, logs, span, spans, with_text
from tools.servers.process import wait_for

TABLES = ("feedback_traces", "feedback_waiting", "feedback_scores", "late_references")


def counted(status, evaluator="liked", benchmark="b"):
    found = score(status, benchmark, evaluator)
    return found["scored"], found["total"]


def rows(service, **params):
    return service.http.get("/api/v1/benchmarks/b/scores", params=params).json()


def on_disk(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


def messy(traces, level):
    """Votes that are shuffled, repeated and sometimes changed, with how many there are and their sum."""
    rng, last = random.Random(1), votes(traces, level)
    earlier = [
        v | {"value": not v["value"], "time": v["time"] - 30} for v in rng.sample(last, len(last) // 10)
    ]
    sent = last + earlier + rng.sample(last + earlier, len(last) // 4)
    rng.shuffle(sent)
    return sent, (len(last), sum(v["value"] for v in last))


def test_the_guides_example_works(tmp_path):
    config, records = re.findall(r"(?s)```\w+\n(.*?)```", (ROOT / "docs/guides/feedback.md").read_text())
    (tmp_path / "driftline.yaml").write_text(config)
    (tmp_path / "records.jsonl").write_text(records)
    status = driftline.scan(tmp_path / "records.jsonl", tmp_path / "driftline.yaml")
    totals = {s.evaluator: (s.scored, s.total) for s in status.benchmarks["support"].scores}
    assert totals == {"liked": (1, 0), "rating": (1, 0.75), "solved": (0, 0), "intent": (1, 1)}
    assert (status.traces.read, status.feedback.matched, status.pending) == (1, 3, 0)


def test_messy_votes_count_exactly_across_a_kill_and_their_fall_pages(tmp_path):
    traces = calls(15_000, every=1.0, release=lambda n: "v1" if n < 9000 else "v2")
    sent, exact = messy(traces, lambda n: 0.9 if n < 9000 else 0.45)
    with Service(tmp_path, CONFIG) as service:
        service.post(traces[:7000])
        service.post(sent[:2000])
        service.kill()
        service.start()
        service.post(traces[6000:] + sent[1500:])
        status = service.idle()
        assert counted(status) == exact and sampled(status) < 1500
        assert score(status, "b", "liked")["feedback_share"] == exact[0] / 15_000
        (page,) = [i for i in status["benchmarks"]["b"]["incidents"] if i["severity"] != "none"]
        assert (page["severity"], page["causes"], page["slice"]) == ("page", ["release"], None)
        assert (page["before"], page["after"]) == pytest.approx((0.9, 0.45), abs=0.03)
        assert abs(int(page["began_at"][1:]) - 9000) < 100
        assert service.metric("driftline_score_sum_total", evaluator="liked") == [exact[1]]
        service.kill()
        service.start()
        again = service.idle()
        assert counted(again) == exact
        assert [i["id"] for i in again["benchmarks"]["b"]["incidents"] if i["severity"] == "page"] == [
            page["id"]
        ]
        for path in ("/benchmarks/b", f"/incidents/{page['id']}"):
            assert f"{page['id']} began" in service.http.get(path).text


@pytest.mark.long
def test_split_roles_count_what_one_process_does(broker, tmp_path):
    traces = calls(3000, every=0.5, task=lambda n: "xy"[n % 3 == 0])
    sent, _ = messy(traces, lambda n: 0.8)
    config = "benchmarks:\n" + "".join(
        f"  {name}: {{match: {{task: {name}}}, slices: [plan], evaluators: {{right: {{type: match}}, "
        "liked: {type: feedback, name: thumbs}}}\n"
        for name in "xy"
    )
    records = [*sent[:300], *traces, *sent[300:], {"feedback_for": "t1", "reference": "Yes."}]
    (file := tmp_path / "all.jsonl").write_bytes(json_lines(records))
    (tmp_path / "scan.yaml").write_text(config)
    whole = next(
        s
        for s in driftline.scan(file, tmp_path / "scan.yaml").benchmarks["x"].scores
        if s.evaluator == "liked"
    )
    topics = Topics(broker, 2)
    topics.produce([*records, vote("t2", False, comment="write to ann@example.org", time=START)])
    config = topics.config + config
    with (
        Service(tmp_path / "front", config, "--role", "sampler", env=KEY),
        Service(tmp_path / "back", config, "--role", "scorer", "--benchmarks", "x", env=KEY) as back,
    ):
        topics.drain(back)
        status = back.idle()
    extra = all(v["feedback_for"] != "t2" for v in sent)
    assert whole.scored > 300 and counted(status, benchmark="x") == (whole.scored + extra, whole.total)
    assert set(score(status, "x", "liked")["slices"]) == {"plan=a", "plan=b"}
    assert counted(status, "right", "x") == (1, 1)
    assert not any(b"ann@example.org" in record.value for record in topics.records())


def test_the_last_word_counts_once_whichever_id_it_uses():
    turns = calls(3, conversation="c", response_id=lambda n: f"r{n}")
    with running(CONFIG) as service:
        service.post([vote("t0", True), vote("t0", False), *turns[:2], vote("c", True, time=START + 40)])
        assert counted(service.idle()) == (2, 1)
        service.post(
            [turns[2], vote("c", False, time=START + 90), vote("r0", True), vote("c", True, time=START)]
        )
        assert counted(service.idle()) == (2, 1)
        assert {row["trace"]: row["value"] for row in rows(service)["rows"]}["t0"] == 1


@pytest.mark.parametrize("unit", ["call", "request"])
def test_opentelemetrys_ids_and_results_join(unit):
    config = "request_wait: 1s\n" + CONFIG.replace("match: {}", f"match: {{}}\n    unit: {unit}")
    made = [span(n, with_text() | {"gen_ai.response.id": f"r{n}"}, trace=n) for n in (1, 2, 3)]
    result = {"gen_ai.evaluation.name": "thumbs", "gen_ai.evaluation.score.label": "fail"}
    with running(config) as service:
        service.post([vote(f"{2:032x}", True), vote("r3", True)])
        service.http.post("/v1/logs", json=logs(log(1, "gen_ai.evaluation.result", "", attributes=result)))
        service.http.post("/v1/traces", json=spans(*made)).raise_for_status()
        service.app.receiver.close()  # which ends the requests' wait
        assert counted(service.idle()) == (3, 2)


def test_langfuses_scores_count_only_where_an_evaluator_takes_them(tmp_path):
    download = shared("langfuse/openai-agents-2025-09-30.trace.json")
    config = CONFIG.replace("name: thumbs", "name: toxicity, range: [1, 0]")
    (tmp_path / "driftline.yaml").write_text(config)
    status = driftline.scan(download, tmp_path / "driftline.yaml")
    assert (status.feedback.received, status.benchmarks["b"].scores[0].total) == (1, 0.2)
    printed = [json.loads(line) for line in command("convert", download, cwd=tmp_path).stdout.splitlines()]
    assert [line["name"] for line in printed if "feedback_for" in line] == ["toxicity"]


def test_a_bad_value_is_refused_and_an_unknown_name_counted():
    with running(CONFIG) as service:
        reply = service.post(
            [*calls(1), vote("t0", True, name="Thumbs"), vote("t0", 7), vote("t0", 1, name="thumb")]
        )
        assert (reply["accepted"], reply["rejected"]) == (3, 1)
        assert "liked, which takes true, false or a number from 0 to 1" in reply["errors"][0]["detail"]
        assert counted(status := service.idle()) == (1, 1) and status["traces"]["read"] == 1
        assert service.metric("driftline_rejected_total", reason="invalid_feedback") == [1]
        assert service.metric("driftline_feedback_unused_total") == [1]


def test_a_scan_says_where_the_first_bad_value_is(tmp_path, caplog):
    (file := tmp_path / "all.jsonl").write_bytes(json_lines([*calls(1), vote("t0", "meh"), vote("t0", 3)]))
    assert driftline.scan(file, parse_config(CONFIG)).traces.rejected == 2
    (told,) = [message for message in caplog.messages if "doesn't fit liked" in message]
    assert "all.jsonl line 2" in told


def test_feedback_and_traces_wait_for_each_other_only_so_long(tmp_path):
    now = [START]
    with running(CONFIG + "    feedback: {wait: 2d}\n", tmp_path, clock=lambda: now[0]) as service:
        service.post(
            [*calls(400), vote("t0", True, comment="a fine answer"), vote("t400", True), vote("lost", True)]
        )
        assert service.idle()["feedback"] == {"received": 3, "matched": 1, "waiting": 2, "expired": 0}
        now[0] += 2 * DAY + 1
        service.post([*calls(1, first=400), vote("t1", True)])
        assert counted(service.idle()) == (1, 1)
        service.app.housekeeper.step()
        assert service.idle()["feedback"] == {"received": 4, "matched": 1, "waiting": 1, "expired": 2}
        ((kept, standing_for),) = service.app.store.rows("SELECT count(*), sum(weight) FROM feedback_traces")
        assert kept < 100 and 200 < standing_for < 700
        now[0] += 45 * DAY
        concerns = [concern["text"] for concern in service.status()["conditions"]["b"]["concerns"]]
        assert any(text.startswith("the last feedback for liked is 47") for text in concerns)
        service.app.housekeeper.step()
        assert [(row["trace"], row["reason"]) for row in rows(service)["rows"]] == [("t0", "")]


def test_the_records_stay_within_their_budget_and_cover_each_hour():
    traces = calls(6000, every=HOUR / 1000)
    with running(CONFIG + "    feedback: {per_hour: 200}\n    sample: {per_hour: 10}\n") as service:
        service.post(traces + [vote(trace["id"], True) for trace in traces])
        scored, _ = counted(service.idle())
        last_hour = [
            row["trace"] for row in rows(service, limit=5000)["rows"] if int(row["trace"][1:]) >= 5500
        ]
        assert 1000 < scored < 1500 and len(last_hour) > 50
        assert service.metric("driftline_feedback_traces_total") == [scored, 6000 - scored]


def test_a_benchmark_without_a_feedback_evaluator_keeps_no_record():
    with running("benchmarks: {b: {match: {}}}") as service:
        service.post([*calls(50), vote("t0", True)])
        assert service.idle()["feedback"] is None
        assert not any(service.app.store.rows(f"FROM {table}") for table in TABLES)


def test_comments_are_redacted_forgotten_and_backed_up(tmp_path):
    traces = calls(600, every=1.0, user=lambda n: f"user-{n}", conversation=lambda n: f"talk-number-{n}")
    said = {
        n: f"{word} ann@example.org"
        for n, word in zip(range(595, 599), ("alpha", "bravo", "delta", "omega"), strict=True)
    }
    data = tmp_path / "data"
    with running(CONFIG, data) as service:
        service.post([*traces, *(vote(f"talk-number-{n}", False, comment=text) for n, text in said.items())])
        service.post([vote("talk-number-none", False, comment="sierra")])
        service.idle()
        assert b"omega <EMAIL" in (stored := on_disk(data))
        assert not re.search(rb"ann@|user-59|talk-number", stored)
        subjects = {
            "users": ["user-595", "user-600"],
            "conversations": ["talk-number-596"],
            "traces": ["t597"],
        }
        service.http.post("/api/v1/forget", json=subjects).raise_for_status()
        later = [vote(id, True, comment="tango") for id in ("t595", "t596", "t597", "t600")]
        service.post([*later, *calls(1, first=600, user="user-600")])
        assert counted(service.idle()) == (5, 4)
        assert [row["reason"][:5] for row in rows(service)["rows"] if row["reason"]] == ["omega"]
        service.post([vote("t601", True)])
        service.idle()
    assert not re.search(rb"alpha|bravo|delta|sierra", on_disk(data))
    (tmp_path / "driftline.yaml").write_text(CONFIG)
    assert command("backup", "copy", "--data-dir", data, cwd=tmp_path).returncode == 0
    assert command("restore", "copy", "--data-dir", "restored", cwd=tmp_path).returncode == 0
    with running(CONFIG, tmp_path / "restored") as service:
        service.post([*calls(1, first=601), vote("t598", True), vote("t0", True)])
        assert counted(service.idle()) == (7, 7)


def test_a_late_reference_scores_the_sample_for_rules_judges_and_controls(tmp_path):
    def answer(request):
        asked = request["messages"][-1]["content"]
        if "response_format" not in request:
            return "No."
        return verdict("pass" if (shown := json.loads(asked))["answer"] == shown["reference"] else "fail")

    def totals(status):
        return [(s["scored"], s["total"], s["unscored"]) for s in status["benchmarks"]["b"]["scores"]]

    with Scripted(answer) as model:
        config = f"""
            models: {{m: {{base_url: "{model.url}", model: m}}}}
            benchmarks:
              b:
                match: {{}}
                controls: [m]
                evaluators: {{e: {{type: match}}, j: {{type: reference_judge, model: m}}}}
        """
        with running(config, tmp_path) as service:
            service.post(
                [{"feedback_for": "t0", "reference": "Yes."}, *calls(4), *calls(1, first=4, reference="Yes.")]
            )
            assert totals(service.idle()) == [(2, 2, 3), (2, 0, 3)] * 2
            cursor = rows(service)["cursor"]
            late = {"t0": "No.", "t1": "No.", "t2": "mail ann@example.org", "t4": "No."}
            service.post([{"feedback_for": id, "reference": text} for id, text in late.items()])
            status = service.idle()
            assert totals(status) == [(3, 1, 2), (3, 2, 2)] * 2
            assert score(status, "b", "e")["unscored_reasons"] == {"no_reference": 1, "reference_redacted": 1}
            assert score(status, "b", "e")["window"]["n"] == 3
            again = rows(service, since=cursor)["rows"]
            served = {
                (r["trace"], r["value"]) for r in again if (r["evaluator"], r["model"]) == ("e", "served")
            }
            assert len(again) == 12 and served == {("t0", 0), ("t1", 0), ("t2", None)}
        with running(config, tmp_path) as service:
            assert totals(service.idle()) == totals(status)


def test_an_export_gives_each_vote_once_and_a_changed_one_again():
    with running(CONFIG) as service:
        service.post([*calls(30), *(vote(f"t{n}", True, comment="fine") for n in range(25))])
        service.idle()
        found, page = [], {"cursor": "0", "more": True}
        while page["more"]:
            found += (page := rows(service, since=page["cursor"], limit=10))["rows"]
        assert [row["trace"] for row in found] == [f"t{n}" for n in range(25)]
        assert found[0] == {
            **{"trace": "t0", "time": "2026-01-01T00:00:00Z", "evaluator": "liked", "model": "served"},
            **{"value": 1, "reason": "fine", "slices": ["plan=a"], "weight": 1},
        }
        service.post([vote("t3", True), vote("t4", False)])
        service.idle()
        assert [(r["trace"], r["value"]) for r in rows(service, since=page["cursor"])["rows"]] == [("t4", 0)]


def test_a_complaint_leads_the_review_queue_and_a_rule_is_held_against_votes():
    config = CONFIG + "      right: {type: match}\n    sample: {per_hour: all}\n"
    config += "    eval_set: {size: 20, refresh: manual}\n"
    with running(config) as service:
        reviewer = Reviewer(service)
        service.post(questions(200, reference=lambda n: "no" if n < 10 else "yes"))
        service.idle()
        queue = [item["trace_id"] for item in reviewer.queue()]
        unpicked = next(f"t{n}" for n in range(100, 200) if f"t{n}" not in queue)
        service.post([vote(unpicked, False, comment="rude"), vote(queue[-1], False), vote(queue[-2], True)])
        service.idle()
        assert [item["trace_id"] for item in reviewer.queue()] == [queue[-1], unpicked, *queue[:-1]]
        failures = service.http.get("/samples/b", params={"evaluator": "liked", "result": "failed"}).text
        pages = [service.http.get(link).text for link in set(re.findall(r"/sample/\d+", failures))]
        assert sorted("rude" in page for page in pages) == [False, True]

        service.post([vote(f"t{n}", n >= 5) for n in range(200)])
        service.idle()
        result = reviewer.get("calibration/right", against="liked")
        assert result["confusion"] == {"both_pass": 190, "both_fail": 5, "false_pass": 0, "false_fail": 5}
        assert reviewer.get("calibration/right") == result and result["against"] == "liked"
        assert "nearest is 'liked'" in reviewer.get("calibration/right", 404, against="likes")["error"]


def test_a_score_is_corrected_towards_the_mean_rating_and_not_the_share_of_good_ones():
    config = CONFIG.replace("name: thumbs", "name: thumbs, range: [1, 5]") + "      right: {type: match}\n"
    with running(f"{config}    sample: {{per_hour: all}}\n") as service:
        service.post([*questions(40, reference="yes"), *(vote(f"t{n}", 4) for n in range(40))])
        service.idle()
        result = Reviewer(service).get("calibration/right", against="liked")
    assert (result["agreement"], result["corrected"]["mean"]) == (1, 0.75)


def test_a_vote_is_not_used_up_by_a_trace_of_a_benchmark_that_takes_no_votes():
    config = """
    benchmarks:
      router: {match: {task: route}, evaluators: {intent: {type: match}}}
      b: {match: {task: answer}, evaluators: {liked: {type: feedback, name: thumbs}}}
    """
    with running(config) as service:
        service.post([vote("request-1", True), *calls(1, task="route", trace_id="request-1")])
        service.idle()
        service.post(calls(1, first=1, task="answer", trace_id="request-1"))
        status = service.idle()
    assert counted(status) == (1, 1)
    assert (status["feedback"]["matched"], status["feedback"]["waiting"]) == (1, 0)


BOTH = "evaluators: {liked: {type: feedback, name: thumbs}, right: {type: match}}, sample: {per_hour: all}"
TWO = f"benchmarks:\n  a: {{match: {{task: a}}, {BOTH}}}\n  b: {{match: {{task: b}}, {BOTH}}}\n"


def said_of(ids):
    return [one for id in ids for one in (vote(id, True), {"feedback_for": id, "reference": "Yes."})]


def test_a_call_and_its_request_each_get_the_feedback_whenever_it_came():
    config = f"benchmarks:\n  a: {{match: {{}}, {BOTH}}}\n  b: {{match: {{}}, unit: request, {BOTH}}}\n"
    ids = [f"{n:032x}" for n in range(1, 31)]
    with running(config) as service:
        service.post(said_of(ids[:10]))
        made = [span(n, with_text(answer="Yes."), trace=n) for n in range(1, 31)]
        service.http.post("/v1/traces", json=spans(*made)).raise_for_status()
        service.post(said_of(ids[10:20]))
        service.until(lambda status: counted(status, benchmark="a") == (20, 20))
        service.app.receiver.close()
        service.post(said_of(ids[20:]))
        status = service.idle()
        assert not service.app.store.rows("FROM feedback_waiting")
    assert {counted(status, name, b) for name in ("liked", "right") for b in "ab"} == {(30, 30)}
    assert status["feedback"] == {"received": 60, "matched": 60, "waiting": 0, "expired": 0}


def test_two_benchmarks_each_get_it_once_across_a_restart_and_a_resend(tmp_path):
    first = [*said_of(["q"]), *calls(1, task="a", trace_id="q")]
    with running(TWO, tmp_path) as service:
        service.post(first)
        assert service.idle()["feedback"] == {"received": 2, "matched": 2, "waiting": 0, "expired": 0}
    with running(TWO, tmp_path) as service:
        service.post(calls(1, first=1, task="a", trace_id="q"))
        service.idle()
        service.post(calls(1, first=2, task="b", trace_id="q"))
        status = service.idle()
        assert {counted(status, name, b) for name in ("liked", "right") for b in "ab"} == {(1, 1)}
        service.post([first[0], first[2]])
        status = service.idle()
    assert {counted(status, benchmark=b) for b in "ab"} == {(1, 1)}
    assert status["feedback"] == {"received": 3, "matched": 3, "waiting": 0, "expired": 0}


@pytest.mark.parametrize(("after", "expected"), [(3000, (0, 0)), (-5, (1, 1))])
def test_what_is_kept_for_a_conversation_goes_to_no_later_turn(after, expected):
    said_at = START - HOUR
    with running(TWO, clock=lambda: START) as service:
        service.post(calls(1, task="a", conversation="c", time=said_at - 10))
        service.post([one | {"time": said_at} for one in said_of(["c"])])
        service.idle()
        service.post(calls(1, first=1, task="b", conversation="c", time=said_at + after))
        status = service.idle()
    assert {counted(status, name, "a") for name in ("liked", "right")} == {(1, 1)}
    assert {counted(status, name, "b") for name in ("liked", "right")} == {expected}


def test_what_is_kept_for_another_benchmark_gives_way_and_never_counts_as_expired(monkeypatch):
    def held():
        service.idle()
        service.app.housekeeper.step()
        return [n for (n,) in service.app.store.rows("SELECT n FROM feedback_waiting ORDER BY n")]

    monkeypatch.setattr(book, "MOST_WAITING", 4)
    monkeypatch.setattr(book, "_NEWEST_KEPT", 1)
    now = [START]
    with running(TWO, clock=lambda: now[0]) as service:
        service.post([vote("lost", True), *calls(5, task="a"), *(vote(f"t{n}", True) for n in range(5))])
        assert held() == [1, 4, 5, 6]
        now[0] += 3 * HOUR
        assert held() == [1, 6]
        now[0] += 14 * DAY
        assert held() == []
        assert service.status()["feedback"] == {"received": 6, "matched": 5, "waiting": 0, "expired": 1}


def test_an_export_names_a_trace_alike_whichever_id_changes_its_vote():
    with running(CONFIG) as service:
        service.post([*calls(1, response_id="r0"), vote("t0", True)])
        service.idle()
        first = rows(service)
        service.post([vote("r0", False)])
        service.idle()
        found = first["rows"] + rows(service, since=first["cursor"])["rows"]
    assert [(row["trace"], row["value"]) for row in found] == [("t0", 1), ("t0", 0)]


@pytest.mark.parametrize("per_hour", ["all", 1])
def test_an_exports_rows_of_one_trace_have_one_name(per_hour):
    config = CONFIG + f"      solved: {{type: feedback}}\n    sample: {{per_hour: {per_hour}}}\n"
    with running(config) as service:
        service.post(calls(30, response_id=lambda n: f"r{n}", conversation=lambda n: f"c{n}"))
        service.post([vote(f"{'trc'[n % 3]}{n}", True) for n in range(30)])
        service.post([vote(f"t{n}", True, name="feedback") for n in range(30)])
        service.idle()
        found = rows(service)["rows"]
    liked, solved = ([row["trace"] for row in found if row["evaluator"] == e] for e in ("liked", "solved"))
    assert len(liked) == 30 and liked == solved
    assert per_hour == 1 or liked == [f"t{n}" for n in range(30)]


@pytest.mark.parametrize("then", ["liked: {type: feedback, name: stars}", "right: {type: match}"])
def test_an_export_has_the_votes_of_an_evaluator_that_was_changed_or_removed(tmp_path, then):
    with running(CONFIG, tmp_path) as service:
        service.post([*calls(2), vote("t0", True)])
        service.idle()
        cursor = rows(service)["cursor"]
        service.post([vote("t1", False)])
        service.idle()
    changed = CONFIG.replace("liked: {type: feedback, name: thumbs}", then)
    for config in (changed, changed + "    sample: {per_hour: 7}\n", CONFIG):
        with running(config, tmp_path) as service:
            whole, newer = rows(service)["rows"], rows(service, since=cursor)["rows"]
        assert [(r["evaluator"], r["trace"], r["value"]) for r in whole] == [
            ("liked", "t0", 1),
            ("liked", "t1", 0),
        ]
        assert newer == whole[1:]


def test_votes_that_do_not_fit_keep_the_benchmark_from_looking_healthy():
    with running(CONFIG) as service:
        service.post(calls(250, every=None))
        service.post([vote(f"t{n}", 1 if n % 2 else -1) for n in range(40)])
        status = service.idle()
        assert (counted(status), status["conditions"]["b"]["state"]) == ((20, 20), "blind")
        assert status["problems"][0].startswith("benchmark b: 20 of the last 40 votes don't fit liked, ")
        service.post([vote(f"t{n}", n % 2) for n in range(200)])
        assert service.idle()["problems"] == []


def test_a_vote_that_is_dated_ahead_can_be_changed():
    with running(CONFIG, clock=lambda: START + HOUR) as service:
        service.post([*calls(1), vote("t0", True, time=START + 30 * DAY), vote("t0", False)])
        assert counted(service.idle()) == (1, 0)


def test_what_is_said_later_of_someone_forgotten_is_never_written(tmp_path):
    with running(CONFIG, tmp_path) as service:
        service.post(calls(2, every=None, user=lambda n: f"u{n}"))
        service.http.post("/api/v1/forget", json={"users": ["u0"], "conversations": ["c9"], "traces": ["t9"]})
        late = [vote("t0", False, comment="quokka"), vote("c9", False, comment="quokka")]
        service.post(
            [*late, {"feedback_for": "t9", "reference": "quokka"}, vote("t1", True, comment="wombat")]
        )
        assert counted(service.idle()) == (2, 1)
        assert (b"quokka" in on_disk(tmp_path), b"wombat" in on_disk(tmp_path)) == (False, True)


def test_a_scorer_that_reads_its_topic_again_counts_feedback_once(broker, tmp_path, monkeypatch):
    def seen(benchmarks):
        with scorer(config, tmp_path, benchmarks) as back:
            wait_for(lambda: back.metric("driftline_consumer_lag") == [0], "the samples topic")
            status = back.idle()
            votes = back.metric("driftline_feedback_received_total", kind="vote")
            assert back.metric("driftline_feedback_received_total", kind="reference") == [0]
        assert (votes, status["feedback"]["waiting"]) == ([status["feedback"]["received"]], 0)
        return *votes, status["feedback"]["matched"], *(counted(status, "liked", b) for b in benchmarks)

    monkeypatch.setattr("driftline.sources.kafka_group.POLL_MS", 100)
    topics, liked = Topics(broker), "match: {}, evaluators: {liked: {type: feedback, name: thumbs}"
    config = (
        topics.config
        + f"benchmarks: {{b: {{{liked}}}}}, c: {{{liked}, stars: {{type: feedback, name: stars}}}}}}}}"
    )
    with sampler(config) as front:
        front.post([*calls(3), vote("t0", True), vote("t1", False), vote("t2", True, name="stars")])
        wait_for(lambda: b'"progress"' in topics.records()[-1].value, "the sampler's report")
    with monkeypatch.context() as killed:  # before it has saved its place
        killed.setattr("driftline.store.bookmarks.Bookmarks.move", lambda *_: None)
        assert seen(["b"]) == (2, 2, (2, 1))
    assert seen(["b"]) == (2, 2, (2, 1))
    assert seen(["b", "c"]) == (3, 3, (2, 1), (2, 1))
