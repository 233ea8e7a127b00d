import json
import random
from datetime import date
from pathlib import Path

import openpyxl
import pytest
from typer.testing import CliRunner

from driftline.cli.main import build
from driftline.config import Config, load_config, parse_config
from driftline.errors import ConfigError
from tests.support.data import json_lines, trace
from tests.support.running import running

CLI = build()


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, stdin=None):
    result = CliRunner().invoke(CLI, arguments, input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def fitted(traces):
    return parse_config(run("init", "-", "-c", "-", stdin=json_lines(traces))).benchmarks


def test_what_convert_prints_converts_to_itself():
    once = run("convert", "-", stdin="prompt,response,timestamp,plan\nHi,Hello,31 Jan 2026,pro\n")
    assert json.loads(once)["time"] == "2026-01-31T00:00:00Z"
    assert run("convert", "-", stdin=once) == once


def test_each_command_reads_a_workbook_with_dates_and_percentages():
    book = openpyxl.Workbook()
    for row in (["input", "output", "reference", "asked on"], ["How much?", 0.15, 0.15, date(2026, 2, 3)]):
        book.active.append(row)
    book.active["B2"].number_format = book.active["C2"].number_format = "0%"
    book.save("a.xlsx")
    converted = json.loads(run("convert", "a.xlsx"))
    assert (converted["output"], converted["attributes"]) == ("0.15", {"asked on": "2026-02-03T00:00:00"})
    assert json.loads(run("scan", "a.xlsx", "--json"))["traces"]["read"] == 1
    imported = json.loads(run("set", "import", "default", "a.xlsx", "--data-dir", "data", "--json"))
    assert imported["size"] == 1 and "shows 15%" in imported["warnings"][0]


def test_convert_redacts_only_when_asked_and_follows_the_config():
    lines = json_lines([{"input": "I am jo@corp.test"}, {"input": "Hello"}])
    assert "jo@corp.test" in run("convert", "-", stdin=lines)
    assert "I am person1@redacted.example" in run("convert", "-", "--redact", stdin=lines)
    Path("driftline.yaml").write_text("privacy: {action: drop}")
    assert json.loads(run("convert", "-", "--redact", stdin=lines))["messages"][0]["content"] == "Hello"


def test_scan_finds_the_configs_attributes_in_any_letter_case():
    Path("driftline.yaml").write_text("benchmarks: {b: {match: {plan: pro, session_id: s1}}}")
    table = "PROMPT,RESPONSE,PLAN,Session ID\na,b,pro,s1\nc,d,free,s1\n"
    assert json.loads(run("scan", "-", "--json", stdin=table))["benchmarks"]["b"]["sampled"] == 1


def test_init_without_traces_writes_the_defaults_and_overwrites_nothing():
    run("init")
    assert load_config(None) == Config()
    with pytest.raises(ConfigError, match="exists already"):
        run("init")


def test_the_commented_examples_are_valid_once_uncommented():
    text = run("init", "-", "-c", "-", stdin=json_lines([trace(1)]))
    for start in ("kafka:", "models:", "  ", "served:", "controls:", "helpful:", "patterns:"):
        text = text.replace(f"# {start}", start)
    config = parse_config(text)
    assert config.kafka and config.privacy.patterns and config.benchmarks["default"].judges


def test_init_finds_tasks_and_slices_and_writes_no_personal_data():
    tasks = ["a b", "a/b", "true", "jo@corp.test"]
    benchmarks = fitted(
        trace(
            n, task=tasks[n % 4], plan="ab"[n % 3 % 2], order=n, owner=f"{n % 3}@corp.test", release=n // 80
        )
        for n in range(160)
    )
    assert {name: (b.match["task"], b.slices) for name, b in benchmarks.items()} == {
        "a-b": (["a b"], ["plan"]),
        "a-b-2": (["a/b"], ["plan"]),
        "true": (["true"], ["plan"]),
    }


@pytest.mark.parametrize(
    ("references", "output", "kind"),
    [
        (["yes", "no"], "{}", "match"),
        (["yes", "no"], "It could be yes or no. After much thought, I say [{}].", "match"),
        (["A", "C"], "The answer is ({}).", "choice"),
        (["12", "7.5"], "That makes {}.", "number"),
        (['{"a": 1}'], "{}", "json_match"),
        (["Paris"], "The capital of that country is {}.", "contains"),
        (["It left our depot on Monday morning."], "{}", "token_f1"),
    ],
)
def test_init_picks_an_evaluator_that_passes_right_answers(references, output, kind):
    lines = json_lines(trace(n, reference=r, output=output.format(r)) for n, r in enumerate(references * 10))
    run("init", "-", stdin=lines)
    assert load_config(None).benchmarks["default"].evaluators["correct"].type == kind
    score = json.loads(run("scan", "-", "--json", stdin=lines))["benchmarks"]["default"]["scores"][0]
    assert (score["evaluator"], score["total"]) == ("correct", 10 * len(references))


TOOLS = [{"name": "refund", "parameters": {"type": "object"}}]
CALLS = [{"name": "refund", "arguments": {"order": 7}}]


def scanned_with_its_own_config(traces):
    lines = json_lines(traces)
    run("init", "-", stdin=lines)
    return json.loads(run("scan", "-", "--json", stdin=lines))


def test_init_holds_tool_calls_against_references_that_are_calls():
    asked = {"output": None, "tools": TOOLS, "tool_calls": CALLS, "reference": json.dumps(CALLS)}
    status = scanned_with_its_own_config(trace(n, **asked) for n in range(20))
    score = status["benchmarks"]["default"]["scores"][0]
    assert (score["evaluator"], score["total"]) == ("correct", 20)


def test_an_agent_that_answers_in_json_or_with_a_call_is_neither_half_wrong_nor_blind():
    turns = {"output": None, "tool_calls": CALLS}, {"output": '{"done": true}'}
    status = scanned_with_its_own_config(
        trace(n, tools=TOOLS, reference=None, **turns[n % 2]) for n in range(60)
    )
    scores = {score["evaluator"]: score for score in status["benchmarks"]["default"]["scores"]}
    for name in ("valid", "tool_valid"):
        assert (scores[name]["window"]["mean"], scores[name]["scored"], scores[name]["coverage"]) == (
            1,
            30,
            1,
        )
    assert status["conditions"]["default"]["concerns"] == []


def test_a_rule_that_no_answer_is_for_has_a_coverage_of_0_and_raises_no_alarm():
    with running(
        "benchmarks: {b: {match: {}, slices: task, evaluators: {calls: {type: tool_valid}}}}"
    ) as service:
        service.post([trace(n, time=None, task="a") for n in range(3)])
        status, metrics = service.idle(), service.http.get("/metrics").text
    (score,) = status["benchmarks"]["b"]["scores"]
    assert (score["coverage"], score["unscored"], status["conditions"]["b"]["concerns"]) == (0, 3, [])
    assert score["slices"]["task=a"]["n"] == 0
    assert "driftline_score_coverage_ratio{" not in metrics


@pytest.mark.parametrize(("later", "is_blind"), [(0.3, False), (0.8, True)])
def test_an_agent_that_takes_its_answers_out_of_a_rules_sight_is_blind(later, is_blind):
    rng, turns = random.Random(1), ({"output": '{"done": true}'}, {"output": None, "tool_calls": CALLS})
    shares = [0.3] * 400 + [later] * 200
    status = scanned_with_its_own_config(
        trace(n, tools=TOOLS, reference=None, **turns[rng.random() < share]) for n, share in enumerate(shares)
    )
    assert (status["conditions"]["default"]["state"] == "blind") == is_blind


def test_init_names_the_model_that_the_traces_name_most():
    calls = [{"input": "Hi", "output": "Yes", "task": "a", "model": "rare"}]
    calls += [{"input": "Hi", "output": "Yes", "task": task, "model": "claude-sonnet-5"} for task in "bc"]
    written = run("init", "-", "-c", "-", stdin=json_lines(calls))
    assert '{base_url: "https://api.anthropic.com", model: claude-sonnet-5, api_key_env: ANTHROPIC' in written
    assert "model: your-model" in run("init", "-c", "-")
