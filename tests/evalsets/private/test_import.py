import csv
import io
import json
from datetime import date

import openpyxl
import pytest
from typer.testing import CliRunner

from driftline.cli.main import build
from driftline.errors import InputError
from driftline.evalsets.private.reading import read_items
from driftline.sources.columns import ColumnMap
from tests.support.data import json_lines
from tests.support.reviewing import Reviewer, config, questions
from tests.support.running import running

ITEMS = [
    {"id": "007", "input": "=SUM(A1)", "reference": "12345678901234567890", "plan": "pro"},
    {"id": "b", "input": "Où est-il ?\r\nIci.", "reference": "'-5", "attributes": {"depth": {"n": 1}}},
    {
        "id": "c",
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}],
        "tools": [{"name": "lookup"}],
    },
]


@pytest.fixture(scope="module")
def imported():
    with running() as service:
        reviewer = Reviewer(service)
        yield reviewer, reviewer.call("POST", "sets", json=ITEMS)


@pytest.mark.parametrize("form", ["jsonl", "json", "csv", "xlsx"])
def test_an_export_carries_the_canary_and_imports_as_the_same_version(imported, form):
    reviewer, first = imported
    export = reviewer.http.get("/api/v1/benchmarks/b/sets/1", params={"format": form}).content
    assert form == "xlsx" or export.count(reviewer.get("sets/1")["canary"].encode()) == 3
    assert reviewer.call("POST", "sets", content=export) == first | {"created": False}
    assert "under 50" in first["warnings"][0]


@pytest.mark.parametrize(
    "edit",
    [
        lambda row: {name.upper(): cell for name, cell in row.items()},
        lambda row: {name.replace("_", " ").title(): cell for name, cell in row.items()},
        lambda row: {name: cell for name, cell in row.items() if name != "canary"},
        lambda row: row | {"core": row["core"].title()},
    ],
    ids=["in capitals", "in words", "without its canary", "with a capital Yes"],
)
def test_an_export_that_was_tidied_has_the_same_items(imported, edit):
    export = imported[0].http.get("/api/v1/benchmarks/b/sets/1", params={"format": "csv"}).content
    rows, tidied = list(map(edit, csv.DictReader(io.StringIO(export.decode("utf-8-sig"))))), io.StringIO()
    csv.writer(tidied).writerows([rows[0], *(row.values() for row in rows)])
    items = read_items(tidied.getvalue().encode(), ColumnMap({}), "f", [])
    assert items == read_items(export, ColumnMap({}), "f", [])
    assert items[0].id == "007" and any(item.core for item in items)


def test_a_bad_import_names_its_rows_and_changes_nothing(imported):
    rows = json_lines([ITEMS[0], {"reference": "secret"}, ITEMS[0], {"input": " "}]) + b'{"input": secret\n'
    error = imported[0].call("POST", "sets", 400, content=rows)["error"]
    assert [line.split(":")[0][-1] for line in error.splitlines()[1:]] == list("2345")
    assert "secret" not in error
    imported[0].call("POST", "sets", 400, json={"items": ITEMS[:1], "examples": [7]})
    assert len(imported[0].get("sets")["versions"]) == 1


def test_usual_columns_are_known_and_a_models_output_is_no_reference():
    def read(text, *options):
        return [
            (item.messages[-1].text, item.reference, item.attributes)
            for item in read_items(text.encode(), ColumnMap.parse(options), "f", [])
        ]

    assert read("Question;Answer;Topic\nWhy?;So.;x\n") == [("Why?", "So.", {"Topic": "x"})]
    assert read("input,Canary,Source\n'a,yes,x\n") == [("'a", None, {"Canary": "yes", "Source": "x"})]
    own = {"Source": "wiki", "Verified by": "Ida", "Verified at": "3/14/2026", "Core": "billing"}
    assert read(f"Request,{','.join(own)}\nWhy?,{','.join(own.values())}\n") == [("Why?", None, own)]
    assert read("input,output\nWhy?,So.\n") == [("Why?", None, {"output": "So."})]
    assert read("text,category\nWhy?,x\n", "reference=category") == [("Why?", "x", {})]
    assert read('{"input": "2-2?", "reference": 0}') == [("2-2?", "0", {})]
    with pytest.raises(InputError, match="--map input=COLUMN"):
        read("a,b\n1,2\n")
    with pytest.raises(InputError, match="no item"):
        read("input,reference\n")


@pytest.mark.parametrize(
    ("last", "given", "roles", "reference"),
    [
        ({"content": "So."}, None, ["user"], "So."),
        ({"content": "So."}, "So.", ["user"], "So."),
        ({"tool_calls": [{"name": "f", "arguments": {}}]}, None, ["user"], '[{"name":"f","arguments":{}}]'),
        ({"content": "{"}, None, ["user", "assistant"], None),
        ({"content": "Because"}, "it is so.", ["user", "assistant"], "it is so."),
    ],
)
def test_a_chat_that_ends_with_its_answer_does_not_give_it_away(last, given, roles, reference):
    row = {
        "messages": [{"role": "user", "content": "Why?"}, {"role": "assistant"} | last],
        "reference": given,
    }
    (item,) = read_items(json_lines([row]), ColumnMap.parse([]), "f", [])
    assert ([message.role for message in item.messages], item.reference) == (roles, reference)


def test_a_role_may_have_spaces_around_it_and_an_empty_question_is_called_that():
    def read(question):
        turns = [{"role": " User ", "content": question}, {"role": "assistant ", "content": "So."}]
        return read_items(json_lines([{"messages": turns}]), ColumnMap.parse([]), "f", [])

    assert [(item.messages[-1].role, item.reference) for item in read("Why?")] == [("user", "So.")]
    with pytest.raises(InputError, match="line 1: a message of the user is empty"):
        read("")


def test_forget_finds_an_item_however_often_it_was_edited():
    with running(config()) as service:
        service.post(questions(2, user=lambda n: f"u{n}"))
        reviewer = Reviewer(service)
        reviewer.accept(2)
        reviewer.refresh()
        for mark in "?!.":
            edited = [item | {"reference": item["reference"] + mark} for item in reviewer.items()]
            for item in edited if mark != "?" else ():
                item["messages"][-1]["content"] += mark
            reviewer.call("POST", "sets", json=edited)
        service.http.post("/api/v1/forget", json={"users": ["u0"]}).raise_for_status()
        for version in range(1, 5):
            assert sum(bool(item.get("forgotten")) for item in reviewer.items(version)) == 1


@pytest.mark.parametrize("redact", [False, True])
@pytest.mark.parametrize(
    ("raw", "as_released"),
    [("order-0777740420", "order-<PHONE_NUMBER:ade99f3d>"), ("acct-no-12345678", "acct-no-12345678")],
)
def test_an_id_that_the_first_release_forgot_stays_out_of_an_import(raw, as_released, redact):
    with running(environ={"DRIFTLINE_HASH_KEY": "k"}) as service:
        store = service.app.store
        with store.transaction():
            service.app.storage.sets._marks.add([service.app.hasher.mark("trace", as_released)])
        reviewer, rows = Reviewer(service), [{"id": raw, "input": "secret"}, ITEMS[0]]
        done = reviewer.call("POST", "sets", json=rows, params={"redact": redact})
        assert (done["size"], reviewer.items()[0]["id"]) == (1, "007")


def test_an_export_with_a_forgotten_users_item_is_screened_even_if_it_is_now_redacted():
    rows = [{"id": "a", "input": "I am Ann, at ann@example.com", "user": "ann"}, ITEMS[0]]
    with running() as service:
        reviewer = Reviewer(service)
        reviewer.call("POST", "sets", json=rows)
        export = reviewer.items()
        service.http.post("/api/v1/forget", json={"users": ["ann"]}).raise_for_status()
        assert reviewer.call("POST", "sets", json=export, params={"redact": True})["size"] == 1


@pytest.mark.parametrize(
    ("row", "protocol", "warns"),
    [
        ({"question": "Which?", "choices": ["Oslo", "Rome"]}, "{}", True),
        ({"question": "Oslo or Rome?", "choices": ["Oslo", "Rome"]}, "{}", False),
        ({"input": "cat", "instruction": "Translate it."}, "{}", True),
        ({"input": "cat", "instruction": "Translate it."}, "{prompts: ['{instruction} {input}']}", False),
    ],
)
def test_a_part_of_the_prompt_that_no_model_would_see_is_pointed_out(row, protocol, warns):
    with running(f"benchmarks: {{b: {{protocol: {protocol}}}}}") as service:
        warnings = Reviewer(service).call("POST", "sets", json=[row])["warnings"]
    assert any("not sent the column" in warning for warning in warnings) == warns


def test_rows_with_no_known_input_say_how_to_name_it():
    with pytest.raises(InputError, match=r"line 1: .* --map input=COLUMN \(it has: vars\)"):
        read_items(json_lines([{"vars": {"input": "a"}}] * 2), ColumnMap(), "set", [])


def test_personal_data_is_pointed_out_and_replaced_only_on_request():
    rows = [{"input": "Write to ann@example.com", "reference": "ann@example.com"}]
    with running() as service:
        reviewer = Reviewer(service)
        assert "--redact" in reviewer.call("POST", "sets", json=rows)["warnings"][0]
        assert reviewer.items()[0]["reference"] == "ann@example.com"
        reviewer.call("POST", "sets", json=rows, params={"redact": True})
        (item,) = reviewer.items()
        assert item["reference"] != "ann@example.com"
        assert item["messages"][0]["content"] == f"Write to {item['reference']}"


def test_the_card_holds_the_slices_against_traffic():
    with running(config("slices: [plan]")) as service:
        reviewer = Reviewer(service)
        service.post(questions(8, plan=lambda n: "pro" if n < 2 else "free"))
        reviewer.call("POST", "sets", json=[{"input": f"{n}", "Plan": "pro"} for n in range(200)])
        card = reviewer.get("sets/1/card")
    assert card["coverage"] == [
        {"slice": "plan=free", "items": 0, "share": 0, "traffic": 0.75},
        {"slice": "plan=pro", "items": 200, "share": 1, "traffic": 0.25},
    ]
    assert (card["missing"], card["sources"], card["without_reference"]) == (
        ["plan=free"],
        {"import": 200},
        200,
    )
    assert card["detectable"] == pytest.approx(0.099, abs=0.001)


def test_the_commands_need_no_service(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli = build()

    def run(*arguments):
        return CliRunner().invoke(cli, ["set", *arguments], catch_exceptions=False).stdout

    (tmp_path / "one.jsonl").write_bytes(json_lines(ITEMS))
    (tmp_path / "two.jsonl").write_bytes(
        json_lines([ITEMS[0] | {"reference": "8"}, ITEMS[1], {"id": "d", "input": "?"}])
    )
    assert "version 1 has 3 items, and 3 examples" in run(
        "import", "b", "one.jsonl", "--examples", "two.jsonl"
    )
    run("import", "b", "two.jsonl")
    assert run("diff", "b").splitlines()[1:] == ["+ d", "- c", "~ 007: reference"]
    assert [json.loads(line)["id"] for line in run("export", "b", "--version", "1").splitlines()] == [
        "007",
        "b",
        "c",
    ]
    assert "under 50" in run("list", "b")


@pytest.mark.parametrize("asked", [("export", "set.parquet"), ("review", "a.ods"), ("review", "a.json")])
def test_no_file_is_written_in_another_format_than_its_name_says(tmp_path, asked):
    done = CliRunner().invoke(build(), ["set", asked[0], "b", "-o", str(tmp_path / asked[1])])
    assert "can't be written as" in str(done.exception)


def test_an_import_says_what_it_leaves_out_of_the_set():
    with running() as service:
        done = [Reviewer(service).call("POST", "sets", json=rows) for rows in (ITEMS[:2], ITEMS, ITEMS[:1])]
    said = [[text.split(";")[0] for text in each["warnings"] if "leaves out" in text] for each in done]
    assert said == [[], [], ["it leaves out 2 items of version 2"]]


@pytest.mark.parametrize(
    ("value", "shown_as", "is_told"),
    [(0.15, "0%", True), (date(2026, 2, 3), "d mmm", True), (7, "000", True), (7, "General", False)],
)
def test_a_reference_that_a_workbook_shows_otherwise_is_named(value, shown_as, is_told):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["input", "reference", "asked on"], ["How much?", value, date(2026, 1, 1)]):
        book.active.append(row)
    book.active["B2"].number_format = shown_as
    book.save(saved)
    with running() as service:
        done = Reviewer(service).call("POST", "sets", content=saved.getvalue())
    assert done["size"] == 1
    assert ("row 2: the reference is read as the workbook holds it" in str(done["warnings"])) == is_told
