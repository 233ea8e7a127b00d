import json
import re
from collections import Counter
from itertools import count

import pytest

from driftline.evalsets import runner
from driftline_evaluators import Score
from tests.evalsets.compare.bench import Bench, number, prompt, questions
from tests.support.scripted import Scripted, completion, verdict

MATCH = "evaluators: {correct: {type: match}}"


def right_below(**limits):
    return lambda request: "yes" if number(request) < limits[request["model"]] else "no"


def test_every_measure_has_its_known_value_and_every_form_shows_it(tmp_path):
    turn = count()

    def answer(request):
        text = prompt(request)
        n, terse = int(re.search(r"\d+", text)[0]), text.startswith("Briefly")
        if request["model"] == "a":  # needs the first prompt, spelt right
            return "yes" if "Question" in text and not terse else "no"
        if n == 0:
            return "I'm sorry, but I can't help with that."
        return ("yes" if next(turn) % 2 else "no") if n == 1 else "yes"

    protocol = (
        'protocol: {prompts: ["{input}", Briefly.], repeats: 2, noise: [typos, spacing], params: {seed: 3}}'
    )
    items = questions(10)
    for n, item in enumerate(items):
        item["attributes"] = {"plan": "pro" if n < 2 else "<b>|free"}
    with Scripted(answer) as endpoint:
        bench = Bench(tmp_path).configure(
            endpoint,
            f"x: {{slices: plan, {protocol}, {MATCH}}}",
            extra="concurrency: 1, price: {input: 100, output: 1000}",
        )
        files = [tmp_path / name for name in ("r.html", "r.md", "r.jsonl")]
        result = bench.load("x", items).result(
            "x -m a -m b --html", files[0], "--markdown", files[1], "--answers", files[2]
        )
        table = bench.compare("x -m a -m b").out
    assert len(endpoint.requests) == 2 * 10 * (2 * 2 + 2)
    assert {request["seed"] for request in endpoint.requests} == {3}
    a, b = result["models"]
    assert (a["scored"], a["total"], a["prompts"], a["prompt_range"]) == (10, 5, [1, 0], 1)
    assert (b["scored"], b["total"], b["prompts"]) == (10, 8.5, [0.85, 0.85])
    assert result["ranking_changes"] is True
    assert (a["noise"]["typos"]["difference"], a["noise"]["spacing"]["difference"]) == (-1, 0)
    assert (a["consistency"], b["consistency"], b["same_answer"]) == (1, 0.9, 0.9)
    assert (a["silent_failure_rate"], b["silent_failure_rate"]) == (0.5, 0.05)  # a refusal isn't silent
    assert (a["cost"], a["cost_per_1000"]) == pytest.approx((60 * 0.0037, 3.7))
    assert 0 < a["latency_median_s"] <= a["latency_p95_s"]
    assert {name: (s["n"], s["mean"]) for name, s in b["slices"].items()} == {
        "plan=<b>|free": (8, 1),
        "plan=pro": (2, 0.25),
    }
    assert (result["pairs"][0]["n"], result["pairs"][0]["difference"]) == (10, 0.35)
    html, markdown, answers = (file.read_text() for file in files)
    for form in (html, markdown, table):
        assert all(text in form for text in ("85.0%", "+35.0", "The ranking changes", result["protocol"]))
    assert "<svg" in html
    assert "<b>" not in html
    assert not re.search(r"src=|href=|url\(|<script", html)
    assert r"plan=\<b\>\|free" in markdown
    assert Counter(json.loads(line)["variant"] for line in answers.splitlines())["typos"] == 20


def test_the_cost_is_forecast_before_any_call_and_counts_the_judge(tmp_path):
    judge = (
        "evaluators: {kind: {type: judge, model: b, rubric: Kind.}, e: {type: context_relevance, model: b}}"
    )
    judged = f"x: {{protocol: {{params: {{max_tokens: 10}}}}, {judge}}}"
    with Scripted(lambda request: verdict("pass")) as endpoint:
        bench = Bench(tmp_path).configure(endpoint, judged, extra="price: {input: 0, output: 1000}")
        forecast = bench.load("x", questions(4)).result("x -m a --dry-run")["models"][0]
        assert (forecast["calls"], forecast["judge_calls"], forecast["cost"]) == (4, 4, pytest.approx(0.36))
        assert not endpoint.requests
        assert "a: 4 calls and 4 to judges" in bench.compare("x -m a").err
        assert len(endpoint.requests) == 8


def test_the_gate_fails_on_a_worse_model_and_on_one_that_escapes_scoring(tmp_path):
    score = right_below(a=28, b=10, c=27, d=30)

    def answer(request):
        return (400, {}, b"{}") if request["model"] == "d" and number(request) > 10 else score(request)

    with Scripted(answer) as endpoint:
        bench = Bench(tmp_path).configure(endpoint, f"x: {{{MATCH}}}", "abcd").load("x", questions(30))
        worse = bench.compare("x -m a -m b --fail-on-regression")
        assert (worse.status, "b is 60.0 points below a on correct" in worse.err) == (1, True)
        assert bench.compare("x -m b -m a --fail-on-regression").status == 0
        close = bench.compare("x -m a -m c --fail-on-regression")
        assert (close.status, "no detectable difference" in close.out) == (0, True)
        assert "about 244 items would settle" in close.out
        silent = bench.compare("x -m a -m d --fail-on-regression")
        assert (silent.status, "a score on only 11 of 30 items" in silent.err) == (1, True)


@pytest.mark.parametrize("failing", ["judge", "baseline"])
def test_the_gate_does_not_pass_what_it_could_not_score(tmp_path, failing):
    def answer(request):
        if request["model"] == "j":
            return "I won't say." if failing == "judge" and "YES" in prompt(request) else verdict("pass")
        if failing == "baseline" and request["model"] == "a" and number(request) > 2:
            return 400, {}, b"{}"
        return "yes" if request["model"] == "a" else "YES"

    both = "x: {evaluators: {correct: {type: match}, polite: {type: judge, model: j, rubric: Polite.}}}"
    with Scripted(answer) as endpoint:
        bench = Bench(tmp_path).configure(endpoint, both, "abj").load("x", questions(30))
        done = bench.compare("x -m a -m b --fail-on-regression --junit", tmp_path / "junit.xml")
        assert bench.compare("x -m a -m b").status == 0
    why = {"judge": "b's answers have no score from polite (no_verdict)", "baseline": "a's answers"}[failing]
    assert (done.status, "could not decide" in done.err, why in done.err) == (2, True, True)
    assert 'errors="1"' in (tmp_path / "junit.xml").read_text()


def test_an_answer_in_text_is_no_failed_call_of_an_agent(tmp_path):
    def answer(request):
        reply = completion("Hello.")
        if number(request) < 10:
            call = {"id": "c", "type": "function", "function": {"name": "find", "arguments": "{}"}}
            reply["choices"][0]["message"] = {"role": "assistant", "content": None, "tool_calls": [call]}
        return 200, {}, json.dumps(reply).encode()

    with Scripted(answer) as endpoint:
        bench = Bench(tmp_path).configure(endpoint, "x: {evaluators: {valid: {type: tool_valid}}}")
        result = bench.load("x", questions(30, tools=[{"name": "find"}])).result(
            "x -m a -m b --fail-on-regression"
        )
    assert [(model["scored"], model["partial"]) for model in result["models"]] == [(10, False)] * 2


def test_the_gate_fails_a_model_that_calls_tools_where_the_baseline_gives_json(tmp_path):
    def answer(request):
        reply = completion("{}")
        if request["model"] == "b" and number(request) % 2:
            call = {"id": "c", "type": "function", "function": {"name": "find", "arguments": "{}"}}
            reply["choices"][0]["message"] = {"role": "assistant", "content": None, "tool_calls": [call]}
        return 200, {}, json.dumps(reply).encode()

    both = (
        "x: {evaluators: {willing: {type: no_refusal}, shape: {type: json_schema, schema: {type: object}}}}"
    )
    with Scripted(answer) as endpoint:
        bench = Bench(tmp_path).configure(endpoint, both).load("x", questions(30, tools=[{"name": "find"}]))
        done = bench.compare("x -m a -m b --fail-on-regression")
        assert bench.compare("x -m b -m a --fail-on-regression").status == 0
    assert (done.status, "b has only tool calls for shape to score" in done.err) == (1, True)


class OnlySql:
    def score(self, case, answer):
        return Score.unscored("not_sql") if case.messages[-1].text[-2] in "012" else True


@pytest.mark.parametrize(
    "second", ["{type: same_language}", f"{{type: python, class: '{__name__}:OnlySql'}}"]
)
def test_the_gate_passes_a_better_model_though_a_rule_has_less_to_say_of_it(tmp_path, second):
    wordy = "Yes, the order has been shipped and it will arrive at your house within the next three days."
    items = [
        {"input": f"Has my order been shipped to my house, number {n}?", "reference": "yes"}
        for n in range(30)
    ]
    with Scripted(lambda request: wordy if request["model"] == "a" else "yes") as endpoint:
        bench = Bench(tmp_path).configure(
            endpoint, f"x: {{evaluators: {{correct: {{type: match}}, s: {second}}}}}"
        )
        assert bench.load("x", items).result("x -m a -m b --fail-on-regression")["regressions"] == []


def test_unlike_runs_are_refused_with_what_differs_before_anything_is_spent(tmp_path):
    with Scripted(right_below(a=3, b=3)) as endpoint:
        bench = Bench(tmp_path).configure(endpoint, f"x: {{{MATCH}}}").load("x", questions(4))
        first = bench.result("x -m a")
        bench.configure(
            endpoint, f"x: {{protocol: {{system: Be brief., params: {{temperature: 1}}}}, {MATCH}}}"
        )
        refused = bench.load("x", questions(6)[1:]).compare("x --run 1 -m a")
        assert (refused.status, len(endpoint.requests)) == (2, 4)
        for change in ("set version: 1 → 2 (3 items", 'system: null → "Be brief."', "temperature: null → 1"):
            assert change in refused.err
        allowed = bench.result("x --run 1 -m a --allow-mismatch")
        assert bench.compare("x --run 1 --run 2").status == 2
    assert [model["model"] for model in allowed["models"]] == ["a (run 1)", "a (run 2)"]
    assert (len(allowed["mismatches"]), allowed["pairs"][0]["n"], allowed["pairs"][0]["difference"]) == (
        3,
        3,
        0,
    )
    assert [run["protocol"] for run in bench.result("x --list")] == [first["protocol"], allowed["protocol"]]
    assert first["protocol"] != allowed["protocol"]


def test_answers_are_paid_for_once_unless_fresh_ones_are_asked_for(tmp_path):
    with Scripted(lambda request: "yes, surely") as endpoint:
        bench = Bench(tmp_path).configure(endpoint, f"x: {{{MATCH}}}").load("x", questions(4))
        assert bench.result("x -m a")["models"][0]["total"] == 0
        bench.configure(endpoint, "x: {evaluators: {correct: {type: contains}}}")
        assert bench.result("x -m a")["models"][0]["total"] == 4
        assert len(endpoint.requests) == 4
        assert bench.result("x --run 2 -m a --fresh")["pairs"][0]["difference"] == 0
        assert len(endpoint.requests) == 8


def test_an_outage_ends_the_command_and_the_next_one_takes_up_only_its_own_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "STALLED_AFTER_S", 0.2)
    down = {"a", "b"}

    def answer(request):
        return (503, {}, b"") if request["model"] in down and number(request) >= 3 else "yes"

    with Scripted(answer) as endpoint:
        bench = Bench(tmp_path).configure(endpoint, f"x: {{{MATCH}}}").load("x", questions(20))
        stalled = bench.compare("x -m a -m b")
        assert (stalled.status, stalled.out) == (2, "")
        assert "run 1 of a on x waits for a: unavailable" in stalled.err
        down.clear()
        endpoint.requests.clear()
        assert bench.result("x -m a")["models"][0]["total"] == 20
        assert sorted((r["model"], number(r)) for r in endpoint.requests) == [("a", n) for n in range(3, 20)]
        assert [run["state"] for run in bench.result("x --stop 2")] == ["finished", "stopped"]
        assert bench.result("x -m b")["models"][0]["run"] == 2


def test_a_model_whose_calls_all_fail_has_no_score_and_is_an_error(tmp_path):
    with Scripted(lambda r: (401, {}, b"") if r["model"] == "b" else completion("yes")) as endpoint:
        bench = Bench(tmp_path).configure(endpoint, f"x: {{{MATCH}}}").load("x", questions(3))
        done = bench.compare("x -m a -m b --json --html", tmp_path / "r.html")
    assert (done.status, "b has no score on x (unauthorized)" in done.err) == (2, True)
    failed = json.loads(done.out)["models"][1]
    assert (failed["mean"], failed["unscored"], failed["pareto"]) == (None, 3, False)


def test_the_list_tells_of_failed_calls_and_judgements_until_they_are_made_good(tmp_path):
    def answer(request):
        if request["model"] == "j":
            return "I won't say." if broken and "YES" in prompt(request) else verdict("pass")
        if broken and request["model"] == "b":
            return 401, {}, b""
        return "YES" if request["model"] == "c" and number(request) == 0 else "yes"

    judged, broken = "x: {evaluators: {polite: {type: judge, model: j, rubric: Polite.}}}", True
    with Scripted(answer) as endpoint:
        bench = Bench(tmp_path).configure(endpoint, judged, "abcj").load("x", questions(3))
        bench.compare("x -m a -m b -m c")
        table, runs = bench.compare("x --list").out, bench.result("x --list")
        assert (table.count("finished"), "3 of 3 failed" in table, "1 of 3 failed" in table) == (
            1,
            True,
            True,
        )
        assert [run["failures"] for run in runs] == [{}, {"unauthorized": 3}, {"no_verdict": 1}]
        assert {run["state"] for run in runs} == {"finished"}
        broken = False
        bench.compare("x -m b -m c")
        assert bench.compare("x --list").out.count("finished") == 3


def test_a_composite_prints_its_weights_and_is_held_against_the_leaderboard(tmp_path):
    (tmp_path / "public.csv").write_text("Model;Score\nacme/A;71,5\nb;60\nother;3\n")
    with Scripted(right_below(a=5, b=20)) as endpoint:
        bench = Bench(tmp_path).configure(endpoint, f"x: {{{MATCH}}}\n  y: {{{MATCH}}}")
        bench.load("x", questions(20)).load("y", questions(10))
        composite = bench.result("x y -m a -m b --weight x=3 --leaderboard", tmp_path / "public.csv")[
            "composite"
        ]
        assert "weights: x 0.5, y 0.5" in bench.compare("x y -m a -m b").out
    assert composite["weights"] == {"x": 0.75, "y": 0.25}
    assert composite["models"]["a"]["mean"] == 0.75 * 0.25 + 0.25 * 0.5
    assert composite["leaderboard"] == {
        "scores": {"a": 71.5, "b": 60},
        "missing": [],
        "reversals": [{"theirs": "a", "ours": "b", "detectable": True}],
    }


def test_mistakes_are_named_and_cost_nothing(tmp_path):
    benchmarks = (
        "x: {}\n  empty: {}\n  shots: {protocol: {shots: 1}}\n  field: {protocol: {prompts: '{inptu}'}}"
    )
    with Scripted(lambda request: "yes") as endpoint:
        bench = Bench(tmp_path).configure(endpoint, benchmarks)
        for name in ("x", "shots", "field"):
            bench.load(name, questions(2))
        for arguments, message in {
            "x": "name a model with --model (known: a, b)",
            "x -m a -m bb": "the nearest is 'b'",
            "x -m a -m a": "each once",
            "xx -m a": "the nearest is 'x'",
            "x empty -m a": "driftline set import empty",
            "shots -m a": "--examples",
            "field -m a": "has no {inptu}; the nearest is 'input'",
            "x -m a --version 7": "the latest is 1",
            "x -m a --evaluator nope": "'nope' is not an evaluator",
            "x -m a --run 9": "has no run 9",
            "x -m a --fail-on-regression": "needs a baseline",
            "x -m a --weight x=-1": "a number from 0 up",
            "x -m a --html nowhere/r.html": "a folder that exists",
            "x -m a --submission s.zip": "needs MERA's items",
        }.items():
            done = bench.compare(arguments)
            assert (done.status, message in done.err) == (2, True), (arguments, done.err)
    assert not endpoint.requests


def test_a_model_that_fails_the_hard_items_is_not_ranked_and_the_first_sentence_says_who_won(tmp_path):
    score = right_below(a=48, b=24, c=24)

    def answer(request):
        return (400, {}, b"{}") if request["model"] == "c" and number(request) >= 26 else score(request)

    with Scripted(answer) as endpoint:
        bench = Bench(tmp_path).configure(endpoint, f"x: {{{MATCH}}}\n  y: {{{MATCH}}}", "abc")
        bench.load("x", questions(60)).load("y", questions(20))
        result = bench.result("x -m c -m a -m b --html", tmp_path / "r.html")
        text = bench.compare("x -m c -m a -m b").out
        alone, level = bench.result("x -m c -m a"), bench.result("y -m a -m b")
        composite = bench.result("x y -m c -m a")["composite"]
    c, a, _ = result["models"]
    assert (round(c["mean"], 2), c["partial"], c["pareto"], a["pareto"]) == (0.92, True, False, True)
    few = "c has a score on only 26 of 60 items"
    assert text.startswith(
        f"x: a won with 80.0%: it is detectably better than b; {few}, and is not ranked.\n"
    )
    assert "p: how often two equal models" in text and "Silent failures: answers that are wrong" in text
    assert set(re.findall(r"<title>([a-c -]+): ", (tmp_path / "r.html").read_text())) == {"a", "b", "b - a"}
    assert alone["verdict"] == f"Nobody won: a scores 80.0%, but {few}."
    assert level["verdict"] == "Nobody won: a scores 100.0%, with no detectable difference from b."
    assert composite["verdict"] == f"Nobody won: a scores 90.0%, but {few} in x."


@pytest.mark.parametrize("useless", ["", "Sorry."])
def test_a_model_that_calls_a_tool_on_the_hard_items_is_not_ranked(useless, tmp_path):
    fields = {"steps": [{"kind": "model"}]}
    call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": "{}"}}

    def answer(request):
        if request["model"] == "c":
            return useless
        if number(request) >= (15 if request["model"] == "b" else 34):
            return completion(None, "tool_calls", tool_calls=[call])
        return "yes" if number(request) < 30 else "no"

    with Scripted(answer) as endpoint:
        rule = "x: {evaluators: {agrees: {type: regex, pattern: 'yes'}}}"
        bench = Bench(tmp_path).configure(endpoint, rule, "abc").load("x", questions(40, **fields))
        result, text = bench.result("x -m a -m b -m c"), bench.compare("x -m a -m b -m c").out
    a, b, _ = result["models"]
    assert [(m["scored"], m["partial"]) for m in (a, b)] == [(34, False), (15, True)]
    assert (b["mean"], b["pareto"], a["pareto"]) == (1, False, True)
    assert result["verdict"] == (
        "a won with 88.2%: it is detectably better than c; "
        "b has a score on only 15 of 40 items, and is not ranked."
    )
    assert "Too few answers have a score to rank or chart b" in text and "calls failed" not in text
