"""Turns feedback that has found its trace into scores: the last word counts, once."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from driftline.batches import batched
from driftline.feedback.notes import Keys, Remark
from driftline.feedback.takers import Takers
from driftline.store import Store, feedback, revisions, unreadable
from driftline.store.documents import to_json
from driftline.store.feedback import Match, Word

_PAGE = 2000


class Tally(Struct):
    """A series' traces that have feedback, the sum of their scores, and the number of its last change."""

    scored: int = 0
    total: float = 0.0
    change: int = 0


class Joined(NamedTuple):
    matched: int
    votes: int
    references: int
    last_change: int


def waiting_row(n: int, remark: Remark, read_at: float) -> tuple[int, list[int], float, float, str]:
    keys = [*remark.keys, feedback.KEPT] if remark.given_to else list(remark.keys)
    return n, keys, remark.said_at, read_at, to_json(remark)


def read_waiting(store: Store, numbers: Sequence[int]) -> Iterator[tuple[int, float, Remark | None]]:
    """The number of each, when it was read, and the remark if that can be read."""
    for n, read_at, body in feedback.waiting_among(store, numbers):
        remark = unreadable.decode(store, "feedback", n, body, Remark)
        yield n, read_at, remark if remark and remark.is_sound else None


def join(
    store: Store,
    matches: Sequence[Match],
    keys: Keys,
    takers: Takers,
    waits: Mapping[str, float],
    tallies: dict[str, Tally],
    last_change: int,
) -> Iterator[Joined]:
    """Page by page, inside a transaction. `matches` are in the order in which their feedback came.

    `waits` gives each benchmark's wait. `tallies` are kept up to date.
    """
    grouped = ((n, list(group)) for n, group in groupby(matches, attrgetter("n")))
    for found in map(dict, batched(grouped, _PAGE)):
        page = _Page(store, found, keys, takers, waits, tallies, last_change)
        yield page.join()
        last_change = page.change


class _Page:
    def __init__(
        self,
        store: Store,
        found: Mapping[int, list[Match]],
        keys: Keys,
        takers: Takers,
        waits: Mapping[str, float],
        tallies: dict[str, Tally],
        change: int,
    ) -> None:
        self._store, self._found, self._keys, self._takers = store, found, keys, takers
        self._waits, self._tallies, self.change = waits, tallies, change
        self._remarks = list(read_waiting(store, list(found)))
        seqs = {match.seq for matches in found.values() for match in matches}
        named = {key for _, _, remark in self._remarks if remark for key in remark.keys}
        self._words = {(word.series, word.seq): word for word in feedback.words_on(store, seqs, named)}
        self._stubs = feedback.stubs_among(store, seqs | {seq for _, seq in self._words})
        self._named = {(word.series, word.key): word.seq for word in self._words.values()}
        self._shown = {word.seq: word.trace for word in self._words.values()}
        self._changed: dict[tuple[str, int], Word] = {}
        self._references: list[tuple[str, float, float, str]] = []

    def join(self) -> Joined:
        """Feedback has matched once a benchmark that wants it has it, and is kept until all of them do."""
        moved, kept, matched, votes = [], [], 0, 0
        for n, read_at, remark in self._remarks:
            if remark is None:
                moved.append(n)
                matched += 1
                continue
            scores = self._takers.scores(remark)
            wanting = self._takers.wanting(remark, scores)
            after = self._give(remark, scores, wanting - remark.given_to, self._found[n], read_at)
            if after.given_to == remark.given_to:
                continue
            moved.append(n)
            if not remark.given_to:
                matched += 1
                votes += bool(remark.scores)
            if wanting - after.given_to:
                kept.append(waiting_row(n, after, read_at))
        feedback.put_words(self._store, list(self._changed.values()), self._stubs)
        feedback.remove_waiting(self._store, moved)
        feedback.add_waiting(self._store, kept)
        if self._references:
            revisions.put_references(self._store, self._references)
        return Joined(matched, votes, len(self._references), self.change)

    def _give(
        self, remark: Remark, scores: Mapping[str, float], due: set[str], found: list[Match], read_at: float
    ) -> Remark:
        """To those of the benchmarks `due` in which it has found a trace. Return what is left of it."""
        matches = [match for match in found if self._in_time(match.seq, read_at)]
        if any(self._stubs[match.seq].forgotten for match in matches):
            remark = remark.bare()
        given = set(remark.given_to)
        for match in matches:
            if (stub := self._stubs[match.seq]).benchmark not in due:
                continue
            is_later_turn = match.by == "conversation" and stub.place // feedback.SECOND > remark.said_at
            if is_later_turn and remark.given_to:
                continue
            given.add(stub.benchmark)
            for key, value in scores.items():
                if self._takers.benchmarks[key] == stub.benchmark:
                    self._say(key, value, remark, match, read_at)
            if remark.reference and stub.sample:
                self._references.append((stub.sample, remark.said_at, read_at, to_json(remark.reference)))
        return replace(remark, given_to=frozenset(given))

    def _in_time(self, seq: int, read_at: float) -> bool:
        stub = self._stubs.get(seq)
        return stub is not None and abs(read_at - stub.read_at) <= self._waits.get(stub.benchmark, 0)

    def _say(self, series: str, value: float, remark: Remark, match: Match, read_at: float) -> None:
        key = remark.keys[match.rank]
        # A conversation has more turns by the time that its vote is changed, and still has one vote.
        seq = self._named.get((series, key), match.seq)
        seq = self._named[series, key] = seq if self._in_time(seq, read_at) else match.seq
        old, stub = self._words.get((series, seq)), self._stubs[seq]
        if old and remark.said_at < old.said_at:
            return
        if old:  # an export's later row replaces the earlier by this name
            shown = old.trace
        elif seq in self._shown:
            shown = self._shown[seq]
        elif match.by == "conversation":
            shown = f"{stub.id:016x}"[:12]
        else:
            shown = self._keys.mask(key, remark.masked[match.rank]).decode(errors="replace")
        self._shown[seq] = shown
        comment = "" if stub.forgotten else remark.comment
        if old and old.value == value and comment in ("", old.comment):
            new = old._replace(said_at=remark.said_at)
        else:
            self.change += 1
            new = Word(series, seq, self.change, key, remark.said_at, value, shown, comment)
            tally = self._tallies.setdefault(series, Tally())
            tally.scored += old is None
            tally.total += value - (old.value if old else 0)
            tally.change = self.change
        if new != old:
            self._words[series, seq] = self._changed[series, seq] = new
