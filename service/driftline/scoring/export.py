"""A benchmark's stored scores as rows, a page at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self, TypedDict

from msgspec import Struct

from driftline.clock import iso
from driftline.config import Series
from driftline.config.base import fingerprint, nearest
from driftline.errors import InputError, NotFoundError
from driftline.scoring.export_late import REVISED, VOTES, late_pages
from driftline.scoring.ledger import Position
from driftline.scoring.restores import Restore, last_restore
from driftline.store import Store
from driftline.store.samples import Scored
from driftline.store.series import next_page
from driftline.store.votes import last_change

_CURSOR = re.compile(r"([0-9]{1,18})((?:\.\w+-[0-9]{1,18})*)")
_RESTORE = "restore"


class ScoreRow(TypedDict):
    """One score. A `value` of null is unscored. `weight` is how many traces its sample stands for."""

    trace: str
    time: str | None
    evaluator: str
    model: str
    value: float | None
    reason: str
    slices: list[str]
    weight: float


class ScorePage(Struct, frozen=True):
    """`cursor` asks for the rows after these, now or on another day. `more` says that some may be ready."""

    rows: list[ScoreRow]
    cursor: str
    more: bool


@dataclass(frozen=True)
class Export:
    """The rows between a cursor and one moment of the ledger.

    A judge's scores come late and out of order. So each evaluator and model stops before its first score
    that is still due, and has its own place in the cursor: no row is missed or given twice. That place
    outlasts a change of the evaluator, whose new series takes over the scores that were due.

    Feedback, and the scores that a late reference revised, come first. `late` has the numbers of their
    changes that were given and that are ready. A later row for a trace and series replaces the earlier.
    """

    store: Store
    benchmark: str
    series: tuple[Series, ...]
    given: dict[str, int]
    ready: dict[str, int]
    feedback: tuple[Series, ...]
    late: dict[str, tuple[int, int]]
    restore: int

    @classmethod
    def of(cls, store: Store, position: Position, benchmark: str, since: str | None) -> Self:
        if benchmark not in position.plans:
            raise NotFoundError(f"there is no benchmark '{benchmark}'; {nearest(benchmark, position.plans)}")
        plan, newest = position.plans[benchmark], position.totals.last_seq
        ready = {_place(s): newest for s in plan.former}
        for s in plan.series:
            ready[_place(s)] = min([newest, *(queue.oldest - 1 for queue in position.holding_up(s))])
        given = _places(since or "0", benchmark, list(ready), newest)
        feedback = (*plan.former_feedback, *plan.feedback)
        lasts = {VOTES: last_change(store) if feedback else 0, REVISED: position.totals.revised}
        firsts = {kind: int(_parts(since or "0").get(kind, 0)) for kind in lasts}
        late = {kind: (firsts[kind], max(firsts[kind], last)) for kind, last in lasts.items()}
        _check_restore(since or "0", restore := last_restore(store), given, firsts)
        return cls(store, benchmark, (*plan.former, *plan.series), given, ready, feedback, late, restore.name)

    @property
    def last_cursor(self) -> str:
        """That of the last page, known before any is read."""
        return self._cursor(self._reached(max(self.ready.values(), default=0)))

    def pages(self, limit: int) -> Iterator[ScorePage]:
        """At least one. Each has at most `limit` rows, or one sample's if that is more."""
        given, ready, more = self.given, self.ready, True
        keys, last = [s.key for s in self.series], max(ready.values(), default=0)
        for late, numbers in late_pages(
            self.store, self.feedback, self.series, lambda s: self.given[_place(s)], self.late, limit
        ):
            yield ScorePage([_row(*pair) for pair in late], self._cursor(given, numbers), True)
        while more:
            start = min((given[place] for place in ready if given[place] < ready[place]), default=last)
            size = max(1, limit // max(1, len(ready)))
            page = next_page(self.store, self.benchmark, keys, start, last, size)
            reached, found = self._reached(page.last), []
            for series in self.series:
                span = range(given[_place(series)] + 1, reached[_place(series)] + 1)
                found += [(series, scored) for scored in page.scores[series.key] if scored.seq in span]
            found.sort(key=lambda pair: pair[1].seq)
            given, more = reached, any(reached[place] < ready[place] for place in ready)
            yield ScorePage([_row(*pair) for pair in found], self._cursor(reached), more)

    def _cursor(self, places: dict[str, int], late: dict[str, int] | None = None) -> str:
        late = late or {kind: last for kind, (_, last) in self.late.items()}
        return _cursor(self.benchmark, places, late | {_RESTORE: self.restore})

    def _reached(self, seq: int) -> dict[str, int]:
        return {place: max(self.given[place], min(ready, seq)) for place, ready in self.ready.items()}


def _row(series: Series, scored: Scored) -> ScoreRow:
    facts = scored.facts
    return ScoreRow(
        trace=facts.trace_id,
        time=None if facts.time is None else iso(facts.time),
        evaluator=series.evaluator,
        model=series.model,
        value=scored.value,
        reason=scored.reason,
        slices=list(facts.slices),
        weight=1 / facts.probability,
    )


def _place(series: Series) -> str:
    return fingerprint([series.evaluator, series.model])[:10]


def _mark(benchmark: str) -> str:
    return str(int(fingerprint(benchmark)[:4], 16))


def _cursor(benchmark: str, places: dict[str, int], late: dict[str, int]) -> str:
    """The sample that all places have reached, whose cursor it is, those ahead, and the late changes.

    An evaluator that is added later begins at that sample, since it scores the replays that are still due.
    """
    reached = min(places.values(), default=0)
    ahead = (f"{place}-{seq}" for place, seq in places.items() if seq > reached)
    return ".".join(
        [str(reached), f"of-{_mark(benchmark)}", *ahead, *(f"{kind}-{n}" for kind, n in late.items() if n)]
    )


def _parts(cursor: str) -> dict[str, str]:
    """By name. The sample that all have reached has none."""
    if not (match := _CURSOR.fullmatch(cursor)):
        raise InputError("this is not a cursor that an earlier export gave")
    return {"": match[1]} | dict(part.split("-") for part in match[2].split(".")[1:])


def _places(cursor: str, benchmark: str, places: list[str], newest: int) -> dict[str, int]:
    parts = _parts(cursor)
    if parts.get("of") not in (None, _mark(benchmark)):
        raise InputError(f"this cursor is from an export of another benchmark than {benchmark}")
    given = {place: int(parts.get(place, parts[""])) for place in places}
    if max([int(parts[""]), *given.values()]) > newest:
        raise InputError("this cursor is past the last sample: it is another store's, or predates a restore")
    return given


def _check_restore(cursor: str, restore: Restore, given: dict[str, int], late: dict[str, int]) -> None:
    """One that the backup had reached is as good as before. A later one would pass over new rows."""
    ahead = max(given.values(), default=0) > restore.samples
    ahead = ahead or late[VOTES] > restore.votes or late[REVISED] > restore.revised
    if ahead and int(_parts(cursor).get(_RESTORE, 0)) != restore.name:
        why = "is another store's, or predates a restore and is past its backup"
        raise InputError(f"this cursor {why}; export without one")
