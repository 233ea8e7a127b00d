"""Seeded changes to a question that a person would read past. Digits, symbols and labels are left alone."""

import re
from collections.abc import Callable, Sequence
from random import Random

TYPO_SHARE, CASE_SHARE, SPACING_SHARE = 0.1, 0.3, 0.2

_LONG_WORD = re.compile(r"(?<![\w\\<\[{@/])[^\W\d_]{4,}(?![\w>\]}@/])")
_GAP = re.compile(r"(?<=\S) (?=\S)")
_NAMES_OTHERS = re.compile(
    r"(?i:\b(?:above|below|preceding|previous|former|latter|ci-dessus)\b|(?:выше|ниже)\w|перечисленн|предыдущ)"
    r"|\b[A-J]\)?(?:,| and| or| и| или| et| ou| &) \(?[A-J]\b"
)


def typos(text: str, random: Random) -> str:
    """In a tenth of the longer words, two inner letters swap, or one is dropped or doubled."""

    def slip(word: str) -> str:
        at = random.randrange(1, len(word) - 2)
        one, two = word[at], word[at + 1]
        wrong = [two, one + one + two] + ([two + one] if one != two else [])
        return word[:at] + random.choice(wrong) + word[at + 2 :]

    return _change_some(_LONG_WORD, text, TYPO_SHARE, random, slip)


def case(text: str, random: Random) -> str:
    """Short words keep their case, since it tells mW from MW, and Co from CO."""

    def recase(word: str) -> str:
        return random.choice([w for w in (word.lower(), word.upper(), word.title()) if w != word] or [word])

    return _change_some(_LONG_WORD, text, CASE_SHARE, random, recase)


def spacing(text: str, random: Random) -> str:
    return _change_some(_GAP, text, SPACING_SHARE, random, lambda gap: gap * random.choice((2, 2, 3)))


def new_order(options: Sequence[str], right: int, random: Random) -> list[int] | None:
    """For each place, the option that goes there. The right one always moves.

    None when the order carries meaning, as with "all of the above".
    """
    if any(_NAMES_OTHERS.search(option) for option in options) or options.count(options[right]) > 1:
        return None
    order = list(range(len(options)))
    while order[right] == right:
        random.shuffle(order)
    return order


def _change_some(
    pattern: re.Pattern[str], text: str, share: float, random: Random, change: Callable[[str], str]
) -> str:
    starts = [match.start() for match in pattern.finditer(text)]
    chosen = set(random.sample(starts, max(1, round(share * len(starts))))) if starts else set()
    return pattern.sub(lambda match: change(match[0]) if match.start() in chosen else match[0], text)


OF_TEXT: dict[str, Callable[[str, Random], str]] = {"typos": typos, "case": case, "spacing": spacing}
