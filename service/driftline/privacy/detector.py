"""The shape of one way to find one entity, and the text that it is shown.

Python tries a pattern at every character, unless it starts with a literal or a character class. So the
patterns that go through a whole text take their first character, and only then look behind it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import ahocorasick

Span = tuple[int, int]
Field = tuple[int, int, str]
"""The start and the end of a value, and its key."""
Asked = dict[tuple[str, ...], list[bool]]
"""What Presidio has said of the numbers of each layout."""

_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_LONGEST_LEAD = 48


def fold(text: str) -> str:
    """The text in lower case, with each digit turned to 0 and what isn't ASCII to `?`. Places are kept."""
    return text.encode("ascii", "replace").lower().translate(_ZEROS).decode()


class Words:
    """Finds the words of `spellings_of` in one pass, however many they are.

    The library keeps the GIL. One that lets go of it waits 5 ms for each short text beside a busy thread.
    """

    def __init__(self, words: Iterable[str]) -> None:
        self._automaton = ahocorasick.Automaton()
        for word in words:
            self._automaton.add_word(word, word)
        self._automaton.make_automaton()

    def places(self, plain: str) -> dict[str, list[int]]:
        """Where each word that the text has starts."""
        found: dict[str, list[int]] = defaultdict(list)
        for last, word in self._automaton.iter(_folded_in_ascii(plain)):
            found[word].append(last + 1 - len(word))
        return found


def spellings_of(words: Iterable[str]) -> frozenset[str]:
    """What to look for, to find the words in any letter case."""
    cased = (case(word) for word in words for case in (str, str.capitalize, str.upper))
    return frozenset(map(_folded_in_ascii, cased))


def _folded_in_ascii(text: str) -> str:
    """As `fold`, but what isn't ASCII stays."""
    return text.encode(errors="surrogatepass").lower().translate(_ZEROS).decode(errors="surrogatepass")


class Text:
    """A text while it is searched. It shares `asked` with the other texts of its trace."""

    __slots__ = ("_answers", "asked", "folded", "plain", "words")

    def __init__(self, plain: str, asked: Asked, words: Words) -> None:
        self.plain, self.folded, self.asked = plain, fold(plain), asked
        self.words = words.places(plain)
        self._answers: dict[tuple[int, str], bool] = {}

    def lead(self, place: int) -> str:
        """What stands between the last digit and this place."""
        first = place - _LONGEST_LEAD if place > _LONGEST_LEAD else 0
        return self.plain[self.folded.rfind("0", first, place) + 1 or first : place]

    def follows(self, words: re.Pattern[str], place: int) -> bool:
        """Whether `words` are found in the lead, in lower case. The lines of a log repeat their leads."""
        if not (lead := self.lead(place)):
            return False
        if (answer := self._answers.get((id(words), lead))) is None:
            answer = self._answers[id(words), lead] = bool(words.search(lead.lower()))
        return answer

    def places(self, words: frozenset[str]) -> list[int]:
        """Where each of these words starts, in order."""
        return sorted([place for word, places in self.words.items() if word in words for place in places])


Confirm = Callable[[Text, re.Match[str]], Iterable[Span]]
"""Gives the spans in a match that hold the entity."""


@dataclass(frozen=True, slots=True)
class Detector:
    """`words`, `hints` and `digits` are only for speed.

    Every text with a finding must hold one of the `words`, or else: one of the `hints` once it is folded,
    and that many `digits` with nothing but punctuation between.
    """

    entity: str
    hints: tuple[str, ...]
    search: Callable[[Text], Iterable[Span]]
    digits: int = 0
    words: frozenset[str] = frozenset()


def whole(_: Text, match: re.Match[str]) -> Iterable[Span]:
    """The group that matched last, or the whole match where there is none."""
    return [match.span(match.lastindex or 0)]


def everywhere(
    entity: str, hints: tuple[str, ...], candidates: str, confirm: Confirm = whole, digits: int = 0
) -> Detector:
    """Runs the pattern through the whole text."""
    pattern = re.compile(candidates)

    def search(text: Text) -> list[Span]:
        return [span for match in pattern.finditer(text.plain) for span in confirm(text, match)]

    return Detector(entity, hints, search, digits)


def at_words(entity: str, words: Iterable[str], candidates: str, confirm: Confirm = whole) -> Detector:
    """Tries the pattern only where one of the words starts, in any letter case."""
    pattern, spellings = re.compile(candidates), spellings_of(words)

    def search(text: Text) -> Iterator[Span]:
        free = 0
        for place in text.places(spellings):
            if place >= free and (match := pattern.match(text.plain, place)):
                free = match.end()
                yield from confirm(text, match)

    return Detector(entity, (), search, words=spellings)


def before(match: re.Match[str], words: re.Pattern[str], reach: int = 48) -> bool:
    """Whether `words` are found in the text that leads up to the match."""
    return bool(words.search(match.string, max(0, match.start() - reach), match.start()))
