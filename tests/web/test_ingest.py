import gzip
import json
import zlib

import pytest

from driftline.traces.limits import MAX_BODY_BYTES, MAX_RECORD_BYTES
from driftline.web.ingest import ERRORS_SHOWN
from tests.support.data import json_lines, shared, trace
from tests.support.running import running, sampled

SECRET = "jane.doe@example.com"
GZIP = {"content-encoding": "gzip"}


@pytest.fixture(scope="module")
def service():
    with running("benchmarks: {b: {match: {}, sample: {per_hour: all}}}") as service:
        yield service


@pytest.fixture
def post(service):
    return lambda body, headers=None: service.http.post("/api/v1/traces", content=body, headers=headers)


def test_an_object_an_array_and_lines_are_taken_and_a_repeat_is_a_duplicate(post):
    bodies = [
        json.dumps(trace(1)),
        json.dumps([trace(1), trace(2)]),
        json_lines([trace(2), trace(2, right=False)]),
    ]
    replies = [post(body).json() for body in bodies]
    assert [(reply["accepted"], reply["duplicates"]) for reply in replies] == [(1, 0), (2, 1), (2, 1)]


def test_traces_without_an_id_are_never_duplicates(post):
    assert [post('{"input": "same"}').json()["duplicates"] for _ in range(2)] == [0, 0]


def test_bad_records_among_good_are_named_and_never_quoted(service, post, caplog):
    bad = [f'{{"input": "{SECRET}', f'"{SECRET}"', f'{{"{SECRET}": 1}}', f'{{"messages": "{SECRET}"}}']
    before = sampled(service.idle())
    response = post("\n".join([json.dumps(trace(10)), *bad * 10, json.dumps(trace(11))]))
    body = response.json()
    assert (response.status_code, body["accepted"], body["rejected"]) == (200, 2, 40)
    assert [(e["position"].split()[-1], e["reason"]) for e in body["errors"][:4]] == [
        ("2", "invalid_json"),
        ("3", "not_an_object"),
        ("4", "no_input"),
        ("5", "invalid_messages"),
    ]
    assert len(body["errors"]) == ERRORS_SHOWN
    assert sampled(service.idle()) == before + 2
    assert "invalid_json" in caplog.text
    assert SECRET not in response.text + caplog.text + service.http.get("/metrics").text


@pytest.mark.parametrize("body", [b"", SECRET.encode(), b"\xff\xfe\x00"])
def test_a_body_with_no_readable_trace_is_a_400(post, body):
    response = post(body)
    assert (response.status_code, response.json()["accepted"]) == (400, 0)
    assert SECRET not in response.text


def test_odd_values_reach_the_store_and_the_metrics(service, post):
    text = r'"a\u0000b \ud83d"'
    fields = ", ".join(f'"{key}": {text}' for key in ("id", "input", "output", "model", "user", "error", "x"))
    odd = [
        f"{{{fields}}}",
        '{"input": 7, "latency_s": NaN, "input_tokens": 1e30, "time": 99999999999, "x": 1e999}',
    ]
    before = sampled(service.idle())
    assert post("\n".join(odd)).json()["accepted"] == 2
    assert sampled(service.idle()) == before + 2
    assert service.metric("driftline_trace_errors_total", benchmark="b") == [1]
    assert service.metric("driftline_trace_error_kinds_total", kind="other") == [1]


def test_failed_calls_are_counted_by_kind(service, post):
    errors = ["Error code: 429", "Error code: 429", "Request timed out."]
    post("\n".join(f'{{"input": "q{n}", "error": "{error}"}}' for n, error in enumerate(errors)))
    counts = [
        service.metric("driftline_trace_error_kinds_total", kind=k) for k in ("rate_limited", "timeout")
    ]
    assert counts == [[2], [1]]


def test_other_tools_json_is_taken(post):
    names = [
        "traces/litellm/plain.json",
        "traces/anthropic_http/streaming.json",
        "traces/openinference/plain.traces.json",
    ]
    assert [post(shared(name).read_bytes()).json()["accepted"] for name in names] == [1, 1, 1]


def test_compressed_bodies(post):
    one, other = json_lines([trace(20)]), json_lines([trace(21)])
    assert post(gzip.compress(one) + gzip.compress(other), GZIP).json()["accepted"] == 2
    assert post(zlib.compress(one), {"content-encoding": "deflate"}).json()["accepted"] == 1
    assert post(one, GZIP).json() == {"error": "the body is not valid gzip"}
    assert post(gzip.compress(one)[:-4], GZIP).json() == {"error": "the gzip body is cut off"}
    assert post(one, {"content-encoding": "br"}).status_code == 415


def test_size_limits_hold_however_the_body_comes(post):
    megabyte = b" " * 2**20
    count = MAX_BODY_BYTES // len(megabyte) + 1
    assert post(b"{}", {"content-length": str(MAX_BODY_BYTES + 1)}).status_code == 413
    assert post(iter([megabyte] * count)).status_code == 413
    assert post(gzip.compress(megabyte) * count, GZIP).status_code == 413
    assert post(json.dumps({"input": "x" * MAX_RECORD_BYTES})).status_code == 413
