import pytest

from driftline_evaluators import Answer, Case, Choice, Score, evaluate, silent_failure

ROLES = {"right": "correctness", "judged": "correctness", "valid": "format", "quick": "other"}


@pytest.mark.parametrize(
    ("answer", "values", "expected"),
    [
        (Answer("x"), {"right": 0}, True),
        (Answer("x"), {"right": 0.4, "valid": 1, "quick": 0}, True),
        (Answer("x"), {"right": 1, "judged": 0}, True),
        (Answer("x"), {"right": None, "judged": 0, "valid": None}, True),
        (Answer("x"), {"right": 1, "quick": 0}, False),
        (Answer("x"), {"right": 0.5}, False),
        (Answer("x"), {"right": 0, "valid": 0}, False),
        (Answer("x", finish_reason="length"), {"right": 0}, False),
        (Answer("x", finish_reason="content_filter"), {"right": 0}, False),
        (Answer("I can't help with that."), {"right": 0}, False),
        (Answer(""), {"right": 0}, False),
        (Answer(error="boom"), {"right": None}, None),
        (Answer("x"), {"right": None, "valid": 0}, None),
    ],
)
def test_wrong_although_nothing_signalled_it(answer, values, expected):
    assert silent_failure(answer, {name: Score(value) for name, value in values.items()}, ROLES) is expected


@pytest.mark.parametrize(("text", "expected"), [("C", True), ("Hard to say.", False)])
def test_an_answer_from_which_nothing_can_be_extracted_has_a_broken_format(text, expected):
    scores = {"right": evaluate(Choice(), Case(reference="B"), Answer(text))}
    assert silent_failure(Answer(text), scores, ROLES) is expected
