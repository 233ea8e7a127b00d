import pytest

from driftline_evaluators import Answer, Case, Message, ToolCall, ToolMatch, ToolValid
from driftline_evaluators.rules.pattern import harmless_up_to


@pytest.mark.parametrize(
    "source",
    [
        r"(a+)+b",
        r"(a|a)*b",
        r"(?:a|aa)+$",
        r"a{9,}b",
        r"(a)\1",
        r"(?R)?a",
        r"(?x)(a) +",
        r"(?=a)a",
        r"[[:a:])]*",
        "a?" * 40,
    ],
)
def test_a_pattern_that_might_backtrack_far_always_has_its_timeout(source):
    assert harmless_up_to(source) <= 0


def test_each_repeat_shortens_the_text_that_needs_no_timeout():
    plain, one, three = map(harmless_up_to, (r"answer is \(?([A-J])\)?", r"comes to (\d+)", ".*.*.*x"))
    assert plain > 50_000 > one > 100 > three


@pytest.mark.parametrize("rule", [ToolValid(), ToolMatch()])
def test_a_call_whose_arguments_were_not_recorded_is_unscored(rule):
    tool = {"name": "f", "parameters": {"type": "object", "required": ["x"]}}
    case = Case((Message("user", ""),), (tool,), '{"name": "f", "arguments": {"x": 1}}')
    assert rule.score(case, Answer(tool_calls=(ToolCall("f"),))).reason == "not_recorded"
