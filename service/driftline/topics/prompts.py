"""What the application wrote in a prompt, as sentences and phrases that can be compared with another's."""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from functools import cached_property
from typing import NamedTuple

import regex

from driftline.topics import dates, react
from driftline.topics.question import split_turn
from driftline.topics.words import ends_of
from driftline.traces import Trace
from driftline.traces.turns import last_asked

SLOT, NUMBER = "\ufffc", "\ufffd"
"""Tokens for text that was put in, and for a number or a word of a date."""

_READ_AT_EACH_END = 12_000  # characters
_SHORTEST_DOCUMENT = 12
_MOST_TURNS = 64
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


def sentences_of(text: str) -> list[str]:
    return _SENTENCE.findall(text)


def piece_of(text: str) -> Piece:
    tokens = tuple(
        NUMBER if m["number"] or (word := m[0].lower()) in dates.OTHERS else word
        for m in _TOKEN.finditer(text)
    )
    padded = ("", *tokens, "")
    return Piece(tokens, [padded[at : at + 3] for at in range(len(tokens))], text)


class Prompt:
    """A trace's `text_of` those `turns`. `number` is the caller's, and `hashes` are those of all its turns.

    Prompts that are compared can share a cached `read`, so that their common sentences are read once.
    """

    def __init__(
        self,
        number: int,
        trace: Trace,
        read: Callable[[str], Piece] = piece_of,
        turns: tuple[int, ...] | None = None,
    ) -> None:
        self.number, self._read = number, read
        self.user = trace.user or trace.conversation
        self.hashes = {hash(message.text) for message in trace.prompt[:_MOST_TURNS]}
        self.turns, self.text = turns, text_of(trace, turns)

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


def text_of(trace: Trace, turns: Sequence[int] | None = None) -> str:
    """Those turns, or else what is plainly the application's. Each marked document is a slot."""
    if turns is None:
        text = _written_by_app(trace)
    else:
        text = "\n".join(react.without_steps(m.text) for at, m in enumerate(trace.prompt) if at in turns)
    for document in trace.documents[:50]:
        if len(document.text) >= _SHORTEST_DOCUMENT:
            text = text.replace(document.text, _DOCUMENT)
    return ends_of(text, _READ_AT_EACH_END)


def fixed_turns(*sides: Sequence[Prompt]) -> set[int]:
    """The hashes of turns that many prompts of a side have word for word."""
    counted = ((Counter(turn for prompt in side for turn in prompt.hashes), len(side)) for side in sides)
    return {turn for counts, size in counted for turn, n in counts.items() if n >= max(3, size / 5)}


def opening_turns(trace: Trace, fixed: Container[int]) -> tuple[int, ...]:
    """Examples and the like, and the first turn that a user had a hand in. The rest follow from answers."""
    turns = []
    for at, message in enumerate(trace.prompt[:_MOST_TURNS]):
        if message.role in ("user", "assistant") and hash(message.text) in fixed:
            turns.append(at)
        elif message.role == "user":
            return (*turns, at)
    return tuple(turns)


def _written_by_app(trace: Trace) -> str:
    """With a slot for the question."""
    system = "\n".join(message.text for message in trace.prompt if message.role in ("system", "developer"))
    turn = last_asked(trace.prompt)
    question, around = split_turn(trace)
    if not around.strip():
        return system
    if turn.startswith("{"):  # JSON may spell the question with escapes
        return f"{system}\n{around}"
    # Instructions that follow a question are taken for a part of it, so only its first line is left out.
    asked = next((line for line in question.splitlines() if line and line in turn), "")
    return f"{system}\n{react.without_steps(turn).replace(asked, SLOT)}" if asked else system
