"""Cases and emitters that the recorded samples lack. Keys are as in the emitters' sources."""

import json

import pytest

from driftline.traces import Rejection, decode
from driftline_evaluators import Message, Part, ToolCall
from tests.support.data import START
from tests.traces.exports import CHAT, as_json, as_protobuf, log, logs, span, spans, with_text

CALL = ToolCall("look", {"order": 7}, "c1")
HISTORY = (
    Message("system", "Be brief."),
    Message("user", "Where?"),
    Message("assistant", "", (CALL,)),
    Message("tool", "Oslo", tool_call_id="c1"),
)
OPENAI_CALL = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": '{"order": 7}'}}
OPENAI = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Where?"},
    {"role": "assistant", "tool_calls": [OPENAI_CALL]},
    {"role": "tool", "content": "Oslo", "tool_call_id": "c1"},
]
EVENTS = [
    ("gen_ai.system.message", {"content": "Be brief."}),
    ("gen_ai.user.message", {"content": "Where?"}),
    ("gen_ai.assistant.message", {"tool_calls": [OPENAI_CALL]}),
    ("gen_ai.tool.message", {"content": "Oslo", "id": "c1"}),
    ("gen_ai.choice", {"index": 0, "finish_reason": "stop", "message": {"content": "In Oslo."}}),
]
LATEST = {
    "gen_ai.system_instructions": [{"type": "text", "content": "Be brief."}],
    "gen_ai.input.messages": [
        {"role": "user", "parts": [{"type": "text", "content": "Where?"}]},
        {
            "role": "assistant",
            "parts": [{"type": "tool_call", "id": "c1", "name": "look", "arguments": {"order": 7}}],
        },
        {"role": "user", "parts": [{"type": "tool_call_response", "id": "c1", "response": "Oslo"}]},
    ],
    "gen_ai.output.messages": [
        {
            "role": "assistant",
            "parts": [{"type": "reasoning", "content": "Hm."}, {"type": "text", "content": "In Oslo."}],
            "finish_reason": "stop",
        },
        {
            "role": "assistant",
            "parts": [{"type": "text", "content": "A second choice."}],
            "finish_reason": "length",
        },
    ],
}


def flat(prefix, *items):
    return {f"{prefix}.{n}.{key}": value for n, item in enumerate(items) for key, value in item.items()}


OPENINFERENCE = {"openinference.span.kind": "LLM"} | flat(
    "llm.input_messages",
    {"message.role": "system", "message.content": "Be brief."},
    {"message.role": "user", "message.content": "Where?"},
    {"message.role": "assistant"}
    | flat(
        "message.tool_calls",
        {
            "tool_call.id": "c1",
            "tool_call.function.name": "look",
            "tool_call.function.arguments": '{"order": 7}',
        },
    ),
    {"message.role": "tool", "message.content": "Oslo", "message.tool_call_id": "c1"},
)
OPENLLMETRY = {"llm.request.type": "chat"} | flat(
    "gen_ai.prompt",
    *OPENAI[:2],
    {"role": "assistant"} | flat("tool_calls", {"id": "c1", "name": "look", "arguments": '{"order": 7}'}),
    OPENAI[3],
)
VERCEL = [
    *OPENAI[:2],
    {
        "role": "assistant",
        "content": [{"type": "tool-call", "toolCallId": "c1", "toolName": "look", "input": {"order": 7}}],
    },
    {
        "role": "tool",
        "content": [{"type": "tool-result", "toolCallId": "c1", "output": {"type": "text", "value": "Oslo"}}],
    },
]
SPANS = {
    "latest, structured": span(1, CHAT | LATEST),
    "latest, as JSON": span(1, CHAT | {key: json.dumps(value) for key, value in LATEST.items()}),
    "latest, as a span event": span(1, events=[("gen_ai.client.inference.operation.details", LATEST)]),
    "oldest, as span events": span(
        1,
        {"gen_ai.request.model": "m"},
        events=[
            ("gen_ai.content.prompt", {"gen_ai.prompt": json.dumps(OPENAI)}),
            (
                "gen_ai.content.completion",
                {"gen_ai.completion": '[{"role": "assistant", "content": "In Oslo."}]'},
            ),
        ],
    ),
    "oldest, as attributes": span(
        1, CHAT | {"gen_ai.prompt": json.dumps(OPENAI), "gen_ai.completion": "In Oslo."}
    ),
    "messages as span events": span(1, events=EVENTS),
    "span events with parts as JSON": span(
        1, events=[(EVENTS[0][0], {"content": '[{"text": "Be brief."}]'}), *EVENTS[1:]]
    ),
    "Azure's span events": span(1, events=[(n, {"gen_ai.event.content": json.dumps(b)}) for n, b in EVENTS]),
    "Pydantic AI's events": span(
        1, CHAT | {"events": json.dumps([b | {"event.name": n} for n, b in EVENTS])}
    ),
    "OpenInference": span(
        1,
        OPENINFERENCE
        | flat("llm.output_messages", {"message.role": "assistant", "message.content": "In Oslo."}),
    ),
    "OpenInference, past the attribute limit": span(
        1,
        dict(list(OPENINFERENCE.items())[:1] + list(OPENINFERENCE.items())[4:])
        | {"input.value": json.dumps({"messages": OPENAI}), "output.value": "In Oslo."},
        droppedAttributesCount=3,
    ),
    "OpenLLMetry": span(
        1,
        OPENLLMETRY
        | flat("gen_ai.completion", {"role": "thinking", "content": "Hm."}, {"content": "In Oslo."}),
    ),
    "Langfuse": span(
        1,
        {
            "langfuse.observation.type": "generation",
            "langfuse.observation.input": json.dumps(OPENAI),
            "langfuse.observation.output": "In Oslo.",
        },
    ),
    "Vercel": span(
        1,
        {
            "ai.operationId": "ai.streamText.doStream",
            "ai.prompt.messages": json.dumps(VERCEL),
            "ai.response.text": "In Oslo.",
        },
    ),
}


@pytest.fixture(params=[as_json, as_protobuf])
def read(request):
    return lambda export: [record.item for record in decode(request.param(export), "here")]


@pytest.mark.parametrize("name", SPANS)
def test_a_conversation_with_a_tool_reads_the_same_in_every_convention(read, name):
    (trace,) = read(spans(SPANS[name]))
    assert (trace.messages, trace.output, trace.finish_reason) == (HISTORY, "In Oslo.", "stop")
    assert (trace.task, trace.time, trace.latency_s) == ("app", START, 1)
    assert "Oslo" not in json.dumps(trace.attributes)


def test_log_records_without_their_span_are_a_trace(read):
    (trace,) = read(logs(*(log(1, name, body) for name, body in EVENTS)))
    assert (trace.messages, trace.output, trace.task) == (HISTORY, "In Oslo.", "app")
    (trace,) = read(logs(log(None, "gen_ai.client.inference.operation.details", "", attributes=LATEST)))
    assert (trace.messages, trace.output, trace.id) == (HISTORY, "In Oslo.", None)


@pytest.mark.parametrize(
    "attributes",
    [
        {"http.request.method": "POST", "url.full": "https://llm.example/v1/chat/completions"},
        *(CHAT | {"gen_ai.operation.name": name} for name in ("embeddings", "execute_tool", "invoke_agent")),
        *(
            {"openinference.span.kind": kind, "llm.model_name": "m"}
            for kind in ("CHAIN", "EMBEDDING", "TOOL")
        ),
        {"llm.request.type": "embedding", "gen_ai.request.model": "m", "gen_ai.prompt.0.content": "x"},
        {"traceloop.span.kind": "workflow", "gen_ai.request.model": "m"},
        {"langfuse.observation.type": "span", "langfuse.observation.input": "x"},
        {"ai.operationId": "ai.generateText", "ai.prompt": "{}"},
    ],
)
def test_other_spans_are_skipped_and_not_rejected(read, attributes):
    assert read(spans(span(1, attributes))) == []


def test_other_logs_are_skipped(read):
    assert read(logs(log(1, "", "calling gen_ai.choice"), log(1, "gen_ai.evaluation.result", {}))) == []


def test_the_applications_own_attributes_select_and_its_ids_become_fields(read):
    own = {
        "plan": "pro",
        "traceloop.association.properties.region": "eu",
        "traceloop.association.properties.user_id": "u1",
        "metadata": '{"task": "refunds", "reference": "Because."}',
        "session.id": "s1",
        "llm.headers": "{'Authorization': 'Bearer x'}",
    }
    (trace,) = read(spans(span(1, with_text() | own)))
    assert (trace.task, trace.user, trace.conversation, trace.reference) == (
        "refunds",
        "u1",
        "s1",
        "Because.",
    )
    assert trace.attributes == {
        "service.name": "app",
        "gen_ai.operation.name": "chat",
        "plan": "pro",
        "region": "eu",
    }


def test_more_than_ten_numbered_messages_keep_their_order(read):
    numbered = flat("gen_ai.prompt", *({"role": "user", "content": str(n)} for n in range(12)))
    (trace,) = read(spans(span(1, CHAT | dict(sorted(numbered.items())))))
    assert [message.content for message in trace.messages] == [str(n) for n in range(12)]


def test_text_cut_by_a_length_limit_is_neither_replayed_nor_scored(read):
    (trace,) = read(spans(span(1, {key: value[:40] for key, value in with_text().items()})))
    assert (trace.messages[0].content[-1], trace.output, trace.replayable) == (Part("truncated"), None, False)


def test_hidden_text_is_not_recorded_and_an_empty_answer_is_empty(read):
    hidden = {"openinference.span.kind": "LLM", "input.value": "__REDACTED__", "output.value": "__REDACTED__"}
    assert read(spans(span(1, hidden)))[0].textless
    empty = with_text() | {"gen_ai.output.messages": '[{"role": "assistant", "parts": []}]'}
    assert read(spans(span(1, empty)))[0].output == ""


@pytest.mark.parametrize(
    "answer", ['{"content": "x"}', '{"choices": ["a", "b"]}', '[{"text": "a"}]', "[]", "42"]
)
def test_a_structured_answer_stays_as_the_model_wrote_it(read, answer):
    generation = {"langfuse.observation.type": "generation", "langfuse.observation.input": '{"city": "Oslo"}'}
    (trace,) = read(spans(span(1, generation | {"langfuse.observation.output": answer})))
    assert (trace.messages, trace.output) == ((Message("user", '{"city": "Oslo"}'),), answer)


@pytest.mark.parametrize("count", ["", "many", -1, 2**62, float("nan"), True, [1]])
def test_an_odd_count_costs_only_itself(read, count):
    (trace,) = read(
        spans(span(1, with_text() | {"gen_ai.usage.input_tokens": count, "gen_ai.request.model": 4}))
    )
    assert (trace.input_tokens, trace.model, trace.output) == (None, "4", "Because.")


@pytest.mark.parametrize("unit", [1, 10**3, 10**6, 10**9])
def test_a_time_in_any_unit(read, unit):
    times = {"startTimeUnixNano": str(START * unit), "endTimeUnixNano": str((START + 2) * unit)}
    (trace,) = read(spans(span(1, with_text(), **times)))
    assert (trace.time, trace.latency_s) == (START, 2)


def test_bytes_that_are_not_utf8_cost_neither_the_span_nor_its_batch():
    payload = as_protobuf(spans(span(1, with_text(answer="cut ???")), span(2, with_text())))
    first, second = (record.item for record in decode(payload.replace(b"???", b"\xed\xa0\xbd"), "here"))
    assert (first.output.rstrip("�"), second.output) == ("cut ", "Because.")


def test_a_broken_span_costs_only_itself():
    payload = as_protobuf(spans(span(1, with_text(), name="xx"), span(2, with_text())))
    broken, whole = (record.item for record in decode(payload.replace(b"\x2a\x02xx", b"\xff" * 4), "here"))
    assert (broken, whole.output) == (Rejection("invalid_otlp", "not valid OTLP"), "Because.")


def test_the_collectors_file_exporter_prefixes_lengths():
    parts = [as_protobuf(spans(span(n, with_text()))) for n in (1, 2)]
    assert len(decode(b"".join(len(part).to_bytes(4) + part for part in parts), "here")) == 2


def test_json_as_protobuf_libraries_write_it():
    from google.protobuf import json_format
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    payload = as_protobuf(spans(span(1, with_text(), status={"code": 2, "message": "down"})))
    text = json_format.MessageToJson(TracesData.FromString(payload), preserving_proto_field_name=True)
    assert decode(text.encode(), "here") == decode(payload, "here")
