import re
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftline.evalsets import Item
from driftline.evalsets.compare import noise
from driftline.evalsets.compare.mera import item_of
from driftline.evalsets.compare.options import find_options
from driftline.evalsets.compare.prompts import Prompts
from driftline.evalsets.compare.protocol import Protocol
from driftline_evaluators import Message
from tests.evalsets.compare.bench import mmlu_pro, rows


def item(text, reference="yes", *before, **attributes):
    return Item(text, (*before, Message("user", text)), reference, attributes=attributes)


def cases(asked, examples=(), **protocol):
    return [cell.case for cell in Prompts(Protocol((), **protocol), examples).cells(0, asked)]


def turns(case):
    return [(message.role, message.text) for message in case.messages]


def right_option(text, reference):
    return text[slice(*find_options(text)[reference])]


def test_a_plain_protocol_asks_the_item_once_as_it_stands():
    assert cases(item("Why {not}?")) == [None]


def test_the_system_prompt_replaces_the_items_and_shots_are_turns_in_the_same_wording():
    asked = item("Why {input}?", "yes", Message("system", "Old."), lang="French")
    examples = [
        item("Why {input}?", lang="x"),
        item("How?", "so", lang="Dutch"),
        item("Who?", "me", lang="x"),
    ]
    template = 'In {lang}, as {"a": 1} or {{lang}}: {input}'
    (case,) = cases(asked, examples, system="New.", prompts=(template,), shots=1)
    assert turns(case) == [
        ("system", "New."),
        ("user", 'In Dutch, as {"a": 1} or {lang}: How?'),
        ("assistant", "so"),
        ("user", 'In French, as {"a": 1} or {lang}: Why {input}?'),
    ]


def test_later_shots_of_mera_carry_no_instruction():
    first, second, asked = (item_of(row | {"meta": {"id": 0}}) for row in rows("mera/card_items.jsonl")[:3])
    blocks = cases(asked, [first, second], shots=2)[0].messages[0].text.split("\n\n")
    assert ["Задание" in block for block in blocks] == [True, False, False]
    assert [block.rpartition("\n")[2] for block in blocks] == ["Ответ: D", "Ответ: C", "Ответ:"]


def test_shuffling_moves_the_right_option_and_its_letter_together():
    asked = [item(row["input"], row["reference"]) for row in mmlu_pro()[0][::5]]
    asked += map(item_of, rows("mera/ruworldtree_control_items.jsonl"))
    shuffled = [(one, found[1]) for one in asked if len(found := cases(one, noise=("options",))) > 1]
    assert len(shuffled) > 0.9 * len(asked)
    for one, case in shuffled:
        before, after = one.messages[0].text, case.messages[0].text
        assert case.reference != one.reference
        assert right_option(after, case.reference) == right_option(before, one.reference)
        assert sorted(after) == sorted(before)


@pytest.mark.parametrize("last", ["All of the above", "Both A and B", "Все перечисленные", "red"])
def test_options_that_depend_on_their_order_are_not_shuffled(last):
    assert cases(item(f"Which?\n(A) red\n(B) blue\n(C) {last}", "A"), noise=("options",)) == [None]


def test_only_a_list_with_sure_ends_counts_as_options():
    assert find_options("Which?\nA) one\nB) two\nand more\nC) three") == {}
    assert list(find_options("A cat?\r\nA) one\r\nB) two\r\nC is no option")) == ["A", "B"]


def test_noise_is_seeded_and_leaves_the_options_alone():
    options = "\nA) crimson colour\nB) azure colour"
    asked, kinds = (
        item(f"Which colour would ripe tomatoes usually have there?{options}", "A"),
        tuple(noise.OF_TEXT),
    )
    noisy = cases(asked, noise=kinds)[1:]
    assert noisy == cases(asked, noise=kinds)[1:] != cases(asked, noise=kinds, seed=1)[1:]
    assert [case.messages[0].text.endswith(options) for case in noisy] == [True] * 3


@settings(max_examples=50)
@given(st.text("abcdeПривет 12.5-\n", max_size=80), st.integers(0, 99))
def test_each_noise_changes_only_what_it_names(text, seed):
    assert noise.case(text, Random(seed)).lower() == text.lower()
    assert noise.spacing(text, Random(seed)).split() == text.split()
    slipped = noise.typos(text, Random(seed))
    assert re.sub(r"[^\W\d]+", "x", slipped) == re.sub(r"[^\W\d]+", "x", text)
