"""Stores one benchmark's stubs: each once, and within the budget."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec.structs import astuple

from driftline.feedback.budget import room
from driftline.feedback.notes import Stub
from driftline.store import Store, feedback
from driftline.store.documents import to_json

_AS_THEY_ARE = (*feedback.ID_COLUMNS, "owner", "facets", "sample", "others")


class Stubs:
    """Call inside a transaction. It runs for every trace, so it works on columns and spares queries."""

    def __init__(self, store: Store, benchmark: str) -> None:
        self._store, self._benchmark = store, benchmark
        self._newest = feedback.newest_second(store, benchmark)
        """No stored stub is later. A write that fails leaves it too high, which costs only time."""
        self._most: Counter[int] = Counter()
        """No less than is stored of each of the latest hours."""

    def add(self, offered: list[Stub], last_seq: int, per_hour: int | None, now: float) -> tuple[int, int]:
        """Return how many were stored, and how many were over the budget."""
        fresh = self._fresh(offered, last_seq)
        stubs = self._within(fresh, per_hour) if per_hour and fresh else fresh
        if stubs:
            found = dict(zip(Stub.__struct_fields__, zip(*map(astuple, stubs), strict=True), strict=True))
            columns: dict[str, Sequence[Any]] = {name: found[name] for name in _AS_THEY_ARE}
            texts = {slices: to_json(slices) for slices in set(found["slices"])}
            columns["slices"] = list(map(texts.__getitem__, found["slices"]))
            columns["second"] = list(map(int, found["time"]))
            self._newest = max(self._newest, *columns["second"])
            feedback.add_stubs(self._store, self._benchmark, last_seq + 1, now, columns)
        return len(stubs), len(fresh) - len(stubs)

    def _fresh(self, offered: list[Stub], last_seq: int) -> list[Stub]:
        by_id, later = {stub.id: stub for stub in offered}, self._newest + 1
        if doubtful := [stub for stub in offered if stub.time < later or not stub.timed]:
            times, untimed = [stub.time for stub in doubtful], any(not stub.timed for stub in doubtful)
            ids, span = [stub.id for stub in doubtful], (min(times), max(times))
            for id in feedback.known_ids(
                self._store, self._benchmark, ids, span, last_seq if untimed else None
            ):
                del by_id[id]
        return list(by_id.values())

    def _within(self, stubs: list[Stub], per_hour: int) -> list[Stub]:
        hours = [int(stub.time) // 3600 for stub in stubs]
        coming = Counter(hours)
        near = {*coming, *(hour - 1 for hour in coming)}

        def fits() -> bool:
            return all(
                room(per_hour, self._most[h], self._most[h - 1] + coming[h - 1]) >= coming[h] for h in coming
            )

        if not (near <= self._most.keys() and fits()):
            stored = feedback.hourly_counts(self._store, self._benchmark, min(near), max(near))
            self._most = Counter({hour: stored[hour] for hour in near})
        if fits():
            self._most.update(coming)
            return stubs
        kept = []
        for hour, stub in zip(hours, stubs, strict=True):
            if stub.sample or room(per_hour, self._most[hour], self._most[hour - 1]) > 0:
                self._most[hour] += 1
                kept.append(stub)
        return kept
