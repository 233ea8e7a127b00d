import csv
import gzip
import io
import json
import re
import tracemalloc
import zipfile
from datetime import datetime

import duckdb
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.worksheet._read_only import ReadOnlyWorksheet

from driftline.errors import InputError
from driftline.sources.columns import ColumnMap
from driftline.sources.files import read_files
from driftline.sources.tables import read_rows
from driftline.traces import Joiner, Rejection

ROWS = [
    {"prompt": 'Où est "ma" commande,\nsvp?', "response": "NA"},
    {"prompt": "a;b\tc|d", "response": ""},
    {"prompt": "[1] {x}\\", "response": "007"},
]
GRID = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]


def data(source):
    rows = read_rows(source, ["prompt"])
    return [row.data.reason if isinstance(row.data, Rejection) else row.data for row in rows]


def delimited(grid=GRID, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(grid)
    return text.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
TEXTS = {
    "csv": delimited(),
    "tsv": delimited(delimiter="\t"),
    "semicolons": "sep=;\n" + delimited(delimiter=";", quoting=csv.QUOTE_ALL),
    "old Mac": delimited(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "title": "Export of traces; March\nPrompt\n\n" + delimited() + ",\n  \nTotal,7\n",
    "joined": delimited(GRID[:2]) + delimited([GRID[0], *GRID[2:]]),
    "lines": LINES,
    "lines in a fence": f"```json\n{LINES}\n```\n",
    "array": json.dumps(ROWS, ensure_ascii=False),
    "indented array": json.dumps(ROWS, indent=2),
    "under a key": json.dumps({"count": 3, "results": ROWS}, indent=1),
    "by column": json.dumps({key: [row[key] for row in ROWS] for key in ROWS[0]}),
    "by index": json.dumps({key: {n: row[key] for n, row in enumerate(ROWS)} for key in ROWS[0]}),
    "array by line": "[\n" + ",\n".join(LINES.splitlines()) + "\n]",
    "documents": "\n".join(json.dumps(row, indent=2) for row in ROWS),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("form", TEXTS)
def test_every_form_and_encoding_gives_the_same_rows(form, encoding):
    content = TEXTS[form].encode(encoding)
    assert data(content) == data(gzip.compress(content, mtime=0)) == ROWS


def test_a_workbook_is_read_past_its_notes_and_title():
    content = workbook([["Notes"], ["prompt"]], [["Title"], [], *([None, *row] for row in GRID)])
    assert data(content) == data(gzip.compress(content, mtime=0)) == ROWS


def test_a_workbooks_cells_become_the_text_that_a_person_sees():
    row = [12.0, datetime.fromisoformat("2026-01-31T10:00"), True, "a_x000D_b"]
    assert data(workbook([["prompt", "time", "ok", "text"], row])) == [
        {"prompt": "12", "time": "2026-01-31T10:00:00", "ok": "true", "text": "a\rb"}
    ]


def edited(book, *changes):
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            part = old.read(name)
            for pattern, replacement in changes:
                part = re.sub(pattern, replacement, part)
            new.writestr(name, part)
    return file.getvalue()


def test_a_number_whose_style_is_missing_is_read():
    book = edited(workbook([["prompt"], [5]]), (b'<c r="A2"', b'<c r="A2" s="9"'))
    assert data(book) == [{"prompt": "5"}]


BLANK = rb'<c r="(B\d+)"[^>]*><v>0</v></c>', rb'<c r="\1" s="0"/>'
SAVED = rb"(1\+1</f>)<v ?(/>|></v>)", rb"\1<v>2</v>"


def test_a_formula_without_its_value_is_told_from_a_blank_and_from_a_saved_one(caplog):
    grid = [["prompt", "response"], ["a", "=1+1"], ["b", '=""'], ["c"], [], ["d", "=2+2"], ["e", "=3+3"]]
    empty_text = b'<c r="B3"', b'<c r="B3" t="str"'
    styled = b'</row><row r="5"', b'<c r="B4" s="0"/></row><row r="5"'
    book = edited(workbook(grid), SAVED, empty_text, styled)
    rows = [(row.data["response"], row.unsaved) for row in read_rows(book, ["prompt"])]
    assert rows == [("2", ()), ("", ()), ("", ()), ("", ("response",)), ("", ("response",))]
    (warning,) = caplog.messages
    assert "row 6: a formula has no saved value" in warning


@given(st.lists(st.sampled_from([0, "=1+1", "=2+2", "x"]), max_size=8))
def test_blanks_and_formulas_are_told_apart_in_any_order(cells):
    book = edited(workbook([["prompt", "response"], *(["a", cell] for cell in cells)]), BLANK, SAVED)
    meant = {0: ("", ()), "=1+1": ("2", ()), "=2+2": ("", ("response",)), "x": ("x", ())}
    found = [(row.data["response"], row.unsaved) for row in read_rows(book, ["prompt"])]
    assert found == [meant[cell] for cell in cells]


@pytest.mark.parametrize(("cell", "text"), [(0, ""), ("=1+1", "2")])
def test_a_sheet_of_styled_blanks_or_of_saved_formulas_is_read_once(monkeypatch, cell, text):
    def counted(sheet):
        for row in iter_rows(sheet):
            read.append(row)
            yield row

    read, iter_rows = [], ReadOnlyWorksheet.iter_rows
    monkeypatch.setattr(ReadOnlyWorksheet, "iter_rows", counted)
    book = edited(workbook([["prompt", "response"], *[["a", cell]] * 100]), BLANK, SAVED)
    assert data(book) == [{"prompt": "a", "response": text}] * 100
    assert 100 < len(read) < 110


@pytest.mark.parametrize("formula", [b"SUM(A1#)", b"A1)", b"A1"])
def test_a_formula_that_openpyxl_cannot_parse_costs_no_value_and_is_named(caplog, formula):
    grid = [["prompt", "response"], ["a", 0], ["b", "=1+1"], ["c", 0], ["d", "=1+1"]]
    shared = rb"<f>1\+1", b'<f t="shared" si="0">' + formula
    unplaced = [(rb'<c r="B[35]"', b"<c")] * (formula == b"A1")
    book = edited(workbook(grid), BLANK, SAVED, shared, *unplaced)
    assert [row["prompt"] + row["response"] for row in data(book)] == ["a", "b2", "c", "d2"]
    (warning,) = caplog.messages
    assert "sheet 2: a formula can't be read" in warning


def test_an_answer_that_was_never_computed_is_not_an_empty_one(tmp_path):
    grid = [["prompt", "response", "size"], ["a", "=A2", 1], ["b", "yes", "=LEN(B3)"], ["c", None, 0]]
    (path := tmp_path / "a.xlsx").write_bytes(workbook(grid))
    traces = [record.item for record in read_files([path], ColumnMap(), Joiner(), lambda _: None)]
    assert [trace.output for trace in traces] == [None, "yes", ""]


def test_parquet_keeps_nested_columns(tmp_path):
    path = tmp_path / "a[1]*.parquet"
    duckdb.sql("SELECT 'hi' AS prompt, [{'a': 1}] AS l, 'nan'::DOUBLE AS x").write_parquet(str(path))
    assert (
        data(path)
        == data(gzip.compress(path.read_bytes(), mtime=0))
        == [{"prompt": "hi", "l": [{"a": 1}], "x": None}]
    )


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b'prompt,n\na,1\n"b,2\nc,3\n', "invalid_row"),
        (b"prompt,n\na,1\nb,b,2\nc,3\n", "invalid_row"),
        (b'{"prompt":"a","n":"1"}\n{"prompt\n{"prompt":"c","n":"3"}', "invalid_json"),
        (b'[{"prompt":"a","n":"1"},{"prompt" 2},{"prompt":"c","n":"3"}]', "invalid_json"),
    ],
)
def test_a_broken_row_costs_only_itself(content, reason):
    assert data(content) == [{"prompt": "a", "n": "1"}, reason, {"prompt": "c", "n": "3"}]


@pytest.mark.parametrize(
    "first", [b"starting, please wait", b'"n": 1}', b"[1]", b"[" * 70_000, b'{"a":\n"b'], ids=len
)
def test_json_lines_may_begin_with_a_broken_line(first):
    found = data(first + b'\n{"prompt": "a"}\n{"prompt": "b\n{"prompt": "c"}\n')
    assert found[-3:] == [{"prompt": "a"}, "invalid_json", {"prompt": "c"}]


def test_a_log_that_was_truncated_under_its_writer_is_read_past_its_nuls():
    assert data(bytes(40) + b'{"prompt": "a"}\n{"prompt": "b"}\n')[-1] == {"prompt": "b"}


def test_utf_16_that_starts_with_an_empty_line_is_no_protobuf():
    assert data("\nprompt\nВот\n".encode("utf-16-le")) == [{"prompt": "Вот"}]


def test_one_stray_byte_changes_no_other_record():
    lines = ["prompt", *["plain"] * 20_000, "café"]
    content = "\n".join(lines).encode() + b"\ncaf\xe9\n" + "Вот так".encode()[:-1] + "\nВот\n".encode()
    assert [row["prompt"] for row in data(content)[-4:]] == ["café", "café", "Вот та\ufffd", "Вот"]


def test_tsv_without_quoting_keeps_its_quotes():
    assert data(b'prompt\tn\n"Hi" he said\t1\n') == [{"prompt": '"Hi" he said', "n": "1"}]


def test_positions_count_the_files_own_lines():
    rows = read_rows(b'Title\nprompt,n\n"a\nb",1\n\nc,2\n', ["prompt"], name="f")
    assert [row.position for row in rows] == ["f line 3", "f line 6"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("prompt\nГде мой заказ?\n".encode("cp1251"), "line 2: not UTF-8"),
        (gzip.compress(LINES.encode(), mtime=0)[:-12], "gzip data is damaged"),
        (b"PAR1 and no more", "Parquet data is damaged"),
        (b"PK\3\4 and no more", "damaged workbook"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
        (bytes(range(16)) * 9, "not JSON, CSV"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(content, cause):
    with pytest.raises(InputError, match=cause):
        data(content)


@given(st.lists(st.sampled_from([*(bytes([b]) for b in b'{}[]",:\n\r\t;\\\0\xff\xe9 1'), b"prompt"])))
def test_no_bytes_raise_anything_but_an_input_error(pieces):
    try:
        rows = list(read_rows(b"".join(pieces), ["prompt"], name="f"))
    except InputError:
        return
    assert all(row.position.startswith("f ") for row in rows)


@pytest.mark.parametrize("form", ["array", "lines", "csv"])
def test_memory_does_not_grow_with_the_file(form, tmp_path):
    rows = [{"prompt": "x" * 4000, "n": "1"}] * 2000
    text = {
        "array": json.dumps(rows),
        "lines": "\n".join(map(json.dumps, rows)),
        "csv": delimited([rows[0], *(row.values() for row in rows)]),
    }[form]
    (path := tmp_path / "big").write_text(text)
    tracemalloc.start()
    count = sum(row.data == rows[0] for row in read_rows(path, ["prompt"]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2000 and peak < len(text) / 4
