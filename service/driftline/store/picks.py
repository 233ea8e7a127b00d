"""Walks through a benchmark's samples that still have their text."""

from collections.abc import Iterator

from driftline.batches import batched
from driftline.store.database import Store
from driftline.store.samples import SHORT_AT_ONCE, each_trace, facts_of
from driftline.traces import SampleFacts, Trace


def samples_with_text(
    store: Store, benchmark: str, limit: int, *, newest_first: bool, after: int = 0
) -> Iterator[tuple[int, SampleFacts, Trace]]:
    """Text is read a page at a time, so a caller that stops early pays for little."""
    rows = store.rows(
        f"""SELECT seq FROM samples
            WHERE benchmark = $1 AND seq > $3 AND seq IN (SELECT seq FROM texts WHERE seq > $3)
            ORDER BY seq {"DESC" if newest_first else "ASC"} LIMIT $2""",
        benchmark,
        limit,
        after,
    )
    for page in batched((seq for (seq,) in rows), SHORT_AT_ONCE):
        facts = facts_of(store, page)
        yield from ((seq, facts[seq], trace) for seq, trace in each_trace(store, page) if seq in facts)


def before_newest(store: Store, benchmark: str, count: int) -> int:
    """The sample after which a benchmark's newest `count` come, or 0."""
    sql = "SELECT seq FROM samples WHERE benchmark = ? ORDER BY seq DESC LIMIT 1 OFFSET ?"
    return next((int(seq) for (seq,) in store.rows(sql, benchmark, count)), 0)


def seqs_with_text(store: Store, benchmark: str, limit: int, among: list[int] | None = None) -> list[int]:
    """The newest samples that still have their text."""
    only, chosen = ("", ()) if among is None else ("AND seq IN ?", (among,))
    sql = f"""SELECT seq FROM samples WHERE benchmark = ? AND seq IN (SELECT seq FROM texts) {only}
              ORDER BY seq DESC LIMIT ?"""
    return [seq for (seq,) in store.rows(sql, benchmark, *chosen, limit)]


def with_text(store: Store, seqs: list[int]) -> set[int]:
    """Those of these samples that still have their text."""
    if not seqs:
        return set()
    sql = "SELECT seq FROM texts WHERE seq BETWEEN ? AND ? AND seq IN ?"
    return {seq for (seq,) in store.rows(sql, min(seqs), max(seqs), seqs)}
