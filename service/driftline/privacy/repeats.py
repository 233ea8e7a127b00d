"""Finds the values that are known from one place of a trace in its other places."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from driftline.privacy.finder import Finding

# These are found wherever they stand. The others may be known only by the words beside them.
_EVIDENT = ("EMAIL_ADDRESS", "IP_ADDRESS", "IBAN_CODE")
_NUMBERS = ("PHONE_NUMBER", "CREDIT_CARD", "US_SSN", "ACCOUNT_NUMBER")
_SEARCHED_ALONE = 32
_WORD = re.compile(r"[A-Za-z0-9]+")
_NO_DIGIT = re.compile(r"\D+")
_BEFORE_A_PARAMETER = re.compile(r"[^&;]++(?=[&;][\w.\[\]-]++=)")  # which may not be the secret's own


class Repeats:
    """A search for each value would cost a table of people the square of its length. So past the first few,
    a value is looked up by its longest word, and is found only where that stands as a word.
    """

    def __init__(self, findings: Iterable[Finding]) -> None:
        self._entities: dict[str, str] = {}
        for finding in findings:
            if finding.entity not in _EVIDENT:
                self._entities[finding.value] = finding.entity
                if head := _BEFORE_A_PARAMETER.match(finding.value):
                    self._entities[head[0]] = finding.entity
            if finding.entity in _NUMBERS and len(digits := _NO_DIGIT.sub("", finding.value)) >= 6:
                self._entities[digits] = finding.entity
        self._alone: list[str] = []
        self._around: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)
        for value in self._entities:
            if len(value) < 4:
                continue
            if len(self._alone) < _SEARCHED_ALONE or not (words := _WORD.findall(value)):
                self._alone.append(value)
            else:
                word = max(words, key=len)
                self._around[word].add((value.index(word), len(value)))

    def within(self, text: str) -> list[Finding]:
        found = []
        for start, value in self._occurrences(text):
            end = start + len(value)
            if len(value) >= 10 or not (_WORD.match(text, end) or (start and _WORD.match(text[start - 1]))):
                found.append(Finding(start, end, self._entities[value], value))
        return found

    def _occurrences(self, text: str) -> Iterator[tuple[int, str]]:
        for value in filter(text.__contains__, self._alone):
            start = text.find(value)
            while start >= 0:
                yield start, value
                start = text.find(value, start + len(value))
        for word in _WORD.finditer(text) if self._around else ():
            for offset, size in self._around.get(word[0], ()):
                if (start := word.start() - offset) >= 0 and text[start : start + size] in self._entities:
                    yield start, text[start : start + size]
