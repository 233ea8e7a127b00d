"""Finds personal data and secrets in a text."""

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import translate

import regex

from driftline.config import PrivacyConfig
from driftline.privacy import addresses, credentials, numbers, presidio
from driftline.privacy.detector import Detector
from driftline.privacy.names import Names
from driftline.privacy.spelling import Spelling
from driftline.privacy.standins import is_stand_in

PATTERN_TIMEOUT_S = 1.0
TRACE_TIMEOUT_S = 10.0

_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_TELLING_KEY = re.compile(
    r"(?i)phone|mobil|tel|fax|cell|msisdn|ssn|social|card|pan|cc|version|release|build"
    r"|(?:first|last|full|sur|customer).?name"
)


@dataclass(frozen=True, slots=True)
class Finding:
    """`start` and `end` are places in the text as given; `value` is what stands there, plainly spelled."""

    start: int
    end: int
    entity: str
    value: str


class Deadline:
    """In the thread's own CPU time, so that a busy machine drops no text. Loading Presidio doesn't count."""

    def __init__(self) -> None:
        self._loaded, self._end = presidio.loaded(), time.thread_time() + TRACE_TIMEOUT_S

    def check(self) -> None:
        if not self._loaded and presidio.loaded():
            self._loaded, self._end = True, time.thread_time() + TRACE_TIMEOUT_S
        if time.thread_time() > self._end:
            raise TimeoutError


class Finder:
    """Thread safe. Its methods raise TimeoutError when they can't finish, and never return a part."""

    def __init__(self, config: PrivacyConfig | None = None) -> None:
        config = config or PrivacyConfig()
        self.entities = config.entities
        detectors = (
            *credentials.DETECTORS,
            *(addresses.EMAIL, addresses.IBAN, numbers.CARD, numbers.SSN, addresses.IPV4, addresses.IPV6),
            numbers.phone(config.phone_regions),
        )
        self._detectors = [
            (detector, [hint.encode().decode("latin-1") for hint in detector.hints])
            for detector in detectors
            if detector.entity in self.entities
        ]
        self._patterns = [(name, regex.compile(p)) for name, own in config.patterns.items() for p in own]
        wildcards = (translate(re.sub(r"[\[?]", r"[\g<0>]", entry)) for entry in config.allow)
        self._allowed = re.compile("|".join(wildcards) or "(?!)", re.IGNORECASE)
        self._names = Names(config.names) if config.names else None

    def entities_in(self, text: str) -> frozenset[str]:
        """The kinds of personal data in the text. Driftline's own stand-ins are none."""
        return frozenset(f.entity for f in self.find(text) if not is_stand_in(f.entity, f.value))

    def find(
        self, text: str, key: str = "", *, names: bool = True, deadline: Deadline | None = None
    ) -> list[Finding]:
        """Findings in order and without overlap. `key` is the name under which the text was stored."""
        spelling = Spelling(text)
        plain = spelling.text
        spans = self._spans(plain, key, names, deadline or Deadline())
        found = merged(
            Finding(start, end, entity, plain[start:end])
            for start, end, entity in spans
            if start < end and entity in self.entities and not self._allowed.match(plain[start:end])
        )
        return [
            Finding(spelling.original(f.start), spelling.original(f.end), f.entity, f.value) for f in found
        ]

    def _spans(self, text: str, key: str, names: bool, deadline: Deadline) -> Iterator[tuple[int, int, str]]:
        deadline.check()
        for name, pattern in self._patterns:
            for own in pattern.finditer(text, timeout=PATTERN_TIMEOUT_S):
                yield *own.span("value" if own.groupdict().get("value") else 0), name
        if key and (entity := credentials.under_key(key, text)):
            yield 0, len(text), entity
        lead = f"{key[-40:]}: " if key and _TELLING_KEY.search(key[-40:]) else ""
        text, shift = lead + text, len(lead)
        for detector in self._likely(text):
            for match in detector.candidates.finditer(text, shift):
                for start, end in detector.confirm(match):
                    yield max(start - shift, 0), end - shift, detector.entity
                deadline.check()
        if names and self._names:
            for piece in self._names.pieces(text):
                yield from ((max(start - shift, 0), end - shift, entity) for start, end, entity in piece)
                deadline.check()

    def _likely(self, text: str) -> list[Detector]:
        """Looking for a few plain strings is many times cheaper than running each pattern."""
        raw = text.encode(errors="replace").lower().translate(_ZEROS)
        # A character for each byte: `in` is far quicker on a string than on bytes.
        folded, packed = raw.decode("latin-1"), raw.translate(None, b" ().-_\n").decode("latin-1")
        return [
            detector
            for detector, hints in self._detectors
            if "0" * detector.digits in packed and any(map(folded.__contains__, hints))
        ]


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Findings that overlap become one. Of two on the same stretch, the earlier in `findings` names it."""
    kept: list[Finding] = []
    for finding in sorted(findings, key=lambda f: (f.start, -f.end)):
        if not kept or finding.start >= kept[-1].end:
            kept.append(finding)
        elif finding.end > (last := kept[-1]).end:
            value = last.value + finding.value[last.end - finding.start :]
            longer = max(last, finding, key=lambda f: f.end - f.start)
            kept[-1] = Finding(last.start, finding.end, longer.entity, value)
    return kept
