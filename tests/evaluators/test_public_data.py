import json
import random
import re
from functools import cache

import pytest

from driftline.config import parse_config
from driftline.models import Endpoints
from driftline_evaluators import (
    Answer,
    Case,
    Message,
    PairwiseJudge,
    ToolCall,
    ToolMatch,
    ToolValid,
    evaluate,
    extract_choice,
)
from tests.support.data import shared
from tests.support.scripted import Scripted, verdict

WORDINGS = [
    "The correct answer is {}",
    "Answer: {}",
    "**Final answer:** **{}**",
    "My answer would be option {}",
    "The best choice is ({})",
    "I would choose {}",
    "I'll go with ({})",
    "The correct option is:\n\n{})",
    r"The final answer is $\boxed{{\text{{{}}}}}$",
    "Option {} is correct",
    "({}) is the correct answer",
    "La bonne réponse est la {}",
    "Réponse : {}",
    "Ответ: {}",
    "Правильный ответ — {}",
    "Верный вариант: {}",
]


@cache
def lines(name):
    return [json.loads(line) for line in shared(name).read_text().splitlines()]


def extracted(version):
    return [row for row in lines(f"mmlu-pro/Mistral-7B-Instruct-v0.{version}.jsonl") if row["pred"]]


@pytest.mark.parametrize("version", [1, 2])
def test_choice_agrees_with_the_authors_of_mmlu_pro(version):
    rows = extracted(version)
    assert sum(extract_choice(row["generated_text"]) == row["pred"] for row in rows) > 0.99 * len(rows)


@pytest.mark.parametrize("wording", WORDINGS)
def test_choice_agrees_however_the_answer_is_worded(wording):
    def reworded(text):
        return re.sub(
            r"(?:[Tt]he )?(?:correct )?answer is \(?([A-J])\)?", lambda m: wording.format(m[1]), text
        )

    rows = (extracted(1) + extracted(2))[WORDINGS.index(wording) % 4 :: 4]
    assert len(rows) == 1644 / 4
    agreed = sum(extract_choice(reworded(row["generated_text"])) == row["pred"] for row in rows)
    assert agreed > 0.98 * len(rows)


def pick(accepted, rng):
    """One of the values that a BFCL answer accepts."""
    if isinstance(accepted, dict):
        picked = {key: rng.choice(values) for key, values in accepted.items() if values}
        return {key: pick(value, rng) for key, value in picked.items() if value != ""}
    return [pick(value, rng) for value in accepted] if isinstance(accepted, list) else accepted


def changed(value):
    if isinstance(value, dict) and value:
        key = next(iter(value))
        return value | {key: changed(value[key])}
    if isinstance(value, list) and value:
        return [changed(value[0]), *value[1:]]
    return value + 12345 if type(value) in (int, float) else f"not {value}"


def bfcl(name):
    questions, answers = (
        lines(f"bfcl/BFCL_v4_{name}.json"),
        lines(f"bfcl/possible_answer/BFCL_v4_{name}.json"),
    )
    for question, answer in zip(questions, answers, strict=True):
        case = Case(tools=tuple(question["function"]), reference=json.dumps(answer["ground_truth"]))
        yield question["id"], case, [next(iter(call.items())) for call in answer["ground_truth"]]


@pytest.mark.parametrize(("name", "size"), [("simple_python", 400), ("parallel", 200)])
def test_tool_match_accepts_the_calls_of_bfcl_and_rejects_changes(name, size):
    rng, cases = random.Random(1), list(bfcl(name))
    assert len(cases) == size
    for identifier, case, truth in cases:

        def value(calls, case=case):
            return evaluate(ToolMatch(), case, Answer("", tuple(rng.sample(calls, len(calls))))).value

        for _ in range(5):
            calls = [ToolCall(tool, pick(accepted, rng)) for tool, accepted in truth]
            assert value(calls) == 1, identifier
        (tool, accepted), given, rest = truth[0], calls[0].arguments, calls[1:]
        wrong = [ToolCall(tool + "_v2", given), ToolCall(tool, given | {"surplus": 1})]
        wrong += [ToolCall(tool, given | {key: changed(given[key])}) for key in given]
        for needed in (key for key, values in accepted.items() if "" not in values):
            wrong.append(ToolCall(tool, {key: v for key, v in given.items() if key != needed}))
        assert {value([call, *rest]) for call in wrong} == {0}, identifier
        assert value(rest) == value([*calls, calls[0]]) == 0, identifier


def test_tool_valid_reads_the_schemas_of_bfcl():
    for identifier, case, truth in bfcl("simple_python"):
        if case.tools[0]["parameters"].get("required"):
            assert evaluate(ToolValid(), case, Answer("", (ToolCall(truth[0][0], {}),))).value == 0, (
                identifier
            )


@pytest.mark.parametrize(
    ("judge", "first", "swapped", "consistent"),
    [("gpt-4", 95, 96, 95), ("gpt-3.5-0301", 84, 84, 78), ("gpt-3.5-0613", 80, 83, 71)],
)
def test_the_pairwise_judge_reproduces_llmbar(judge, first, swapped, consistent):
    rows = {row["input"]: row for row in json.loads(shared(f"llmbar/natural-{judge}.json").read_text())}

    def recorded(request):
        document = json.loads(request["messages"][1]["content"])
        row = rows[document["conversation"][0]["content"]]
        result = row["results"][0][f"swap = {document['answer_a'] != row['output_1']}"]
        return verdict({"Output (a)": "A", "Output (b)": "B"}[result["completion"][0]])

    with Scripted(recorded) as server:
        endpoints = Endpoints(
            parse_config(f"models: {{j: {{base_url: '{server.url}', model: j}}}}").models, {}
        )
        try:
            pairwise, scores = PairwiseJudge(endpoints["j"]), []
            for question, row in rows.items():
                better, worse = (Answer(row[f"output_{n}"]) for n in (row["label"], 3 - int(row["label"])))
                scores.append(pairwise.compare(Case((Message("user", question),)), better, worse))
        finally:
            endpoints.close()
    assert sum(score.value != 0.5 for score in scores) == consistent
    assert sum(score.reason.startswith("The orders agree.") for score in scores) == consistent
    assert sum(score.value for score in scores) == (first + swapped) / 2
