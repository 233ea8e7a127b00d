"""Evaluators of a whole request."""

import json

import pytest
from msgspec.structs import replace

from driftline_evaluators import (
    Answer,
    Case,
    ContextRelevance,
    Document,
    Finished,
    GroundedJudge,
    Judge,
    Message,
    NoError,
    NoLoop,
    PairwiseJudge,
    Part,
    ReferenceJudge,
    Retrieved,
    Step,
    TaskDone,
    ToolCall,
    ToolChain,
    ToolMatch,
    ToolsSucceeded,
    ToolValid,
    evaluate,
)
from driftline_evaluators.custom import Custom
from tests.evaluators.test_judges import PASS, Replies

QUESTION, RULES = Message("user", "Refund order 7."), Message("system", "Refund at once.")
CASE = Case((QUESTION,), request=True)
DOCUMENTS = (Document("Refunds take five days.", "kb-12", 0.8),)
MODEL, LOOK = Step("model", "m"), Step("tool", "look", {"order": 7, "full": True}, "delivered")
REFUND = Step("tool", "refund", {"order": 7}, "ok")
BROKEN = replace(REFUND, output=None, error="timed out")


def outcome(evaluator, *steps, case=CASE, **answer):
    score = evaluate(evaluator, case, Answer(**{"text": "Done."} | answer, steps=steps))
    return score.reason if score.value is None else score.value


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ({}, 1),
        ({"error": "too many turns"}, 0),
        ({"text": None}, 0),
        ({"text": " "}, 0),
        ({"text": "<think>Hm.</think>"}, 0),
        ({"text": "One moment.", "tool_calls": (ToolCall("look"),)}, 0),
    ],
)
def test_finished(answer, expected):
    assert outcome(Finished(), LOOK, MODEL, **answer) == expected


@pytest.mark.parametrize(
    "notice",
    [
        "Agent stopped due to iteration limit or time limit.",
        "Agent stopped due to max iterations.",
        "Sorry, need more steps to process this request.",
    ],
)
def test_a_frameworks_notice_that_the_steps_ran_out_is_no_answer(notice):
    assert outcome(Finished(), MODEL, LOOK, text=notice) == 0
    assert outcome(Finished(), MODEL, text=f"{notice} That means that max_iterations is too low.") == 1


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("Encountered error: no such order", 0),
        ("lok is not a valid tool, try one of [look].", 0),
        ("Tool lok not found. Please select a tool that is available.", 0),
        ("Unknown tool name: 'lok'. Available tools: look", 0),
        ("1 validation error for look\norder\n  Field required", 0),
        ("MCP error -32602: Invalid params", 0),
        ("404 Client Error: Not Found for url: https://shop.example/7", 0),
        ("Error - no such order", 0),
        ("Error-404", 0),
        ("Error-correcting codes add redundancy.", 1),
        ("Error codes are listed in the manual.", 1),
        ("Terror: a novel", 1),
    ],
)
def test_a_failure_that_a_framework_hands_to_the_model_as_text(result, expected):
    assert outcome(ToolsSucceeded(), replace(LOOK, output=result)) == expected


def test_what_an_emitter_left_out_is_no_failure():
    textless = replace(CASE, messages=(Message("user", ""),))
    assert outcome(Finished(), MODEL, case=textless, text=None) == "not_recorded"
    assert outcome(Retrieved(), Step("retrieval"), case=textless, text=None) == "not_recorded"
    assert outcome(Finished(), replace(MODEL, messages=(QUESTION,)), text=None) == "not_recorded"
    searches = [Step("retrieval", output=found, start_s=0.1) for found in (None, [])]
    assert [outcome(Retrieved(), search) for search in searches] == ["not_recorded", 0]
    ids_only = replace(CASE, documents=(Document(id="kb-12"),))
    assert outcome(GroundedJudge(Replies()), MODEL, case=ids_only) == "not_recorded"
    assert outcome(NoLoop(), Step("tool", "look"), Step("tool", "look")) == "not_recorded"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([MODEL, LOOK, MODEL, REFUND, MODEL], 1),
        ([LOOK, LOOK], 0),
        ([LOOK, REFUND, LOOK], 0),
        ([LOOK, replace(LOOK, input='{"full": true, "order": 7}', latency_s=2.0)], 0),
        ([LOOK, replace(LOOK, output="returned")], 1),
        ([LOOK, replace(LOOK, input={"order": 8})], 1),
        ([LOOK, replace(LOOK, name="peek")], 1),
        ([BROKEN, REFUND], 1),
        ([BROKEN, BROKEN], 0),
        ([Step("tool", "clock", None, "noon")] * 2, 0),
        ([Step("retrieval", "kb", "refund")] * 2, 0),
        ([Step("model", "m", "Plan it.", "No.")] * 2, 0),
        ([Step("model", "m", None, "Yes.")] * 2, 1),
    ],
)
def test_no_loop(steps, expected):
    assert outcome(NoLoop(), *steps) == expected
    assert outcome(NoLoop(), *steps, text=None, error="too many turns") == expected
    assert outcome(NoLoop(repeats=3), *steps) == 1


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([MODEL], 1),
        ([LOOK, REFUND, replace(MODEL, error="overloaded")], 1),
        ([BROKEN, REFUND], 0),
        ([replace(REFUND, output="Error: no funds")], 0),
        ([replace(REFUND, output={"ok": False})], 0),
        ([replace(REFUND, output={"error": None, "note": "Error: none"})], 1),
    ],
)
def test_tools_succeeded(steps, expected):
    assert outcome(ToolsSucceeded(), *steps) == expected


def test_a_lone_calls_steps_are_in_its_messages():
    asks = Message("assistant", "", (ToolCall("look", {}),))
    case = Case((QUESTION, *[asks, Message("tool", "Error: down")] * 2))
    assert [outcome(rule, case=case) for rule in (NoLoop(), ToolsSucceeded())] == [0, 0]
    assert outcome(NoLoop(), case=Case((QUESTION,)), error="timeout") == "call_failed"


def test_retrieved():
    search, failed = Step("retrieval", "kb"), {"text": None, "error": "it broke"}
    assert outcome(Retrieved(), search, case=replace(CASE, documents=DOCUMENTS)) == 1
    assert outcome(Retrieved(), search) == outcome(Retrieved(), MODEL) == 0
    assert outcome(Retrieved(), replace(search, error="down"), **failed) == 0
    assert outcome(Retrieved(), MODEL, **failed) == "call_failed"


def test_the_rules_on_tool_calls_read_the_steps():
    wanted = [{"name": step.name, "arguments": step.input} for step in (LOOK, REFUND)]
    tools = ({"name": "look"}, {"name": "refund", "parameters": {"required": ["amount"]}})
    case = replace(CASE, reference=json.dumps(wanted), tools=tools)
    assert outcome(ToolMatch(), MODEL, REFUND, LOOK, MODEL, case=case, text=None) == 1
    assert outcome(ToolMatch(ordered=True), REFUND, LOOK, case=case) == 0
    assert outcome(ToolMatch(), LOOK, case=case) == 0
    assert [outcome(ToolValid(), step, case=case) for step in (LOOK, REFUND)] == [1, 0]
    assert outcome(ToolValid(), Step("tool", "another_agents", {}), case=case) == "no_tools"
    assert [outcome(ToolChain(), *steps) for steps in ([BROKEN], [BROKEN, REFUND], [LOOK] * 3)] == [0, 1, 0]


def test_task_done_is_shown_the_question_the_rules_and_what_the_tools_did():
    model, case = Replies(PASS), replace(CASE, prompt=(RULES, Message("user", "Sum it up.")))
    assert outcome(TaskDone(model), MODEL, replace(BROKEN, latency_s=9.0), MODEL, case=case) == 1
    assert json.loads(model.raw) == {
        "conversation": [{"role": turn.role, "content": turn.content} for turn in (RULES, QUESTION)],
        "steps": [{"kind": "tool", "name": "refund", "input": {"order": 7}, "error": "timed out"}],
        "answer": "Done.",
    }
    assert outcome(TaskDone(model), LOOK, text=None) == 0
    assert outcome(TaskDone(model), LOOK, error="it broke") == "call_failed"


def test_context_relevance_is_shown_neither_the_answer_nor_a_prompt_that_holds_the_documents():
    model = Replies(PASS)
    case = replace(CASE, messages=(RULES, QUESTION), prompt=(RULES,), documents=DOCUMENTS)
    assert outcome(ContextRelevance(model), MODEL, case=case, text=None, error="it broke") == 1
    assert json.loads(model.raw) == {
        "conversation": [{"role": "user", "content": QUESTION.content}],
        "documents": ["Refunds take five days."],
    }
    assert outcome(ContextRelevance(model), MODEL) == "no_context"
    ids_only = replace(case, documents=(Document(id="kb-12"),))
    assert outcome(ContextRelevance(model), MODEL, case=ids_only) == "not_recorded"


def test_grounded_uses_the_documents_and_the_tools_results_by_itself():
    model, case = Replies(PASS, PASS, PASS), replace(CASE, documents=DOCUMENTS)
    outcome(GroundedJudge(model), MODEL, case=case)
    outcome(GroundedJudge(model), REFUND, case=CASE)
    outcome(GroundedJudge(model, context="documents"), MODEL, case=replace(case, attributes={"documents": 3}))
    assert [document["context"] for _, document, _ in model.asked] == [
        ["Refunds take five days."],
        [{"kind": "tool", "name": "refund", "input": {"order": 7}, "output": "ok"}],
        3,
    ]


@pytest.mark.parametrize("lost", ["image", "file", "truncated"])
def test_grounded_fails_no_answer_for_sources_that_it_cannot_see(lost):
    case = Case((Message("user", (Part("text", "What is the total?"), Part(lost))),))
    judge, answer = GroundedJudge(Replies(PASS)), Answer("It is 12.")
    assert judge.score(case, answer).reason == "not_recorded"
    assert judge.score(replace(case, documents=DOCUMENTS), answer).value == 1


@pytest.mark.parametrize("lost", ["image", "audio", "video", "file", "other", "truncated"])
def test_no_judge_is_asked_about_media_unless_it_has_the_reference(lost):
    turn = Message("user", (Part("text", "What is the total?"), Part(lost)))
    case, answer = Case((turn,), reference="12", documents=DOCUMENTS), Answer("It is 12.")
    model, is_media = Replies(*[PASS] * 9), lost != "truncated"
    for judge in (Judge(model, "helpfulness"), TaskDone(model), ContextRelevance(model)):
        assert judge.score(case, answer).reason == ("media_unseen" if is_media else "fine")
    assert len(model.asked) == (0 if is_media else 3)
    assert PairwiseJudge(model).compare(case, answer, answer).value == (None if is_media else 0.5)
    assert Judge(model, "helpfulness").score(case, Answer("")).value == (None if is_media else 0)
    assert Judge(model, "helpfulness").score(case, Answer(error="500")).reason == "call_failed"
    assert ReferenceJudge(model).score(case, answer).value == 1


def test_a_judge_of_the_answer_sees_the_same_for_production_and_for_a_replay():
    model, case = Replies(PASS, PASS), replace(CASE, prompt=(RULES, QUESTION))
    outcome(Judge(model, "helpfulness"), LOOK, MODEL, case=case)
    outcome(Judge(model, "helpfulness"), case=case)
    assert model.asked[0] == model.asked[1]
    assert model.asked[0][1]["conversation"][0]["content"] == RULES.content


OF_STEPS = [Finished(), NoLoop(), ToolsSucceeded(), Retrieved(), ToolMatch(), ToolValid(), ToolChain()]


@pytest.mark.parametrize("evaluator", [*OF_STEPS, ContextRelevance(Replies())])
def test_a_replay_gets_neither_productions_score_nor_a_false_zero(evaluator):
    assert outcome(evaluator, case=replace(CASE, reference="[]", documents=DOCUMENTS)) == "replay"


def test_an_incomplete_request_is_never_scored():
    for evaluator in (*OF_STEPS, NoError(), TaskDone(Replies())):
        assert outcome(evaluator, BROKEN, BROKEN, text=None, incomplete=True) == "incomplete"
    compared = PairwiseJudge(Replies()).compare(CASE, Answer("", incomplete=True), Answer("Done."))
    assert compared.reason == "incomplete"


class Own:
    def __init__(self, score, reads_steps=False):
        self.score, self.reads_steps = score, reads_steps


@pytest.mark.parametrize(
    "score",
    [
        lambda case, answer: any(step.name == "refund" for step in answer.steps),
        lambda case, answer: bool(answer.steps),
        lambda case, answer: answer.steps[-1].name == "refund",
        lambda case, answer: REFUND in answer.steps,
        lambda case, answer: answer.steps != (),
    ],
)
def test_a_users_evaluator_reads_the_steps_and_leaves_a_replay_unscored(score):
    assert outcome(Custom(Own(score)), REFUND) == 1
    assert outcome(Custom(Own(score))) == "replay"
    assert outcome(Custom(Own(score)), REFUND, error="it broke") == "call_failed"
    assert outcome(Custom(Own(score, reads_steps=True)), REFUND, error="it broke") == 1


def test_a_users_evaluator_of_the_answer_scores_a_replay():
    cites = Custom(Own(lambda case, answer: case.documents[0].id in answer.text))
    assert outcome(cites, case=replace(CASE, documents=DOCUMENTS), text="See kb-12.") == 1
