from driftline.app import App
from driftline.config import parse_config
from driftline.store import samples, topics
from driftline.store.samples import each_trace
from driftline.traces import decode
from tests.support.data import json_lines
from tests.support.reviewing import config, questions


def test_a_question_is_read_once_and_goes_with_its_text(monkeypatch):
    traces, read = questions(4), []
    monkeypatch.setattr(
        topics, "each_trace", lambda store, seqs: read.extend(seqs) or each_trace(store, seqs)
    )
    with App(parse_config(config()), None, environ={}) as app:
        app.ingestor.ingest(decode(json_lines(traces), "file"))
        known = topics.KnownQuestions(app.store)
        assert list(known.of([3, 1, 9]).items()) == [(3, traces[2]["input"]), (1, traces[0]["input"])]
        app.store.rows("DELETE FROM texts WHERE seq = 3")
        assert known.of([1, 2, 3]) == {1: traces[0]["input"], 2: traces[1]["input"]}
    assert read == [1, 3, 2]


def test_texts_come_together_until_their_pieces_fill_a_batch(monkeypatch):
    monkeypatch.setattr(samples, "_PIECES_AT_ONCE", 40)
    traces, pages = questions(600), []
    for trace in traces[::25]:
        trace["input"] += " and so on" * 900

    def counted(*query):
        pages.append(len(found := texts(*query)))
        return found

    with App(parse_config(config()), None, environ={}) as app:
        app.ingestor.ingest(decode(json_lines(traces), "file"))
        app.store.rows("DELETE FROM texts WHERE seq = 576")
        pieces = app.store.rows("SELECT DISTINCT len(trace[2:]::INT[]) FROM texts WHERE trace LIKE '@%'")
        texts = app.store.texts
        monkeypatch.setattr(app.store, "texts", counted)
        read = [(seq, trace.messages[0].text) for seq, trace in each_trace(app.store, range(600, 0, -1))]
    assert read == [(seq, traces[seq - 1]["input"]) for seq in range(600, 0, -1) if seq != 576]
    assert pieces == [(5,)] and pages == [8, 8, 3, 4]
