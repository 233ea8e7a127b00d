"""What the application wrote in a prompt, as sentences and phrases that can be compared with another's."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import regex

from driftline.topics import dates
from driftline.topics.question import split
from driftline.topics.words import ends_of
from driftline.traces import Trace

SLOT, NUMBER = "\ufffc", "\ufffd"
"""Tokens for text that was put in, and for a number or a word of a date."""

_READ_AT_EACH_END = 12_000  # characters
_SHORTEST_DOCUMENT = 12
_DOCUMENT = f"\n{SLOT * 20}\n"  # as long as a short one, since a slot is weighed by its length
_SENTENCE = regex.compile(r"\S[^\n]*?(?:[.?!:](?=\s)|[。？！：]|$)", regex.M)
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_TOKEN = regex.compile(
    rf"(?P<number>\d+(?:st|nd|rd|th)?|\b(?:{dates.ENGLISH})\b|[qst]\w+{dates.WORKDAY}|{dates.WEEKDAY_SIGN})"
    rf"|[[\p{{L}}\p{{M}}]--{_UNSPACED}]+|\S",
    regex.I | regex.V1,
)


class Piece(NamedTuple):
    """A sentence or a line, and where it starts. Each token has the phrase that it is the middle of."""

    tokens: tuple[str, ...]
    phrases: list[tuple[str, ...]]
    text: str
    start: int = 0

    def spans(self) -> list[tuple[int, int]]:
        """Of its tokens, in the prompt."""
        return [(self.start + m.start(), self.start + m.end()) for m in _TOKEN.finditer(self.text)]


def piece_of(text: str) -> Piece:
    tokens = tuple(
        NUMBER if m["number"] or (word := m[0].lower()) in dates.OTHERS else word
        for m in _TOKEN.finditer(text)
    )
    padded = ("", *tokens, "")
    return Piece(tokens, [padded[at : at + 3] for at in range(len(tokens))], text)


class Prompt:
    """The system prompt, and the user's turn where the application framed it. `number` is the caller's.

    Prompts that are compared can share a cached `read`, so that their common sentences are read once.
    """

    def __init__(self, number: int, trace: Trace, read: Callable[[str], Piece] = piece_of) -> None:
        self.number, self.text = number, written_by_app(trace)
        self._read = read

    @cached_property
    def pieces(self) -> list[Piece]:
        return [self._read(m[0])._replace(start=m.start()) for m in _SENTENCE.finditer(self.text)]

    @cached_property
    def phrases(self) -> Counter[tuple[str, ...]]:
        return Counter(p for piece in self.pieces for p in piece.phrases if p[1] != SLOT)

    @cached_property
    def sentences(self) -> dict[tuple[str, ...], None]:
        """In order, each once."""
        return dict.fromkeys(piece.tokens for piece in self.pieces)


def written_by_app(trace: Trace) -> str:
    """With a slot for the question, and for each document that the trace marks as one."""
    system = "\n".join(message.text for message in trace.prompt if message.role in ("system", "developer"))
    turn = next((message.text for message in reversed(trace.prompt) if message.role == "user"), "")
    question, added = split(trace)
    # Instructions that follow a question are taken for a part of it, so only its first line is left out.
    asked = next((line for line in question.splitlines() if line and line in turn), "")
    framed = len(added) > len(system.strip()) and asked
    text = f"{system}\n{turn.replace(asked, SLOT)}" if framed else system
    for document in trace.documents[:50]:
        if len(document.text) >= _SHORTEST_DOCUMENT:
            text = text.replace(document.text, _DOCUMENT)
    return ends_of(text, _READ_AT_EACH_END)
