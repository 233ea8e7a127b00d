"""A benchmark that lacks scores says why, in words that fit how it is run."""

import pytest

import driftline
from driftline.config import parse_config
from driftline.metrics.drift import drift_metrics
from tests.support.data import json_lines, trace
from tests.support.feedback import calls, vote

CONFIG = """
benchmarks:
  b: {match: {}, evaluators: {correct: {type: match}, liked: {type: feedback}}}
  other: {match: {task: other}}
"""


def test_feedback_that_never_came_and_a_match_that_fits_no_line_of_the_file(tmp_path):
    (tmp_path / "traces").write_bytes(json_lines(map(trace, range(1100))))
    conditions = driftline.scan(tmp_path / "traces", parse_config(CONFIG)).conditions
    assert (conditions["b"].state, conditions["b"].series) == ("no_samples", ["healthy", "no_samples"])
    assert [c.text for c in conditions["b"].concerns] == ["no feedback for liked has found its trace yet"]
    assert "`match`" in (action := conditions["other"].concerns[0].action) and "POST" not in action


def test_a_series_that_nothing_passes_is_not_healthy(tmp_path):
    config = "benchmarks: {b: {match: {}, evaluators: {ok: {type: no_error}, right: {type: match}}}}"
    (tmp_path / "traces").write_bytes(json_lines(trace(n, False) for n in range(1100)))
    condition = driftline.scan(tmp_path / "traces", parse_config(config)).conditions["b"]
    assert (condition.state, condition.series) == ("blind", ["unsure", "blind"])
    assert "answers passes right, so no fall would be found" in condition.concerns[0].text


@pytest.mark.parametrize(("rule", "is_told"), [("no_error", False), ("complete", True)])
def test_missing_answers_are_a_problem_only_where_a_rule_reads_them(tmp_path, rule, is_told):
    config = parse_config(f"benchmarks: {{b: {{match: {{}}, evaluators: {{e: {{type: {rule}}}}}}}}}")
    (tmp_path / "traces").write_bytes(json_lines({"id": str(n), "input": f"q{n}"} for n in range(30)))
    problems = driftline.scan(tmp_path / "traces", config).problems
    assert any("a prompt and no answer" in problem for problem in problems) == is_told


def test_a_series_at_zero_shows_in_the_metrics_unless_it_fell_there(tmp_path):
    config = """benchmarks:
      began: {match: {task: began}, evaluators: {ok: {type: no_error}, right: {type: match}}}
      fell: {match: {task: fell}, evaluators: {right: {type: match}}}"""
    rows = [trace(n, False) | {"task": "began"} for n in range(100)]
    rows += [trace(n, n < 500) | {"task": "fell"} for n in range(100, 1200)]
    (tmp_path / "traces").write_bytes(json_lines(rows))
    status = driftline.scan(tmp_path / "traces", parse_config(config))
    assert status.benchmarks["fell"].scores[0].window.mean == 0
    family = next(family for family in drift_metrics(status) if family.name == "driftline_detector_at_zero")
    at_zero = {(s.labels["benchmark"], s.labels["evaluator"]): s.value for s in family.samples}
    assert at_zero == {("began", "ok"): 0, ("began", "right"): 1, ("fell", "right"): 0}


@pytest.mark.parametrize(("kept", "state"), [(1, "healthy"), (4, "unsure")])
def test_a_series_that_has_lost_most_of_its_votes_is_not_healthy(tmp_path, kept, state):
    traces = calls(1000)
    cast = [vote(t["id"], n % 10 > 0, time=t["time"] + 60) for n, t in enumerate(traces)]
    (tmp_path / "traces").write_bytes(json_lines(traces + cast[:700] + cast[701::kept]))
    config = "benchmarks: {b: {match: {}, evaluators: {liked: {type: feedback, name: thumbs}}}}"
    condition = driftline.scan(tmp_path / "traces", parse_config(config)).conditions["b"]
    assert condition.state == state
    assert all("of the usual votes for liked, so a fall" in concern.text for concern in condition.concerns)
