"""Scores get out by command, route and Client. test_python_api.py has the rows' fields."""

import csv
import json
import threading

import duckdb
import pytest
from typer.testing import CliRunner

import driftline
from driftline.backups.restoring import restore
from driftline.cli.backups import take
from driftline.cli.main import build
from driftline.config import parse_config
from tests.support.data import PRIME_CONFIG, shared, trace
from tests.support.running import running
from tests.support.scripted import Scripted, verdict

FORMATS = ("jsonl", "csv", "parquet")


def test_gpt_4s_run_is_2000_rows_that_sum_to_1351_by_every_way_and_format(tmp_path):
    data, cursors = tmp_path / "data", set()
    driftline.scan(shared("llmdrift/prime-gpt-4.jsonl"), parse_config(PRIME_CONFIG), data_dir=data)
    for form in FORMATS:
        options = ["--data-dir", str(data), "--json", "-o", str(tmp_path / f"command.{form}")]
        cursors.add(json.loads(CliRunner().invoke(build(), ["export", "prime", *options]).stdout)["cursor"])
    with driftline.Client(data_dir=data) as client:
        cursors |= {client.export("prime", tmp_path / f"client.{form}").cursor for form in FORMATS}
        with pytest.raises(driftline.InputError, match="no format 'xml'"):
            client.export("prime", tmp_path / "scores", "xml")
    with running(PRIME_CONFIG, data) as service:
        for form in FORMATS:
            reply = service.http.get("/api/v1/benchmarks/prime/scores", params={"format": form, "limit": 700})
            (tmp_path / f"route.{form}").write_bytes(reply.content)
            cursors.add(reply.headers["driftline-cursor"])
        (cursor,) = cursors
        service.post([trace(9000)])
        query = {"format": "csv", "since": cursor}
        newer = service.http.get("/api/v1/benchmarks/prime/scores", params=query).text
    assert [row["trace"] for row in csv.DictReader(newer.splitlines())] == ["t9000"]
    for file in (tmp_path / f"{way}.{form}" for way in ("command", "client", "route") for form in FORMATS):
        sql = f"SELECT count(*), count(DISTINCT trace), sum(value) FROM '{file}' WHERE evaluator = 'correct'"
        assert duckdb.execute(sql).fetchall() == [(2000, 2000, 1351)], file.name


def test_a_cursor_loses_no_score_when_evaluators_change_while_some_are_due(tmp_path):
    awake, seen, cursor = threading.Event(), [], None
    config = """
    models: {j: {base_url: "URL", model: j, pin: false}}
    benchmarks:
      b: {match: {}, sample: {per_hour: all},
          evaluators: {fine: {type: judge, model: j, rubric: Fine.}, RULE}}
      other: {}
    """

    def export(service):
        nonlocal cursor
        reply = service.http.get("/api/v1/benchmarks/b/scores", params={"format": "jsonl", "since": cursor})
        seen.extend((row["evaluator"], row["trace"]) for row in map(json.loads, reply.text.splitlines()))
        cursor = reply.headers["driftline-cursor"]

    with Scripted(lambda request: awake.wait() and verdict("pass")) as judge:
        config = config.replace("URL", judge.url)
        with running(config.replace("RULE", "old: {type: match}"), tmp_path) as service:
            service.post([trace(0)])
            export(service)
            service.post([trace(1)])
        awake.set()
        with running(
            config.replace("RULE", "new: {type: match}").replace("Fine.", "Good."), tmp_path
        ) as service:
            service.post([trace(2)])
            service.idle()
            export(service)
            export(service)
            refused = service.http.get("/api/v1/benchmarks/other/scores", params={"since": cursor})
    assert sorted(seen) == [
        *(("fine", f"t{n}") for n in range(3)),
        ("new", "t2"),
        ("old", "t0"),
        ("old", "t1"),
    ]
    assert (refused.status_code, "another benchmark" in refused.text) == (400, True)


def test_a_cursor_loses_no_score_of_an_evaluator_that_is_added_while_replays_are_due(tmp_path):
    awake = threading.Event()
    config = """
    models: {c: {base_url: "URL", model: c, pin: false}}
    benchmarks:
      b: {match: {}, sample: {per_hour: all}, controls: [c], evaluators: {RULES}}
    """

    def export(service, **query):
        page = service.http.get("/api/v1/benchmarks/b/scores", params=query).json()
        return [(row["evaluator"], row["model"]) for row in page["rows"]], page["cursor"]

    with Scripted(lambda request: awake.wait() and "Yes.") as control:
        config = config.replace("URL", control.url)
        with running(config.replace("RULES", "old: {type: match}"), tmp_path) as service:
            service.post([trace(0)])
            first, cursor = export(service)
        awake.set()
        with running(config.replace("RULES", "old: {type: match}, new: {type: fuzzy}"), tmp_path) as service:
            service.idle()
            second, whole = export(service, since=cursor)[0], export(service)[0]
    assert ("new", "c") in whole
    assert sorted(first + second) == sorted(whole)


def test_after_a_restore_a_cursor_holds_only_as_far_as_the_backup_went(tmp_path):
    def send(folder, records):
        with running(
            "benchmarks: {b: {match: {}, evaluators: {liked: {type: feedback}, e: {type: match}}}}", folder
        ) as service:
            service.post(records)
            service.idle()

    def since(folder, cursor=None):
        with driftline.Client(data_dir=folder) as client:
            pages = list(client.score_pages("b", cursor))
        return [row["trace"] for page in pages for row in page.rows], pages[-1].cursor

    old, new = tmp_path / "old", tmp_path / "new"
    send(old, [trace(1)])
    take(tmp_path / "backup", old, None)
    _, shared_past = since(old)
    send(old, [{"feedback_for": "t1", "value": True}])
    _, past_a_vote = since(old)
    send(old, [trace(2)])
    _, past_a_sample = since(old)
    restore(tmp_path / "backup", new, {})
    send(new, [trace(3), trace(4), {"feedback_for": "t3", "value": True}])
    for cursor in (past_a_vote, past_a_sample):
        with pytest.raises(driftline.DriftlineError, match="predates a restore"):
            since(new, cursor)
    send(tmp_path / "other", [trace(3), trace(4)])
    with pytest.raises(driftline.DriftlineError, match="another store's"):
        since(tmp_path / "other", shared_past)
    traces, cursor = since(new, shared_past)
    assert traces == ["t3", "t3", "t4"]
    send(new, [trace(5)])
    assert since(new, cursor)[0] == ["t5"]
