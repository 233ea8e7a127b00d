"""What the pages read. Each query takes a bounded range of samples, since writers wait while it runs."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from driftline.store import cells
from driftline.store.database import Store
from driftline.store.documents import to_json
from driftline.store.facts import SLICES, WEIGHT, read_facts
from driftline.traces import SampleFacts
from driftline_evaluators import Score

Result = Literal["failed", "passed", "unscored"]

_RESULTS: dict[Result, str] = {"failed": "value < 1", "passed": "value = 1", "unscored": "value IS NULL"}
_FIRST_RANGE, _WIDEST_RANGE = 20_000, 250_000


class Search(NamedTuple):
    """A sample has a `result` when any of `series` gave it one. `model` is the name in its trace.

    A `trace_id` is whole, unless it is `cut`. No sample before `first`, or older than `since`, is found.
    """

    benchmark: str | None
    series: Sequence[str] = ()
    result: Result | None = None
    slice: str | None = None
    trace_id: str | None = None
    cut: bool = False
    model: str | None = None
    first: int = 0
    since: float | None = None


class Stored(NamedTuple):
    """`scores` are by series."""

    seq: int
    benchmark: str
    stored_at: float
    facts: SampleFacts
    scores: dict[str, Score]


class Sums(NamedTuple):
    """Of one series' scores in one run of samples, each weighted by the traces that it stands for."""

    n: int
    weighted: float
    weight: float
    squared_weight: float


class Run(NamedTuple):
    """Samples that were stored one after another. `holds` is which of the wanted trace ids are among them."""

    time: float
    holds: list[str]
    sums: dict[str, Sums]


def find(store: Store, search: Search, last: int, limit: int) -> list[int]:
    """The newest `limit` samples up to `last`, newest first."""
    tests, values = [f"seq >= {search.first:d}"], list[object]()
    if search.benchmark is not None:
        tests.append("benchmark = ?")
        values.append(search.benchmark)
    if search.trace_id:
        tests.append("contains(facts, ?)")  # a quote inside a value is escaped, so only a key matches
        quoted = to_json(search.trace_id)
        values.append(f'"trace_id":{quoted[:-1] if search.cut else quoted}')
    if search.model:
        tests.append("contains(facts, ?)")
        values.append(f'"model":{to_json(search.model)}')
    if search.since is not None:
        tests.append("coalesce(TRY((facts ->> 'time')::DOUBLE), stored_at) >= ?")
        values.append(search.since)
    if search.slice:
        tests.append(f"CASE WHEN contains(facts, ?) THEN ? IN {SLICES} END")
        values += [to_json(search.slice), search.slice]
    if search.result:
        if not search.series:
            return []
        holes = ", ".join("?" * len(search.series))
        tests.append(
            f"""seq IN (SELECT seq FROM scores WHERE seq BETWEEN {{0}} AND {{1}}
                        AND {_RESULTS[search.result]} AND series IN ({holes}))"""
        )
        values += search.series
        if search.result != "unscored":
            voted = (
                f"SELECT sample FROM feedback_scores WHERE {_RESULTS[search.result]} AND series IN ({holes})"
            )
            tests[-1] = f"({tests[-1]} OR identity IN ({voted}))"
            values += search.series
        else:
            # A sample whose job still waits has no row among the scores.
            waiting = f"""SELECT seq FROM jobs WHERE seq BETWEEN {{0}} AND {{1}} EXCEPT
                          SELECT seq FROM scores WHERE seq BETWEEN {{0}} AND {{1}} AND series IN ({holes})
                          GROUP BY seq HAVING count(*) = {len(search.series)}"""
            tests[-1] = f"({tests[-1]} OR seq IN ({waiting}))"
            values += search.series
    sql = f"SELECT seq FROM samples WHERE seq BETWEEN {{0}} AND {{1}} AND {' AND '.join(tests)}"
    found: list[int] = []
    for span in _ranges(store, last):
        rows = store.rows(f"{sql.format(*span)} ORDER BY seq DESC LIMIT {limit - len(found)}", *values)
        found += [seq for (seq,) in rows]
        if len(found) == limit or span[0] <= search.first:
            break
    return found


def model_names(store: Store, benchmark: str, last: int) -> list[str]:
    """Those that the newest samples' traces give."""
    return sorted(cells.model_names_after(store, benchmark, last - _FIRST_RANGE)[1])


def stored(store: Store, seqs: list[int]) -> list[Stored]:
    """Newest first."""
    if not seqs:
        return []
    among = f"seq BETWEEN {min(seqs):d} AND {max(seqs):d} AND seq IN (SELECT unnest($1))"
    rows = store.rows(
        f"""SELECT seq, benchmark, stored_at, facts, found FROM (FROM samples WHERE {among}) LEFT JOIN (
                SELECT seq, list((series, value, reason)) AS found FROM (
                    SELECT seq, series, value, reason FROM scores WHERE {among} UNION ALL
                    SELECT chosen.seq, series, value, comment FROM feedback_scores
                    JOIN (SELECT seq, identity FROM samples WHERE {among}) AS chosen ON sample = identity)
                GROUP BY seq
            ) USING (seq) ORDER BY seq DESC""",
        seqs,
    )
    return [
        Stored(
            seq,
            benchmark,
            at,
            read_facts(store, seq, facts),
            {series: Score(value, reason) for series, value, reason in scores or ()},
        )
        for seq, benchmark, at, facts, scores in rows
    ]


def runs(store: Store, benchmark: str, first: int, last: int, count: int, trace_ids: list[str]) -> list[Run]:
    """A benchmark's samples in [first, last], cut into `count` runs of one length, oldest first."""
    rows = store.rows(
        f"""WITH read AS (
               SELECT seq, stored_at, {WEIGHT} AS w,
                      TRY(json_extract_string(facts, ['trace_id', 'time'])) AS fact
               FROM samples WHERE seq BETWEEN $2 AND $3 AND benchmark = $1),
           cut AS MATERIALIZED (
               SELECT seq, ntile($4) OVER (ORDER BY seq) AS run, fact[1] AS id,
                      coalesce(TRY_CAST(fact[2] AS DOUBLE), stored_at) AS time, w
               FROM read),
           sums AS (
               SELECT run, series, (count(*), sum(value * w), sum(w), sum(w * w)) AS sums
               FROM scores JOIN cut USING (seq) WHERE seq BETWEEN $2 AND $3 AND value IS NOT NULL
               GROUP BY ALL)
           SELECT time, holds, found FROM (
               SELECT run, median(time) AS time, list(id) FILTER (list_contains($5::VARCHAR[], id)) AS holds
               FROM cut GROUP BY run
           ) LEFT JOIN (SELECT run, list((series, sums)) AS found FROM sums GROUP BY run) USING (run)
           ORDER BY run""",
        benchmark,
        first,
        last,
        count,
        trace_ids,
    )
    return [
        Run(time, holds or [], {key: Sums(*sums) for key, sums in found or ()}) for time, holds, found in rows
    ]


def _ranges(store: Store, last: int) -> Iterator[tuple[int, int]]:
    """Backwards. Most searches end in the first, which is short."""
    yield max(0, last - _FIRST_RANGE + 1), last
    if last > _FIRST_RANGE and (oldest := store.rows("SELECT min(seq) FROM samples")[0][0]) is not None:
        for end in range(last - _FIRST_RANGE, oldest - 1, -_WIDEST_RANGE):
            yield max(0, end - _WIDEST_RANGE + 1), end
