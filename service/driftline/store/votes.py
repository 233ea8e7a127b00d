"""A feedback series in the order of its traces, and how many traces lie between its votes."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from driftline.store.database import Store
from driftline.store.feedback import ONE_IN, SECOND
from driftline.store.samples import Scored
from driftline.store.series import with_facts
from driftline.traces import SampleFacts

NEWEST = 15_000
"""So many of a series' newest votes are read, and about as many of the older ones."""

_SCORED = "seq, value, comment, trace, place, slices, facets, read_at"
_SOUND = f"value BETWEEN 0 AND 1 AND isfinite(said_at) AND place BETWEEN 0 AND {10**11 * SECOND}"
_BETWEEN = f"""series = $1 AND place >= $2 AND place < $3 AND {_SOUND}
               AND ($4::VARCHAR IS NULL OR contains(slices, to_json($4::VARCHAR)::VARCHAR))"""


class Share(NamedTuple):
    """The traces that are read: all from the place `whole_from` on, and one in `every` before it."""

    whole_from: int = 0
    every: int = 1

    @property
    def sql(self) -> str:
        return f"(place >= {self.whole_from:d} OR id // {ONE_IN} % {self.every:d} = 0)"


def share_to_read(store: Store, series: str) -> Share:
    (size,) = store.rows("SELECT count(*) FROM feedback_scores WHERE series = ?", series)[0]
    if size <= 2 * NEWEST:
        return Share()
    sql = (
        "SELECT min(place) FROM (SELECT place FROM feedback_scores WHERE series = ? ORDER BY 1 DESC LIMIT ?)"
    )
    return Share(store.rows(sql, series, NEWEST)[0][0], size // NEWEST)


def votes_of(store: Store, series: str, share: Share) -> list[tuple[int, float, float, float, str]]:
    """Each one's place, value, time, its trace's time of reading, and its slices in JSON."""
    sql = f"""SELECT place, value, said_at, read_at, slices FROM feedback_scores
              WHERE series = ? AND {_SOUND} AND {share.sql} ORDER BY place"""
    return store.rows(sql, series)


def traces_up_to(
    store: Store, benchmark: str, bounds: Sequence[int], share: Share
) -> list[tuple[str | None, int, int]]:
    """By slice, and under None for all: each bound, and the traces after the bound before it and up to it."""
    return store.rows(
        f"""WITH counted AS MATERIALIZED (
                SELECT slices, entry.key AS bound, entry.value * weight AS n FROM (
                    SELECT slices, weight, unnest(map_entries(histogram(place, $2::BIGINT[]))) AS entry
                    FROM feedback_traces WHERE benchmark = $1 AND {share.sql} GROUP BY slices, weight)
                WHERE entry.value > 0)
            SELECT NULL, bound, sum(n) FROM counted GROUP BY bound UNION ALL
            SELECT name, bound, sum(n)
            FROM (SELECT unnest(TRY(from_json(slices, '["VARCHAR"]'))) AS name, bound, n FROM counted)
            WHERE name IS NOT NULL GROUP BY name, bound""",
        benchmark,
        list(bounds),
    )


def scores_between(
    store: Store, series: str, first: int, end: int, limit: int, in_slice: str | None, *, newest: bool
) -> list[Scored]:
    """The oldest or `newest` `limit` at the places in [first, end), oldest first."""
    order = "DESC" if newest else "ASC"
    sql = f"SELECT {_SCORED} FROM feedback_scores WHERE {_BETWEEN} ORDER BY place {order} LIMIT $5"
    rows = store.rows(sql, series, first, end, in_slice, limit)
    return [_scored(*row) for row in (rows[::-1] if newest else rows)]


def voted_samples(
    store: Store, series: str, first: int, end: int, limit: int, in_slice: str | None
) -> list[Scored]:
    """The newest `limit` samples with a vote at the places in [first, end), less a canary's extra."""
    sql = f"""SELECT samples.seq, value FROM samples JOIN (
                  SELECT sample, value FROM feedback_scores WHERE {_BETWEEN} AND sample IS NOT NULL
                  ORDER BY place DESC LIMIT $5) ON identity = sample"""
    if not (values := dict(store.rows(sql, series, first, end, in_slice, limit))):
        return []
    sql = "SELECT seq, facts, stored_at FROM samples WHERE seq BETWEEN ? AND ? AND seq IN ? ORDER BY seq"
    rows = store.rows(sql, min(values), max(values), list(values))
    return [one._replace(value=values[one.seq]) for one in with_facts(store, rows) if not one.facts.extra]


def last_change(store: Store) -> int:
    return int(store.rows("SELECT coalesce(max(change), 0) FROM feedback_scores")[0][0])


def changed_scores(
    store: Store, series: list[str], after: int, last: int, limit: int
) -> list[tuple[int, str, Scored]]:
    """The first scores whose last change is in (after, last], each with that number and its series.

    A sampled trace has its sample's id, whichever id the feedback named it by.
    """
    rows = store.rows(
        f"""WITH page AS MATERIALIZED (
                SELECT change, series, {_SCORED}, sample FROM feedback_scores
                WHERE change > ? AND change <= ? AND series IN ? AND {_SOUND} ORDER BY change LIMIT ?)
            SELECT page.* EXCLUDE (sample) REPLACE (coalesce(TRY(facts ->> 'trace_id'), trace) AS trace)
            FROM page LEFT JOIN (FROM samples WHERE identity IN (SELECT sample FROM page))
                      ON identity = sample
            ORDER BY change""",
        after,
        last,
        series,
        limit,
    )
    return [(change, key, _scored(*row)) for change, key, *row in rows]


def sample_near(store: Store, benchmark: str, place: int) -> int:
    """The number of the last stored sample up to that place, or 0."""
    sql = """SELECT coalesce(max(seq), 0) FROM samples WHERE identity IN (
                 SELECT sample FROM feedback_traces WHERE benchmark = ? AND place <= ? AND sample IS NOT NULL
                 ORDER BY place DESC LIMIT 20)"""
    return int(store.rows(sql, benchmark, place)[0][0])


def slices_in(body: str) -> tuple[str, ...]:
    try:
        return msgspec.json.decode(body, type=tuple[str, ...])
    except msgspec.DecodeError:
        return ()


def _scored(
    seq: int, value: float, comment: str, trace: str, place: int, slices: str, facets: str, read_at: float
) -> Scored:
    facts = SampleFacts(trace, time=float(place // SECOND), slices=slices_in(slices), facets=_facets(facets))
    return Scored(seq, value, comment, facts, read_at)


def _facets(body: str) -> dict[str, str]:
    try:
        return msgspec.json.decode(body, type=dict[str, str])
    except msgspec.DecodeError:
        return {}
