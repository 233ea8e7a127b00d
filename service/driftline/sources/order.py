"""Puts what comes from several partitions in the order of its own time, in bounded memory.

In a backlog, one partition is read hours ahead of another. Taken as they come, its traces would spend each
hour's budget before the others' arrived, and the detectors would see one change several times over.
"""

import logging
import math
from bisect import bisect_right
from collections.abc import Callable, Collection
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct

log = logging.getLogger(__name__)

T = TypeVar("T")

SILENCE_S = 30.0  # a killed sampler's partitions have a new owner well within this
BUSY_SILENCE_S = 120.0  # in a backlog, one batch can take long, and holds up a rebalance
LONGEST_WAIT_S = 300.0
OVERHEAD_BYTES = 1000
BATCH_RECORDS, BATCH_BYTES = 3000, 6 * 2**20
_SLACK = 1.5
_moment, _number, _size = attrgetter("moment"), attrgetter("number"), attrgetter("size")


class Progress(NamedTuple):
    """By partition: the trace time that each of a reader's own has reached, or None at its end."""

    reached: dict[str, float | None]
    others: list[str]
    catching_up: bool


class Held(Struct, Generic[T], gc=False):
    """Thousands are held at once, and in no cycle, so the garbage collector need not walk them."""

    number: int
    since: float
    moment: float
    size: int
    item: T


@dataclass
class _Partition:
    """`ended_at` is the number of the last report that it was read to its end."""

    heard_at: float
    reached: float = -math.inf
    ended_at: int = -1
    catching_up: bool = False
    silent: bool = False
    patience: float = BUSY_SILENCE_S


class Sequencer(Generic[T]):
    """An item waits until every partition has been read past its time, or to its end.

    Items and reports are numbered in the order in which they come, and `held` is in that order. Waiting is
    limited in time, and to `limit` bytes. Past a limit the order suffers, and nothing is lost.
    """

    def __init__(self, timer: Callable[[], float], limit: int) -> None:
        self._timer, self._limit = timer, limit
        self._partitions: dict[str, _Partition] = {}
        self._reported_at = self._backlog_until = -1
        self.held: list[Held[T]] = []
        self.size = 0

    @property
    def catching_up(self) -> bool:
        """Whether the readers are a new group that reads its backlog, or some of that is still held."""
        behind = any(partition.catching_up for partition in self._partitions.values())
        return behind or bool(self.held and self.held[0].number < self._backlog_until)

    @property
    def full(self) -> bool:
        return self.size > self._limit

    def add(self, number: int, moment: float, size: int, item: T) -> None:
        self.extend([Held(number, self._timer(), moment, size + OVERHEAD_BYTES, item)])

    def extend(self, items: list[Held[T]]) -> int:
        """Return their size."""
        self.held += items
        self.size += (size := sum(map(_size, items)))
        return size

    def note(self, number: int, progress: Progress) -> None:
        now, self._reported_at = self._timer(), max(number, self._reported_at)
        for name in (*progress.others, *progress.reached):
            self._partitions.setdefault(name, _Partition(now))
        for name, reached in progress.reached.items():
            partition = self._partitions[name]
            if partition.catching_up:
                self._backlog_until = number
            partition.heard_at, partition.silent, partition.catching_up = now, False, progress.catching_up
            partition.patience = SILENCE_S if reached is None else BUSY_SILENCE_S
            if reached is None:
                partition.ended_at = max(number, partition.ended_at)
            else:
                partition.reached = reached

    def forget(self, partitions: Collection[str]) -> None:
        """Wait for these no longer."""
        self._partitions = {name: p for name, p in self._partitions.items() if name not in partitions}

    def release(self) -> list[Held[T]]:
        """Those that need wait no longer, oldest first."""
        now, by_time = self._timer(), sorted(self.held, key=_moment)
        count = self._passed(by_time, now)
        size = self.size - sum(map(_size, by_time[:count]))
        if size > self._limit:
            while size > self._limit * 0.9:
                size -= by_time[count].size
                count += 1
        self.held, self.size = sorted(by_time[count:], key=_number), size
        overdue = self.held and now - self.held[0].since >= LONGEST_WAIT_S
        return by_time[:count] + (
            self.take(lambda held: now - held.since >= LONGEST_WAIT_S) if overdue else []
        )

    def take(self, wanted: Callable[[Held[T]], bool]) -> list[Held[T]]:
        """Remove these out of their turn, and return them oldest first."""
        if taken := [held for held in self.held if wanted(held)]:
            numbers = set(map(_number, taken))
            self.held = [held for held in self.held if held.number not in numbers]
            self.size -= sum(held.size for held in taken)
        return sorted(taken, key=_moment)

    def _passed(self, by_time: list[Held[T]], now: float) -> int:
        """How many of the oldest items every partition has been read past."""
        heard = self._heard(now)

        def slowest(number: int) -> float:
            return min((p.reached for p in heard if p.ended_at < number), default=math.inf)

        furthest = slowest(self.held[0].number) if self.held else -math.inf
        # A time that is passed for one item is passed for all, however lately they came.
        for held in reversed(by_time[: bisect_right(by_time, furthest, key=_moment)]):
            # The reader of an item that came after the last report may know of more partitions.
            reported = held.number <= self._reported_at or now - held.since >= SILENCE_S
            if reported and held.moment <= slowest(held.number):
                return bisect_right(by_time, held.moment, key=_moment)
        return 0

    def _heard(self, now: float) -> list[_Partition]:
        for name, partition in self._partitions.items():
            if not partition.silent and now - partition.heard_at >= partition.patience:
                log.warning("no sampler reports on the partition %s; samples no longer wait for it", name)
                partition.silent, partition.catching_up = True, False
        return [partition for partition in self._partitions.values() if not partition.silent]


def first_batch(due: list[Held[T]]) -> list[Held[T]]:
    """As many of the first items as one transaction should take. A small remainder is not worth its own."""
    payload = sum(map(_size, due)) - OVERHEAD_BYTES * len(due)
    if len(due) <= _SLACK * BATCH_RECORDS and payload <= _SLACK * BATCH_BYTES:
        return due.copy()
    size = 0
    for count, held in enumerate(due[:BATCH_RECORDS], 1):
        size += held.size - OVERHEAD_BYTES
        if size >= BATCH_BYTES:
            return due[:count]
    return due[:BATCH_RECORDS]
