"""Candidates for review, as JSON, and what picking and calibration ask of the samples."""

from collections.abc import Collection, Sequence

from driftline.store.database import Store
from driftline.store.facts import WEIGHT, read_facts
from driftline.traces import SampleFacts


def put_candidates(store: Store, benchmark: str, rows: Sequence[tuple[str, int, str, str]]) -> None:
    """Each is its id, its sample, its state and its JSON."""
    if rows:
        with store.transaction():
            sql = "DELETE FROM candidates WHERE benchmark = ? AND id IN (SELECT unnest(?))"
            store.rows(sql, benchmark, [row[0] for row in rows])
            store.insert_texts("candidates", ((benchmark, *row) for row in rows))


def candidates_named(store: Store, benchmark: str, ids: Collection[str]) -> list[str]:
    sql = "SELECT candidate FROM candidates WHERE benchmark = ? AND id IN (SELECT unnest(?::VARCHAR[]))"
    return [body for (body,) in store.texts(sql, benchmark, list(ids))]


def samples_named(store: Store, ids: Collection[str]) -> list[int]:
    """The samples of the candidates with these ids, in any benchmark."""
    sql = "SELECT seq FROM candidates WHERE id IN (SELECT unnest(?::VARCHAR[]))"
    return [seq for (seq,) in store.rows(sql, list(ids))]


def reviewed_benchmarks(store: Store) -> list[str]:
    return [name for (name,) in store.rows("SELECT DISTINCT benchmark FROM candidates")]


def candidate_states(store: Store, benchmark: str) -> dict[str, str]:
    """By id."""
    return dict(store.rows("SELECT id, state FROM candidates WHERE benchmark = ?", benchmark))


def delete_candidate(store: Store, benchmark: str, id: str) -> None:
    store.rows("DELETE FROM candidates WHERE benchmark = ? AND id = ?", benchmark, id)


def draw(store: Store, benchmark: str, limit: int) -> dict[int, SampleFacts]:
    """Samples that have their text, by their keyed hash: a fair draw from the whole retention period."""
    rows = store.rows(
        """SELECT seq, facts FROM samples WHERE benchmark = ? AND seq IN (SELECT seq FROM texts)
           ORDER BY identity LIMIT ?""",
        benchmark,
        limit,
    )
    return {seq: read_facts(store, seq, facts) for seq, facts in rows}


def newest_facts(store: Store, benchmark: str, limit: int) -> list[SampleFacts]:
    sql = "SELECT seq, facts FROM samples WHERE benchmark = ? ORDER BY seq DESC LIMIT ?"
    return [read_facts(store, seq, facts) for seq, facts in store.rows(sql, benchmark, limit)]


def values_of(store: Store, seqs: list[int], series: list[str]) -> list[tuple[int, str, float]]:
    """The scores that these samples have in these series."""
    return store.rows(
        """SELECT seq, series, value FROM scores WHERE value IS NOT NULL
           AND seq IN (SELECT unnest(?::BIGINT[])) AND series IN (SELECT unnest(?::VARCHAR[]))""",
        seqs,
        series,
    )


def weighted_scores(store: Store, series: str, without: list[int]) -> list[tuple[float, float]]:
    """Each stored score of a series, with the number of traces that its sample stands for."""
    return store.rows(
        f"""SELECT value, {WEIGHT} FROM scores JOIN samples USING (seq)
           WHERE series = ? AND value IS NOT NULL AND seq NOT IN (SELECT unnest(?::BIGINT[]))""",
        series,
        without,
    )
