from contextlib import closing

import pytest

from driftline.config import parse_config
from driftline.errors import StoreError
from driftline.ingest import Ingestor
from driftline.ingest.receiver import Receiver
from driftline.privacy import Hasher
from driftline.store import Store
from driftline.store.waiting import StoredOutlines
from driftline.traces import Trace, decode_value
from driftline.traces.limits import WAIT_FOR_ROOT_S, WAIT_S
from tests.traces.agents import request
from tests.traces.exports import CHAT, answered, asked, logs, span, spans

CONFIG = "benchmarks: {b: {match: {plan: pro}, sample: {per_hour: all}}}"
SPAN = spans(span(1, CHAT | {"plan": "pro", "note": "private"}))
LOGS = logs(asked(1), answered(1))


class World:
    """A sink and a store that outlive the receiver."""

    def __init__(self, config=CONFIG):
        self.config = config
        self.samples, self.failing, self.now = [], False, 0.0
        self.store = Store(None)
        self.outlines = StoredOutlines(self.store)
        self.restart()

    def restart(self):
        ingestor = Ingestor(parse_config(self.config), self, Hasher(b"k" * 32), lambda: 2e9)
        self.receiver = Receiver(ingestor, self.outlines, lambda: self.now)
        ingestor.read_from(self.receiver.joiner)

    def send(self, export):
        return self.receiver.take(lambda joiner: decode_value(export, "request", None, joiner))

    def write(self, batch):
        if self.failing:
            raise StoreError("full")
        self.samples += batch.samples
        return 0

    def slices(self):
        return {}

    def needs_text(self, benchmark):
        return True

    def stretches(self, scope, first, last):
        return {}

    def outputs(self):
        return [sample.trace.output for sample in self.samples]


@pytest.fixture
def world():
    world = World()
    yield world
    world.store.close()


def test_a_span_that_was_acknowledged_survives_a_crash_and_still_joins(world):
    world.send(SPAN)
    world.restart()
    assert world.receiver.waiting == 1
    world.send(LOGS)
    assert (world.outputs(), world.samples[0].facts.latency_s) == (["Because."], 1)
    assert (world.outlines.load(), world.receiver.waiting) == ({}, 0)


def test_a_crash_costs_waiting_logs_their_text_and_not_the_call(world):
    world.send(LOGS)
    world.restart()
    world.send(SPAN)
    world.now += WAIT_S
    world.receiver.step()
    assert (world.outputs(), world.outlines.load()) == ([None], {})


def test_an_outline_holds_no_text(world):
    attributes = CHAT | {"plan": "jane@example.com", "note": "private", "user.id": "private"}
    world.send(spans(span(1, attributes, status={"code": 2, "message": "private"})))
    (outline,) = world.outlines.load().values()
    assert (outline.error, list(outline.attributes)) == ("the call failed", ["plan"])
    assert "private" not in repr(outline)
    assert "jane@" not in repr(outline)


def test_a_call_joined_while_the_store_fails_is_stored_once_it_is_back(world):
    world.send(LOGS)
    world.failing = True
    for _ in range(2):
        with pytest.raises(StoreError):
            world.send(SPAN)
    assert world.receiver.waiting == 1
    world.failing = False
    world.send(SPAN)
    assert (world.outputs(), world.receiver.waiting) == (["Because."], 0)


def test_closing_hands_over_what_waits_under_the_identity_that_the_whole_call_has(world):
    world.send(SPAN)
    world.receiver.close()
    world.restart()
    world.send(SPAN)
    world.send(LOGS)
    assert world.outputs() == [None, "Because."]
    assert world.samples[0].identity == world.samples[1].identity


@pytest.mark.parametrize(
    ("stop", "then", "incomplete"),
    [
        ("kill", slice(1, 5), [True]),
        ("close", slice(1, 5), [True]),
        ("kill", slice(5), [False]),
        ("kill", slice(0), []),
    ],
    ids=["the rest after a kill", "the rest after a stop", "all of it again", "nothing more"],
)
def test_the_rest_of_a_request_is_not_taken_for_the_whole_after_a_restart(stop, then, incomplete):
    world = World("benchmarks: {b: {match: {}, unit: request, sample: {per_hour: all}}}")
    with closing(world.store):
        world.send(spans(request()[0]))
        assert "Oslo" not in repr(world.outlines.load())
        if stop == "close":
            world.receiver.close()
        world.restart()
        world.send(spans(*request()[then]))
        world.now += WAIT_FOR_ROOT_S
        world.receiver.step()
        assert [sample.trace.incomplete for sample in world.samples] == incomplete
        assert (world.receiver.joiner.requests.cut["restart"], world.outlines.load()) == (
            incomplete != [False],
            {},
        )


def test_an_outline_replaces_one_of_its_key_also_after_a_restart(world):
    first, second = Trace((), "1"), Trace((), "2")
    world.outlines.change({"a": first, "b": first}, ())
    world.outlines.change({"a": second, "c": first}, ["c"])
    later = StoredOutlines(world.store)
    assert later.load() == {"a": second, "b": first}
    later.change({"b": second, "c": second}, ())
    assert later.load() == dict.fromkeys("abc", second)
