"""The wording that a set of prompts shares, found through runs of three tokens.

A set of prompts is an integer with one bit for each, so that comparing two sets is one operation.
"""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from heapq import nlargest
from typing import NamedTuple

FEWEST_PROMPTS = 5
"""Wording in fewer distinct prompts than this is somebody's text, and no template."""

START, END, NUMBER = "\x02", "\x03", "0"

_COMPARED = 300  # sets
_LONG_TEXT = 300  # tokens
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han: a token each
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+|\n\s*|[^\s\x02\x03]")
_DATES = frozenset(
    re.findall(
        r"\w+",
        "January February March April May June July August September October November December "
        "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec AM PM Mon Tue Wed Thu Fri Sat Sun "
        "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    )
)


class Prompt(NamedTuple):
    system: str
    user: str


class Run(NamedTuple):
    """Shared tokens in a row, and how many words they add to the runs before.

    `tokens` and `own` leave out what a wider set shares too, except for the message's start and end.
    """

    system: bool
    tokens: list[str]
    words: float
    own: float


def tokens_of(text: str) -> list[str]:
    """Numbers and dates are all alike, since even those that one file repeats will change."""
    found = [
        (NUMBER if t in _DATES else t)
        if t.isalpha()
        else "\n"
        if t[0] == "\n"
        else NUMBER
        if t.isalnum()
        else t
        for t in _TOKEN.findall(text.strip())
    ]
    return [START, START, *found, END, END]


def words_in(tokens: Sequence[str]) -> float:
    """A lone letter, such as an option's, is no word. A character of an unspaced script is half of one."""
    return sum(1 if len(t) > 1 else 0.5 if t >= "\u0e00" else 0 for t in tokens if t.isalpha())


def members(prompts: int) -> Iterator[int]:
    while prompts:
        lowest = prompts & -prompts
        yield lowest.bit_length() - 1
        prompts ^= lowest


def _triples(tokens: Sequence[str], system: bool) -> list[int]:
    return [hash(triple) ^ system for triple in zip(tokens, tokens[1:], tokens[2:], strict=False)]


class Corpus:
    def __init__(self, prompts: Sequence[Prompt]) -> None:
        self.prompts, self.everything = prompts, (1 << len(prompts)) - 1
        triples = []
        at_edges: set[int] = set()
        for prompt in prompts:
            system, user = _triples(tokens_of(prompt.system), True), _triples(tokens_of(prompt.user), False)
            triples.append(array("q", {*system, *user}))
            at_edges.update(system[:2], system[-2:], user[:2], user[-2:])
        counts: Counter[int] = Counter()
        for held in triples:
            counts.update(held)
        self._holders = {triple: 0 for triple, count in counts.items() if count >= FEWEST_PROMPTS}
        for index, held in enumerate(triples):
            bit = 1 << index
            for triple in self._holders.keys() & held:
                self._holders[triple] |= bit
        passages = _passages(Counter(self._holders.values()), {self._holders.get(t, 0) for t in at_edges})
        self._holders = {triple: held for triple, held in self._holders.items() if held not in passages}
        self.sets = Counter(self._holders.values())
        """Each set of prompts that some triples have to themselves, and how many triples do."""
        self._in_all = lru_cache(maxsize=4096)(self._is_in_all)
        self._read = lru_cache(maxsize=512)(self._tokens_and_holders)

    def runs(self, prompts: int, wider: int = 0) -> list[Run]:
        """What all of `prompts` share, in the order of the first of them."""
        found: list[Run] = []
        seen: set[tuple[str, ...]] = set()
        for system, text in zip((True, False), self.prompts[next(members(prompts))], strict=True):
            tokens, holders = self._read(text, system)
            inherited = {i for start, stop in _shared(holders, wider) for i in range(start, stop)}
            for start, stop in _shared(holders, prompts):
                # The variable text may repeat a phrase, and says nothing new by that.
                triples = {i: tuple(tokens[i : i + 3]) for i in range(start, stop - 2)}
                new = {i + n for i, triple in triples.items() if triple not in seen for n in range(3)}
                seen.update(triples.values())
                kept = [
                    tokens[i] for i in range(start, stop) if i not in inherited or tokens[i] in (START, END)
                ]
                words = [tokens[i] for i in new]
                own = [tokens[i] for i in new - inherited if not self._in_all(tokens[i], wider)]
                found.append(Run(system, kept, words_in(words), words_in(own)))
        return found

    def pieces(self, text: str, system: bool, prompts: int) -> list[str | None]:
        """`text` as the wording that `prompts` share, spelled as it stands, and None for each gap."""
        text = text.strip()
        tokens, holders = self._read(text, system)
        fixed = {i for start, stop in _shared(holders, prompts) for i in range(start, stop)}
        spans: list[tuple[int, int] | None] = []
        for i, match in enumerate(_TOKEN.finditer(text), 2):
            last = spans[-1] if spans else None
            if i not in fixed or tokens[i] == NUMBER:
                if last or not spans:
                    spans.append(None)
            elif last:
                spans[-1] = last[0], match.end()
            else:
                spans.append(match.span())
        return [span and text[span[0] : span[1]] for span in spans]

    def _is_in_all(self, word: str, prompts: int) -> bool:
        """Finds a word that stands between two variables, and so in no shared triple."""
        texts = (self.prompts[index] for index in members(prompts))
        return (
            bool(prompts) and len(word) > 3 and all(word in system or word in user for system, user in texts)
        )

    def _tokens_and_holders(self, text: str, system: bool) -> tuple[list[str], list[int]]:
        tokens = tokens_of(text)
        return tokens, [self._holders.get(triple, 0) for triple in _triples(tokens, system)]


def _passages(sets: Counter[int], at_edges: set[int]) -> set[int]:
    """The sets of prompts that quote one retrieved passage.

    Templates exclude each other, and mostly start or end a message. Passages come in any mix and place.
    """

    def cross(a: int, b: int) -> bool:
        return all(0.03 < (a & b).bit_count() / either.bit_count() < 0.9 for either in (a, b))

    def floats(a: int) -> bool:
        return not any((a & edge).bit_count() >= 0.9 * (a | edge).bit_count() for edge in edges)

    edges = nlargest(_COMPARED, at_edges, key=lambda s: (s.bit_count(), s))
    heavy = list(filter(floats, nlargest(_COMPARED, sets, key=lambda s: (sets[s] * s.bit_count(), s))))
    long = [s for s in heavy if sets[s] >= 4]
    found = set()
    for candidate in heavy:
        mixed = [candidate]
        for other in long:
            if len(mixed) < 4 and all(cross(other, s) for s in mixed):
                mixed.append(other)
        if len(mixed) == 4:
            found.add(candidate)
    return found


def _shared(holders: Sequence[int], prompts: int) -> list[tuple[int, int]]:
    """The ranges of tokens that lie in a triple which all of `prompts` hold."""
    ranges: list[tuple[int, int]] = []
    for i, held in enumerate(holders if prompts else ()):
        if held and held & prompts == prompts:
            ranges.append((ranges.pop()[0] if ranges and ranges[-1][1] >= i else i, i + 3))
    if len(holders) < _LONG_TEXT:
        return ranges
    # Long texts all share common phrases, which other prompts have too.
    return [
        (start, stop)
        for start, stop in ranges
        if start == 0 or stop > len(holders) + 1 or stop - start > 8 or prompts in holders[start : stop - 2]
    ]
