import sys

import pytest

from driftline.config import parse_config
from driftline.errors import ConfigError
from driftline_evaluators import Answer, Case, ModelError, Score, evaluate
from driftline_evaluators.custom import Custom

SOURCE = """
class Longer:
    version = 1

    def __init__(self, than):
        self.than = int(than)

    def score(self, case, answer):
        return len(answer.text) > self.than
"""


class Gives:
    def __init__(self, result):
        self.result = result

    def score(self, case, answer):
        if isinstance(self.result, BaseException):
            raise self.result
        return self.result


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (True, Score(1.0)),
        (0.25, Score(0.25)),
        (Score(0, "bad \ud800"), Score(0.0, "bad ?")),
        (Score(0, "4111 " * 300), Score(0.0, "the reason was too long to keep")),
        (None, Score(None, "not_applicable")),
        (Score.unscored("no_order"), Score(None, "no_order")),
        (Score.unscored("Ann has no order"), Score(None, "not_applicable")),
        (2, Score(None, "out_of_range")),
        (float("nan"), Score(None, "out_of_range")),
        ("1", Score(None, "evaluator_error")),
        (KeyError("Ann"), Score(None, "evaluator_error")),
        (SystemExit(), Score(None, "evaluator_error")),
        (ModelError("timeout"), Score(None, "timeout")),
    ],
)
def test_whatever_it_gives_becomes_a_score_that_can_be_stored(result, expected):
    assert evaluate(Custom(Gives(result)), Case(), Answer("x")) == expected


def test_unscored_reasons_are_bounded_in_number():
    inner, reasons = Gives(None), set()
    custom = Custom(inner)
    for n in range(1, 40):
        inner.result = Score.unscored("x" * n)
        reasons.add(evaluate(custom, Case(), Answer("x")).reason)
    assert len(reasons) == 21


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "acme_checks.py").write_text(SOURCE)
    (tmp_path / "acme_broken.py").write_text("def (")
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[driftline.evaluators]\nlonger = acme_checks:Longer\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("acme_checks", None)


def config(keys):
    return parse_config(f"benchmarks: {{b: {{evaluators: {{own: {{type: python, {keys}}}}}}}}}")


@pytest.mark.parametrize("name", ["longer", "acme_checks:Longer", "acme_checks.Longer"])
def test_a_class_is_named_by_entry_point_or_import_path(installed, name):
    rule = config(f"class: '{name}', args: {{than: 2}}").benchmarks["b"].rules["own"].build()
    assert [evaluate(rule, Case(), Answer(text)).value for text in ("abc", "ab")] == [1, 0]


def test_a_new_version_starts_a_new_series(installed):
    settings = config("class: longer, args: {than: 2}")
    before = settings.plan("b").key("own", "served")
    sys.modules["acme_checks"].Longer.version = 2
    assert settings.plan("b").key("own", "served") != before


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("class: shorter", r"own.class: expected module:Class.*installed: longer"),
        ("class: 'acme_missing:X'", "own.class: can't import.*No module named"),
        ("class: 'acme_broken:X'", "own.class: can't import.*SyntaxError"),
        ("class: 'json:dumps'", "own.class: .*not a class with a method score"),
        ("class: longer", "own.*can't make longer: TypeError.*than"),
        ("class: longer, args: {than: many}", "own.args: can't make longer: ValueError"),
    ],
)
def test_a_class_that_cannot_be_used_is_a_config_error(installed, keys, message):
    with pytest.raises(ConfigError, match=message):
        config(keys)
