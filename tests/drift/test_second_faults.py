"""What an incident still says of its first fault when another comes, or when the first is cleared."""

import numpy as np
import pytest
from msgspec.structs import replace

from driftline.drift.diagnosis.causes.release import Change
from driftline.drift.diagnosis.conclusion import Conclusion
from driftline.drift.diagnosis.facts import Finding
from driftline.drift.diagnosis.inputs.evidence import Evidence
from driftline.drift.incidents.wording import describe
from driftline.traces.sample import Inputs, ToolUse
from tests.drift.test_lasting import played, scores
from tools.study.rig import Rig

SWAP = Change("model", "large", "small")


def asking():
    rig = Rig()
    rig.journal.diagnosable = True
    rig.diagnoser.questions = lambda seqs: {
        seq: f"what of my account {'abcdefg'[seq % 7] * 4}" for seq in seqs
    }
    return rig


def agent(*spans, broken, **facts):
    """Requests use four tools in turn. Each of `broken` fails from that sample on."""
    tools = ["cards", "payments", "rates", "loans"]
    values = scores(*spans)
    failed = np.array([n >= broken.get(tools[n % 4], np.inf) for n in range(len(values))])
    return played(
        values * ~failed,
        rig=asking(),
        inputs=lambda n: Inputs(tools={tools[n % 4]: ToolUse("failed" if failed[n] else "ok")}),
        **facts,
    ).served


@pytest.mark.parametrize("mended", [[(1500, 2400)], [(1500, 2000), (2300, 2800)]], ids=["once", "twice"])
def test_a_fault_that_is_soon_back_is_not_held_against_itself(mended):
    back = mended[-1][1] + 300
    values, spans = scores((back + 500, 0.95)), [*mended, (back, np.inf)]
    failed = np.array([n % 5 < 2 and any(a <= n < b for a, b in spans) for n in range(len(values))])
    rig = played(
        values * ~failed,
        rig=asking(),
        inputs=lambda n: Inputs(tools={"cards": ToolUse("failed" if failed[n] else "ok")}),
    )
    assert [(i.causes, i.severity) for i in rig.journal.all.values()] == [(["tool"], "page")] * len(spans)
    assert describe(rig.served).endswith("of requests, from 0%.")


def test_a_second_failing_tool_is_named_beside_the_first():
    incident = agent((3300, 0.97), broken={"payments": 1500, "cards": 2300})
    assert incident.retriggered
    assert describe(incident).endswith(
        "Seen: the tool payments failed in 25% of requests, from 0%; "
        "the tool cards failed in 25% of requests, from 0%."
    )


@pytest.mark.parametrize(
    ("tools", "undone_at"), [(["cards"], 2100), (["cards", "loans"], 2500)], ids=["one fall", "two"]
)
def test_a_swap_stays_named_once_though_a_tool_keeps_the_scores_low_after_its_rollback(tools, undone_at):
    incident = agent(
        (1500, 0.9),
        (undone_at - 1500, 0.68),
        (1500, 0.9),
        broken=dict.fromkeys(tools, 2000),
        facets=lambda n: {"model": "small" if 1500 <= n < undone_at else "large"},
    )
    assert (incident.causes, incident.changes) == (["release", "tool"], [SWAP])
    assert bool(incident.retriggered) == (len(tools) == 2)


def test_a_page_becomes_a_ticket_when_only_the_traffic_remains():
    values = scores((2000, 0.9), (2000, 0.7))
    rig = played(values, facets=lambda n: {"release": "v2" if n >= 1950 else "v1"})
    incident, traffic = rig.served, Conclusion((Finding("traffic", None, True),))
    assert (incident.causes[0], incident.severity) == ("release", "page")
    for inputs, after in (None, "page"), (Evidence(2000, changed=True, explain=True), "ticket"):
        rig.journal.diagnosed(incident, replace(incident.diagnosis, conclusion=traffic, inputs=inputs), None)
        assert incident.severity == after
    assert incident.causes == ["traffic"]


@pytest.mark.parametrize(
    ("afterwards", "text_from", "controlled", "expected"),
    [
        ("usual", 0, False, (["unverified"], "page")),
        ("usual", 0, True, (["unverified"], "page")),
        ("hard", 0, False, (["traffic"], "ticket")),
        ("hard", 1500, False, (["traffic"], "ticket")),
    ],
    ids=["a fault takes its place", "and the control recovers", "it goes on", "the earlier text has expired"],
)
def test_hard_questions_explain_a_fall_only_while_they_come(afterwards, text_from, controlled, expected):
    rng, ends, count = np.random.default_rng(1), 4200, 7200
    n = np.arange(count)
    hard = (n >= 1500) & ((n < ends) | (afterwards == "hard")) & (rng.random(count) < 0.4)
    level = np.where(hard, 0.4, np.where((n >= ends) & (afterwards == "usual"), 0.7, 0.9))
    rig = Rig(control=controlled)
    rig.journal.diagnosable = True
    rig.diagnoser.questions = lambda seqs: {
        seq: f"what of my {'mortgage' if hard[seq - 1] else 'card'} {'abcdefg'[seq % 7] * 4}"
        for seq in seqs
        if seq > text_from or rig.n < ends
    }
    served, control = ((rng.random(count) < at).astype(float) for at in (level, np.where(hard, 0.5, 0.95)))
    incident = played(served, control=control, rig=rig).served
    assert (incident.causes, incident.severity, len(rig.journal.all)) == (*expected, 1 + controlled)
