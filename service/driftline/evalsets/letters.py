"""Reads an option letter the way MERA and other leaderboards do, so that scores can be held beside theirs."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from driftline_evaluators import Answer
from driftline_evaluators.reasoning import without_reasoning

NO_LETTER = "?"


def generated(text: str, letters: str) -> str | None:
    """The first of `letters` that stands as a whole word in the first line."""
    line = without_reasoning(text).lstrip().partition("\n")[0]
    found = re.search(rf"\b[{letters}]\b", line)
    return found[0] if found else None


def likeliest(top_logprobs: Mapping[str, float], letters: str) -> str | None:
    """A letter has several tokens, such as "A" and " A", so their probabilities are added."""
    chances: dict[str, float] = defaultdict(float)
    for token, logprob in top_logprobs.items():
        if len(letter := token.strip()) == 1 and letter in letters:
            chances[letter] += math.exp(min(0.0, logprob))
    return max(sorted(chances), key=chances.__getitem__, default=None)


def as_letter(answer: Answer, letters: str, likeliest_letter: str | None = None) -> Answer:
    """What the evaluators see. Nothing after the letter is read, so an answer cut off there is whole."""
    if letter := likeliest_letter or generated(answer.text or "", letters):
        return replace(answer, text=letter, finish_reason="stop")
    return replace(answer, text=NO_LETTER) if answer.text and not answer.text.isspace() else answer
