"""The comparison of probes, on simulated models."""

import random

import pytest

from driftline.models import probes

WORDS = [
    "a",
    "the",
    "old",
    "lamp",
    "sea",
    "key",
    "tall",
    "bread",
    "king",
    "leaf",
    "code",
    "red",
    "slow",
    "stands",
    "over",
    "by",
    "night",
]


def model(seed, noise, draws):
    """Has one answer to each question, and with chance `noise` strays from it at some word."""

    def answer(question):
        words = random.Random(f"{seed} {question}").choices(WORDS, k=16)
        kept = draws.randrange(16) if draws.random() < noise else 16
        return " ".join(words[:kept] + draws.choices(WORDS, k=16 - kept))

    return [[answer(question) for _ in range(probes.REPEATS)] for question in probes.QUESTIONS]


@pytest.mark.parametrize("noise", [0, 0.1, 0.5, 1])
def test_one_model_is_not_told_from_itself(noise):
    draws = random.Random(1)
    assert not any(probes.changed(model(n, noise, draws), model(n, noise, draws)) for n in range(200))


@pytest.mark.parametrize("noise", [0, 0.1, 0.5])
def test_another_model_is_found(noise):
    draws = random.Random(2)
    for n in range(10):
        pinned, fresh = model(n, noise, draws), model(-1, noise, draws)
        assert probes.surprising(pinned, fresh)
        assert probes.changed(pinned, fresh) >= 3


def test_the_p_value_is_exact():
    # Of the 70 ways to split eight answers in halves, two set the old four against the new four.
    assert probes.p_value([["aa"] * 4] * 6, [["bb"] * 4] * 3 + [["aa"] * 4] * 3) == pytest.approx(
        (2 / 70) ** 3
    )
    assert probes.p_value([["aa"] * 4] * 6, [["aa"] * 4] * 6) == 1


def test_a_coin_is_not_told_from_itself():
    draws = random.Random(3)

    def tosses():
        return [draws.choices(["yes", "no"], k=4) for _ in range(6)]

    assert not any(probes.changed(tosses(), tosses()) for _ in range(1000))


@pytest.mark.parametrize(("turned", "found"), [(2, 0), (3, 3)])
def test_half_of_the_answers_must_change(turned, found):
    pinned = [["the old lamp"] * 4] * 6
    assert probes.changed(pinned, [["something else"] * 4] * turned + pinned[turned:]) == found
