"""Requests as a stream: the wait, the limits, and what is lost."""

import random

import pytest

from driftline.config import parse_config
from driftline.rules import Rules
from driftline.sources.kafka_offsets import Note
from driftline.traces import Joiner, decode, digest_of
from driftline.traces.limits import LONGEST_REQUEST_S, MAX_REQUEST_SPANS, WAIT_FOR_ROOT_S, WAIT_S
from driftline.traces.requests.assembler import Assembler
from driftline.traces.requests.offsets import ALL, Offsets
from driftline_evaluators.core import guarded
from tests.traces import recorded
from tests.traces.agents import ANSWER, CONVENTIONS, assembled, assembling, built, chat, of_kind, request
from tests.traces.exports import as_json, as_protobuf, span, spans

RULES = "{finished: {type: finished}, retrieved: {type: retrieved}, no_error: {type: no_error}}"
SERVER = {"kind": "SPAN_KIND_SERVER"}


class Stream:
    def __init__(self, limit=None):
        self.now, self.offset = 0.0, 0
        self.joiner = assembling(clock=lambda: self.now)
        if limit:
            self.joiner.requests = Assembler(lambda: self.now, limit)
        self.requests = self.joiner.requests

    def send(self, *items, partition="p"):
        self.joiner.origin, self.offset = (partition, self.offset), self.offset + 1
        return decode(as_json(spans(*items)), "here", None, self.joiner)

    def after(self, seconds):
        self.now += seconds
        return [record.item for record in self.joiner.expire()]


def test_a_request_waits_for_spans_that_come_after_its_root():
    stream, (*steps, root) = Stream(), request()
    assert stream.send(root, steps[3]) + stream.after(WAIT_S - 1) + stream.send(*steps) == []
    assert (stream.after(WAIT_S - 1), stream.joiner.waiting) == ([], 1)
    assert stream.after(1) == [built(*request())]
    assert (stream.requests.whole, stream.joiner.held_bytes, stream.joiner.earliest()) == (1, 0, {})


def test_afterwards_a_repeat_is_dropped_and_a_late_span_counted():
    stream, (search, *rest) = Stream(), request()
    stream.send(*rest)
    assert len(stream.after(WAIT_S)) == 1
    stream.send(*rest, search)
    assert (stream.after(WAIT_FOR_ROOT_S), stream.requests.late) == ([], 1)


@pytest.mark.parametrize(
    "items",
    [
        request(parent=99, flags=0x300),
        [span(8, {"http.route": "/"}, parent=99, end=6, **SERVER), *request(parent=8)],
        [*request(parent=7), span(7, {"cache": "miss"}, parent=8, end=6), span(8, {}, end=6)],
    ],
    ids=["a remote parent", "a server's span that came first", "plain spans"],
)
def test_the_root_may_be_in_another_service_or_know_nothing_of_models(items):
    stream = Stream()
    for item in items:
        stream.send(item)
    (trace,) = stream.after(WAIT_S)
    assert (trace.output, trace.incomplete) == (ANSWER, False)


@pytest.mark.parametrize(("kept", "incomplete"), [(1, None), (2, True), (3, True), (4, False), (5, False)])
def test_with_no_root_it_waits_longer_and_is_whole_only_if_it_shows_its_end(kept, incomplete):
    stream = Stream()
    stream.send(*request(parent=99)[:kept])
    assert (stream.after(WAIT_FOR_ROOT_S - 1), stream.joiner.waiting, stream.requests.waiting) == ([], 0, 1)
    assert [trace.incomplete for trace in stream.after(1)] == [incomplete] * (incomplete is not None)
    assert stream.requests.cut["missing_spans"] == (incomplete is not False)


@pytest.mark.parametrize("folder", recorded.FOLDERS)
def test_a_good_request_that_stops_at_any_span_never_fails(folder):
    rules = Rules(parse_config(f"benchmarks: {{b: {{match: {{}}, unit: request, evaluators: {RULES}}}}}"))[
        "b"
    ]
    singles = list(recorded.one_by_one([recorded.files(folder)[0].read_bytes()]))

    def failures(payloads):
        scores = (
            (n, guarded(r.score, t.case(), t.answer()))
            for t in assembled(*payloads)
            for n, r in rules.items()
        )
        return {name for name, score in scores if score.value == 0}

    usual = failures(singles)  # an agent has no documents
    assert [n for n in range(len(singles)) if failures(singles[:n]) - usual] == []


def test_a_round_whose_model_call_was_lost_is_no_early_stop():
    _, first, tool, _, root = request()
    rounds = [
        span(n, of_kind("CHAIN"), parent=1, start=at, end=at + 2, name="turn") for n, at in ((7, 1), (8, 3))
    ]
    inside = [step | {"parentSpanId": rounds[0]["spanId"]} for step in (first, tool)]
    assert [built(root, *inside, *rounds[:n]).incomplete for n in (1, 2)] == [False, True]


def test_text_that_a_search_follows_is_neither_the_answer_nor_a_sign_of_none():
    search, *_, root = request()
    trace = built(span(9, chat("order"), parent=1, start=-1, end=0), search, root)
    assert (trace.output, trace.incomplete) == (None, True)


def test_past_the_limit_on_memory_the_oldest_goes_on_as_incomplete():
    stream, sizes, out = Stream(limit=50_000), [], []
    for n in range(1, 40):
        out += stream.send(span(2, chat("ж" * 1000), parent=1, trace=n))
        sizes.append(stream.requests.size)
    assert max(sizes) <= 50_000 and 2000 * stream.requests.waiting < sizes[-1]
    assert [(int(r.item.id, 16), r.item.incomplete) for r in out] == [(n + 1, True) for n in range(len(out))]
    assert stream.requests.cut == {"memory": 39 - stream.requests.waiting}


def test_a_trace_that_never_stops_is_cut():
    tool, many, slow = CONVENTIONS["genai"][2], Stream(), Stream()
    (large,) = many.send(
        *request(), *(span(n, {"n": n}, parent=1) for n in range(10, MAX_REQUEST_SPANS + 10))
    )
    out = slow.send(request()[1])
    while not out:
        assert slow.after(WAIT_FOR_ROOT_S - 1) == []
        out = slow.send(span(slow.offset + 10, tool, parent=1))
    assert large.item.incomplete and out[0].item.incomplete and slow.now < LONGEST_REQUEST_S + WAIT_FOR_ROOT_S
    assert many.requests.cut == slow.requests.cut == {"too_long": 1}


def test_a_request_has_one_draw_whichever_of_its_spans_came():
    streams = Stream(), Stream()
    for stream, items in zip(streams, (request(), request()[3:]), strict=True):
        stream.send(*items)
    assert len({digest_of(r, r.item) for stream in streams for r in stream.joiner.flush()}) == 1


def test_nothing_waits_unless_requests_are_wanted():
    joiner = Joiner()
    assert len(decode(as_protobuf(spans(*request())), "here", None, joiner)) == 2
    assert (joiner.held_bytes, joiner.flush()) == (0, [])


def test_other_traffic_holds_no_offset():
    stream = Stream()
    stream.send(span(1, {"db": "x"}, trace=5))
    stream.send(request()[0])
    stream.send(request(trace=2)[0], partition="q")
    assert stream.joiner.earliest() == {"p": 1, "q": 2}
    stream.joiner.forget(["p"])
    assert (stream.joiner.earliest(), stream.requests.waiting) == ({"q": 2}, 1)


@pytest.mark.parametrize("seed", range(4))
def test_reading_again_from_any_commit_loses_no_request_and_takes_no_part_for_a_whole(seed):
    rng, count = random.Random(seed), 10
    timed = [
        (n + at * rng.uniform(1, 1.2), item)
        for n in range(1, count + 1)
        for at, item in enumerate(request(trace=n))
    ]
    log = [item for _, item in sorted(timed, key=lambda pair: pair[0])]
    whole, start, note, split = {}, 0, Note(None, ""), 0
    for stop in [*sorted(rng.sample(range(15, len(log)), 3)), len(log)]:
        stream = Stream()
        stream.offset, stream.requests.wait = start, 10**6
        if note.split:
            stream.requests.offsets.resume("p", note.split)
        out = [trace for item in log[start:stop] for trace in stream.send(item) + stream.after(WAIT_S)]
        whole |= {trace.id: len(trace.steps) for trace in out if not trace.incomplete}
        split += sum(trace.incomplete for trace in out)
        start = stream.joiner.earliest().get("p", stop)
        note = Note.parse(str(Note(7, "t", stream.requests.offsets.split_by({"p": start}).get("p"))))
    assert list(whole.values()) == [4] * count and split


def test_a_commit_that_splits_very_many_requests_still_fits_its_note():
    offsets = Offsets()
    for offset in (0, 9):
        for n in range(2000):
            offsets.note(str(n), ("p", offset))
    split = offsets.split_by({"p": 5})["p"]
    assert split == (10, ALL) and offsets.split_by({"p": 10}) == {}
    (again := Offsets()).resume("p", split)
    assert (again.note("any", ("p", 9)), again.note("other", ("p", 10))) == (True, False)


def test_under_a_parent_that_never_came_a_failed_last_call_counts_as_an_answered_one_does():
    *steps, answered, _ = request()
    failed = answered | {"status": {"code": 2, "message": "429"}}
    assert [(t.error, t.incomplete) for t in (built(*steps, answered), built(*steps, failed))] == [
        (None, False),
        ("429", False),
    ]
