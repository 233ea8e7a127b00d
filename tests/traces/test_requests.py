"""What a request's spans, runs or transcript are read as."""

import json
from collections import Counter

import pytest

from driftline.sources.reading import Reading
from driftline.traces import Trace, as_request, decode, to_native
from driftline_evaluators import Document
from tests.support.data import START, shared
from tests.support.running import driftline
from tests.traces import recorded
from tests.traces.agents import (
    ANSWER,
    CONVENTIONS,
    FOUND,
    LOOK,
    PASSAGE,
    QUESTION,
    TOOL_MESSAGE,
    assembled,
    built,
    chat,
    looked,
    of_kind,
    outline,
    request,
    turn,
)
from tests.traces.exports import CHAT, answered, as_json, as_protobuf, asked, logs, span, spans
from tests.traces.reading import one

AGENT, SEARCH, TOOL = CONVENTIONS["genai"]
FAILED = {"status": {"code": 2, "message": "it broke"}}


def is_the_request(trace):
    assert [step.kind for step in trace.steps] == ["retrieval", "model", "tool", "model"]
    search, _, tool, _ = trace.steps
    assert (trace.messages[-1].content, search.input, trace.output) == (QUESTION, "order", ANSWER)
    assert (tool.name, tool.input, tool.output, tool.error) == ("look", {"order": 7}, "Oslo", None)
    assert trace.documents == (Document(PASSAGE, "kb-1", 0.5),)
    assert [message.role for message in trace.prompt] == ["system", "user", "assistant", "tool"]
    assert (trace.time, trace.latency_s, trace.input_tokens, trace.output_tokens) == (START, 5, 60, 18)
    assert [(step.start_s, step.latency_s) for step in trace.steps] == [(n, 1) for n in range(4)]
    return not trace.incomplete and trace.error is None


@pytest.mark.parametrize("encode", [as_json, as_protobuf])
@pytest.mark.parametrize("convention", CONVENTIONS)
def test_each_convention_gives_the_same_request(convention, encode):
    (trace,) = assembled(encode(spans(*request(convention))))
    assert is_the_request(trace) and trace.id == f"{1:032x}"
    assert "Oslo" not in json.dumps(trace.attributes) and "order" not in json.dumps(trace.attributes)
    again = one(to_native(trace))
    assert to_native(as_request(again)) == to_native(trace)


def runs():
    """The id, parent, kind, name, input, output, start and end of each."""
    call = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": '{"order": 7}'}}
    asks, result = {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "Oslo"}
    first = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": QUESTION}]

    def reply(message):
        return {"choices": [{"message": message}], "usage": {"prompt_tokens": 30, "completion_tokens": 9}}

    return [
        ("r", None, "chain", "app", {"question": QUESTION}, {"output": ANSWER}, 0, 5),
        ("a", "r", "retriever", "kb", {"query": "order"}, {"documents": FOUND}, 0, 1),
        ("b", "r", "llm", "m", {"messages": first}, reply(asks), 1, 2),
        ("c", "r", "tool", "look", {"input": "{'order': 7}"}, {"output": TOOL_MESSAGE}, 2, 3),
        ("d", "r", "llm", "m", {"messages": [*first, asks, result]}, reply({"content": ANSWER}), 3, 4),
    ]


def langsmith():
    keys = ("id", "parent_run_id", "run_type", "name", "inputs", "outputs", "start_time", "end_time")
    return [dict(zip(keys, (*run[:6], START + run[6], START + run[7]), strict=True)) for run in runs()]


def langfuse():
    keys = ("id", "parentObservationId", "type", "name", "input", "output", "startTime", "endTime")
    rows = [dict(zip(keys, run.values(), strict=True)) for run in langsmith()]
    return [row | {"traceId": "r", "type": row["type"].replace("llm", "generation").upper()} for row in rows]


CARRIERS = {
    "langsmith, a run a record": langsmith,
    "langsmith, a tree": lambda: [langsmith()[0] | {"child_runs": langsmith()[1:]}],
    "langfuse, an observation a record": langfuse,
    "langfuse, a download": lambda: [{"trace": {"id": "r"}, "observations": langfuse()}],
}


@pytest.mark.parametrize("carrier", CARRIERS)
def test_runs_give_the_same_request_and_its_documents_to_its_calls(carrier):
    *calls, whole = assembled(*map(as_json, CARRIERS[carrier]()), units=("call", "request"))
    assert is_the_request(whole) and whole.id == "r"
    assert [(call.steps, call.documents) for call in calls] == [((), whole.documents)] * 2


@pytest.mark.parametrize("seed", [None, 1, 2])
@pytest.mark.parametrize("folder", recorded.FOLDERS)
def test_real_frameworks_agree_with_the_applications_own_record(folder, seed):
    payloads = [path.read_bytes() for path in recorded.files(folder)]
    traces = assembled(*payloads)
    if seed:
        assert assembled(*recorded.scrambled(payloads, seed)) == traces
    for trace, truth in zip(traces, recorded.truths(folder), strict=True):
        assert (trace.messages[-1].content, trace.output) == (truth["question"], truth["answer"])
        assert (bool(trace.error), trace.incomplete) == (bool(truth.get("error")), False)
        assert to_native(trace)["documents"] == truth.get("docs", [])
        assert [s.input for s in trace.steps if s.kind == "retrieval"] == [
            truth[k] for k in truth if k == "query"
        ]
        tools = [step for step in trace.steps if step.kind == "tool"]
        assert [{"tool": s.name, "args": s.input, "result": s.output} for s in tools] == truth.get(
            "steps", []
        )
        assert [bool(s.error) for s in tools] == [s.output.startswith("Error") for s in tools]


def test_convert_prints_a_request_a_line():
    done = driftline("convert", "--unit", "request", *recorded.files(recorded.FOLDERS[1]))
    answers = [json.loads(line)["output"] for line in done.stdout.splitlines()]
    assert (answers, done.stderr) == ([truth["answer"] for truth in recorded.truths(recorded.FOLDERS[1])], "")


def test_tau_benchs_conversations_are_requests():
    records = Reading([shared("tau-bench/gpt-4o-airline.json.gz")], lambda *_: None, units=["request"])
    traces = [as_request(record.item) for record in records]
    steps = Counter((step.kind, step.error is not None) for trace in traces for step in trace.steps)
    assert (len(traces), steps["model", False], steps["tool", True]) == (200, 2454, 73)
    asked = sum(len(step.tool_calls) for trace in traces for step in trace.steps)
    assert steps["tool", True] + steps["tool", False] == asked
    assert not any(trace.incomplete or "###STOP###" in trace.messages[-1].text for trace in traces)


def test_a_transcript_is_a_request_unless_it_stops_at_a_tools_call():
    turns = [turn("user", QUESTION), *looked("Error: no such order"), turn("assistant", "I can't tell.")]
    whole, middle = (as_request(one({"messages": part})) for part in (turns, turns[:2]))
    assert outline(whole) == [("model", ""), ("tool", "look"), ("model", "")]
    assert (whole.messages[-1].text, whole.output, len(whole.prompt)) == (QUESTION, "I can't tell.", 3)
    assert (whole.steps[1].error, whole.incomplete, middle.incomplete) == (
        "Error: no such order",
        False,
        True,
    )


def test_a_call_gets_the_documents_that_were_found_before_it():
    rewriting = span(9, chat("order"), parent=1, start=-1, end=0)
    records = decode(as_protobuf(spans(rewriting, *request())), "here")
    assert [len(record.item.documents) for record in records] == [0, 1, 1]


@pytest.mark.parametrize(
    "doubles",
    [
        [span(13, chat(LOOK), parent=3, start=1.1, end=1.9), span(14, TOOL, parent=4, start=2.1, end=2.9)],
        [span(13, chat(LOOK), parent=1, start=1.1, end=1.9), span(14, TOOL, parent=1, start=2.1, end=2.9)],
        [span(12, of_kind("RETRIEVER", "order", [{"id": "unranked"}]), parent=2, start=0.1, end=0.9)],
        [span(15, chat(ANSWER, *looked()), parent=1, start=4.1, end=4.5)],
        [span(15, chat(ANSWER, *looked()), trace=2, start=3.1, end=3.9)],
    ],
    ids=["inside", "beside", "a search's own search", "a stream read afterwards", "in a trace of its own"],
)
def test_a_call_that_two_instrumentations_record_is_one_step(doubles):
    trace = built(*request(), other=doubles)
    assert [step.kind for step in trace.steps] == ["retrieval", "model", "tool", "model"]
    assert (trace.input_tokens, [each.id for each in trace.documents]) == (60, ["kb-1"])


def test_the_same_call_made_twice_at_once_is_two_steps():
    again = span(14, TOOL | {"gen_ai.tool.call.id": "c2"}, parent=1, start=2, end=3)
    assert outline(built(*request(), again)).count(("tool", "look")) == 2


def test_steps_without_spans_are_read_from_the_final_prompt():
    _, first, _, final, root = request()
    for present in ([first, final, root], [final, root]):
        trace = built(*present)
        assert [step.kind for step in trace.steps] == ["model", "tool", "model"]
        assert (trace.steps[1].input, trace.steps[1].output) == ({"order": 7}, "Oslo")


def test_parallel_calls_that_are_listed_as_a_turn_each_are_one_model_step():
    other = LOOK | {"id": "c2", "arguments": {"order": 8}}
    (one_call, one_result), result = looked(), {"type": "tool_call_response", "id": "c2", "response": "Rome"}
    prompt = [one_call, turn("assistant", other), one_result, turn("tool", result)]
    spanned = built(span(5, chat(ANSWER, *prompt)))
    logged = as_request(one({"messages": [turn("user", QUESTION), *prompt], "output": ANSWER}))
    for trace in (spanned, logged):
        assert [step.output for step in trace.steps] == [None, "Oslo", "Rome", ANSWER]


def test_a_graphs_state_that_was_made_a_message_gives_its_question():
    state = json.dumps([turn("user", json.dumps({"frage": QUESTION, "n": 1}))])
    trace = built(*request()[:4], span(1, AGENT | {"gen_ai.input.messages": state}, end=5))
    assert trace.messages[-1].content == QUESTION


def test_parts_without_their_text_are_no_empty_answer():
    trace = built(
        span(1, chat({"type": "text"}, question={"type": "text"}) | {"gen_ai.input.messages": "[]"})
    )
    assert (trace.output, trace.textless) == (None, True)


def test_the_answer_and_its_prompt_are_not_those_of_a_guardrail_or_a_tools_own_agent():
    trace = built(
        *request(),
        span(6, AGENT | {"gen_ai.agent.name": "depot"}, parent=4, start=2.1, end=2.9),
        span(7, chat("Oslo", question="Find 7."), parent=6, start=2.2, end=2.8),
        span(8, of_kind("GUARDRAIL"), parent=1, start=4, end=5, name="polite"),
        span(9, chat("safe", question="Is it polite?"), parent=8, start=4.1, end=4.9),
    )
    kinds = ["retrieval", "model", "tool", "agent", "model", "model", "other", "model"]
    assert [step.kind for step in trace.steps] == kinds
    assert (trace.output, trace.prompt[1].content, trace.input_tokens) == (ANSWER, QUESTION, 120)


def _asking(reply, *turns):
    return chat(reply) | {"gen_ai.input.messages": json.dumps([turn(*each) for each in turns])}


EXCHANGE = f"Human: {QUESTION}\nAI: {ANSWER}"
TITLE = [("system", "Generate a short, plain title for this conversation."), ("user", QUESTION)]
CHORES = [
    TITLE,
    [("user", f"Write a 3-5 word title with an emoji that sums up the chat.\n{EXCHANGE}")],
    [("system", "You are good at creating concise chat titles."), ("user", QUESTION)],
    [("user", f"Progressively summarize the lines of conversation provided.\n\n{EXCHANGE}")],
    [("user", QUESTION), ("assistant", ANSWER), ("user", "Create a summary of the conversation above:")],
    [("user", f"Suggest 3 follow-up questions.\n{EXCHANGE}")],
]


@pytest.mark.parametrize("turns", CHORES)
@pytest.mark.parametrize("parent", [1, 9])
def test_a_title_or_a_summary_of_the_chat_is_a_step_and_not_the_answer(turns, parent):
    trace = built(
        *request(parent=9),
        span(6, _asking("Order 7", *turns), parent=parent, start=4.1, end=4.5),
        span(7, _asking("An order", ("user", "Give this thread a chat title.")), parent=9, start=5, end=6),
        span(9, {"http.route": "/chat"}, start=0, end=7),
    )
    assert (trace.messages[-1].text, trace.output, trace.prompt[-1].role) == (QUESTION, ANSWER, "tool")
    assert [step.output for step in trace.steps[-3:]] == [ANSWER, "Order 7", "An order"]


def test_a_title_hides_neither_a_failure_nor_a_stop():
    title, root = (
        span(6, _asking("Order 7", *TITLE), parent=1, start=3, end=4),
        span(1, AGENT, end=5, name="desk"),
    )
    stopped = built(*request()[:3], title, root)
    assert (stopped.output, stopped.incomplete) == (None, False)
    unanswered = {key: value for key, value in chat("").items() if "output" not in key}
    failed = built(span(2, unanswered, parent=1, **FAILED), title, root)
    assert (failed.output, failed.error) == (None, "it broke")


@pytest.mark.parametrize(
    ("first", "last", "root"),
    [
        ([("user", QUESTION)], TITLE, of_kind("CHAIN", QUESTION, "Order 7")),
        ([("user", f"Route this: {TITLE[0][1]}")], [("user", TITLE[0][1])], AGENT),
        ([("user", "Translate the call.")], [("user", f"Summarize this conversation:\n{ANSWER}")], AGENT),
        ([("user", "Draft a post.")], [("user", f"Write a title for this post:\n{ANSWER}")], AGENT),
        ([("user", "Draft it.")], [("user", f"Write a title for this Twitter thread:\n{ANSWER}")], AGENT),
        *(
            ([("user", QUESTION)], [("system", system), ("assistant", said), ("user", QUESTION)], AGENT)
            for system, said in [
                ("Provide the title of the source and keep the conversation friendly.", "Hello"),
                ("You give users movie titles that match what they say in the chat.", "Hello"),
                ("Answer the question, then suggest three follow-up questions.", ANSWER),
                ("Summarize the conversation between the agents into a final answer.", ANSWER),
                ("Summary of the conversation so far: tea.", f"You wrote {ANSWER}"),
                ("Summary of the conversation so far: tea.", f"{ANSWER} Or in Bergen."),
            ]
        ),
        ([("user", QUESTION)], [("user", f"Put the last turn into French.\n{EXCHANGE}")], AGENT),
    ],
)
def test_a_title_or_a_summary_that_was_asked_for_is_the_answer(first, last, root):
    trace = built(
        span(2, _asking(ANSWER, *first), parent=1),
        span(3, _asking("Order 7", *last), parent=1, start=1, end=2),
        span(1, root, end=3),
    )
    assert (trace.output, trace.prompt[-1].text) == ("Order 7", last[-1][1])


def test_with_no_span_of_its_own_the_question_is_the_query_that_fills_a_template():
    search = span(2, SEARCH | {"gen_ai.retrieval.query.text": QUESTION}, parent=1)
    final = span(
        3, chat(ANSWER, question=f"Articles: {PASSAGE}\nQuestion: {QUESTION}"), parent=1, start=1, end=2
    )
    trace = built(search, final, span(1, {"http.route": "/ask", "url.query": "key=1", "task": "faq"}, end=2))
    assert ([m.content for m in trace.messages], trace.task, trace.incomplete) == ([QUESTION], "faq", False)
    assert (trace.attributes["http.route"], "url.query" in trace.attributes) == ("/ask", False)


def test_a_rerankers_choice_is_the_documents():
    chosen = of_kind("RERANKER") | {"reranker.output_documents.0.document.id": "kb-9"}
    assert built(*request(), span(6, chosen, parent=1, start=0.9)).documents == (Document("", "kb-9"),)


@pytest.mark.parametrize(
    ("attributes", "events", "found"),
    [
        (of_kind("RETRIEVER", "order", {"documents": []}), [], []),
        (of_kind("RETRIEVER", "order"), [], []),
        (of_kind("RETRIEVER", "__REDACTED__", "__REDACTED__"), [], None),
        ({"gen_ai.operation.name": "retrieval"}, [], None),
        (of_kind("RETRIEVER", "order", [[FOUND[0], 0.25]]), [], ["kb-1"]),
        (of_kind("RETRIEVER", "order", [{"node": {"id_": "n1", "text": "A."}, "score": 1}]), [], ["n1"]),
        (of_kind("RETRIEVER", "order", ["Ask jane@example.com."]), [], ["21 characters"]),
        ({"db.system": "chroma"}, [("db.query.result", {"db.query.result.id": "v1"})], ["v1"]),
    ],
)
def test_finding_nothing_is_told_from_recording_nothing(attributes, events, found):
    assert built(span(2, attributes, parent=1, events=events), *request()[1:]).steps[0].output == found


@pytest.mark.parametrize(
    ("attributes", "fields", "error"),
    [
        ({}, FAILED, "it broke"),
        ({"error.type": "Timeout"}, {}, "Timeout"),
        ({"gen_ai.tool.call.result": "Error: no such order"}, {}, "Error: no such order"),
        ({"gen_ai.tool.call.result": '{"error": {"message": "denied"}}'}, {}, "denied"),
        ({"gen_ai.tool.call.result": json.dumps(TOOL_MESSAGE | {"status": "error"})}, {}, "Oslo"),
        (
            {"gen_ai.tool.call.result": '{"content": [{"type": "text", "text": "No."}], "isError": true}'},
            {},
            "No.",
        ),
        ({"gen_ai.tool.call.result": '{"error": null, "city": "Oslo"}'}, {}, None),
        ({}, {"status": {"code": 2, "message": "GraphInterrupt(())"}}, None),
    ],
)
def test_a_tools_failure_is_not_the_requests(attributes, fields, error):
    trace = built(span(4, TOOL | attributes, parent=1, start=2, end=3, **fields), *request())
    assert (trace.steps[2].error, trace.error, trace.output) == (error, None, ANSWER)


def test_a_request_fails_or_stops_with_no_answer():
    failed, stopped = built(*request(**FAILED)), built(*request()[:3], request()[4])
    assert (failed.error, failed.output, failed.incomplete) == ("it broke", None, False)
    assert (stopped.error, stopped.output, stopped.incomplete) == (None, None, False)


def test_a_model_call_that_failed_and_was_tried_again_fails_nothing():
    trace = built(span(9, CHAT, parent=1, start=0.5, end=0.6, **FAILED), *request())
    assert (trace.steps[1].error, trace.error, trace.output) == ("it broke", None, ANSWER)


def test_strands_has_its_text_in_events():
    details = "gen_ai.client.inference.operation.details"
    instructed = CHAT | {"gen_ai.system_instructions": json.dumps(turn("system", "Be brief.")["parts"])}
    told = [(details, {key: value}) for key, value in chat(ANSWER, *looked()).items() if "messages" in key]
    ran = [
        ("gen_ai.tool.message", {"content": '{"order": 7}'}),
        ("gen_ai.choice", {"message": '[{"text": "Oslo"}]'}),
    ]
    trace = built(
        span(4, {key: value for key, value in TOOL.items() if ".call." not in key}, parent=1, events=ran),
        span(5, instructed, parent=1, start=3, end=4, events=told),
        span(1, AGENT, end=5, events=[("gen_ai.choice", {"message": f"{ANSWER}\n"})]),
    )
    assert [(s.input, s.output) for s in trace.steps if s.kind == "tool"] == [({"order": 7}, "Oslo")]
    assert ([message.role for message in trace.prompt], trace.output) == (
        ["system", "user", "assistant", "tool"],
        ANSWER,
    )


def test_text_in_log_records_joins_its_request():
    exports = [logs(asked(2)), spans(span(2, parent=1), span(1, AGENT)), logs(asked(2)), logs(answered(2))]
    (trace,) = assembled(*map(as_protobuf, exports))
    assert ([message.content for message in trace.prompt], trace.output) == (["Why?"], "Because.")


def test_what_asks_no_model_and_runs_no_agent_is_no_request():
    indexing = [span(1, of_kind("CHAIN", "a text")), span(2, of_kind("EMBEDDING"), parent=1)]
    others = [span(3, {"gen_ai.operation.name": "create_agent"}, trace=2), span(4, {"db": "x"}, trace=3)]
    assert assembled(as_protobuf(spans(*indexing, *others))) == []


@pytest.mark.parametrize("kind", ["llm.", " LLM ", '"Llm"', "L1M"])
def test_a_mangled_kind_of_span_is_still_a_model_call(kind):
    said = {"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": QUESTION}
    call, whole = assembled(
        as_json(spans(span(1, of_kind(kind, None, ANSWER) | said))), units=("call", "request")
    )
    assert isinstance(call, Trace) and call.output == whole.output == ANSWER


def test_a_method_that_only_prepares_a_call_is_none():
    preparing = span(9, of_kind("LLM", {"tools": []}, {}), parent=1, name="OpenAI._prepare_chat_with_tools")
    assert is_the_request(built(preparing, *request()))


@pytest.mark.parametrize("spell", [str.title, " {}. ".format, lambda word: word[0] + "?"])
@pytest.mark.parametrize(("rows", "key"), [(langsmith, "run_type"), (langfuse, "type")])
def test_a_mangled_kind_of_run_is_still_a_model_call(rows, key, spell):
    calls = [row | {key: spell(row[key]), "model": "m"} if row["name"] == "m" else row for row in rows()]
    assert is_the_request(*assembled(*map(as_json, calls)))


def test_spans_without_ids_of_their_own_are_still_one_request():
    trace = built(*(item | {"spanId": ""} for item in request()[:4]))
    assert ([step.kind for step in trace.steps], trace.output) == (
        ["retrieval", "model", "tool", "model"],
        ANSWER,
    )
