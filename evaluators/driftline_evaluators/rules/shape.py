"""Rules on the shape of an answer: its length, and whether it is stuck in a loop."""

import re
from typing import Annotated, Literal

from pydantic import Field
from rapidfuzz.distance import Postfix

from driftline_evaluators.core import PASS, Answer, Case, Score, without_text
from driftline_evaluators.registry import register
from driftline_evaluators.rules.text import IDEOGRAPHS
from driftline_evaluators.settings import Count, Repeats

_SHORT = Score(0.0, "the answer is too short")
_LONG = Score(0.0, "the answer is too long")
_LOOPS = Score(0.0, "the answer repeats itself in a loop")

_READ_CHARS = 20_000  # of the end, since a model seldom leaves a loop
_SHORTEST_LOOP = 200
_SHORTEST_BLANK_LOOP = 1000  # rules and tables are long runs of signs too
_LONGEST_PERIOD = 2000
_PROBE = 48
_IDEOGRAPH = re.compile(rf"[{IDEOGRAPHS}][^\w\s]*")  # with the punctuation that follows it

_Size = Annotated[int, Field(ge=0, le=10**9, strict=True)]


@register("length", role="other", version=2, sees_redaction=True)
class Length:
    """Passes when the answer has from `min` to `max` characters or words.

    Each Chinese or Japanese character is a word.
    """

    def __init__(
        self,
        min: _Size = 0,
        max: Annotated[Count, Field(le=10**9)] | None = None,
        unit: Literal["chars", "words"] = "chars",
    ) -> None:
        if max is None and not min:
            raise ValueError("give min, max or both")
        if max is not None and max < min:
            raise ValueError("max is below min")
        self._min, self._max, self._words = min, max, unit == "words"

    def score(self, case: Case, answer: Answer) -> Score:
        if (settled := without_text(answer)) is not None:
            return settled
        text = (answer.text or "").strip()
        if self._words and not text.isascii():
            text = _IDEOGRAPH.sub(" word ", text)
        size = len(text.split(maxsplit=self._max or self._min) if self._words else text)
        if size < self._min:
            return _SHORT
        return _LONG if self._max is not None and size > self._max else PASS


@register("no_repetition", role="other")
class NoRepetition:
    """Passes unless a passage comes `repeats` times in a row, over 200 characters or more."""

    def __init__(self, repeats: Repeats = 4) -> None:
        self._repeats = repeats

    def score(self, case: Case, answer: Answer) -> Score:
        if (settled := without_text(answer)) is not None:
            return settled
        text = (answer.text or "")[-_READ_CHARS:]
        starts = range(0, len(text) - _PROBE, _PROBE)
        return _LOOPS if any(self._loops_at(text, start) for start in starts) else PASS

    def _loops_at(self, text: str, start: int) -> bool:
        """Inside a loop, a short probe comes again one period later."""
        probe, again = text[start : start + _PROBE], start
        shortest = _SHORTEST_LOOP if any(map(str.isalnum, probe)) else _SHORTEST_BLANK_LOOP
        for _ in range(4):  # it may also come again within the period
            again = text.find(probe, again + 1, start + _LONGEST_PERIOD + _PROBE)
            if again < 0:
                return False
            period = again - start
            # The loop may have begun since the last probe, and its last turn may lack the separator.
            back = min(start, _PROBE)
            earlier = Postfix.similarity(text[start - back : start], text[again - back : again])
            rest = max(period * self._repeats - 2, shortest) - period - earlier
            if text[start : start + rest] == text[again : again + rest]:
                return True
        return False
