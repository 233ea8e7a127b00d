"""A comment goes with its trace, sampled or not, by any id that would find that trace's sample."""

import pytest

from driftline.ingest.feedback import _others_of
from driftline.store import feedback
from driftline.traces import Trace
from driftline_evaluators import Step
from tests.integration.test_forget import forget
from tests.integration.test_forget_requests import comments
from tests.support.feedback import CONFIG, calls, vote
from tests.support.running import running, sampled


def looked_up(id):
    return {"steps": [{"kind": "tool", "name": "orders", "input": {"user_id": id}, "output": "none"}]}


@pytest.mark.parametrize("when", ["after", "before"])
@pytest.mark.parametrize(
    ("kind", "naming"),
    [
        ("users", lambda id: {"metadata": {"user_id": id}}),
        ("users", lambda id: {"user": "shop", "attributes": {"user_id": id}}),
        ("users", lambda id: {"people": [{"user_id": "agent"}, {"user_id": id}]}),
        ("users", looked_up),
        ("conversations", lambda id: {"metadata": {"session_id": id}}),
        ("conversations", lambda id: {"conversation": "all", "thread_id": id}),
    ],
    ids=["nested", "second", "listed", "a tool's", "nested conversation", "second conversation"],
)
def test_comments_on_unsampled_traces_go_wherever_the_id_stands(kind, naming, when):
    names = ["alice", "bob"] * 100
    traces = [trace | naming(name) for trace, name in zip(calls(200, every=0.1), names, strict=True)]
    with running(CONFIG) as service:
        if when == "before":
            forget(service, **{kind: ["alice"]})
        service.post(traces + [vote(f"t{n}", False, comment=name) for n, name in enumerate(names)])
        assert sampled(service.idle()) < 100
        if when == "after":
            forget(service, **{kind: ["alice"]})
        assert comments(service) == {"bob"}
        service.post([vote(f"t{n}", True, comment=f"{name} again") for n, name in enumerate(names)])
        assert comments(service) == {"bob again"}


@pytest.mark.parametrize(("kind", "left"), [("conversations", "bob"), ("traces", "alice")])
def test_a_conversation_and_a_trace_with_one_number_are_told_apart(kind, left):
    bob, alice = calls(2)
    with running(CONFIG) as service:
        service.post([bob | {"id": "41", "conversation": "7"}, alice | {"id": "90", "conversation": "41"}])
        service.post([vote("41", False, comment="bob"), vote("90", False, comment="alice")])
        service.idle()
        forget(service, **{kind: ["41"]})
        assert comments(service) == {left}


def test_the_search_for_the_forgotten_does_not_number_every_trace():
    """DuckDB does so for a subquery on each row. With millions, each batch of comments then takes seconds."""
    with running(CONFIG) as service:
        service.post(calls(50, user="shop", attributes=lambda n: {"user_id": f"u{n}"}))
        service.idle()
        forget(service, users=["u1"])
        plan = str(service.app.store.rows(f"EXPLAIN (FORMAT json) FROM {feedback._FORGOTTEN_KEYS}"))
    assert "UNNEST" in plan and "WINDOW" not in plan


def test_a_store_from_before_the_other_ids_takes_traces_and_keeps_a_conversation_forgotten(tmp_path):
    with running(CONFIG, tmp_path) as service:
        forget(service, conversations=["alice"])
        service.app.store.rows("UPDATE forgotten SET mark = replace(mark, '%', '#')")
        service.app.store.rows("ALTER TABLE feedback_traces DROP COLUMN others")
    names = ["alice", "bob"]
    with running(CONFIG, tmp_path) as service:
        service.post(calls(2, conversation=names.__getitem__))
        service.post([vote(f"t{n}", False, comment=name) for n, name in enumerate(names)])
        assert comments(service) == {"bob"}


@pytest.mark.parametrize(
    ("output", "owners"),
    [
        ([{"id": 1, "seller": {"name": "Ann"}, "note": "user_id"}], []),
        ([[{"id": 1}, {"rows": [{"userName": ["ann", 7]}]}]], [("user", "ann"), ("user", "7")]),
        ([{"order": {"id": 1}}, {"chat_session": [{"id": 2}]}], [("conversation", "2")]),
        ({"a": {"end_user": {"name": "ann"}}, "user": "bob"}, [("user", "bob"), ("user", "ann")]),
    ],
)
def test_the_owners_that_a_steps_output_names_are_found(output, owners):
    assert _others_of(Trace((), steps=(Step("tool", output=output),))) == owners
