"""The quick reader of the usual span gives what the general one would."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from driftline.traces.otlp.conventions import read_general
from driftline.traces.otlp.memo import memo
from driftline.traces.otlp.protobuf import read_protobuf
from driftline.traces.otlp.usual import read_usual

TEXT = st.sampled_from(["a", "stop", "Ünï\0", '{"role": "user"}', "[1]", " ", "length", "", "__REDACTED__"])
ODD = st.sampled_from([None, True, "", -1, 1.5, 10**9, "7", [], {}, [{}], ["a", "b"], "[]", "[{", "x"])
PART = st.fixed_dictionaries({"type": st.sampled_from(["text"] * 9 + ["reasoning"]), "content": TEXT})
TURN = {"role": st.sampled_from(["user", "system", "assistant"] * 3 + ["tool"]), "parts": st.tuples(PART)}
ANSWER = st.fixed_dictionaries(TURN, optional={"finish_reason": TEXT | st.none()})
USUAL = {
    "gen_ai.input.messages": st.lists(st.fixed_dictionaries(TURN), max_size=2).map(json.dumps),
    "gen_ai.output.messages": st.tuples(ANSWER).map(json.dumps),
    "gen_ai.response.finish_reasons": st.lists(TEXT, min_size=1, max_size=1),
    **dict.fromkeys(("gen_ai.response.model", "gen_ai.request.model", "plan"), TEXT),
    **dict.fromkeys(("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"), st.integers(0, 9)),
}
RIVALS = ["error.type", "llm.model_name", "llm.finish_reason", "llm.token_count.prompt", "ai.operationId"]


def test_it_agrees_with_the_general_reader():
    taken = []

    @settings(max_examples=400)
    @given(st.fixed_dictionaries(USUAL), st.dictionaries(st.sampled_from([*USUAL, *RIVALS]), ODD, max_size=1))
    def check(usual, odd):
        if call := read_usual(usual | odd):
            taken.append(call)
            assert call == read_general(usual | odd, False)

    check()
    assert len(taken) > 40


def test_a_memo_gives_what_is_computed_and_stays_small():
    computed = []
    upper = memo(lambda key: computed.append(key) or key.upper())
    assert all(upper(f"key {n % 5000}") == f"KEY {n % 5000}" for n in range(11_000))
    assert upper("x" * 1000) == upper("x" * 1000) == "X" * 1000 and upper("key 999") == "KEY 999"
    assert len(computed) == 11_002  # neither 5,000 keys nor a long one are kept, and the last one is


def test_nothing_of_one_span_in_protobuf_shows_in_the_next():
    """They are parsed into the same messages, which are replaced several times in this much."""
    export = TracesData()
    spans = export.resource_spans.add().scope_spans.add().spans
    for n in range(1, 400):
        span = spans.add(trace_id=n.to_bytes(16), span_id=n.to_bytes(8))
        span.attributes.add(key="gen_ai.prompt").value.string_value = f"{n} " * 500 * (n % 3)
        if n % 2:
            span.status.code, span.parent_span_id = span.status.STATUS_CODE_ERROR, bytes([1] * 8)
            span.attributes.add(key="n").value.array_value.values.add(int_value=n)
    read = [(s.attributes, s.failure, s.parent_id) for s in read_protobuf(export.SerializeToString())]
    assert read == [
        ({"gen_ai.prompt": f"{n} " * 500 * (n % 3)} | ({"n": [n]} if n % 2 else {}), *rest)
        for n in range(1, 400)
        for rest in [("", "01" * 8) if n % 2 else (None, "")]
    ]
