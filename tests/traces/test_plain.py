"""The quick reader of native traces gives what the lenient one would."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from driftline.sources.columns import ColumnMap
from driftline.sources.mapping import Mapper
from driftline.sources.rows import Row
from driftline.traces.jsontext import parse_json
from driftline.traces.native import from_native
from driftline.traces.plain import read_plain

TEXT = st.sampled_from(["", " ", "a", "NA", "stop", "Ünï\0", '{"role": "user"}', "[1]"])
ODD = st.sampled_from([None, True, -1, 1.5, 10**9, 1e300, 10**30, "7", [], {}, [{}], "\ud83d"])
TIMES = [
    "2026-01-02T03:04:05Z",
    "2026-01-02T03:04:05.5+02:00",
    "2026-01-02T03:04",
    "20260102",
    1767225600,
    1.7e12,
    0,
]
TURN = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "system", "assistant", "AI"]), "content": TEXT}
)
USUAL = {
    **dict.fromkeys(("id", "task", "model", "conversation", "user", "reference", "finish_reason"), TEXT),
    **dict.fromkeys(("latency_s", "input_tokens", "output_tokens"), st.integers(0, 9)),
    **dict.fromkeys(("tools", "tool_calls"), st.just([])),
    "messages": st.lists(TURN, max_size=2),
    "time": st.sampled_from(TIMES),
    "attributes": st.dictionaries(st.sampled_from(["plan", "service"]), TEXT | st.integers() | st.none()),
}
TRACES = st.fixed_dictionaries({"input": TEXT, "output": TEXT}, optional=USUAL)
ONE_ODD = st.dictionaries(st.sampled_from([*USUAL, "input", "output", "error", "other"]), ODD, max_size=1)


def test_it_agrees_with_the_decoder_and_with_a_files_mapping():
    taken = []

    @settings(max_examples=500)
    @given(TRACES, ONE_ODD)
    def check(usual, odd):
        payload = json.dumps(usual | odd).encode()
        if trace := read_plain(payload):
            taken.append(trace)
            data = parse_json(payload)
            assert trace == from_native(data)
            assert trace == from_native(Mapper("file", ColumnMap(), list).value(Row(data, "line 1")))

    check()
    assert len(taken) > 50
