"""Walks through a benchmark's samples that still have their text."""

from collections.abc import Iterator

import msgspec

from driftline.store.database import Store
from driftline.store.samples import traces_of
from driftline.traces import SampleFacts, Trace

_PAGE = 200


def samples_with_text(
    store: Store, benchmark: str, limit: int, *, newest_first: bool
) -> Iterator[tuple[int, SampleFacts, Trace]]:
    """Text is read a page at a time, so a caller that stops early pays for little."""
    rows = store.rows(
        f"""SELECT seq, facts FROM samples WHERE benchmark = ? AND seq IN (SELECT seq FROM texts)
            ORDER BY seq {"DESC" if newest_first else "ASC"} LIMIT ?""",
        benchmark,
        limit,
    )
    for start in range(0, len(rows), _PAGE):
        page = rows[start : start + _PAGE]
        traces = traces_of(store, [seq for seq, _ in page])
        for seq, facts in page:
            if seq in traces:
                yield seq, msgspec.json.decode(facts, type=SampleFacts), traces[seq]


def with_text(store: Store, seqs: list[int]) -> set[int]:
    """Those of these samples that still have their text."""
    if not seqs:
        return set()
    sql = "SELECT seq FROM texts WHERE seq BETWEEN ? AND ? AND seq IN (SELECT unnest(?))"
    return {seq for (seq,) in store.rows(sql, min(seqs), max(seqs), seqs)}
