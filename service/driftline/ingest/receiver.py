"""Takes what is pushed to Driftline, which unlike Kafka's records can't be read a second time."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping
from typing import Protocol

from driftline.errors import StoreError
from driftline.ingest.ingestor import Ingestor, Receipt
from driftline.traces import Joiner, Record, Rejection, Trace

log = logging.getLogger(__name__)


class Outlines(Protocol):
    """Durable. Raises StoreError."""

    def load(self) -> dict[str, Trace]: ...

    def change(self, add: Mapping[str, Trace], remove: Collection[str]) -> None: ...


class Receiver:
    """Thread safe. Raw text may wait only in memory, so a span that waits for it leaves an outline in
    `outlines`: a crash then costs that call its text, and not the call.

    `waiting` counts the calls that have ended and are not yet stored.
    """

    def __init__(
        self,
        ingestor: Ingestor,
        outlines: Outlines | None = None,
        timer: Callable[[], float] = time.monotonic,
    ) -> None:
        self._ingestor, self._outlines, self._timer = ingestor, outlines, timer
        self.joiner = Joiner(timer)
        self._lock = threading.Lock()
        self._owed: list[Record] = []
        self._delivered: set[str] = set()
        restored = outlines.load() if outlines else {}
        self._outlined = set(restored)
        for key, outline in restored.items():
            self.joiner.restore(key, outline)
        self.waiting = self.joiner.waiting

    def take(self, read: Callable[[Joiner], list[Record]]) -> Receipt:
        """Return once what `read` gives is durable. After a StoreError the sender should try again."""
        with self._lock:
            self._catch_up()
            start = self._timer()
            receipt = self._deliver(read(self.joiner))
            self._outline(
                {k: t for k, t in self.joiner.spans_since(start).items() if k not in self._outlined}
            )
            return receipt

    def refuse(self, rejection: Rejection) -> None:
        """Count a request that can't be read at all."""
        self._ingestor.ingest([Record(rejection, "a request")])

    def step(self) -> bool:
        """Hand over the calls that have waited long enough."""
        with self._lock:
            self._owed += self.joiner.expire()
            self._catch_up()
            self._outline({})
        return False

    def close(self) -> None:
        with self._lock:
            self._owed += self.joiner.flush()
            try:
                self._catch_up()
                self._outline({})
            except StoreError as error:
                log.error("the text of %d waiting calls could not be stored: %s", len(self._owed), error)

    def _catch_up(self) -> None:
        if self._owed:
            owed, self._owed = self._owed, []
            self._deliver(owed)

    def _deliver(self, records: list[Record]) -> Receipt:
        joined = [record for record in records if record.joined]
        try:
            receipt = self._ingestor.ingest(records)
        except StoreError:
            # The sender repeats this request, but not the earlier one that brought the call's other part.
            self._owed = joined
            raise
        finally:
            self.waiting = self.joiner.waiting + len(self._owed)
        if self._outlined:
            ids = (record.item.id for record in records if isinstance(record.item, Trace))
            self._delivered |= self._outlined.intersection(ids)
        return receipt

    def _outline(self, spans: Mapping[str, Trace]) -> None:
        if self._outlines and (spans or self._delivered):
            self._outlines.change(
                {key: self._ingestor.outline(t) for key, t in spans.items()}, self._delivered
            )
            self._outlined.update(spans)
            self._outlined -= self._delivered
            self._delivered = set()
