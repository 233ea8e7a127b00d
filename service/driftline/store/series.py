"""A benchmark's samples and scores in order, as its detectors read them."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from driftline.store.database import Store
from driftline.store.facts import read_facts
from driftline.store.samples import SCORE, Scored

PAGE = 2000
_seq = attrgetter("seq")

_SAMPLES = (
    "SELECT seq, facts, stored_at FROM samples WHERE benchmark = ? AND seq BETWEEN ? AND ? ORDER BY seq"
)


class Page(NamedTuple):
    """All of a benchmark up to the sample `last`: its samples, with no value, and scores by series."""

    last: int
    samples: list[Scored]
    scores: dict[str, list[Scored]]

    def parts(self, size: int) -> Iterator["Page"]:
        """At least one, each of at most `size` samples."""
        after = -1
        for start in range(0, max(1, len(self.samples)), size):
            samples = self.samples[start : start + size]
            last = samples[-1].seq if start + size < len(self.samples) else self.last
            yield Page(last, samples, {key: _between(own, after, last) for key, own in self.scores.items()})
            after = last


def _between(scores: list[Scored], after: int, last: int) -> list[Scored]:
    return scores[bisect_right(scores, after, key=_seq) : bisect_right(scores, last, key=_seq)]


def next_page(
    store: Store, benchmark: str, series: Sequence[str], after: int, last: int, size: int = PAGE
) -> Page:
    """The first of the samples in (after, last]. Other benchmarks' samples don't count towards its size."""
    rows = store.rows(f"{_SAMPLES} LIMIT ?", benchmark, after + 1, last, size)
    samples = {sample.seq: sample for sample in with_facts(store, rows)}
    scores: dict[str, list[Scored]] = {key: [] for key in series}
    if rows and series:
        sql = (
            f"SELECT seq, series, {SCORE} FROM scores WHERE seq BETWEEN ? AND ? AND series IN ? ORDER BY seq"
        )
        for seq, key, value, reason in store.rows(sql, rows[0][0], rows[-1][0], list(scores)):
            if sample := samples.get(seq):
                scores[key].append(Scored(seq, value, reason, sample.facts, sample.stored_at))
    return Page(rows[-1][0] if len(rows) == size else last, list(samples.values()), scores)


def latest_samples(store: Store, benchmark: str, first: int, last: int, limit: int) -> list[Scored]:
    """The newest `limit` of the samples in [first, last], oldest first and with no value."""
    return with_facts(store, store.rows(f"{_SAMPLES} DESC LIMIT ?", benchmark, first, last, limit)[::-1])


def with_facts(store: Store, rows: list[tuple[int, str, float]]) -> list[Scored]:
    """From each sample's `seq`, `facts` and `stored_at`."""
    return [Scored(seq, None, "", read_facts(store, seq, facts), stored_at) for seq, facts, stored_at in rows]


def highest_incident(store: Store) -> int:
    """The number of the newest that is stored or set aside."""
    sql = """SELECT max(key[2:]::BIGINT)
             FROM (SELECT kind, key FROM states UNION ALL SELECT kind, key FROM set_aside)
             WHERE kind = 'incident' AND key SIMILAR TO 'i[0-9]{1,14}'"""
    return store.rows(sql)[0][0] or 0
