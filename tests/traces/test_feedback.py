"""Feedback in each of its forms."""

import json

import pytest

from driftline.errors import InputError
from driftline.sources.reading import Reading
from driftline.traces import Feedback, Rejection, Trace, decode, decode_value
from driftline.traces.feedback import feedback_to_native
from tests.support.data import START, shared
from tests.traces.exports import as_json, as_protobuf, log, logs, span, spans, with_text

TRACE, SPAN = f"{1:032x}", f"{1:032x}-{7:016x}"
RESULT = {"gen_ai.evaluation.name": "thumbs", "gen_ai.evaluation.score.value": 1.0}


def items(value):
    return [record.item for record in decode_value(value, "here")]


def read(tmp_path, text, *columns):
    (file := tmp_path / "votes.csv").write_text(text)
    return [record.item for record in Reading([file], lambda *progress: None, columns)]


def test_native_feedback_is_read_and_written_back():
    data = {
        "feedback_for": "t1",
        "name": "thumbs",
        "value": False,
        "comment": "no",
        "time": "2026-01-01T00:00:00Z",
    }
    (feedback,) = items(data)
    assert feedback == Feedback(("t1",), "thumbs", False, comment="no", time=START)
    assert feedback_to_native(feedback) == data
    assert items({"feedback_for": 7, "reference": "yes"}) == [Feedback(("7",), reference="yes")]
    assert isinstance(items({"feedback_for": None, "input": "Why?"})[0], Trace)


@pytest.mark.parametrize(
    ("data", "why"),
    [
        ({"feedback_for": "", "value": 1}, "'feedback_for' is not"),
        ({"feedback_for": {"id": 1}, "value": 1}, "'feedback_for' is not"),
        ({"feedback_for": "t", "value": [1]}, "not a bool, a number or a label"),
        ({"feedback_for": "t", "value": 10**400}, "not a bool, a number or a label"),
        ({"feedback_for": "t", "value": " ", "comment": "bad"}, "neither a 'value' nor a 'reference'"),
    ],
)
def test_feedback_that_says_nothing_is_rejected(data, why):
    (item,) = items(data)
    assert isinstance(item, Rejection) and item.reason == "invalid_feedback" and why in item.detail


@pytest.mark.parametrize("encode", [as_json, as_protobuf])
def test_an_evaluation_result_is_a_log_record_an_event_or_a_child_span(encode):
    def found(export):
        said = [record.item for record in decode(encode(export), "here")]
        return [(one.ids, one.name, one.value, one.label) for one in said if isinstance(one, Feedback)]

    name, expected = "gen_ai.evaluation.result", [((SPAN, TRACE), "thumbs", 1.0, None)]
    assert found(logs(log(7, name, "", attributes=RESULT))) == expected
    assert found(spans(span(7, with_text(), events=[(name, RESULT)]))) == expected
    assert found(spans(span(8, RESULT, parent=7))) == expected
    labelled = {
        "gen_ai.evaluation.name": "n",
        "gen_ai.evaluation.score.label": "pass",
        "gen_ai.response.id": "r",
    }
    assert found(logs(log(0, name, "", attributes=labelled))) == [(("r",), "n", None, "pass")]
    failed = {"gen_ai.evaluation.name": "n", "error.type": "timeout"}
    assert found(logs(log(7, name, "", attributes=failed))) == []


def test_an_evaluation_result_on_a_span_of_the_applications_own_is_read():
    export = spans(span(7, {"http.route": "/rate"}, events=[("gen_ai.evaluation.result", RESULT)]))
    for encode in (as_json, as_protobuf):
        assert [record.item.ids for record in decode(encode(export), "here")] == [(SPAN, TRACE)]


def test_langfuses_scores_are_read_from_its_api_and_its_exports():
    score = {
        "id": "s",
        "name": "n",
        "traceId": "t",
        "observationId": "o",
        "dataType": "NUMERIC",
        "value": 0.5,
    }
    exported = {
        "name": "n",
        "session_id": "c",
        "data_type": "CATEGORICAL",
        "value": 0,
        "string_value": "good",
    }
    subject = {"name": "n", "dataType": "BOOLEAN", "value": True, "subject": {"kind": "trace", "id": "t"}}
    text = {"name": "n", "traceId": "t", "dataType": "TEXT", "value": "free text"}
    assert items({"data": [score, exported, subject, text], "meta": {}}) == [
        Feedback(("o", "t"), "n", 0.5),
        Feedback(("c",), "n", label="good"),
        Feedback(("t",), "n", True),
    ]
    created = {"type": "score-create", "timestamp": "2026-01-01T00:00:00Z", "body": score}
    assert items({"batch": [created]}) == [Feedback(("o", "t"), "n", 0.5, time=START)]


def test_a_langfuse_downloads_scores_come_beside_its_calls():
    download = json.loads(shared("langfuse/openai-agents-2025-09-30.trace.json").read_text())
    records, id = decode_value(download, "here"), download["trace"]["id"]
    assert all(id in record.item.other_ids for record in records)
    scores = [(s.ids, s.name, s.value) for record in records for s in record.scores]
    assert scores == [((id,), "toxicity", 0.8), ((id,), "hallucination", 0)]


def test_a_table_of_votes_is_read_as_a_spreadsheet_saves_it(tmp_path):
    text = "Votes\n\nFeedback For;Name;Value;Time\n"
    text += "t1;stars;4,5;01.01.2026 00:00\n 007 ;thumbs;TRUE;\n;thumbs;1;\n"
    *said, empty = read(tmp_path, text)
    assert said == [Feedback(("t1",), "stars", 4.5, time=START), Feedback(("007",), "thumbs", True)]
    assert empty.reason == "invalid_feedback"
    scores = "name,trace_id,data_type,value,string_value,comment\nn,t,NUMERIC,0.5,,\n"
    assert read(tmp_path, scores) == [Feedback(("t",), "n", "0.5")]
    assert read(tmp_path, "traceId,name,value,prompt\nt,n,1,Why?\n")[0].messages[0].text == "Why?"


def test_one_map_serves_a_file_of_traces_and_one_of_votes(tmp_path):
    columns = "input=asked", "feedback_for=trace_id", "value=liked"
    assert read(tmp_path, "trace_id,liked\nt1,yes\n", *columns) == [Feedback(("t1",), value="yes")]
    assert [trace.id for trace in read(tmp_path, "trace_id,asked,output\nt1,Why?,So.\n", *columns)] == ["t1"]
    with pytest.raises(InputError, match="--map value=COLUMN"):
        read(tmp_path, "feedback_for,liked\nt1,yes\n")


def test_a_call_that_wrote_feedback_is_a_trace_unless_it_says_something_of_another():
    call = {"id": "t2", "input": "Mark this essay.", "output": "Good.", "feedback_for": "essay-7"}
    (trace,) = items(call)
    assert (trace.id, trace.attributes) == ("t2", {"feedback_for": "essay-7"})
    assert items(call | {"value": True}) == [Feedback(("essay-7",), value=True)]
    assert isinstance(items(call | {"value": None})[0], Rejection)
