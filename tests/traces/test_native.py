import json

import pytest

from driftline.traces import Trace, decode, decode_value, to_native
from driftline.traces.limits import MAX_DEPTH, MAX_RECORD_BYTES
from driftline_evaluators import Message, Part, ToolCall
from tests.support.data import START

GOOD = b'{"input": "Why?"}'


def one(**fields):
    (record,) = decode(json.dumps({"input": "Why?"} | fields).encode(), "here")
    return record.item


def outcomes(payload):
    return [
        (r.position, "trace" if isinstance(r.item, Trace) else r.item.reason) for r in decode(payload, "x")
    ]


def test_every_field_is_read_and_written_back():
    data = {
        **{
            "id": "t1",
            "time": "2026-01-01T00:00:00Z",
            "task": "refunds",
            "model": "m",
            "conversation": "c",
            "user": "u",
        },
        **{
            "messages": [{"role": "user", "content": "Where?"}],
            "tools": [{"name": "look"}],
            "output": "Here.",
        },
        **{"tool_calls": [{"id": "c1", "name": "look", "arguments": {"order": 7}}], "finish_reason": "stop"},
        **{"error": None, "reference": "Here.", "latency_s": 1.2, "input_tokens": 20, "output_tokens": 5},
        "attributes": {"plan": "pro"},
    }
    trace = decode_value(data, "here")[0].item
    assert (trace.time, trace.tool_calls) == (START, (ToolCall("look", {"order": 7}, "c1"),))
    assert to_native(trace) == data


def test_unknown_keys_are_attributes_and_the_service_names_the_task():
    assert one() == Trace((Message("user", "Why?"),))
    trace = one(plan="pro", attributes={"service.name": "shop"})
    assert (trace.task, trace.attributes) == ("shop", {"plan": "pro", "service.name": "shop"})


def test_an_answer_is_empty_when_null_and_not_recorded_when_absent():
    for trace, output in ((one(output=None), ""), (one(), None), (one(output=None, error="down"), None)):
        assert trace.output == output
        assert decode_value(to_native(trace), "again")[0].item == trace


def test_media_becomes_a_marker_whose_name_is_never_the_senders():
    parts = [
        {"type": "text", "text": "This?"},
        {"type": "input_audio", "data": "UklG"},
        {"type": "a@b.example"},
    ]
    trace = one(messages=[{"role": "human", "content": parts}])
    assert trace.messages == (Message("user", (Part("text", "This?"), Part("audio"), Part("other"))),)
    assert not trace.replayable


def test_data_that_only_looks_like_parts_stays_text():
    (message,) = one(messages=[{"role": "tool", "content": [{"type": "flight", "number": 7}]}]).messages
    assert message.content == '[{"type":"flight","number":7}]'


def test_broken_tool_arguments_stay_text():
    assert one(tool_calls=[{"function": {"name": "f", "arguments": '{"a":'}}]).tool_calls == (
        ToolCall("f", '{"a":'),
    )


@pytest.mark.parametrize(
    ("field", "spelling", "value"),
    [
        *(("time", str(START * unit), START) for unit in (1, 10**3, 10**6, 10**9)),
        ("time", f'"{START}"', START),
        ("time", '"2026-01-01T03:00:00+03:00"', START),
        ("time", '"2026-01-01 00:00"', START),
        *(
            ("time", odd, None)
            for odd in ('"soon"', '""', "NaN", "1e300", "-1", "true", '"9999-12-31T00:00:00Z"')
        ),
        *(
            ("input_tokens", odd, None)
            for odd in ('""', "NaN", "-Infinity", "1e999", "9" * 5000, "-1", "[]", "true")
        ),
        ("input_tokens", '"12"', 12),
        ("input_tokens", "12.0", 12),
        ("latency_s", '"nan"', None),
        ("output", "42", "42"),
        ("output", "false", "false"),
        ("output", r'"a\u0000b"', "a\0b"),
        ("output", '"a\0\tb"', "a\0\tb"),
        ("output", r'"cut \ud83d"', "cut �"),
        ("id", "0", "0"),
        ("finish_reason", '"MAX_TOKENS"', "length"),
        ("finish_reason", "7", None),
        ("error", '{"message": "down"}', "down"),
        ("error", "false", None),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_an_odd_value_costs_neither_the_trace_nor_its_batch(field, spelling, value):
    odd, good = decode(f'[{{"input": "Why?", "{field}": {spelling}}}, {GOOD.decode()}]'.encode(), "here")
    assert (getattr(odd.item, field), good.item) == (value, one())


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b"", "empty"),
        (b" \n", "empty"),
        (b'{"input": "caf\xe9"}', "invalid_encoding"),
        (b'{"input": "cut', "invalid_json"),
        (b'{\n "input": "cut",\n "messages": [\n []\n', "invalid_json"),
        (b'{"messages": "hello"}', "invalid_messages"),
        (b'{"output": "x"}', "no_input"),
        (b'"text"', "not_an_object"),
        (b"[" * 100_000, "too_deep"),
        (b"\n\x50\x12 cut", "invalid_otlp"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_rejection_names_its_reason(payload, reason):
    assert outcomes(payload) == [("x", reason)]


def test_bad_records_among_good_keep_their_positions():
    lines = b"\xef\xbb\xbf" + GOOD + b"\r\n\n{oops\n" + GOOD
    assert outcomes(lines) == [("x line 1", "trace"), ("x line 3", "invalid_json"), ("x line 4", "trace")]
    assert outcomes(GOOD + b"\r" + GOOD) == [("x line 1", "trace"), ("x line 2", "trace")]
    assert outcomes(b"[7, " + GOOD + b"]") == [("x item 1", "not_an_object"), ("x item 2", "trace")]


def test_the_depth_limit_is_exact():
    def nested(depth):
        return b'{"input": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"

    assert outcomes(nested(MAX_DEPTH) + b"\n" + nested(MAX_DEPTH + 1)) == [
        ("x line 1", "trace"),
        ("x line 2", "too_deep"),
    ]


def test_the_size_limit_is_exact_and_applies_to_each_line():
    largest = b'{"input":"' + b"x" * (MAX_RECORD_BYTES - 12) + b'"}'
    assert outcomes(largest) == [("x", "trace")]
    assert outcomes(largest + b" \n" + GOOD) == [("x line 1", "too_large"), ("x line 2", "trace")]
