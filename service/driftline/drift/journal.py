"""Numbers incidents, and keeps those that have closed. An open one lives in its series' state."""

import logging

from driftline.clock import Clock
from driftline.config import Series
from driftline.drift.diagnosis import Diagnosis
from driftline.drift.incident import Incident
from driftline.stats.detector import Mark
from driftline.store import Store
from driftline.store.documents import Documents

log = logging.getLogger(__name__)

_CLOSED = Documents("incident", Incident)
_LAST_NUMBER = Documents("last_incident", int)


class Journal:
    """`just_closed` is for its reader to clear."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock
        self._last_number = _LAST_NUMBER.get(store) or 0
        self.closed = _CLOSED.all(store)
        self.just_closed: list[Incident] = []
        self._unsaved: dict[str, Incident] = {}

    def open(
        self,
        series: Series,
        in_slice: str | None,
        triggered: Mark,
        before: float,
        after: float,
        diagnosis: Diagnosis,
    ) -> Incident:
        self._last_number += 1
        name = f"i{self._last_number}"
        log.info("incident %s opened on %s/%s/%s", name, series.benchmark, series.evaluator, series.model)
        return Incident(
            name,
            series.benchmark,
            series.evaluator,
            series.model,
            in_slice,
            diagnosis.since,
            triggered,
            self._clock(),
            before,
            after,
            diagnosis,
            pairwise=series.against is not None,
        )

    def close(self, incident: Incident, by: str) -> None:
        incident.closed_at, incident.closed_by = self._clock(), by
        incident.causes = incident.causes or ["unverified"]  # it ended before its diagnosis did
        self.just_closed.append(incident)
        self.closed[incident.id] = self._unsaved[incident.id] = incident
        log.info("incident %s closed: %s", incident.id, by)

    def save(self) -> None:
        """Call inside the transaction that saves the series."""
        _LAST_NUMBER.put(self._store, {"": self._last_number})
        _CLOSED.put(self._store, self._unsaved)
        self._store.after_commit(self._unsaved.clear)
