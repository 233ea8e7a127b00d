"""Samples, their text and their scores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from driftline.batches import batched, batched_by_size
from driftline.store import pieces, unreadable
from driftline.store.database import Store
from driftline.store.documents import to_json
from driftline.store.facts import SLICES, read_facts
from driftline.traces import Sample, SampleFacts, Trace
from driftline_evaluators import Answer, Score

SCORE = "if(value BETWEEN 0 AND 1, value, NULL), if(value NOT BETWEEN 0 AND 1, 'unreadable', reason)"
"""A score's value and reason. One that no evaluator can have given is unscored."""

_PAGE = 1000
SHORT_AT_ONCE, _PIECES_AT_ONCE = 500, 2000
_TEXTS = "SELECT seq, trace FROM texts"
_Rows = list[tuple[Any, ...]]


class Scored(NamedTuple):
    """One score, with the facts of its sample."""

    seq: int
    value: float | None
    reason: str
    facts: SampleFacts
    stored_at: float


def known_identities(store: Store, identities: list[str]) -> set[str]:
    """It reads the whole column, in 11 ms for a million samples. An index would have to fit in memory."""
    sql = "SELECT identity FROM samples WHERE identity IN (SELECT unnest(?::UUID[]))"
    return {identity.hex for (identity,) in store.rows(sql, identities)} if identities else set()


def last_seq(store: Store) -> int:
    return int(store.rows("SELECT coalesce(max(seq), 0) FROM samples")[0][0])


def counts(store: Store) -> dict[str, int]:
    """The samples that each benchmark still has."""
    return dict(store.rows("SELECT benchmark, count(*) FROM samples GROUP BY benchmark"))


def add_samples(store: Store, samples: Sequence[tuple[int, Sample]], now: float) -> None:
    store.insert("samples", [(seq, s.benchmark, s.identity, now, to_json(s.facts)) for seq, s in samples])
    store.insert_texts("texts", ((seq, to_json(s.trace)) for seq, s in samples if s.trace is not None))


def add_scores(store: Store, scores: Iterable[tuple[int, str, Score]]) -> None:
    store.insert("scores", [(seq, series, score.value, score.reason) for seq, series, score in scores])


def add_answers(store: Store, answers: Iterable[tuple[int, str, Answer]]) -> None:
    store.insert_texts("answers", ((seq, model, to_json(answer)) for seq, model, answer in answers))


def facts_of(store: Store, seqs: list[int]) -> dict[int, SampleFacts]:
    rows = _among(store.rows, "SELECT seq, facts FROM samples", seqs)
    return {seq: read_facts(store, seq, facts) for seq, facts in rows}


def traces_of(store: Store, seqs: list[int]) -> dict[int, Trace]:
    """The redacted traces of those samples that still have their text."""
    return dict(_decoded(store, _among(store.texts, _TEXTS, seqs)))


def each_trace(store: Store, seqs: Sequence[int]) -> Iterator[tuple[int, Trace]]:
    """As `traces_of`, for distinct samples in the order given, and in bounded memory.

    Each query may wait for a write, and may pass over much of the store, so it reads all that fits.
    """
    for page in batched(seqs, SHORT_AT_ONCE):
        stored: dict[int, str] = dict(_among(store.rows, _TEXTS, page))
        sizes = {seq: pieces.count(stored[seq]) for seq in page if seq in stored}
        for batch in batched_by_size(sizes, sizes.__getitem__, _PIECES_AT_ONCE):
            # A long one is read again with its pieces, which go when it is forgotten.
            bodies = {seq: stored[seq] for seq in batch if not sizes[seq]}
            bodies.update(_among(store.texts, _TEXTS, [seq for seq in batch if sizes[seq]]))
            yield from _decoded(store, ((seq, bodies.pop(seq)) for seq in batch if seq in bodies))


def _decoded(store: Store, rows: Iterable[tuple[int, str]]) -> Iterator[tuple[int, Trace]]:
    for seq, body in rows:
        if (trace := unreadable.decode(store, "text", seq, body, Trace)) is None:
            store.rows("DELETE FROM texts WHERE seq = ?", seq)
        else:
            yield seq, trace


def answers_of(store: Store, seqs: list[int]) -> dict[tuple[int, str], Answer]:
    answers = {}
    for seq, model, body in _among(store.texts, "SELECT seq, model, answer FROM answers", seqs):
        if (answer := unreadable.decode(store, "answer", seq, body, Answer)) is None:
            store.rows("DELETE FROM answers WHERE seq = ? AND model = ?", seq, model)
        else:
            answers[seq, model] = answer
    return answers


def latest_scores(
    store: Store, series: str, last: int, limit: int, *, first: int = 0, in_slice: str | None = None
) -> list[Scored]:
    """A series' newest `limit` scores among the samples in [first, last], oldest first."""
    rows: _Rows = []
    reach = max(_PAGE, 2 * limit)
    # Backwards in growing steps, so that older history isn't read.
    while last >= first and len(rows) < limit:
        rows += store.rows(
            f"""SELECT seq, {SCORE}, facts, stored_at FROM scores JOIN samples USING (seq)
               WHERE series = $1 AND seq BETWEEN $2 AND $3
                 AND ($4::VARCHAR IS NULL OR list_contains({SLICES}, $4))
               ORDER BY seq DESC LIMIT $5""",
            series,
            max(first, last - reach + 1),
            last,
            in_slice,
            limit - len(rows),
        )
        last, reach = last - reach, 8 * reach
    return [
        Scored(seq, value, reason, read_facts(store, seq, facts), at)
        for seq, value, reason, facts, at in reversed(rows)
    ]


def _among(query: Callable[..., _Rows], select: str, seqs: list[int]) -> _Rows:
    if not seqs:
        return []
    # The range lets DuckDB skip nearly all of the table.
    return query(f"{select} WHERE seq BETWEEN ? AND ? AND seq IN ?", min(seqs), max(seqs), seqs)
