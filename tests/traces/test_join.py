import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftline.traces import Joiner, decode_value
from driftline.traces.decode import read_otlp_protobuf
from driftline.traces.limits import WAIT_FOR_ANSWER_S, WAIT_S
from tests.traces.exports import CHAT, answered, as_protobuf, asked, log, logs, span, spans, with_text


class Feeder:
    def __init__(self, **options):
        self.now = 0.0
        self.joiner = Joiner(lambda: self.now, **options)

    def __call__(self, export, origin=None, arrived=None):
        self.joiner.origin = origin
        return [record.item for record in decode_value(export, "here", arrived, self.joiner)]

    def after(self, seconds, **options):
        self.now += seconds
        return [record.item for record in self.joiner.expire(**options)]


@pytest.fixture
def feed():
    return Feeder()


def said(trace):
    return [message.content for message in trace.messages], trace.output


@given(st.permutations([(n, part) for n in (1, 2, 3) for part in range(3)] * 2))
def test_parts_in_any_order_and_sent_twice_give_each_call_once(order):
    feed = Feeder()
    parts = [
        lambda n: spans(span(n)),
        lambda n: logs(asked(n, f"q{n}")),
        lambda n: logs(answered(n, f"a{n}")),
    ]
    traces = [trace for n, part in order for trace in feed(parts[part](n))]
    assert sorted(map(said, traces)) == [([f"q{n}"], f"a{n}") for n in (1, 2, 3)]
    assert (feed.joiner.flush(), feed.joiner.size) == ([], 0)


def test_messages_are_put_in_time_order_and_a_repeated_one_is_kept(feed):
    feed(logs(asked(1, "b", at=0.2), asked(1, "b", at=0.2), answered(1), answered(1, "other", index=1)))
    feed(logs(asked(1, "a", at=0.1)))
    assert said(*feed(spans(span(1)))) == (["a", "b", "b"], "Because.")


def test_a_span_without_logs_goes_on_without_text_and_late_logs_add_no_call(feed):
    assert feed(spans(span(1))) == feed.after(WAIT_S - 1) == []
    (trace,) = feed.after(1)
    assert (trace.textless, trace.model, feed.joiner.textless, feed.joiner.unjoined) == (
        True,
        "m",
        1,
        {"timeout": 1},
    )
    assert feed(logs(asked(1), answered(1))) == feed.joiner.flush() == []


def test_a_prompt_waits_as_long_as_a_model_may_take(feed):
    feed(logs(asked(1), asked(2)))
    assert (feed.after(WAIT_FOR_ANSWER_S - 1), feed.joiner.waiting) == ([], 0)
    feed(logs(answered(1)))
    assert said(*feed(spans(span(1)))) == (["Why?"], "Because.")
    assert [rejection.reason for rejection in feed.after(1)] == ["no_span"]


def test_nothing_times_out_while_its_other_part_may_be_unread(feed):
    feed(spans(span(1)), arrived=1000)
    assert feed.after(3600, read_up_to=1000 + WAIT_S - 1) == []
    assert len(feed.after(0, read_up_to=1000 + WAIT_S)) == 1


def test_memory_is_bounded_and_no_call_is_lost():
    feed, traces = Feeder(limit=50_000), []
    for n in range(1, 201):
        traces += feed(spans(span(n)) if n % 2 else logs(asked(n, "x" * 1000), answered(n)))
        assert feed.joiner.size <= 50_000
    assert len(traces) == feed.joiner.unjoined["memory"] > 150
    assert len({trace.id for trace in traces + feed.after(WAIT_S)}) == 200


def test_offsets_are_held_until_the_call_leaves(feed):
    feed(logs(asked(1)), ("logs", 5))
    feed(logs(answered(1), asked(2)), ("logs", 6))
    feed(spans(span(3)), ("spans", 9))
    assert feed.joiner.earliest() == {"logs": 5, "spans": 9}
    feed(spans(span(1)), ("spans", 10))
    assert feed.joiner.earliest() == {"logs": 6, "spans": 9}
    feed.joiner.forget({"spans"})
    assert feed.joiner.earliest() == {"logs": 6}


@pytest.mark.parametrize("logs_first", [True, False])
def test_text_on_both_the_span_and_an_event_counts_once(feed, logs_first):
    exports = [
        spans(span(1, with_text())),
        logs(log(1, "gen_ai.client.inference.operation.details", "", attributes=with_text())),
    ]
    traces = [trace for export in exports[:: -1 if logs_first else 1] for trace in feed(export)]
    assert (traces, feed.joiner.flush()) == (Feeder()(exports[0]), [])


def test_an_id_used_again_with_other_text_is_another_call(feed):
    assert (
        len(
            feed(spans(span(1, with_text("a")), span(1, with_text("b"))))
            + feed(spans(span(1, with_text("c"))))
        )
        == 3
    )


def wrapped(link):
    marks = {"gen_ai.response.id": "r1"} if link == "response" else {}
    inner = span(2, with_text() | marks, start=1, end=2, parent=1 if link == "parent" else None)
    words = with_text() if link == "text" else with_text("As the framework saw it", "Parsed")
    return inner, span(1, words | marks | {"plan": "pro"}, start=0, end=3, trace=1 if link == "parent" else 2)


@pytest.mark.parametrize("link", ["parent", "response", "text"])
def test_a_call_under_two_instrumentations_counts_once(link):
    inner, outer = wrapped(link)
    (trace,) = Feeder()(spans(outer, two=[inner]))
    assert (said(trace), trace.latency_s, trace.get("plan")) == ((["Why?"], "Because."), 1, "pro")
    for order in (1, -1):
        feed = Feeder()
        exports = [spans(inner, scope="two"), spans(outer)][::order]
        assert len([trace for export in exports for trace in feed(export)] + feed.after(WAIT_S)) == 1


def test_the_outer_span_lends_its_text_to_an_inner_one_without(feed):
    assert feed(spans(span(2, parent=1, start=1, end=2), scope="two")) == []
    (trace,) = feed(spans(span(1, with_text(), start=0, end=3)))
    assert (said(trace), trace.latency_s) == ((["Why?"], "Because."), 1)
    assert feed(logs(asked(2), answered(2))) == feed.joiner.flush() == []


def test_two_calls_inside_one_wrapper_are_two(feed):
    inner = [span(n, with_text(), parent=1, start=n, end=n + 1) for n in (2, 3)]
    assert len(feed(spans(span(1, with_text(), end=9), two=inner))) == 2


def test_alike_calls_at_the_same_time_are_not_taken_for_one(feed):
    alike = [span(n, with_text() | {"gen_ai.response.id": "cached"}, start=n, end=20 - n) for n in (1, 2, 3)]
    assert len(feed(spans(*alike))) == 3


def test_a_failed_call_needs_no_answer(feed):
    feed(spans(span(1, CHAT | {"error.type": "Timeout"})))
    (trace,) = feed(logs(asked(1)))
    assert (said(trace), trace.error) == ((["Why?"], None), "Timeout")


@pytest.mark.parametrize(("written", "start", "calls"), [(9, 1, 1), (8, 1, 2), (9, 4, 2)])
def test_a_textless_span_inside_another_with_the_same_counts_is_the_same_call(feed, written, start, calls):
    counts = {"gen_ai.usage.input_tokens": 30, "gen_ai.usage.output_tokens": 9}
    inner = CHAT | counts | {"gen_ai.usage.output_tokens": written, "gen_ai.response.id": "msg_1"}
    copy = span(2, inner, trace=2, start=start, end=start + 1)
    traces = feed(spans(span(1, with_text() | counts, end=3), sdk=[copy])) + feed.after(WAIT_S)
    assert (len(traces), said(traces[0])) == (calls, (["Why?"], "Because."))
    assert traces[0].id == f"{1:032x}-{1:016x}"
    assert ("msg_1" in traces[0].other_ids) == (calls == 1)


def test_a_call_keeps_its_text_when_it_comes_after_its_textless_copy_has_gone(feed):
    counts = {"gen_ai.usage.input_tokens": 30, "gen_ai.usage.output_tokens": 9}
    feed(spans(span(2, CHAT | counts, trace=2, start=1, end=2), scope="sdk"))
    feed.after(WAIT_S)
    assert said(*feed(spans(span(1, with_text() | counts, end=3)))) == (["Why?"], "Because.")


@pytest.mark.parametrize("unit", ["call", "request"])
def test_calls_of_two_services_with_the_same_counts_are_two(feed, unit):
    feed.joiner.units = (unit,)
    counts = {"gen_ai.usage.input_tokens": 30, "gen_ai.usage.output_tokens": 9}
    other = span(3, CHAT | counts | {"service.name": "other"}, trace=2, start=1, end=2)
    root = span(1, {"gen_ai.operation.name": "invoke_agent"}, end=4)
    traces = feed(spans(other, scope="sdk", one=[span(2, with_text() | counts, parent=1, end=3), root]))
    assert {trace.task for trace in traces + feed.after(WAIT_S)} == {"app", "other"}


@pytest.mark.parametrize(("written", "requests"), [(9, 1), (8, 2)])
def test_a_textless_copy_of_a_call_in_a_trace_of_its_own_is_no_request(feed, written, requests):
    feed.joiner.units = ("request",)
    counts = {"gen_ai.usage.input_tokens": 30, "gen_ai.usage.output_tokens": 9}
    copy = span(3, CHAT | counts | {"gen_ai.usage.output_tokens": written}, trace=2, start=1, end=2)
    root = span(1, {"gen_ai.operation.name": "invoke_agent"}, end=4)
    feed(spans(copy, scope="sdk"))
    feed(spans(span(2, with_text() | counts, parent=1, end=3), root))
    assert len(feed.after(WAIT_S)) == requests


@pytest.mark.parametrize(("last", "finish"), [(60, "stop"), (100, "length")])
def test_a_request_is_cut_off_by_its_last_calls_tokens_alone(feed, last, finish):
    feed.joiner.units = ("request",)
    limited = with_text() | {"gen_ai.request.max_tokens": 100}
    calls = (
        span(n, limited | {"gen_ai.usage.output_tokens": count}, parent=1, start=2 * n, end=2 * n + 1)
        for n, count in enumerate((40, last), 2)
    )
    feed(spans(span(1, {"gen_ai.operation.name": "invoke_agent"}, end=9), *calls))
    (request,) = feed.after(WAIT_S)
    assert (request.finish_reason, request.output_tokens) == (finish, 40 + last)


def test_signals_may_come_from_a_generator():
    signals, joiner = read_otlp_protobuf(as_protobuf(spans(span(1, with_text())))), Joiner()
    assert len(joiner.feed(iter(signals), "here", None) + joiner.flush()) == 1
