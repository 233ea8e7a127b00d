"""Long texts are never all in memory at once."""

import tracemalloc
from collections import deque

import pytest

from driftline.app import App
from driftline.config import parse_config
from driftline.evalsets.private.exports import export
from driftline.evalsets.private.forgetting import Subjects
from driftline.traces import Sample, SampleFacts, Trace
from driftline_evaluators import Message, Score
from tests.support.data import prose
from tests.support.reviewing import config, letters

COUNT, CHARS = 48, 100_000


@pytest.fixture
def app(monkeypatch):
    monkeypatch.setattr("driftline.evalsets.paging._MOST_CHARS", 2 * CHARS)
    monkeypatch.setattr("driftline.evalsets.paging.pages.__defaults__", (2,))
    monkeypatch.setattr("driftline.store.pieces._BATCH_CHARS", 2 * CHARS)
    monkeypatch.setattr("driftline.store.samples._PIECES_AT_ONCE", 2 * CHARS // 2000)
    system = Message("system", prose(0, CHARS))
    with App(parse_config(config(eval_set=f"size: {COUNT - 8}")), None, environ={}) as app:
        app.ledger.add(
            [
                Sample(
                    "b",
                    f"{n:032x}",
                    SampleFacts(f"t{n}", rank=n, input_chars=CHARS),
                    {"complete": Score(float(n % 2))},
                    Trace((system, Message("user", letters(n, 32))), output="yes"),
                )
                for n in range(COUNT)
            ]
        )
        yield app


def test_no_step_from_review_to_forgetting_holds_half_of_the_texts(app):
    def within_bounds(step, *arguments):
        tracemalloc.start()
        try:
            result = step(*arguments)
            assert tracemalloc.get_traced_memory()[1] < COUNT * CHARS / 2, step
        finally:
            tracemalloc.stop()
        return result

    sets = app.sets
    sheet = within_bounds(sets.sheet, "b", "csv").replace(b'"yes","",""', b'"yes","accept","pass"')
    assert within_bounds(sets.import_sheet, "b", sheet, "sheet", None).accepted == COUNT
    assert within_bounds(sets.calibrate, "b", "complete").labels > 2
    assert [within_bounds(sets.refresh, "b").added for _ in range(2)] == [COUNT - 8, 8]
    assert len(within_bounds(sets.listing, "b").versions) == 2
    assert len(within_bounds(sets.diff, "b").retired) == 8
    for form in ("jsonl", "json"):
        within_bounds(deque, export(sets.each_row("b", 2), form), 0)
    assert within_bounds(sets.forget, Subjects(traces=["t1"])).samples == 1
