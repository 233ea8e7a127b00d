"""Finds personal data and secrets in a text."""

import re
import secrets
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import translate
from hashlib import sha256
from itertools import chain
from operator import attrgetter

import regex
from cachetools import LRUCache
from msgspec import Struct, structs

from driftline.config import PrivacyConfig
from driftline.privacy import addresses, cards, credentials, fields, keys, phones, presidio, spelling
from driftline.privacy.detector import Asked, Detector, Text, Words
from driftline.privacy.names import Names
from driftline.privacy.standins import MARKER, is_stand_in

PATTERN_TIMEOUT_S = 1.0
TRACE_TIMEOUT_S = 10.0
REMEMBERED_BYTES = 4 * 2**20

# Too short for any of the built-in entities: most keys, keywords and counts are.
_SLIGHT = re.compile(r"[A-Za-z_]{0,17}|[0-9]{1,6}|[^@]{0,5}")
_FIGURE = re.compile(r"(?!0[0-9]|89)-?[0-9]{1,11}(?:\.[0-9]{1,20})?")
# A short text with an id or a time in it seldom comes again.
_SHORT, _UNIQUE = 200, re.compile(r"[0-9]{3}")
_BETWEEN_DIGITS = b" ()./-_\t\r\n\f\v"

Place = tuple[int, int, str]
"""The start, the end and the entity of a finding."""


class Finding(Struct, frozen=True, gc=False):
    """`start` and `end` are places in the text as given; `value` is what stands there, plainly spelled."""

    start: int
    end: int
    entity: str
    value: str


class Deadline:
    """What one trace may spend: time, and questions to Presidio.

    It is the thread's own CPU time, so that a busy machine drops no text. Loading Presidio doesn't count.
    """

    def __init__(self) -> None:
        self.asked: Asked = {}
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
            *(addresses.EMAIL, addresses.SPELLED_EMAIL, addresses.IBAN, cards.CARD, cards.SSN),
            *(cards.ACCOUNT, addresses.IPV4, addresses.IPV6, phones.detector(config.phone_regions)),
            phones.IN_LINK,
        )
        self._detectors = [
            (detector, "0" * detector.digits) for detector in detectors if detector.entity in self.entities
        ]
        self._words = Words(fields.WORDS.union(*(detector.words for detector in detectors)))
        self._patterns = [(name, regex.compile(p)) for name, own in config.patterns.items() for p in own]
        wildcards = (translate(re.sub(r"[\[?]", r"[\g<0>]", entry)) for entry in config.allow)
        self._allowed = re.compile("|".join(wildcards), re.IGNORECASE) if config.allow else None
        self._names = Names(config.names) if config.names else None
        # A system prompt or a document comes again and again. Only its keyed hash and places are kept.
        self._seen: LRUCache[bytes, list[list[Place]]] = LRUCache(
            REMEMBERED_BYTES, lambda found: 400 + 140 * sum(map(len, found))
        )
        self._salt, self._lock = secrets.token_bytes(16), threading.Lock()

    def entities_in(self, text: str) -> frozenset[str]:
        """The kinds of personal data in the text. Driftline's own stand-ins are none."""
        return frozenset(f.entity for f in self.find(text) if not is_stand_in(f.entity, f.value))

    def has_stand_in(self, text: str) -> bool:
        return any(is_stand_in(f.entity, f.value) for f in self.find(text)) or bool(MARKER.search(text))

    def find(
        self, text: str, key: str = "", *, names: bool = True, deadline: Deadline | None = None
    ) -> list[Finding]:
        """Findings in order and without overlap. `key` is the name under which the text was stored."""
        names = names and bool(self._names)
        key = key if key and keys.is_telling(key) else ""
        if not (key or names or self._patterns) and (_SLIGHT.fullmatch(text) or _FIGURE.fullmatch(text)):
            return []
        hashed = places = None
        if names or len(text) >= _SHORT or not _UNIQUE.search(text):
            hashed = sha256(self._salt + f"{names}{key!r}{text}".encode(errors="surrogatepass")).digest()
            with self._lock:
                places = self._seen.get(hashed)
        if places is not None and not any(places):
            return []
        escaped = spelling.unescaped(text)
        decoded = spelling.decoded(escaped)
        form = spelling.as_form(decoded)
        joined = spelling.rejoined(decoded) if places is None or places[-1] else decoded
        if places is None:
            deadline = deadline or Deadline()
            places = [
                self._places(form.text, key, False, deadline) if form is not decoded else [],
                self._places(decoded.text, key, names, deadline),
                # A password may hold what looks like an escape.
                list(self._only(credentials.DETECTORS, escaped.text, deadline))
                if escaped is not decoded
                else [],
                self._split(joined, text, deadline) if joined is not decoded else [],
            ]
            if hashed:
                with self._lock, suppress(ValueError):  # too many findings to be kept
                    self._seen[hashed] = places
        if not any(places):
            return []
        spellings = form, decoded, escaped, joined
        found = [self._findings(*pair) for pair in zip(spellings, places, strict=True) if pair[1]]
        return found[0] if len(found) == 1 else merged(chain(*found))

    def _findings(self, spelled: spelling.Spelling, places: list[Place]) -> list[Finding]:
        text = spelled.text
        found = merged(
            Finding(start, end, entity, text[start:end])
            for start, end, entity in places
            if not (self._allowed and self._allowed.match(text[start:end]))
        )
        if spelled.is_original:
            return found
        return [Finding(spelled.original(f.start), spelled.original(f.end), f.entity, f.value) for f in found]

    def _places(self, text: str, key: str, names: bool, deadline: Deadline) -> list[Place]:
        found = self._search(text, key, names, deadline)
        return [place for place in found if place[0] < place[1] and place[2] in self.entities]

    def _search(self, plain: str, key: str, names: bool, deadline: Deadline) -> Iterator[Place]:
        for name, pattern in self._patterns:
            for own in pattern.finditer(plain, timeout=PATTERN_TIMEOUT_S):
                yield *own.span("value" if own.groupdict().get("value") else 0), name
        if key and (entity := keys.secret_under(key, plain)):
            yield 0, len(plain), entity
        lead = key and keys.as_lead(key)
        text, shift = Text(lead + plain, deadline.asked, self._words), len(lead)
        for start, end, entity in self._built_in(text):
            yield start - shift if start > shift else 0, end - shift, entity
        deadline.check()
        if names and self._names:
            for piece in self._names.pieces(text.plain):
                yield from ((max(start - shift, 0), end - shift, entity) for start, end, entity in piece)
                deadline.check()

    def _built_in(self, text: Text) -> Iterator[Place]:
        named = {
            (start, end): keys.entity_under(key, text.plain[start:end])
            for start, end, key in fields.fields(text)
        }
        for detector in self._likely(text):
            for span in detector.search(text):
                if named.get(span) != "":
                    yield span[0], span[1], detector.entity
        yield from ((start, end, entity) for (start, end), entity in named.items() if entity)

    def _split(self, joined: spelling.Spelling, given: str, deadline: Deadline) -> list[Place]:
        """What is whole only once it is joined. A line may end in `=` for many reasons, as a key's does."""
        found: Iterable[Place] = self._only([addresses.EMAIL], joined.text, deadline)
        if spelling.is_quoted_printable(given):
            found = self._places(joined.text, "", False, deadline)
        at = joined.original
        return [
            (start, end, entity)
            for start, end, entity in found
            if at(end - 1) - at(start) >= end - start and not self._is_whole(given[at(start) : at(end)])
        ]

    def _is_whole(self, split: str) -> bool:
        """Whether it is an address that stands beside a label or a sentence, or one that is allowed."""
        address, is_beside_a_word = spelling.whole_address_in(split) or ("", False)
        return is_beside_a_word or bool(address and self._allowed and self._allowed.match(address))

    def _only(self, detectors: Iterable[Detector], plain: str, deadline: Deadline) -> Iterator[Place]:
        text = Text(plain, deadline.asked, self._words)
        for detector in detectors:
            if detector.entity in self.entities:
                yield from ((start, end, detector.entity) for start, end in detector.search(text))
                deadline.check()

    def _likely(self, text: Text) -> list[Detector]:
        """Looking for a few plain strings is many times cheaper than running each pattern."""
        packed = text.folded.encode().translate(None, _BETWEEN_DIGITS).decode()
        holds, words = text.folded.__contains__, text.words
        return [
            detector
            for detector, digits in self._detectors
            if (
                words and not detector.words.isdisjoint(words)
                if detector.words
                else digits in packed and any(map(holds, detector.hints))
            )
        ]


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Findings that overlap become one. Of two on the same stretch, the earlier in `findings` names it."""
    kept: list[Finding] = []
    tails: dict[int, list[str]] = {}  # joined last, since a long chain would be copied at each link
    longest_first = sorted(findings, key=attrgetter("end"), reverse=True)
    for finding in sorted(longest_first, key=attrgetter("start")):
        if not kept or finding.start >= kept[-1].end:
            kept.append(finding)
        elif finding.end > (last := kept[-1]).end:
            tails.setdefault(len(kept) - 1, []).append(finding.value[last.end - finding.start :])
            longer = max(last, finding, key=lambda f: f.end - f.start)
            kept[-1] = Finding(last.start, finding.end, longer.entity, last.value)
    for number, tail in tails.items():
        kept[number] = structs.replace(kept[number], value=kept[number].value + "".join(tail))
    return kept
