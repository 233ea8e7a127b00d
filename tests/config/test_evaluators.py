import pytest

from driftline.config import parse_config
from driftline.errors import ConfigError
from driftline_evaluators import RUBRICS


def config(evaluator, controls="[a]", judge="model: j", control="model: a"):
    return parse_config(f"""
models:
  j: {{base_url: "http://127.0.0.1:1/v1", {judge}}}
  a: {{base_url: "http://127.0.0.1:1/v1", {control}}}
benchmarks:
  b: {{controls: {controls}, evaluators: {{e: {{{evaluator}}}}}}}
""")


def key(*arguments, **options):
    return config(*arguments, **options).plan("b").key("e", "served")


@pytest.mark.parametrize(
    ("evaluator", "message"),
    [
        ("type: choise", "the nearest is 'choice'"),
        ("type: number, tolerence: 1", "e.tolerence: unknown key; the nearest is 'tolerance'"),
        ("type: number, tolerance: -1", "e.tolerance"),
        ("type: length", "give min, max or both"),
        ("type: length, min: 5, max: 2", "max is below min"),
        ("type: latency, max: 5", "needs a unit"),
        ("type: choice, letters: A-D", "such as ABCD"),
        ("type: contains, values: ['']", "e.values"),
        ("type: regex, pattern: '('", "e.pattern: not a valid regular expression"),
        ("type: json_schema, schema: {type: nothing}", "not a valid JSON Schema"),
        ("type: judge, model: j", "e.rubric: this key is required"),
        ("type: judge, model: j, rubric: helpfullness", "the nearest is 'helpfulness'"),
        ("type: judge, model: j, rubric: Good., choices: {ok: 1, OK: 0}", "a name of its own"),
        ("type: grounded, model: k", "'k' is not under models"),
        ("type: pairwise, model: k", "'k' is not under models"),
        ("type: pairwise, model: j, against: j", "e.against: 'j' is not under controls"),
        ("type: match, role: wrong", "e.role"),
    ],
)
def test_mistakes_are_explained(evaluator, message):
    with pytest.raises(ConfigError, match=message):
        config(evaluator)


@pytest.mark.parametrize(("controls", "message"), [("[]", "needs a control"), ("[a, j]", "in 'against'")])
def test_pairwise_needs_one_control(controls, message):
    with pytest.raises(ConfigError, match=message):
        config("type: pairwise, model: j", controls)


def test_pairwise_has_one_series_which_changes_with_its_control():
    pairwise = "type: pairwise, model: j"
    settings = config(pairwise)
    assert [(s.model, s.against) for s in settings.plan("b").series] == [("served", "a")]
    assert settings.benchmarks["b"].rules == settings.benchmarks["b"].judges == {}
    assert key(pairwise) == key(pairwise + ", against: a") != key(pairwise, control="model: newer")


def test_a_judges_prompt_rubric_and_model_are_its_identity(monkeypatch):
    judge = "type: judge, model: j, rubric: helpfulness"
    keys = [key(judge), key(judge + " and tact"), key(judge, judge="model: newer")]
    assert key(judge + ", role: other") == key(judge, judge="model: j, concurrency: 2") == keys[0]
    monkeypatch.setitem(RUBRICS, "helpfulness", "Reworded.")
    keys.append(key(judge))
    monkeypatch.setattr("driftline_evaluators.judges.rubric._TASK", "Another prompt.")
    assert len({*keys, key(judge)}) == 5
