"""Words for a group of questions, such that a person can tell what they are about."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from driftline.topics.clusters import FEWEST_QUESTIONS
from driftline.topics.words import characters_of, feature_of, is_unspaced, plain, vocabulary

MOST_WORDS = 6

_STAND_IN = re.compile(r"<[A-Z][A-Z\d_]*(?:_\d+|:[\da-f]{8})>|person\d+@redacted\.example")
_LONGEST = 24  # characters
_MOSTLY = 0.7


def nameable(question: str) -> set[str]:
    """Its words, without punctuation, numbers, lone letters and what redaction put in."""
    return {word for word in vocabulary(_STAND_IN.sub(" ", question)) if 1 < len(word) <= _LONGEST}


def telling(own: Sequence[set[str]], others: Sequence[set[str]]) -> list[str]:
    """The words that are common in `own` questions and rare in the others, the most telling first."""
    inside, outside = Counter(chain.from_iterable(own)), Counter(chain.from_iterable(others))
    worth = {}
    for word, count in inside.items():
        here, elsewhere = count / len(own), outside[word] / max(1, len(others))
        if count >= FEWEST_QUESTIONS and here >= 2 * elsewhere:
            worth[word] = here * ((here - elsewhere) / (here + elsewhere)) ** 3
    ranked = sorted(worth, key=lambda word: (-worth[word], word))
    # Several pairs of characters may turn out to be one word.
    most = MOST_WORDS * (3 if any(map(is_unspaced, ranked[:MOST_WORDS])) else 1)
    return [word for word in ranked[:most] if worth[word] >= worth[ranked[0]] / 8]


def spelled(features: Sequence[int], questions: Sequence[str]) -> list[str]:
    """The words that `features` stand for, as far as at least two of these questions still have them."""
    counts = Counter(chain.from_iterable(map(nameable, questions)))
    ranked = sorted((word for word in counts if counts[word] > 1), key=lambda word: (counts[word], word))
    by_feature, texts = {feature_of(word): word for word in ranked}, list(map(plain, questions))
    words: list[str] = []
    for word in filter(None, map(by_feature.get, dict.fromkeys(features))):
        if not is_unspaced(word):
            words.append(word)
        elif len(holders := [text for text in texts if word in text]) > max(1, counts[word] / 2):
            words.append(_whole(word, holders))
            # That leaves out its other pairs, and those that it makes with its neighbours.
            texts = [text.replace(words[-1], " ") for text in texts]
    return words[:MOST_WORDS]


def _whole(word: str, texts: Sequence[str]) -> str:
    """A pair of characters with the neighbours that it mostly has."""
    fewest = max(2, _MOSTLY * len(texts))
    for onwards in (True, False):
        while len(word) < _LONGEST:
            sides = [text.partition(word)[2 * onwards] for text in texts if word in text]
            near = Counter(
                characters_of(s[:8])[0] if onwards else characters_of(s[-8:])[-1] for s in sides if s
            )
            character, count = near.most_common(1)[0] if near else ("", 0)
            if count < fewest or not is_unspaced(character):
                break
            word = word + character if onwards else character + word
    return word
