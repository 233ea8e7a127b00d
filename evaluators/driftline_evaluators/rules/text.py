"""Rules on the answer's text."""

from collections.abc import Sequence

import regex

from driftline_evaluators.core import NO_REFERENCE, PASS, Answer, Case, Score, without_content

SEARCH_TIMEOUT_S = 0.25

_DIFFERS = Score(0.0, "the answer differs from the reference")
_NOT_FOUND = Score(0.0, "the pattern was not found")
_FOUND = Score(0.0, "the pattern was found")


def compile_pattern(pattern: str) -> regex.Pattern[str]:
    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"not a valid regular expression: {error}") from None


class Match:
    """Passes when the answer equals the reference, ignoring case and outer white space.

    With `extract`, the first pattern that matches gives the answer: group 1 of its first match, or
    the whole match when the pattern has no group.
    """

    def __init__(self, extract: str | Sequence[str] = ()) -> None:
        self._patterns = [compile_pattern(p) for p in ([extract] if isinstance(extract, str) else extract)]

    def score(self, case: Case, answer: Answer) -> Score:
        if case.reference is None and answer.error is None:
            return NO_REFERENCE
        if (settled := without_content(answer)) is not None:
            return settled
        found = self._extract(answer.text or "")
        if found is None:
            return _NOT_FOUND
        return PASS if found.strip().casefold() == (case.reference or "").strip().casefold() else _DIFFERS

    def _extract(self, text: str) -> str | None:
        for pattern in self._patterns:
            if match := pattern.search(text, timeout=SEARCH_TIMEOUT_S):
                return match.group(1 if pattern.groups else 0)
        return None if self._patterns else text


class Regex:
    """Passes when `pattern` is found or, with `absent`, when it is not."""

    def __init__(self, pattern: str, absent: bool = False) -> None:
        self._pattern = compile_pattern(pattern)
        self._absent = absent

    def score(self, case: Case, answer: Answer) -> Score:
        if (settled := without_content(answer)) is not None:
            return settled
        if self._pattern.search(answer.text or "", timeout=SEARCH_TIMEOUT_S):
            return _FOUND if self._absent else PASS
        return PASS if self._absent else _NOT_FOUND
