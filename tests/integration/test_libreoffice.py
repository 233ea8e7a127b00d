"""Review sheets and exports, opened and saved by a real spreadsheet."""

import csv
import io
import shutil
import subprocess

import openpyxl
import pytest

from driftline.evalsets.private.sheets import unguard
from driftline.web.score_files import to_csv
from tests.support.reviewing import Reviewer, config, questions
from tests.support.running import running
from tools.servers.process import MissingError

TEXTS = [
    *("=1+1", '=CONCATENATE("a","b")', "+cmd", "-2+3", "@SUM(A1)", "x;=1+1", "'quoted", "'=both", " =spaced"),
    *("123456789012345678901234", "007", "1e5", "1.50", "1/2", "2026-03-04", "May 5", "50%", "(5)", "TRUE"),
    *("Déjà remboursé, « ça » 😀", "Где моя карта?", 'two\nlines, "quoted"', "#N/A"),
]
# Commas, quotes and UTF-8, with dates, special numbers and formulas recognised, as Excel does.
CSV_IN = "--infilter=CSV:44,34,76,1,,1033,false,true,false,false,false,,true"
CSV_OUT = "csv:Text - txt - csv (StarCalc):44,34,76"


@pytest.fixture(scope="module")
def resave(tmp_path_factory):
    if not (office := shutil.which("soffice")):
        raise MissingError("LibreOffice is missing: apt-get install --no-install-recommends libreoffice-calc")
    profile = f"-env:UserInstallation={tmp_path_factory.mktemp('office').as_uri()}"

    def convert(*files):
        kind = [CSV_IN, "--convert-to", CSV_OUT] if files[0].suffix == ".csv" else ["--convert-to", "xlsx"]
        folder = files[0].parent / "saved"
        subprocess.run(
            [office, profile, "--headless", *kind, "--outdir", folder, *files],
            check=True,
            capture_output=True,
        )
        return [(folder / file.name).read_bytes() for file in files]

    return convert


def fill_in(path):
    """Accept every row, with the row below's text as a correction. An untouched one would prove less."""
    if path.suffix == ".xlsx":
        book = openpyxl.load_workbook(path)
        rows = list(book.active.iter_rows(min_row=2))
        for row, below in zip(rows, rows[1:] + rows[:1], strict=True):
            row[3].value, row[4].value = below[2].value, "accept"
            row[3].data_type = "s"
        book.save(path)
        return
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    for row, below in zip(rows, rows[1:] + rows[:1], strict=True):
        row[3:5] = below[2], "accept"
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([header, *rows])


@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_a_sheet_and_an_export_survive_libreoffice(resave, tmp_path, form):
    with running(config(eval_set="size: 50")) as service:
        reviewer = Reviewer(service)
        service.post(questions(len(TEXTS), output=TEXTS.__getitem__))
        queue, sheet = reviewer.queue(), tmp_path / f"review.{form}"
        assert {item["output"] for item in queue} == set(TEXTS)
        sheet.write_bytes(reviewer.get("review", format=form))
        fill_in(sheet)
        assert reviewer.call("POST", "review", content=resave(sheet)[0])["accepted"] == len(TEXTS)
        reviewer.refresh()
        expected = [item["output"] for item in queue[1:] + queue[:1]]
        assert [item["reference"] for item in reviewer.items()] == expected

        export = tmp_path / f"set.{form}"
        export.write_bytes(reviewer.get("sets/1", format=form))
        assert not reviewer.call("POST", "sets", content=resave(export)[0])["created"]


def test_libreoffice_does_ruin_a_sheet_that_is_not_guarded(resave, tmp_path):
    (plain := tmp_path / "plain.csv").write_text("=1+1,007\n")
    assert resave(plain)[0].strip() == b"2,7"


def test_exported_scores_stay_text(resave, tmp_path):
    plain = ["4bf9", "t3", "12", "0e5f", "123e4567-e89b", "may be 5 or 6"]
    texts = [*TEXTS, *plain, "2026-03-04T10:00:00", "10:30", "3 pm", "5-Mar", "$5", "1,000", "1E+5"]
    fields = {"time": None, "evaluator": "1-2", "model": "m", "value": 0.5, "slices": [], "weight": 1.0}
    file = tmp_path / "scores.csv"
    file.write_bytes(b"".join(to_csv([[fields | {"trace": text, "reason": text} for text in texts]])))
    rows = list(csv.DictReader(io.StringIO(resave(file)[0].decode())))
    assert [(unguard(row["trace"]), unguard(row["reason"])) for row in rows] == [(t, t) for t in texts]
    assert {(row["evaluator"], row["value"]) for row in rows} == {("'1-2", "0.5")}
    assert set(plain) <= {row["trace"] for row in rows}


@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_a_question_from_a_web_form_keeps_its_line_ends(resave, tmp_path, form):
    with running(config()) as service:
        reviewer, export = Reviewer(service), tmp_path / f"set.{form}"
        service.post(questions(1, input="Hello,\r\nwhere is my card?"))
        reviewer.accept(1)
        reviewer.refresh()
        export.write_bytes(reviewer.get("sets/1", format=form))
        assert not reviewer.call("POST", "sets", content=resave(export)[0])["created"]
