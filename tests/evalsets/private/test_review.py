import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from driftline.evalsets.private import candidates, facade, picking
from driftline.evalsets.private.likeness import Likeness, wording
from driftline.evalsets.private.sheets import guard, unguard
from driftline.privacy import Hasher
from driftline_evaluators import Message
from tests.support.reviewing import Calendar, Reviewer, config, questions
from tests.support.running import running, score


def kept(texts):
    wordings = [wording([Message("user", text)]) for text in texts]
    likeness = Likeness(wordings)
    return [text for text, words in zip(texts, wordings, strict=True) if likeness.admit(words)]


def test_case_signs_and_a_typo_make_no_new_question_but_another_word_does():
    same = ["How do I activate my card?", "how do i  ACTIVATE my card", "How do I activte my card?!"]
    others = ["How do I locate my card?", "Где моя карта?", "我的卡在哪里", "😀", "😡"]
    assert kept([*same, *others, "где моя карта"]) == [same[0], *others]


def test_a_template_makes_no_two_questions_alike():
    template = "Think step by step, and then answer with yes or no. Is {} a prime number? Be brief."
    texts = [template.format(n) for n in range(17001, 17041)]
    assert kept([*texts, texts[3].upper()]) == texts


def test_what_the_set_had_and_what_was_rejected_does_not_come_again():
    with running(config()) as service:
        reviewer, traces = Reviewer(service), questions(4)
        for trace in (traces[0], {"input": "Something else altogether"}):
            reviewer.call("POST", "sets", json=[trace])
        service.post(traces[1:3])
        reviewer.decide(reviewer.queue()[0], "reject")
        service.post([t | {"id": f"again-{t['id']}", "input": t["input"].upper() + "s"} for t in traces])
        assert [item["trace_id"][:-1] for item in reviewer.queue()] == ["t", "again-t"]
        assert reviewer.queue()[1]["trace_id"] == "again-t3"


def test_a_decision_can_be_changed_and_a_bad_one_is_explained():
    with running(config()) as service:
        reviewer = Reviewer(service)
        service.post(questions(2))
        item, other = reviewer.queue()
        assert reviewer.decide(item)["reference"] == "yes"
        assert reviewer.decide(item, reference=42, reviewer="reviewer-2")["reviewer"] == "reviewer-2"
        assert reviewer.decide(item)["reference"] == "42"
        assert reviewer.decide(item, "reject")["state"] == "rejected"
        assert "maybe" in reviewer.decide(other, "maybe", 400)["error"]
        assert "refrence" in reviewer.decide(other, status=400, refrence="no")["error"]
        assert "labelled fail" in reviewer.decide(other, status=400, label="fail")["error"]
        reviewer.decide(other, None, 400)
        reviewer.decide({"id": "nothing"}, status=404)
        reviewer.call("POST", f"review/{other['id']}", 400, content=b"\xff{")
        assert reviewer.decide(other, None, label="pass")["state"] == "waiting"
        reviewer.refresh(409)
        assert service.http.get("/api/v1/benchmarks/c/review").status_code == 404


@given(st.text("'=+-@ \t1a"))
def test_guarded_text_is_no_formula_and_comes_back(text):
    assert not guard(text).lstrip(" ").startswith(tuple("=+-@\t1"))
    assert unguard(guard(text)) == text


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def sheet():
    with running(config()) as service:
        service.post(questions(4, output="=1+1"))
        reviewer = Reviewer(service)
        yield (
            reviewer,
            list(csv.reader(io.StringIO(reviewer.get("review", format="csv").decode("utf-8-sig")))),
        )


def test_a_sheet_comes_back_as_a_european_excel_saves_it_and_counts_once(sheet):
    reviewer, rows = sheet
    assert rows[1][2:4] == ["'=1+1", "'=1+1"]
    rows[1][4:7] = "Accept ", "PASS", "reviewer-2"
    rows[2][3:5] = "Déjà remboursé", "accept"
    rows[3][4] = "reject"
    upload = {"content": as_csv(rows, delimiter=";").encode("cp1252"), "params": {"reviewer": "reviewer-3"}}
    done = reviewer.call("POST", "review", **upload)
    assert done == {"accepted": 2, "rejected": 1, "labelled": 1, "unchanged": 1, "skipped": []}
    assert reviewer.call("POST", "review", **upload)["unchanged"] == 4
    reviewer.refresh()
    assert [(item["reference"], item["verified_by"]) for item in reviewer.items()] == [
        ("=1+1", "reviewer-2"),
        ("Déjà remboursé", "reviewer-3"),
    ]
    assert len(reviewer.call("POST", "review", **upload)["skipped"]) == 2


@pytest.mark.parametrize(
    ("suggested", "cell", "kept"),
    [
        ("if x:\nreturn 1", "if x:\n    return 1", "if x:\n    return 1"),
        ("red blue", "red\nblue", "red\nblue"),
        (" red \n\tblue\n", "red\r\n blue", " red \n\tblue\n"),  # as a spreadsheet may save it untouched
    ],
)
def test_a_correction_of_lines_or_indents_is_one(suggested, cell, kept):
    with running(config()) as service:
        service.post(questions(1, output=suggested))
        reviewer = Reviewer(service)
        rows = list(csv.reader(io.StringIO(reviewer.get("review", format="csv").decode("utf-8-sig"))))
        rows[1][3:5] = cell, "accept"
        reviewer.call("POST", "review", content=as_csv(rows))
        reviewer.refresh()
        assert [item["reference"] for item in reviewer.items()] == [kept]


def test_a_bad_sheet_names_its_rows_and_changes_nothing(sheet):
    reviewer, rows = sheet
    rows[1][4], rows[2][4], rows[3][3], rows[4][3:5] = "accept", "perhaps", "corrected", ("1.23457E+19", "a")
    rows += [["c000", "", "", "x", "accept", "", "", "", ""], [*rows[1][:4], "reject", *rows[1][5:]]]
    error = reviewer.call("POST", "review", 400, content=as_csv(rows))["error"]
    assert [line.split(":")[0][-1] for line in error.splitlines()[1:]] == list("34567")
    assert len(reviewer.queue()) == 4


def test_an_id_that_looks_like_a_date_is_known_again(monkeypatch):
    monkeypatch.setattr(Hasher, "__call__", lambda self, *parts: "aaaaa" + "1" * 27)
    with running(config()) as service:
        reviewer = Reviewer(service)
        service.post(questions(1))
        sheet = reviewer.get("review", format="csv").replace(b'"yes",""', b'"yes","accept"')
        assert b"'caaaaa111111" in sheet
        assert reviewer.call("POST", "review", content=sheet)["accepted"] == 1


def test_an_edit_of_the_input_is_not_dropped_in_silence():
    with running(config()) as service:
        service.post(questions(1, input=lambda n: "I am Ann. Is it so?"))
        reviewer = Reviewer(service)
        sheet = reviewer.get("review", format="csv").replace(b'"yes",""', b'"yes","accept"')
        done = reviewer.call("POST", "review", content=sheet.replace(b"I am Ann. ", b""))
        (warning,) = done["warnings"]
        assert (done["accepted"], "row 2" in warning, "Ann" in warning) == (1, True, False)
        assert "warnings" not in reviewer.call("POST", "review", content=sheet)


def test_a_correction_that_became_a_percentage_is_refused(sheet):
    book, saved = openpyxl.load_workbook(io.BytesIO(sheet[0].get("review", format="xlsx"))), io.BytesIO()
    book.active["D2"], book.active["E2"] = 0.15, "accept"
    book.active["D2"].number_format = "0%"
    book.save(saved)
    assert (
        "converted the reference" in sheet[0].call("POST", "review", 400, content=saved.getvalue())["error"]
    )


def test_a_workbook_holds_no_formula(sheet):
    book = openpyxl.load_workbook(io.BytesIO(sheet[0].get("review", format="xlsx")))
    cell = book.active["D2"]
    assert (cell.value, cell.data_type, cell.number_format) == ("=1+1", "s", "@")


def test_a_reference_that_comes_while_a_sheet_is_out_spoils_only_the_rows_that_accepted_the_old_one():
    with running(config("evaluators: {e: {type: match}}")) as service:
        service.post(questions(3))
        reviewer = Reviewer(service)
        header, *rows = csv.reader(io.StringIO(reviewer.get("review", format="csv").decode("utf-8-sig")))
        reference, decision = header.index("reference"), header.index("decision")
        rows[0][decision] = rows[1][decision] = "accept"
        rows[1][reference] = "maybe"
        service.post([{"feedback_for": f"t{n}", "reference": "no"} for n in range(3)])
        service.idle()
        done = reviewer.call("POST", "review", content=as_csv([header, *rows]))
    assert (done["accepted"], done["unchanged"]) == (1, 1)
    (skipped,) = done["skipped"]
    assert "row 2" in skipped and "a reference has come for it since the sheet was made" in skipped


def test_the_queue_of_a_huge_set_is_filled_in_rounds(monkeypatch):
    monkeypatch.setattr(facade, "LONGEST_QUEUE", 2)
    monkeypatch.setattr(picking, "POOL", 2)
    month = Calendar(None, config(eval_set=f"size: {10**20}"))
    with month.app:
        month.live(0, 12)
        for _ in range(6):
            assert month.app.sets.queue("b").waiting == 2
            month.accept(2)


def test_a_short_queue_is_not_picked_again_for_each_new_sample_of_many(monkeypatch):
    monkeypatch.setattr(picking, "POOL", 3)
    month = Calendar(None, config())

    def waiting_after(days, traces):
        month.live(days, traces)
        return month.app.sets.queue("b").waiting

    with month.app:
        assert [waiting_after(0, n) for n in (2, 1, 1)] == [2, 3, 3]
        assert waiting_after(0.001, 0) == 4
        month.accept(4)
        assert waiting_after(0, 1) == 1


def test_a_question_that_many_complain_of_is_offered_once():
    with running(config("evaluators: {liked: {type: feedback}}")) as service:
        service.post(questions(4, input=lambda n: "Where is my refund" + "?" * n))
        service.post({"feedback_for": f"t{n}", "value": False} for n in range(4))
        service.until(lambda status: status["benchmarks"] and score(status, "b", "liked")["scored"] == 4)
        assert len(Reviewer(service).queue()) == 1


def test_a_question_that_many_complain_of_hides_no_older_complaint():
    with running(config("evaluators: {liked: {type: feedback}}")) as service:
        service.post(questions(600))
        (reviewer := Reviewer(service)).queue()
        service.post(questions(1, 1000, input="Why twice?") + questions(320, 1001, input="My refund?"))
        service.post({"feedback_for": f"t{n}", "value": False} for n in range(1000, 1321))
        service.until(lambda status: score(status, "b", "liked")["scored"] == 321)
        assert sum(item["source"] == "complaint" for item in reviewer.get("review")["items"]) == 2


@pytest.mark.parametrize(("reference", "warned"), [(b"yes", 1), (b"no", 0)])
def test_a_correction_in_the_column_of_the_output_is_not_dropped_in_silence(reference, warned):
    with running(config()) as service:
        service.post(questions(1))
        reviewer = Reviewer(service)
        sheet = reviewer.get("review", format="csv")
        done = reviewer.call(
            "POST", "review", content=sheet.replace(b'"yes","yes",""', b'"no","%s","accept"' % reference)
        )
    assert ["row 2" in text and "its output was edited" in text for text in done.get("warnings", [])] == [
        True
    ] * warned


def test_what_a_spreadsheet_has_rewritten_is_no_correction():
    saved = {"'007": "7", "'15%": "15.00%", "Да": "??"}
    with running(config()) as service:
        service.post(questions(3, output=lambda n: list(saved)[n].lstrip("'")))
        reviewer = Reviewer(service)
        header, *rows = csv.reader(io.StringIO(reviewer.get("review", format="csv").decode("utf-8-sig")))
        for row in rows:
            row[2:5] = saved[row[2]], saved[row[3]], "accept"
        error = reviewer.call("POST", "review", 400, content=as_csv([header, *rows]))["error"]
        assert error.count("a spreadsheet rewrites") == 3
        rows[0][2] = ""
        assert reviewer.call("POST", "review", content=as_csv([header, rows[0]]))["accepted"] == 1


def test_a_refresh_says_what_it_puts_back_in_the_queue():
    with running(config()) as service:
        service.post(questions(3))
        reviewer, store = Reviewer(service), service.app.store
        first, _ = candidates.named(store, "b", reviewer.accept(2)).values()
        candidates.save(store, "b", [replace(first, label="fail")])  # as the first release allowed
        report = reviewer.refresh()
        assert (report["added"], len(reviewer.queue())) == (1, 2)
        assert "1 went back to the queue" in str(report["notes"])


def test_a_reviewer_can_correct_their_own_sheet_and_nobody_elses_decision(sheet):
    reviewer, (header, row, *_) = sheet
    suggested = row[3]

    def imported(reference, decision, name, seen=row[9]):
        content = as_csv([header, [*row[:3], reference, decision, "", name, *row[7:9], seen]])
        done = reviewer.call("POST", "review", content=content, params={"reviewer": "ana"})
        return done["accepted"], done["rejected"], len(done["skipped"])

    assert imported("two", "accept", "ana") == (1, 0, 0)
    assert imported("two", "reject", "bo") == (0, 0, 1)
    assert imported("two", "reject", "") == (0, 0, 1), "a colleague's, which she imports"
    assert imported("two", "reject", "ana", "revision_7") == (0, 0, 1), "another sheet of hers"
    assert imported("two", "reject", "ana") == (0, 1, 0)
    assert imported("two", "accept", "ana") == (0, 0, 1), "the old copy, sent again"
    assert imported(suggested, "accept", "ana") == (1, 0, 0)
    reviewer.decide({"id": row[0]}, reference="three", reviewer="ana")
    assert imported("four", "accept", "ana") == (0, 0, 1), "corrected in the pages since"
    reviewer.refresh()
    assert reviewer.items()[0]["reference"] == "three"


def test_a_column_of_notes_may_take_the_place_of_the_labels(sheet):
    reviewer, (header, row, *_) = sheet
    header[5], row[3:6] = "Notes", ("two", "accept", "asked twice")
    done = reviewer.call("POST", "review", content=as_csv([header, row]))
    assert (done["accepted"], done["labelled"]) == (1, 0)
    assert done["warnings"][0].endswith("not read: Notes")


def test_what_is_typed_under_another_heading_is_not_dropped_in_silence(sheet):
    reviewer, (header, row, *_) = sheet
    row[3:6] = "two", "accept", "fail"
    for at, retyped in enumerate(["Correct answer", "Decision (a/r)", "Label pass/fail"], 3):
        content = as_csv([[*header[:at], retyped, *header[at + 1 :]], row])
        assert (
            f"column {header[at]} is gone" in reviewer.call("POST", "review", 400, content=content)["error"]
        )
    done = reviewer.call("POST", "review", content=as_csv([[*header, "Reference", "Notes"], [*row, "2", ""]]))
    assert done["warnings"][0].endswith("not read: Reference")
    reviewer.refresh()
    assert reviewer.items()[0]["reference"] == "two"
