"""Finds personal data with Presidio's recognizers.

A cheap pattern picks short stretches that could hold an entity, and the recognizer sees only those. That
makes clean text cheap, and keeps Presidio's patterns far from their timeout, at which they find nothing.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

_HINT = re.compile(r"[@\d]|::")
_ESCAPE = re.compile(r"\\[nrt]")
_CANDIDATES = {
    "EMAIL_ADDRESS": re.compile(r"[\w.+%'-]{1,64}@[\w.-]{3,255}"),
    "IBAN_CODE": re.compile(r"[A-Z]{2}\d\d[ A-Z\d-]{11,40}"),
    "CREDIT_CARD": re.compile(r"\d[\d -]{11,80}\d"),
    "US_SSN": re.compile(r"(?<!\d)\d{3}[- ]\d\d[- ]\d{4}(?!\d)"),
    "IP_ADDRESS": re.compile(r"(?:\d{1,3}\.){3,8}\d+|(?:[\da-fA-F]{1,4}::?){2,8}[\da-fA-F]{1,4}"),
    "PHONE_NUMBER": re.compile(r"\+\d[\d ().-]{7,40}\d|(?<![\d.])\(?\d{2,5}\)?[ .-][\d .-]{6,40}\d"),
}


@dataclass(frozen=True, slots=True)
class Finding:
    start: int
    end: int
    entity: str


class Finder:
    entities = tuple(_CANDIDATES)

    def find(self, text: str) -> list[Finding]:
        """Findings in order and without overlap."""
        if not _HINT.search(text):
            return []
        found: list[Finding] = []
        for finding in sorted(self._all(_ESCAPE.sub("\n\n", text)), key=lambda f: (f.start, -f.end)):
            if not found or finding.start >= found[-1].end:
                found.append(finding)
            elif finding.end > found[-1].end:
                found[-1] = Finding(found[-1].start, finding.end, found[-1].entity)
        return found

    def _all(self, text: str) -> Iterator[Finding]:
        for entity, candidates in _CANDIDATES.items():
            if entity == "EMAIL_ADDRESS" and "@" not in text:
                continue
            for match in candidates.finditer(text):
                for result in self._recognizers[entity].analyze(match[0], [entity], None):
                    yield Finding(match.start() + result.start, match.start() + result.end, entity)

    @cached_property
    def _recognizers(self) -> dict[str, Any]:
        from presidio_analyzer import predefined_recognizers as presidio

        class Email(presidio.EmailRecognizer):
            def validate_result(self, pattern_text: str) -> bool:
                return True  # Presidio's own check downloads a list of suffixes

        return {
            "EMAIL_ADDRESS": Email(),
            "IBAN_CODE": presidio.IbanRecognizer(),
            "CREDIT_CARD": presidio.CreditCardRecognizer(),
            "US_SSN": presidio.UsSsnRecognizer(),
            "IP_ADDRESS": presidio.IpRecognizer(),
            "PHONE_NUMBER": presidio.PhoneRecognizer(),
        }
