import os
import random

import pytest

from driftline.app import App
from driftline.clock import DAY
from driftline.config import parse_config
from driftline.scoring import housekeeping
from driftline.store import samples
from driftline.store.retention import expire
from driftline.traces import Record
from driftline.traces.native import from_native
from driftline_evaluators import Answer, Score
from tests.support.data import START, trace

CONFIG = parse_config("""
retention: 10d
benchmarks:
  b: {match: {}, sample: {per_hour: all, window: 5}, evaluators: {right: {type: match}}}
""")


def marker(seed):
    """Long and random, since DuckDB compresses short or repeated text past recognition."""
    return "".join(random.Random(seed).choices("ghijklmnopqrstuvwxyz", k=5000))


class Folder:
    def __init__(self, path):
        self.path, self.now, self.app = path, START, None
        self.reopen()

    def reopen(self):
        if self.app:
            self.app.close()
        self.app = App(CONFIG, self.path, clock=lambda: self.now, environ={})

    def add(self, *traces):
        self.app.ingestor.ingest(Record(from_native(t), "") for t in traces)
        self.app.monitor.catch_up()

    def on_day(self, *days):
        for day in days:
            self.now = START + day * DAY
            self.app.housekeeper.step()

    def seqs(self, table):
        return [seq for (seq,) in self.app.store.rows(f"SELECT DISTINCT seq FROM {table} ORDER BY seq")]

    def holds(self, text):
        self.reopen()
        return any(text[:40].encode() in file.read_bytes() for file in self.path.rglob("*") if file.is_file())


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    yield folder
    folder.app.close()


def test_old_text_leaves_the_file_and_the_totals_stay(folder):
    folder.add(trace(0, input=marker(0)), trace(1, False))
    folder.on_day(9.9)
    folder.add(trace(2, input=marker(2)))
    assert folder.holds(marker(0))
    folder.on_day(10.1)
    assert (folder.seqs("texts"), folder.app.housekeeper.expired) == ([3], 2)
    folder.reopen()  # the compaction that is due outlives the process
    folder.on_day(11.2)
    assert not folder.holds(marker(0))
    assert folder.holds(marker(2))
    view = folder.app.status().benchmarks["b"]
    assert (view.sampled, view.scores[0].scored, view.scores[0].total, view.scores[0].window.n) == (
        3,
        3,
        2,
        3,
    )


def test_old_scores_go_except_the_newest(folder, monkeypatch):
    monkeypatch.setattr(housekeeping, "SCORES_KEPT", 3)
    folder.add(*(trace(n, n % 2 == 0) for n in range(20)))
    folder.on_day(11)
    assert folder.seqs("samples") == folder.seqs("scores") == list(range(13, 21))
    folder.reopen()
    folder.add(trace(20))
    view = folder.app.status().benchmarks["b"]
    assert (view.sampled, view.scores[0].scored, view.scores[0].total, view.scores[0].window.n) == (
        21,
        21,
        11,
        5,
    )


def test_scores_that_no_detector_has_read_are_kept(folder):
    folder.add(*map(trace, range(10)))
    expire(folder.app.store, START + 1, keep=1, read_up_to=4)
    assert (folder.seqs("texts"), folder.seqs("scores")) == ([], list(range(5, 11)))


def test_a_clock_that_was_once_wrong_costs_no_other_samples_text(folder):
    folder.add(trace(0))
    folder.now = START - 100 * DAY
    folder.add(trace(1))
    folder.on_day(1)
    assert folder.seqs("texts") == [1]


@pytest.mark.parametrize("late", ["answer", "reason"])
def test_what_a_model_wrote_after_the_text_expired_leaves_the_file_too(folder, late):
    folder.add(trace(0))
    folder.on_day(11, 13)
    if late == "answer":
        samples.add_answers(folder.app.store, [(1, "control", Answer(marker(1)))])
    else:
        samples.add_scores(folder.app.store, [(1, "judge", Score(1.0, marker(1)))])
    assert folder.holds(marker(1))
    folder.on_day(14, 16)
    assert not folder.holds(marker(1))


def test_the_copy_from_before_a_migration_expires_too(folder):
    copy = folder.path / "driftline.duckdb.format-1"
    copy.write_text("text")
    os.utime(copy, (START, START))
    folder.on_day(9)
    assert copy.exists()
    folder.on_day(11)
    assert not copy.exists()
