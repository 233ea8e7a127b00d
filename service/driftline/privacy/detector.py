"""The shape of one way to find one entity."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

Span = tuple[int, int]


def whole(match: re.Match[str]) -> Iterable[Span]:
    """The group that matched last, or the whole match where there is none."""
    return [match.span(match.lastindex or 0)]


@dataclass(frozen=True, slots=True)
class Detector:
    """`confirm` gives the spans in a match of `candidates` that hold the entity.

    `hints` and `digits` are only for speed. Every text with a finding must hold one of the hints, once it is
    in lower case with each digit turned to 0, and that many digits with nothing but punctuation between.
    """

    entity: str
    hints: tuple[str, ...]
    candidates: re.Pattern[str]
    confirm: Callable[[re.Match[str]], Iterable[Span]] = whole
    digits: int = 0


def before(match: re.Match[str], words: re.Pattern[str], reach: int = 48) -> bool:
    """Whether `words` are found in the text that leads up to the match."""
    return bool(words.search(match.string, max(0, match.start() - reach), match.start()))
