"""Which part of the input changed, from made-up requests. In each case a control has fallen too."""

import random

import pytest

from driftline.config import SERVED
from driftline.drift.diagnosis import reading
from driftline.drift.diagnosis.conclusion import conclude
from driftline.drift.diagnosis.facts import Facts, Look, Move, Stage, Tests
from driftline.drift.diagnosis.inputs import examine as examining
from driftline.drift.diagnosis.inputs.evidence import Asked, Evidence
from driftline.drift.diagnosis.inputs.signs import Row, signals_of
from driftline.stats.paired import Difference
from driftline.topics.question import question_of
from driftline.topics.signals import inputs_of
from driftline.traces.native import read_native
from driftline.traces.sample import Inputs, ToolUse

BEFORE, SINCE = 200, 200
LANGUAGES = {
    "english": (
        "kettle heater blender router scooter monitor toaster camera",
        "delivery refund warranty repair exchange discount voucher",
        "how long is the {} of my {}?",
        "The {} of a {} is done within a week, as our rules say.",
    ),
    "chinese": (
        "水壶 暖气 冰箱 路由器 电视 显示器 烤箱 相机",
        "配送 退款 保修 维修 换货 折扣 代金券",
        "请问{}，{}要多久？",
        "按照本店的规定，所有客户的{}，{}都会在一个星期之内处理完毕，节假日除外，谢谢理解。",
    ),
}


def step(**fields):
    return {"steps": [{"kind": "tool", "name": "search", **fields}]}


SHAPES = {
    "plain": lambda asked, found: {"input": asked},
    "documents": lambda asked, found: {"input": asked, "documents": found},
    "distances": lambda asked, found: {
        "input": asked,
        "documents": [{"id": "x", "score": 0.2 if fits(asked, text) else 1.4} for text in found],
    },
    "system": lambda asked, found: {
        "messages": [
            {"role": "system", "content": "\n".join(["Be kind.", *found])},
            {"role": "user", "content": asked},
        ]
    },
    "unmarked": lambda asked, found: {"input": "\n\n".join(["Use the text below.", *found * 3, asked])},
    "tool": lambda asked, found: {"input": asked} | step(output=found),
    "canned": lambda asked, found: {"input": asked} | step(output=len(found) or "Bitte später."),
    "failing": lambda asked, found: {"input": asked} | step(output=found, error=None if found else "down"),
}


def fits(asked, text):
    return (
        sum(word in asked and word in text for words in LANGUAGES["english"][:2] for word in words.split())
        == 2
    )


def requests(
    first, count, shape, language, *, wrong=0.0, none=0.0, new=0.0, loss=0.0, harmless=False, lost=None
):
    """The last two subjects are new, and have no documents. `loss` has no sign at all."""
    things, subjects, question, article = LANGUAGES[language]
    rng, made, things, subjects = random.Random(first), [], things.split(), subjects.split()
    for seq in range(first, first + count):
        is_new, is_wrong, is_bare = (rng.random() < share for share in (new, wrong, none))
        about = rng.choice(subjects[-2:] if is_new else subjects[:-2]), rng.choice(things)
        others = [(rng.choice(subjects[:-2]), rng.choice(things)) for _ in range(2)]
        found = [] if is_bare or is_new or about[0] == lost else [others[0] if is_wrong else about, others[1]]
        trace = read_native(SHAPES[shape](question.format(*about), [article.format(*each) for each in found]))
        right = (about in found or harmless) and rng.random() < 0.9 - loss
        made.append(Asked(seq, float(right), question_of(trace), inputs_of(trace, str)))
    return made


@pytest.fixture(autouse=True)
def no_naming(monkeypatch):
    monkeypatch.setattr(examining, "moved_topics", lambda before, since, **kinds: ())


def diagnosed(shape, language="english", *, control=True, released=False, usually=(), **change):
    before = requests(0, BEFORE, shape, language, **dict(usually))
    inputs = examining.examine(before, requests(BEFORE, SINCE, shape, language, **change), SINCE)
    looks = [Look(Stage.LAST, {"pinned": Difference(SINCE, -0.3, 0.04, -7.5)})] * control
    found = conclude(Facts(Move(SERVED, -0.3, True, released), Tests(), looks, inputs=inputs), Stage.LAST)
    held = [f"{f.cause} {f.signal.sign}" if f.signal else f.cause for f in found.findings if f.holds]
    return " + ".join(held) or found.fallback


@pytest.mark.parametrize(
    ("shape", "change", "expected"),
    [
        ("documents", {"wrong": 0.5}, "retrieval unrelated"),
        ("documents", {"wrong": 1.0}, "retrieval unrelated"),
        ("documents", {"none": 0.3}, "retrieval no_documents"),
        ("distances", {"wrong": 0.5}, "retrieval score"),
        ("system", {"wrong": 0.6}, "retrieval unrelated"),
        ("system", {"none": 1.0}, "retrieval no_documents"),
        ("unmarked", {"wrong": 0.6}, "retrieval unrelated"),
        ("unmarked", {"none": 0.5}, "retrieval no_documents"),
        ("tool", {"wrong": 0.6}, "tool unrelated"),
        ("tool", {"none": 0.4}, "tool empty"),
        ("failing", {"none": 1.0}, "tool failed"),
        ("canned", {"none": 0.4}, "tool same"),
    ],
)
def test_a_fault_is_named_by_its_sign(shape, change, expected):
    assert diagnosed(shape, **change) == expected


@pytest.mark.parametrize("shape", ["plain", "documents", "system", "unmarked", "tool"])
def test_a_new_topic_that_finds_nothing_is_traffic_with_no_control(shape):
    assert diagnosed(shape, control=False, new=0.4) == "traffic"


@pytest.mark.parametrize("subject", ["delivery", "refund", "warranty", "repair", "exchange"])
def test_a_fault_of_one_subject_is_no_new_topic(subject):
    assert diagnosed("failing", lost=subject) == "tool failed"


def test_the_same_holds_in_chinese():
    assert diagnosed("system", "chinese", wrong=0.6) == "retrieval unrelated"
    assert diagnosed("system", "chinese", new=0.4) == "traffic"


def test_a_fall_with_no_sign_is_the_questions_only_where_nothing_else_varies():
    assert diagnosed("plain", loss=0.3) == "traffic"
    assert diagnosed("documents", loss=0.3) == "unexplained"
    assert diagnosed("documents", loss=0.3, control=False) == "unverified"


def test_a_control_that_falls_with_a_release_shows_no_change_of_the_questions():
    assert "traffic" not in diagnosed("plain", loss=0.3, released=True)
    assert diagnosed("plain", new=0.4, released=True) == "traffic"


def test_a_new_topic_does_not_excuse_a_fault_beside_it():
    assert diagnosed("documents", new=0.25, loss=0.4) == "unexplained"
    assert diagnosed("documents", new=0.2, none=0.5) == "retrieval no_documents"


def test_wrong_documents_are_named_though_a_new_topic_has_more_of_the_fall():
    before = requests(0, 600, "documents", "english")
    since = requests(600, 600, "documents", "english", new=0.3, wrong=0.3)
    assert [signal.sign for signal in examining.examine(before, since, 600).signals] == ["unrelated"]


def test_a_sign_in_which_the_fall_does_not_sit_is_no_cause():
    assert diagnosed("failing", none=0.5, loss=0.3, harmless=True) == "unexplained"


def test_a_sign_that_has_not_grown_is_no_cause():
    assert diagnosed("documents", none=0.2, loss=0.3, usually={"none": 0.2}) == "unexplained"


def test_questions_that_are_all_new_need_the_control():
    assert diagnosed("documents", new=1.0) == "traffic"
    assert diagnosed("documents", new=1.0, control=False) == "unverified"


@pytest.mark.parametrize(("familiar", "signs"), [(3, []), (6, ["same"])])
def test_a_few_misplaced_questions_of_a_grown_topic_do_not_blame_its_one_result(familiar, signs):
    def row(band, score, digest):
        return Row(band, score, Inputs(tools={"faq": ToolUse("ok", digest=digest)}), ())

    before = [row(n % 4, 1.0, n + 2) for n in range(100)]
    since = [row(n % 4, 1.0, n + 2) for n in range(28)]
    since += [row(1 if n < familiar else 5, 0.0, 1) for n in range(12)]
    since[:16:4] = since[1:16:4] = [row(2, 1.0, 200 + n) for n in range(4)]
    assert [signal.sign for signal in signals_of(before, since)] == signs


@pytest.mark.parametrize(("familiar", "explains"), [(-1.0, True), (-4.0, False)])
def test_new_questions_go_on_explaining_a_fall_until_the_familiar_ones_fall(familiar, explains, monkeypatch):
    found = Evidence(400, changed=True, familiar=Difference(100, 0.03 * familiar, 0.03, familiar))
    monkeypatch.setattr(reading, "examine", lambda *sides, **options: found)
    monkeypatch.setattr(reading, "as_asked", lambda *_: requests(0, 50, "plain", "english"))
    earlier = Evidence(200, changed=True, explain=True)
    assert reading.reread([], [], 400, lambda seqs: {}, earlier).explain == explains
