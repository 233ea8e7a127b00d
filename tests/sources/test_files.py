import gzip
import io
import json
from datetime import datetime

import pytest

from driftline.errors import InputError
from driftline.sources.cells import read_number, read_seconds, read_time
from driftline.sources.columns import ColumnMap
from driftline.sources.files import read_files
from driftline.sources.tables import STDIN
from driftline.traces import Joiner, to_native
from tests.support.data import json_lines, shared


def traces(*paths, columns=()):
    records = read_files(paths, ColumnMap.parse(columns), Joiner(), lambda size: None)
    return [record.item for record in records]


@pytest.fixture(params=["file", "pipe"])
def read(request, tmp_path, monkeypatch):
    def run(content, *columns):
        content = content.encode() if isinstance(content, str) else content
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        (tmp_path / "f").write_bytes(content)
        return traces(tmp_path / "f" if request.param == "file" else STDIN, columns=columns)

    return run


def seconds(iso):
    return datetime.fromisoformat(iso + "Z").timestamp()


def test_usual_names_work_in_any_spelling(read):
    (trace,) = read(
        "Question;COMPLETION;Ground Truth;createdAt;Latency (ms);Prompt Tokens;System Prompt;error;Plan\n"
        "Hi;NA;12;31.01.2026 10:00;1 250;1.200;Be brief.;FALSE; pro \n"
    )
    assert [(m.role, m.content) for m in trace.messages] == [("system", "Be brief."), ("user", "Hi")]
    assert (trace.output, trace.reference, trace.error) == ("NA", "12", None)
    assert (trace.time, trace.latency_s, trace.input_tokens) == (seconds("2026-01-31T10:00"), 1.25, 1200)
    assert trace.attributes == {"Plan": "pro"}


@pytest.mark.parametrize("null", ["\\N", "NULL", "null", "(null)", "None", "<NA>", "#N/A"])
def test_a_databases_null_reads_as_an_empty_cell(read, null):
    header = "prompt,response,id,task,model,session_id,user_id,system_prompt,finish_reason,tool_calls,error\n"
    (spelled,), (empty,) = (read(header + "Hi,Hello" + f",{cell}" * 9) for cell in (null, ""))
    assert spelled == empty


@pytest.mark.parametrize("cell", ["f", "{}", "[]", "No"])
def test_a_column_of_errors_may_say_that_there_was_none(read, cell):
    assert [t.error for t in read(f"prompt,error\nHi,{cell}\nHi,timeout\n")] == [None, "timeout"]


@pytest.mark.parametrize("error", ["None", "null", "false", "undefined", {"code": 0, "message": None}])
def test_an_error_that_was_printed_from_nothing_is_none_beside_an_answer(read, error):
    calls = read(json_lines({"input": "Hi", "output": output, "error": error} for output in ("Hello", None)))
    assert [call.error is None for call in calls] == [True, False]


@pytest.mark.parametrize("header", ["prompt,reference", "feedback_for,reference"])
def test_a_reference_that_is_missing_fails_no_answer_in_silence(read, caplog, header):
    rows = read(f"{header}\na,4\nb,NULL\nc,#N/A\nd,#REF!\ne,\\N\nf,None\n")
    kept = [row.reference for row in rows if getattr(row, "reference", None)]
    assert kept == ["4", "NULL", "None"]
    assert "reference is NULL in 1 rows" in caplog.text and "reference can't be read in 2 rows" in caplog.text


def test_a_time_in_a_databases_own_shape_is_reported_until_it_is_mapped(read, caplog):
    row = json_lines([{"prompt": "Hi", "response": "Hello", "createdAt": {"$date": "2026-01-31T10:00:00Z"}}])
    assert (read(row, "time=createdAt.$date")[0].time, caplog.text) == (seconds("2026-01-31T10:00"), "")
    assert read(row)[0].time is None and "time can't be read in 1 rows" in caplog.text


def test_map_reaches_into_json_and_keeps_the_column_that_it_displaces(read):
    row = {"q": "Hi", "output": "draft", "result": {"choices": [{"text": "Hello"}]}, "Tier": "pro"}
    (trace,) = read(json_lines([row]), "input=Q", "output=result.choices.0.text", "attributes.plan=tier")
    assert (trace.messages[0].content, trace.output) == ("Hi", "Hello")
    assert trace.attributes == {"output": "draft", "plan": "pro"}


def test_a_cell_may_hold_a_conversation(read):
    (trace,) = read('prompt,response\n"[{""role"":""system"",""content"":""S""}]","{""a"": 1}"\n')
    assert (trace.messages[0].role, trace.output) == ("system", '{"a": 1}')


def test_a_later_date_settles_the_order_of_earlier_ones(read):
    found = read("prompt,date,time\na,01/02/2026,10:30\nb,02/02/2026,9:00\nc,13/02/2026,1:00 PM\n")
    assert [t.time for t in found] == [seconds(f"2026-02-{t}") for t in ("01T10:30", "02T09:00", "13T13:00")]


@pytest.mark.parametrize(
    ("cells", "first"),
    [("1.250 830", 1.25), ("1.250 2.400,5", 1.25), ("1.250 830.5 12", 0.00125), ("1.250 830.000", 0.00125)],
)
def test_the_rest_of_a_column_shows_whether_a_point_parts_thousands(read, cells, first):
    assert (
        read("prompt;latency_ms\n" + "".join(f"a;{cell}\n" for cell in cells.split()))[0].latency_s == first
    )


def test_dates_that_stay_ambiguous_need_an_order(read):
    content = "prompt,when\na,01/02/2026\n"
    with pytest.raises(InputError, match=r"line 2: .* 'time=when:dmy'"):
        read(content, "time=when")
    assert read(content, "time=when:mdy")[0].time == seconds("2026-01-02T00:00")


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("text,label\na,b\n", [], r"--map input=COLUMN \(it has: text, label\)"),
        ("prompt,question\na,b\n", [], r"could be the input \(prompt, question\)"),
        ("prompt,b\na,b\n", ["output=c"], "--map output=c names no column"),
        ('{"input": "a"}\n', ["output=c"], "--map output=c names no column"),
        ("prompt\na\n", ["ouptut=c"], "the nearest is 'output'"),
        ("prompt\na\n", ["output"], "expected FIELD=COLUMN"),
        ("prompt,response\n", [], "only a header"),
        ("", [], "it is empty"),
        ("{\n", [], "not valid JSON"),
        ("Mail jo@corp.test,4111111111111111\nb,c\n", [], r"\(it has: …, …\)"),
    ],
)
def test_what_cannot_be_settled_names_its_cause(read, content, columns, message):
    with pytest.raises(InputError, match=message):
        read(content, *columns)


def test_an_unreadable_value_is_reported_and_keeps_its_trace(read, caplog):
    (trace,) = read("prompt,response,timestamp,latency\na,b,last week,n/a\n")
    assert (trace.time, trace.latency_s) == (None, None)
    assert "time can't be read in 1 rows" in caplog.text and "latency" not in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        *("2026-01-31 12:00:00", "2026/01/31 12:00", "31 Jan 2026 12:00", "January 31, 2026 12:00 PM"),
        *("31/01/2026 12:00", "31-Jan-26 12:00", "2026-01-31 12:00:00 UTC", "20260131120000", "46053.5"),
        *("Sat, 31 Jan 2026 13:00:00 +0100", "Sat Jan 31 2026 13:00:00 GMT+0100 (CET)"),
        *("1769860800", "1769860800000", "1.7698608E+18"),
    ],
)
def test_spellings_of_one_moment(text):
    assert read_time(text, "dmy") == seconds("2026-01-31T12:00")


@pytest.mark.parametrize("text", ["10:30", "March", "31/02/2026", "2026-01-31 12:00 IST", "9" * 400])
def test_what_is_no_certain_moment_is_none(text):
    assert read_time(text, "dmy") is None


def test_numbers_and_durations():
    assert [read_number(t, whole=True) for t in ("1,200", "1.200", "1\xa0200", "1200.0", "1.2e3")] == [
        1200
    ] * 5
    assert [read_seconds(t, in_ms=False) for t in ("1,250", "1.25 s", "1,250 ms")] == [1.25] * 3
    assert read_seconds("125.500", in_ms=True) == 0.1255


def test_the_llmdrift_file_is_read_unchanged():
    columns = ["input=query", "output=answer", "reference=ref_answer"]
    found = traces(shared("llmdrift/PRIME_FULL_EVAL.csv"), columns=columns)
    assert len({json.dumps(to_native(trace)) for trace in found}) == 4000 > len({t.id for t in found})
    assert found[0].time == seconds("2023-07-02T21:28:40")


@pytest.mark.parametrize("suffix", ["pb", "json"])
def test_spans_and_logs_in_separate_files_are_joined(suffix, tmp_path):
    folder = shared("traces/otel_legacy_events")
    (logs := tmp_path / "logs").write_bytes(gzip.compress((folder / f"plain.logs.{suffix}").read_bytes()))
    for paths in ([folder / f"plain.traces.{suffix}", logs], [logs, folder / f"plain.traces.{suffix}"]):
        (trace,) = traces(*paths)
        assert trace.output and trace.messages and trace.latency_s


def test_each_langfuse_download_gives_its_generations():
    assert [len(traces(path)) for path in sorted(shared("langfuse").glob("*.json"))] == [
        1,
        2,
        2,
        1,
    ]  # the last records its one call twice


def test_files_are_merged_by_time(tmp_path):
    for name, times in {"a": (1, 4), "b": (2, 3)}.items():
        (tmp_path / name).write_bytes(json_lines({"input": "x", "time": time} for time in times))
    assert [trace.time for trace in traces(tmp_path / "a", tmp_path / "b")] == [1, 2, 3, 4]
