"""Words that multiply the figure before them, as in 2.5 million and 1億2000万."""

import re
from fractions import Fraction

_WORDS = {
    2: r"hundred",
    3: r"thousands?|mille|тысяч[аи]?|тыс",
    5: r"lakhs?",
    6: r"millions?|миллион(?:а|ов)?|млн",
    7: r"crores?",
    9: r"billions?|bn|milliards?|миллиард(?:а|ов)?|млрд",
    12: r"trillions?|триллион(?:а|ов)?|трлн",
}
# 千 is also the kilo of a unit, 百 starts "percent", and 兆 in Chinese is mega.
_SIGNS = {
    2: r"百(?![分帕])|백",
    3: r"千(?![克米瓦卡焦帕伏赫字升])|천",
    4: r"[万萬만]",
    8: r"[亿億억]",
    12: r"兆(?=[円\d])|조(?= ?[원\d])",
}
_WORD = rf"[ \xa0\u202f]?(?i:{'|'.join(_WORDS.values())})\b(?!-)"
_SIGN = rf" ?(?:{'|'.join(_SIGNS.values())})"

SCALE = (
    rf"(?:{_WORD}){{1,2}}(?: \d{{1,3}}(?:{_WORD}){{1,2}}){{0,4}}"
    rf"|(?:{_SIGN}){{1,3}}(?: ?\d(?:,?\d){{0,3}}(?:{_SIGN}){{1,3}}){{0,4}}(?:\d{{1,4}}(?![\d.,]?\d))?"
)
"""All of a number that follows its first figure."""

LETTERS = {"k": "thousand", "m": "million", "mn": "million", "b": "billion"}
LETTER = r"(?:[kKmMB]|mn)\b"
"""Straight after a figure it is a scale, or else a unit: 2M people, but also 2M acid."""
_LETTERED = re.compile(rf"(?:[$€£][\d.,]{{0,20}}+|\d(?!m\b))({LETTER})")  # 100m are metres

_PART = re.compile(
    "|".join(
        [r"(?P<figure>\d[\d,]*)"]
        + [rf"(?P<w{power}>(?i:{words})\b)" for power, words in _WORDS.items()]
        + [rf"(?P<s{power}>{re.sub(r'[(][?][=!].*?[)]', '', signs)})" for power, signs in _SIGNS.items()]
    )
)


def scaled(figure: Fraction, scale: str) -> Fraction:
    """A word multiplies all that is smaller before it, so 3千5百万 is 35 million."""
    terms = [(0, figure)]
    for part in _PART.finditer(scale):
        if part["figure"]:
            terms.append((0, Fraction(part["figure"].replace(",", ""))))
            continue
        power, total = _power_of(part), terms.pop()[1]
        while terms and terms[-1][0] < power:
            total += terms.pop()[1]
        terms.append((power, total * 10**power))
    return sum((value for _, value in terms), Fraction())


def is_named(scale: str, text: str) -> bool:
    """Whether `text` has each of the scale's words, in any language."""
    return _powers(scale) <= _powers(_LETTERED.sub(lambda m: f" {LETTERS[m[1].lower()]}", text))


def _powers(text: str) -> set[int]:
    return {_power_of(part) for part in _PART.finditer(text) if not part["figure"]}


def _power_of(part: re.Match[str]) -> int:
    return int((part.lastgroup or "")[1:])
