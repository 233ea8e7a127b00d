"""Words in any script."""

import random

import pytest

from driftline.topics.words import _words_in_any_script, plain, vocabulary


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Where's order 1234?\n", {"where", "'", "s", "order", "0", "?"}),
        ("Café №５, ＯＫ", {"café", "no", "0", ",", "ok"}),
        ("退款申请 refund٣", {"退款", "款申", "申请", "refund", "0"}),
        (" \n", set()),
    ],
)
def test_the_vocabulary(text, words):
    assert vocabulary(text) == words


def test_ascii_is_cut_as_the_pattern_for_any_script_would():
    rng, letters = random.Random(1), "abZ 19\n\t.,:：?-_é\u0301ßΣİ٣²中文かーภา่한\u200d\xa0\u2028\x85\ud800😀"
    for text in ("".join(rng.choices(letters, k=rng.randrange(30))) for _ in range(3000)):
        assert vocabulary(text) == set(_words_in_any_script(plain(text)))
