import pytest

from driftline.drift import Incident
from driftline.drift.diagnosis import facts
from driftline.drift.diagnosis.causes.release import Change
from driftline.drift.diagnosis.conclusion import conclude
from driftline.drift.diagnosis.facts import Facts, Finding, Look, Move, Stage
from driftline.drift.diagnosis.inputs.evidence import Evidence
from driftline.drift.diagnosis.looks import next_look
from driftline.drift.diagnosis.state import Diagnosis
from driftline.stats.detector import Mark
from driftline.stats.paired import Difference
from tools.study.parts.causes import named


def moved(z):
    return Difference(200, z * 0.02, 0.02, z)


def incident(model="served", **fields):
    return Incident(
        "i1", "b", "e", model, None, Mark(1), Mark(2), 0.0, 0.85, 0.7, Diagnosis(Mark(1)), **fields
    )


def diagnose(
    it,
    served=0,
    control=0,
    judge=0,
    traffic=0,
    stage=Stage.FIRST,
    pins=(),
    served_traffic=0,
    waiting=False,
    **tests,
):
    known = {
        "answers": {"served": moved(served), "c": moved(control)},
        "judged": {"served": moved(judge), "c": moved(judge)},
        "offsets": {"served": moved(served + judge), "c": moved(control + judge)},
        "judge": moved(judge),
        "enough": True,
    }
    others = {"c": moved(traffic)} | ({} if it.model == "served" else {"served": moved(served_traffic)})
    looks, move = (
        [Look(stage, others)] if stage else [],
        Move(it.model, 0.1 if it.rose else -0.1, it.confirmed),
    )
    it.diagnosis.conclusion = conclude(Facts(move, facts.Tests(**known | tests), looks, pins, waiting), stage)
    it.assess()
    return "+".join(it.causes), it.severity


BLIND = {"answers": {}, "offsets": {}, "enough": False}


@pytest.mark.parametrize(
    ("tests", "expected"),
    [
        ({"served": -2.6}, ("served", "page")),
        ({"served": -2.4}, ("unexplained", "page")),
        ({"served": -2.55}, ("unexplained", "page")),
        ({"served": -2.55, "traffic": -2.4}, ("traffic", "ticket")),
        ({"traffic": -1.5}, ("", "ticket")),
        ({"traffic": -1.5, "stage": Stage.LAST}, ("unexplained", "page")),
        ({"judge": -3}, ("judge", "ticket")),
        ({"served": 4}, ("unexplained", "page")),
        ({"traffic": -2.4}, ("traffic", "ticket")),
        ({"traffic": 3.0}, ("unexplained", "page")),
        ({"served": -3, "traffic": -2.4}, ("served", "page")),
        ({"served": -3, "traffic": -2.6}, ("served+traffic", "page")),
        ({"judge": -5, "traffic": -5}, ("judge", "ticket")),
        ({"judge": -5, "traffic": -10}, ("judge+traffic", "ticket")),
        ({"control": -5, "traffic": -5}, ("control", "ticket")),
        ({"control": -5, "traffic": -5, "stage": Stage.LAST}, ("control+unexplained", "page")),
        ({"judge": 5, "traffic": 5, "stage": Stage.LAST}, ("judge+unexplained", "page")),
        ({"traffic": -3.0, "stage": Stage.EARLY}, ("", "ticket")),
        ({"traffic": -3.4, "stage": Stage.EARLY}, ("traffic", "ticket")),
        ({"traffic": -9, "waiting": True}, ("", "ticket")),
        ({"served": -3, "waiting": True, "stage": Stage.NONE}, ("served", "page")),
        ({"stage": Stage.EARLY, **BLIND}, ("unverified", "page")),
        ({"traffic": -4, **BLIND}, ("traffic", "ticket")),
        ({"traffic": -9, "pins": [Finding("control", "c", True)], **BLIND}, ("control", "ticket")),
    ],
)
def test_causes_of_a_lasting_fall_of_15_points(tests, expected):
    assert diagnose(incident(drop=0.15, confirmed=True, lasted="page"), **tests) == expected


@pytest.mark.parametrize(
    ("tests", "expected"),
    [
        ({}, "traffic"),
        ({"control": -5}, "control"),
        ({"control": -5, "served_traffic": -4}, "control+traffic"),
        ({"control": -2.55}, "unexplained"),
        ({"control": -2.55, "served_traffic": -4}, "traffic"),
        ({"served": -5, "served_traffic": -5}, "served+traffic"),
        (BLIND, "unverified"),
        ({"served_traffic": -4, **BLIND}, "traffic"),
    ],
)
def test_causes_of_a_controls_own_fall(tests, expected):
    assert diagnose(incident("c", drop=0.1, confirmed=True), traffic=-5, **tests)[0] == expected


RELEASE = [Change("release", "1", "2")]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"drop": 0.3}, "none"),
        ({"drop": 0.3, "confirmed": True}, "none"),
        ({"drop": 0.09, "confirmed": True, "lasted": "ticket"}, "ticket"),
        ({"drop": 0.10, "confirmed": True, "lasted": "page"}, "page"),
        ({"drop": 0.04, "confirmed": True, "changes": RELEASE}, "ticket"),
        ({"drop": 0.05, "confirmed": True, "changes": RELEASE}, "page"),
        ({"drop": 0.3, "confirmed": True, "changes": RELEASE, "measure": "latency"}, "ticket"),
        ({"drop": 0.3, "confirmed": True, "lasted": "page", "pairwise": True}, "ticket"),
        ({"drop": 0.3, "confirmed": True, "lasted": "page", "model": "c"}, "ticket"),
        ({"drop": -0.3, "confirmed": True, "model": "c", "rose": True}, "none"),
    ],
)
def test_severity_when_the_anchors_find_nothing(fields, expected):
    assert diagnose(incident(**fields))[1] == expected


def test_severity_falls_only_when_a_later_cause_explains_the_drop():
    it = incident(drop=0.15, confirmed=True, lasted="page")
    assert diagnose(it) == ("unexplained", "page")
    it.drop = 0.06
    assert diagnose(it) == ("unexplained", "page")
    assert diagnose(it, traffic=-4) == ("traffic", "ticket")


def test_harder_traffic_after_a_page_does_not_end_the_page():
    it = incident(drop=0.15, confirmed=True, lasted="page")
    diagnose(it)
    it.fall_again(Diagnosis(Mark(9)))
    assert diagnose(it, traffic=-9)[1] == "page"


@pytest.mark.parametrize(
    ("at_least", "control", "inputs", "expected"),
    [
        (0.55, -6, Evidence(600), "unexplained"),
        (0.55, -15, Evidence(600), None),
        (0.30, -3, Evidence(600), None),
        (0.55, -6, Evidence(600, changed=True, familiar=moved(-1)), None),
        (0.55, -6, Evidence(600, changed=True, familiar=moved(-20)), "unexplained"),
    ],
)
def test_questions_that_cost_the_control_little_explain_no_collapse(at_least, control, inputs, expected):
    move, looks = Move("served", -0.6, True, at_least=at_least), [Look(Stage.LAST, {"c": moved(control)})]
    found = conclude(Facts(move, facts.Tests(enough=True), looks, inputs=inputs), Stage.LAST)
    assert ([f.cause for f in found.findings if f.holds], found.fallback) == (["traffic"], expected)


def test_the_looks_follow_how_long_the_trigger_took():
    def looks(at_trigger, done=0):
        return [look[1], *looks(at_trigger, look[1])] if (look := next_look(done, at_trigger)) else []

    assert [looks(n) for n in (10, 120, 450, 2000)] == [
        [50, 100, 200, 600],
        [100, 200, 600],
        [450, 900],
        [2000, 4000],
    ]


def test_the_study_of_causes_still_runs():
    assert named(0, "judge", "fixed", 200) == ("judge", False)
