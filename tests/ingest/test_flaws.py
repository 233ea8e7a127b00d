"""What is read, but not as a benchmark needs it, is told in `scan`, `check` and the status."""

import json

import pytest

import driftline
from driftline.cli.checks.finding import Finding
from driftline.cli.checks.traces import check_matches
from driftline.clock import HOUR
from driftline.config import parse_config
from driftline.ingest.flaws import Flaws, RecentFlaws
from driftline.traces import decode_value
from tests.support.running import running
from tests.traces.agents import assembling, request
from tests.traces.exports import spans

CONFIG = {
    "benchmarks": {
        "shop": {"match": {"task": "shop"}, "slices": ["plan"]},
        "rest": {"match": {"task": "rest"}},
    }
}
WHOLE = {"task": "shop", "input": "Where?", "output": '{"city": "Oslo"}', "plan": "pro"}
ENVELOPE = {"output": '{"data": {"text": "In Oslo.", "finish_reason": "stop"}}'}
CUT = {"messages": [{"role": "user", "content": [{"type": "text", "text": "Whe"}, {"type": "truncated"}]}]}
FLAWED = {
    "1 of 10 traces have a prompt or an answer that looks like an unknown envelope": [ENVELOPE] + [{}] * 9,
    "2 of 3 traces have no text": [{"input": "", "output": None}] * 2 + [{}],
    "2 of 3 traces were cut by their emitter": [CUT, {"output": None, "output_truncated": True}, {}],
    "none of its 2 traces has the attribute 'plan'": [{"plan": None, "Tier": "pro"}] * 2,
}


def traffic(changes):
    return [WHOLE | change for change in changes] + [WHOLE | {"task": "rest"}] * 10


def told(records, tmp_path):
    """By `scan`, and by `check`."""
    config = parse_config(json.dumps(CONFIG))
    (path := tmp_path / "traces.json").write_text(json.dumps(records))
    findings = check_matches(config, decode_value(records, "here"))
    warnings = [f"{f.subject}: {f.message}; {f.fix}" for f in findings if f.result != "ok"]
    return driftline.scan(path, config).problems, warnings


@pytest.mark.parametrize("words", FLAWED)
def test_each_flaw_is_told_with_its_benchmark_and_what_to_do(words, tmp_path):
    (problem,), warnings = told(traffic(FLAWED[words]), tmp_path)
    assert problem.startswith(f"benchmark shop: {words}")
    assert problem in warnings and "Oslo" not in problem


def test_an_applications_own_json_and_a_rare_attribute_are_no_flaws(tmp_path):
    assert told(traffic([{}, {"plan": None}, {"plan": None}]), tmp_path) == ([], [])


def test_check_tries_a_rule_with_the_finder_of_personal_data():
    config = parse_config("benchmarks: {b: {match: {}, evaluators: {clean: {type: no_pii}}}}")
    assert [found.result for found in check_matches(config, decode_value([WHOLE], "here"))] == ["ok"]


def test_a_warning_ends_after_its_cause():
    recent = RecentFlaws(HOUR)
    for hour, envelopes, expected in ((1, 5, ["envelope"]), (2, 0, ["envelope"]), (3, 0, [])):
        flaws = Flaws(10)
        flaws.found["envelope"] = envelopes
        recent.absorb(flaws, hour * HOUR)
        assert [name for name, _, _ in recent.total().common()] == expected


def test_the_status_and_the_metrics():
    with running(json.dumps(CONFIG)) as service:
        service.post(traffic([ENVELOPE | {"plan": None}] * 3))
        assert len(service.idle()["problems"]) == 2
        assert service.metric("driftline_flawed_traces_total", benchmark="shop", flaw="envelope") == [3]
        assert service.metric("driftline_flawed_traces_total", benchmark="rest", flaw="envelope") == [0]
        assert service.metric("driftline_unsliced_traces_total", attribute="plan") == [3]


def test_check_holds_each_benchmark_against_its_own_unit():
    config = parse_config("benchmarks: {c: {match: {}}, r: {match: {}, unit: request}}")
    joiner = assembling("call", "request")
    records = decode_value(spans(*request()), "here", None, joiner) + joiner.flush()
    findings = list(check_matches(config, records))
    assert findings == [
        Finding("ok", f"benchmark {n}", f"matches {k} of {k} traces") for n, k in ("c2", "r1")
    ]
