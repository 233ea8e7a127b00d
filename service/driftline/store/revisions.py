"""Late references, and the scores that they replace."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from driftline.store.database import Store
from driftline.store.facts import read_facts
from driftline.store.samples import SCORE, Scored, add_scores, facts_of
from driftline.traces.sample import without_quotes
from driftline_evaluators import Score

_PAGE = 5000


class Due(NamedTuple):
    seq: int
    benchmark: str
    sample: str


class Revision(NamedTuple):
    """A score that took the place of `old`."""

    old: Score
    new: Scored


def put_references(store: Store, rows: Sequence[tuple[str, float, float, str]]) -> None:
    """Each is its sample, when it was said and read, and its JSON. The last word on a sample stands."""
    sql = "SELECT sample::VARCHAR, said_at FROM late_references WHERE sample IN ?::UUID[]"
    said: dict[str, float] = dict(store.rows(sql, [row[0] for row in rows]))
    latest = {}
    for sample, said_at, read_at, body in rows:
        if said_at >= said.get(sample, said_at):
            said[sample], latest[sample] = said_at, (sample, said_at, read_at, True, body)
    store.rows("DELETE FROM late_references WHERE sample IN ?::UUID[]", list(latest))
    store.insert_texts("late_references", latest.values())


def count_due(store: Store) -> int:
    return int(store.rows("SELECT count(*) FROM late_references WHERE due")[0][0])


def due_references(store: Store, limit: int) -> list[Due]:
    """Those whose sample is stored, and has no model call still to make, which may have read it already."""
    rows = store.rows(
        """SELECT seq, benchmark, sample::VARCHAR FROM late_references JOIN samples ON sample = identity
           WHERE due AND seq NOT IN (SELECT seq FROM jobs) ORDER BY seq LIMIT ?""",
        limit,
    )
    return [Due(*row) for row in rows]


def take_references(store: Store, samples: list[str]) -> dict[str, str]:
    """The JSON of each, which the table then holds no longer."""
    among = "WHERE sample IN ?::UUID[]"
    bodies = dict(store.texts(f"SELECT sample::VARCHAR, reference FROM late_references {among}", samples))
    store.rows(f"UPDATE late_references SET due = false, reference = 'null' {among}", samples)
    return bodies


def expire_references(store: Store, before: float) -> int:
    """Return how many still held their text."""
    return sum(
        due for (due,) in store.rows("DELETE FROM late_references WHERE read_at < ? RETURNING due", before)
    )


def lacking_reference(store: Store, seqs: list[int]) -> set[tuple[int, str]]:
    """Each sample and series whose score lacks a reference, or did when it was first stored."""
    among = f"seq BETWEEN {min(seqs):d} AND {max(seqs):d} AND seq IN $1"
    return set(
        store.rows(
            f"""SELECT seq, series FROM scores WHERE {among} AND value IS NULL AND reason = 'no_reference'
                UNION SELECT seq, series FROM revisions WHERE {among}""",
            seqs,
        )
    )


def replace_texts(store: Store, rows: Iterable[tuple[int, str]]) -> None:
    sql = "UPDATE texts SET trace = body FROM (SELECT unnest(?) AS s, unnest(?) AS body) WHERE seq = s"
    store.update_texts(sql, rows)


def last_number(store: Store) -> int:
    return int(store.rows("SELECT coalesce(max(n), 0) FROM revisions")[0][0])


def revise_scores(store: Store, scores: Sequence[tuple[int, str, Score]], last: int) -> int:
    """Store scores, each in the place of any that its sample has in that series. Those that differ become
    the revisions after number `last`. Return the number of the last."""
    if not scores:
        return last
    seqs = [seq for seq, _, _ in scores]
    rows = store.rows(
        """DELETE FROM scores WHERE seq BETWEEN ? AND ? AND (seq, series) IN (SELECT unnest(?), unnest(?))
           RETURNING seq, series, value, reason""",
        min(seqs),
        max(seqs),
        seqs,
        [series for _, series, _ in scores],
    )
    old = {(seq, series): without_quotes(Score(value, reason)) for seq, series, value, reason in rows}
    add_scores(store, scores)
    changed = [
        (seq, series, was.value, was.reason, new.value, new.reason)
        for seq, series, score in scores
        if (was := old.get((seq, series))) is not None and was != (new := without_quotes(score))
    ]
    store.insert("revisions", [(n, *row) for n, row in enumerate(changed, last + 1)])
    return last + len(changed)


def revisions_between(
    store: Store, series: str, after: int, last: int, read_up_to: int
) -> Iterator[Revision]:
    """A series' revisions in (after, last] of the samples up to `read_up_to`. A page is in their order."""
    sql = """SELECT seq, n, old_value, old_reason, value, reason, stored_at
             FROM revisions JOIN samples USING (seq)
             WHERE series = ? AND n > ? AND n <= ? AND seq <= ? AND coalesce(value, 0) BETWEEN 0 AND 1
             ORDER BY n LIMIT ?"""
    while read_up_to and (rows := store.rows(sql, series, after, last, read_up_to, _PAGE)):
        after, facts = rows[-1][1], facts_of(store, [row[0] for row in rows])
        for seq, _, old_value, old_reason, value, reason, stored_at in sorted(rows):
            if seq in facts:
                yield Revision(
                    Score(old_value, old_reason), Scored(seq, value, reason, facts[seq], stored_at)
                )


def revised_scores(
    store: Store, series: list[str], after: int, last: int, limit: int
) -> list[tuple[int, str, Scored]]:
    """The first scores whose last revision is in (after, last], each with that number and its series."""
    rows = store.rows(
        f"""SELECT n, series, seq, {SCORE}, facts, stored_at FROM (
                SELECT max(n) AS n, series, seq FROM revisions WHERE n > ? AND series IN ? GROUP BY ALL)
            JOIN scores USING (seq, series) JOIN samples USING (seq) WHERE n <= ? ORDER BY n LIMIT ?""",
        after,
        series,
        last,
        limit,
    )
    return [
        (n, key, Scored(seq, value, reason, read_facts(store, seq, facts), at))
        for n, key, seq, value, reason, facts, at in rows
    ]
