import gzip

import pytest
from google.protobuf import empty_pb2, unknown_fields
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from driftline.errors import StoreError
from driftline.traces import NO_TEXT_HINT
from tests.support.running import running, sampled, score
from tests.traces.exports import answered, as_json, as_protobuf, asked, log, logs, span, spans, with_text

PROTOBUF, JSON = "application/x-protobuf", "application/json"


@pytest.fixture(scope="module")
def service():
    with running("benchmarks: {b: {match: {}, sample: {per_hour: all}}}") as service:
        yield service


def post(service, body, kind=PROTOBUF, path="/v1/traces", **headers):
    return service.http.post(path, content=body, headers={"content-type": kind, **headers})


def status_of(response):
    fields = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(response.content))
    return {field.field_number: field.data for field in fields}


def test_success_is_an_empty_reply_in_the_requests_encoding(service):
    before = sampled(service.idle())
    binary = post(
        service, gzip.compress(as_protobuf(spans(span(1, with_text())))), **{"content-encoding": "gzip"}
    )
    text = post(service, as_json(spans(span(2, with_text()), span(3, {"db": "x"}))), f"{JSON}; charset=utf-8")
    assert (binary.status_code, binary.headers["content-type"], binary.content) == (200, PROTOBUF, b"")
    assert (text.status_code, text.headers["content-type"], text.json()) == (200, JSON, {})
    assert sampled(service.idle()) == before + 2
    assert (post(service, b"").status_code, post(service, b"{}", JSON).status_code) == (200, 200)


def test_a_call_is_pending_until_its_logs_come(service):
    before = sampled(service.idle())
    post(service, as_protobuf(spans(span(4))))
    assert service.status()["pending"] >= 1
    assert service.metric("driftline_join_waiting_bytes") > [0]
    post(service, as_json(logs(asked(4), answered(4))), JSON, "/v1/logs")
    assert sampled(service.idle()) == before + 1
    assert score(service.status(), "b", "complete")["unscored"] == 0


def test_partial_success_counts_what_was_rejected(service):
    payload = as_protobuf(spans(span(5, with_text(), name="xx"), span(6, with_text())))
    response = post(service, payload.replace(b"\x2a\x02xx", b"\xff" * 4))
    partial = ExportTraceServiceResponse.FromString(response.content).partial_success
    assert (response.status_code, partial.rejected_spans, partial.error_message) == (200, 1, "not valid OTLP")
    response = post(service, as_json(logs(asked(None), log(7, "other", "x"))), JSON, "/v1/logs")
    assert response.json()["partialSuccess"]["rejectedLogRecords"] == "1"


def test_failures_are_a_status_that_quotes_nothing(service):
    response = post(service, b"\nsecret text")
    assert (response.status_code, response.headers["content-type"]) == (400, PROTOBUF)
    assert status_of(response) == {1: 3, 2: b"the body is not valid OTLP"}
    for body, fault in ((b'{"secret', "JSON"), (b'{"input": "secret"}', "OTLP")):
        response = post(service, body, JSON)
        assert (response.status_code, response.json()) == (
            400,
            {"code": 3, "message": f"the body is not valid {fault}"},
        )
    assert post(service, b"{}", "text/plain").status_code == 415
    assert post(service, b"x", **{"content-length": str(2**30)}).status_code == 413
    assert service.http.get("/v1/traces").status_code == 405


def test_a_failing_store_asks_for_a_retry(service, monkeypatch):
    def fail(*arguments):
        raise StoreError("the disk is full")

    monkeypatch.setattr(service.app.ledger, "add", fail)
    response = post(service, as_protobuf(spans(span(8, with_text()))))
    assert (response.status_code, response.headers["retry-after"]) == (503, "5")
    assert status_of(response) == {1: 14, 2: b"the disk is full"}


def test_without_text_what_can_be_scored_is_and_the_setting_is_named(caplog):
    with running() as service:
        cut_off = log(1, "gen_ai.choice", {"finish_reason": "length", "message": {}})
        events = logs(log(1, "gen_ai.user.message", {}), cut_off)
        post(service, as_protobuf(events), path="/v1/logs")
        post(service, as_protobuf(spans(span(1))))
        status = service.idle()
        assert service.metric("driftline_textless_traces_total") == [1]
    results = [score(status, "app", name) for name in ("no_error", "complete", "no_refusal")]
    assert [(result["scored"], result["total"]) for result in results] == [(1, 1), (1, 0), (0, 0)]
    assert status["problems"] == [NO_TEXT_HINT]
    assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in caplog.text
