"""Providers' bodies, LiteLLM and Langfuse, in the cases that the recorded samples lack."""

import json

import pytest

from driftline.traces import decode_value, is_foreign
from driftline_evaluators import Message, Part, ToolCall
from tests.support.data import shared

ASK = {"model": "m", "messages": [{"role": "user", "content": "Where?"}]}
CALLS = (ToolCall("look", {"order": 7}, "c1"),)
RESPONSES_CALL = {"type": "function_call", "call_id": "c1", "name": "look", "arguments": '{"order": 7}'}


def read(value):
    assert is_foreign(value)
    return [record.item for record in decode_value(value, "here")]


def sse(*events):
    return "".join(f"event: x\r\ndata: {json.dumps(event, ensure_ascii=False)}\r\n\r\n" for event in events)


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


STREAMS = {
    "chat": [
        delta(content="One\u2028moment."),
        {"choices": [{"index": 1, "delta": {"content": "A second choice."}}]},
        delta(tool_calls=[{"index": 0, "id": "c1", "function": {"name": "look", "arguments": '{"or'}}]),
        delta(tool_calls=[{"index": 0, "function": {"arguments": 'der": 7}'}}]),
        delta("tool_calls") | {"usage": {"prompt_tokens": 30, "completion_tokens": 4}},
    ],
    "anthropic": [
        {"type": "message_start", "message": {"usage": {"input_tokens": 5, "cache_read_input_tokens": 25}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hm."}},
        {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 1, "delta": {"text": "One\u2028moment."}},
        {
            "type": "content_block_start",
            "index": 2,
            "content_block": {"type": "tool_use", "id": "c1", "name": "look"},
        },
        {"type": "content_block_delta", "index": 2, "delta": {"partial_json": '{"or'}},
        {"type": "content_block_delta", "index": 2, "delta": {"partial_json": 'der": 7}'}},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 4}},
    ],
    "responses": [
        {
            "type": "response.created",
            "response": {"object": "response", "status": "in_progress", "output": []},
        },
        {"type": "response.output_text.delta", "delta": "One\u2028moment."},
        {
            "type": "response.completed",
            "response": {
                "status": "completed",
                "output": [
                    {"type": "reasoning", "summary": []},
                    {
                        "type": "message",
                        "role": "assistant",
                        "content": [{"type": "output_text", "text": "One\u2028moment."}],
                    },
                    RESPONSES_CALL,
                ],
                "usage": {"input_tokens": 30, "output_tokens": 4},
            },
        },
    ],
}


@pytest.mark.parametrize("api", STREAMS)
def test_a_streamed_answer_with_a_tool_call(api):
    (trace,) = read({"request": ASK, "response_sse": sse(*STREAMS[api])})
    assert (trace.output, trace.tool_calls, trace.finish_reason) == ("One\u2028moment.", CALLS, "tool_calls")
    assert (trace.input_tokens, trace.output_tokens, trace.error) == (30, 4, None)
    assert read({"request": ASK, "response": STREAMS[api]}) == [trace]


@pytest.mark.parametrize("api", STREAMS)
def test_a_stream_that_breaks_is_a_failed_call(api):
    (trace,) = read({"request": ASK, "response": sse(*STREAMS[api][:-1])})
    assert (trace.error, trace.output) == ("the stream ended before the answer did", "One\u2028moment.")
    failure = {"type": "error", "error": {"message": "Overloaded"}}
    assert read({"request": ASK, "response": sse(*STREAMS[api][:-1], failure)})[0].error == "Overloaded"


def test_anthropics_tool_results_become_tool_messages():
    result = {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "Oslo"}]}
    messages = [
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c1", "name": "look", "input": {"order": 7}}],
        },
        {
            "role": "user",
            "content": [result, {"type": "text", "text": "And?"}, {"type": "document", "source": {}}],
        },
    ]
    (trace,) = read({"request": {"system": [{"type": "text", "text": "Be brief."}], "messages": messages}})
    assert trace.messages == (
        Message("system", "Be brief."),
        Message("assistant", "", CALLS),
        Message("tool", "Oslo", tool_call_id="c1"),
        Message("user", (Part("text", "And?"), Part("file"))),
    )


def test_the_responses_apis_items_become_turns():
    items = [
        {"role": "developer", "content": [{"type": "input_text", "text": "Be brief."}]},
        {"type": "reasoning", "summary": []},
        RESPONSES_CALL,
        RESPONSES_CALL,
        {"type": "function_call_output", "call_id": "c1", "output": "Oslo"},
    ]
    (trace,) = read({"request": {"input": items}})
    assert trace.messages == (
        Message("system", "Be brief."),
        Message("assistant", "", CALLS * 2),
        Message("tool", "Oslo", tool_call_id="c1"),
    )
    assert trace.replayable
    assert not read({"request": {"input": "And?", "previous_response_id": "r1"}})[0].replayable


@pytest.mark.parametrize(
    ("response", "output", "finish"),
    [
        (
            {"choices": [{"message": {"content": None, "refusal": "No."}, "finish_reason": "stop"}]},
            "No.",
            "content_filter",
        ),
        ({"choices": [{"message": {"content": None}, "finish_reason": "length"}]}, "", "length"),
        ({"choices": [{"text": "[1]", "finish_reason": "stop"}]}, "[1]", "stop"),
        ({"choices": [{"message": {"content": 42}}]}, "42", "stop"),
        (
            {"choices": [{"message": {"content": None, "audio": {"data": "UklG", "transcript": "Hi"}}}]},
            "Hi",
            "stop",
        ),
        (
            {"object": "response", "output": [], "incomplete_details": {"reason": "max_output_tokens"}},
            "",
            "length",
        ),
        ({"type": "message", "content": [], "stop_reason": "refusal"}, "", "content_filter"),
        (
            {"candidates": [{"content": {"parts": [{"text": "Hi"}]}, "finishReason": "MAX_TOKENS"}]},
            "Hi",
            "length",
        ),
    ],
)
def test_answers_that_went_wrong_or_are_unusual(response, output, finish):
    (trace,) = read({"request": ASK, "response": response})
    assert (trace.output, trace.finish_reason, trace.error) == (output, finish, None)


def test_bodies_as_strings_beside_headers():
    response = {"status_code": 502, "body": "<html>Bad gateway</html>"}
    pair = {"request": {"body": json.dumps(ASK)}, "response": response, "headers": {"authorization": "x"}}
    (trace,) = read(pair | {"duration_ms": 1500, "plan": "pro", "task": "refunds"})
    assert (trace.error, trace.latency_s) == ("HTTP 502: <html>Bad gateway</html>", 1.5)
    assert (trace.task, trace.attributes) == ("refunds", {"plan": "pro"})


def test_embeddings_are_skipped():
    assert read({"path": "/v1/embeddings", "request": {"input": "x"}, "response": {}}) == []
    assert read({"call_type": "aembedding", "startTime": 1, "messages": "x"}) == []


@pytest.mark.parametrize(
    "row",
    [
        {"request": "Where?", "response": "In Oslo."},
        {"input": "Where?", "response": "In Oslo.", "data": [1], "start_time": 1, "type": "FAQ"},
        {"input": "Where?", "observations": ["o1"], "trace": "t1"},
        {"input": "Where?", "output": "Here.", "call_type": "inbound", "startTime": 1},
    ],
)
def test_a_table_with_telling_column_names_is_not_foreign(row):
    assert not is_foreign(row)


def test_litellm_with_message_logging_off_has_no_text():
    payload = json.loads(shared("traces/litellm/plain.json").read_text())
    payload["messages"] = [{"role": "user", "content": "redacted-by-litellm"}]
    payload["response"]["choices"][0]["message"]["content"] = "redacted-by-litellm"
    (trace,) = read(payload)
    assert (trace.textless, trace.input_tokens) == (True, 20)


def test_a_row_of_litellms_spend_log():
    row = {
        "request_id": "r1",
        "call_type": "acompletion",
        "startTime": "2026-01-01 00:00:00",
        "messages": "{}",
    }
    answer = json.dumps({"choices": [{"message": {"content": "In Oslo."}}]})
    (trace,) = read(row | {"proxy_server_request": json.dumps(ASK), "response": answer, "end_user": "u1"})
    assert (trace.id, trace.messages[0].content, trace.output, trace.user) == (
        "r1",
        "Where?",
        "In Oslo.",
        "u1",
    )


def test_langfuses_api_pages_and_lone_observations():
    generation = {
        "type": "GENERATION",
        "trace_id": "t",
        "start_time": "2026-01-01 00:00:00.000000",
        "input": json.dumps(json.dumps(ASK["messages"])),
        "level": "ERROR",
        "status_message": "Timeout",
        "usage_details": {"input": 5, "input_cached_tokens": 25, "output": 1, "output_reasoning_tokens": 3},
    }
    (trace,) = read({"data": [generation | {"type": "SPAN"}, generation], "meta": {}})
    assert (trace.messages[0].content, trace.error) == ("Where?", "Timeout")
    assert (trace.input_tokens, trace.output_tokens) == (30, 4)
    assert read(generation) == [trace]
    assert read(generation | {"type": "SPAN"}) == []
