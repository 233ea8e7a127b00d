"""Pasted logs and tables are redacted whole, with little costly work. tools/bench has the times."""

import json
import re

import pytest

from driftline.privacy import Finder, finder, presidio
from tests.privacy.test_redactor import EMAIL, native, redacted, redactor
from tools.bench import pasted

HOLD_SOMETHING = ("prose", "access log", "long numbers", "CSV of people", "JSON lines", "JSON array", "IP")


@pytest.fixture
def questions(monkeypatch):
    asked, spans = [], presidio.spans
    monkeypatch.setattr(presidio, "spans", lambda *given, **how: asked.append(1) or spans(*given, **how))
    return asked


@pytest.fixture
def searches(monkeypatch):
    searched, likely = [], Finder._likely
    monkeypatch.setattr(Finder, "_likely", lambda self, text: searched.append(1) or likely(self, text))
    return searched


@pytest.mark.parametrize("kind", pasted.KINDS)
def test_a_pasted_text_is_kept_and_what_stands_in_it_is_found(kind, questions):
    text = pasted.text(kind, 20_000)
    result = redacted(f"{text}\nAsk {EMAIL}, on 030 12345678.\n{text}")
    assert "\nAsk person" in result and "@redacted.example, on 0" in result and "030 12345678" not in result
    assert result.count(text) == 2 or kind.startswith(HOLD_SOMETHING)
    assert len(questions) < 60


def test_the_log_of_424_kb_is_kept_whole_with_no_question_to_presidio(questions):
    log = pasted.text("log", 424_000)
    assert redacted(f"{log}\n{EMAIL}") == f"{log}\nperson1@redacted.example" and not questions


@pytest.mark.parametrize("join", ["\n".join, json.dumps])
def test_a_long_list_of_phones_is_redacted_with_few_questions(join, questions):
    result = redacted(join([f"020 7946 {n:04}" for n in range(1000, 1500)]))
    assert "7946" not in result and len(set(re.findall(r"\d[\d ]+", result))) == 500 and len(questions) < 20


def test_each_of_many_known_values_is_replaced_where_no_word_marks_it():
    values = [f"gate{n}-Xy" for n in range(100)]
    result = redacted("".join(f"password: {value}\n" for value in values) + " ".join(values))
    assert result.endswith(" ".join(f"<PASSWORD_{n}>" for n in range(1, 101)))


def test_a_repeated_text_is_searched_once_and_none_of_it_is_kept(searches):
    prompt, using = f"You help with orders. Hand over to {EMAIL}. " * 10, redactor()
    results = {redacted(prompt, using) for _ in range(3)}
    assert results == {prompt.replace(EMAIL, "person1@redacted.example")} and len(searches) == 1
    assert len(using._finder._seen) == 1 and not re.search(
        "zebulon|orders", repr([*using._finder._seen.items()])
    )


def test_what_is_remembered_is_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(finder, "REMEMBERED_BYTES", 5000)
    own = Finder()
    for count in range(10, 60):
        assert len(own.find(f"{EMAIL} " * count)) == count
    assert 0 < own._seen.currsize <= 5000


@pytest.mark.parametrize(
    ("head", "unit"),
    [
        ("", "mysql"),
        ("", "mariadb"),
        ("", "ldap"),
        ("cookie", " "),
        ("htpasswd -", "b"),
        ("", "  password\n"),
    ],
)
def test_a_repetitive_text_is_not_given_up_on(head, unit):
    """A search that is quadratic would take these far past the time that a trace has."""
    assert redactor().redact(native(output=head + unit * (100_000 // len(unit)))).dropped is None
