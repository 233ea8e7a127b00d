"""Puts the samples of several samplers back in time order.

In a backlog, one sampler runs hours ahead of another. Taken as they come, the first's samples would spend
each hour's budget before the others' arrived, and the detectors would see one change several times over.
"""

import logging
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from driftline.ingest.relay.envelope import ProgressEnvelope, SampleEnvelope

log = logging.getLogger(__name__)

SILENCE_S = 30.0  # a killed sampler's partitions have a new owner well within this
BUSY_SILENCE_S = 120.0  # in a backlog, one batch can take long, and holds up a rebalance
LONGEST_WAIT_S = 300.0
MAX_HELD_BYTES = 128 * 2**20
_OVERHEAD_BYTES = 1000


class Held(NamedTuple):
    offset: int
    since: float
    envelope: SampleEnvelope

    @property
    def size(self) -> int:
        return len(self.envelope.sample) + _OVERHEAD_BYTES


@dataclass
class _Source:
    """A partition of traces. `ended_at` is the offset of the last report that it was read to its end."""

    heard_at: float
    reached: float = -math.inf
    ended_at: int = -1
    catching_up: bool = False
    silent: bool = False
    patience: float = BUSY_SILENCE_S


class Sequencer:
    """For one partition of the samples topic. A sample waits until every partition of traces has been read
    past its time, or to its end. Waiting has limits, past which order suffers and nothing is lost."""

    def __init__(self, timer: Callable[[], float], limit: int = MAX_HELD_BYTES) -> None:
        self._timer, self._limit = timer, limit
        self._sources: dict[str, _Source] = {}
        self._reported_at = self._backlog_until = -1
        self.held: deque[Held] = deque()
        self._size = 0

    @property
    def catching_up(self) -> bool:
        """Whether the samplers are a new group that reads its backlog, or some of that is still held."""
        behind = any(source.catching_up for source in self._sources.values())
        return behind or bool(self.held and self.held[0].offset < self._backlog_until)

    @property
    def full(self) -> bool:
        return self._size > self._limit

    def add(self, offset: int, envelope: SampleEnvelope) -> None:
        self.held.append(Held(offset, self._timer(), envelope))
        self._size += self.held[-1].size

    def note(self, offset: int, progress: ProgressEnvelope) -> None:
        now, self._reported_at = self._timer(), offset
        for name in (*progress.others, *progress.reached):
            self._sources.setdefault(name, _Source(now))
        for name, reached in progress.reached.items():
            source = self._sources[name]
            if source.catching_up:
                self._backlog_until = offset
            source.heard_at, source.silent, source.catching_up = now, False, progress.catching_up
            source.patience = SILENCE_S if reached is None else BUSY_SILENCE_S
            if reached is None:
                source.ended_at = offset
            else:
                source.reached = reached

    def release(self) -> list[Held]:
        """Those that need wait no longer, oldest first."""
        now = self._timer()
        sources = []
        for name, source in self._sources.items():
            if now - source.heard_at < source.patience:
                sources.append(source)
            elif not source.silent:
                log.warning("no sampler reports on the partition %s; samples no longer wait for it", name)
                source.silent, source.catching_up = True, False
        # The first source that hasn't ended since a sample was written is then the slowest such one.
        sources.sort(key=lambda source: source.reached)

        def is_passed(held: Held) -> bool:
            if held.offset > self._reported_at and now - held.since < SILENCE_S:
                return False  # its sampler may know of partitions that are not known here
            slowest = next((s.reached for s in sources if s.ended_at < held.offset), math.inf)
            return held.envelope.moment <= slowest

        # A time that is passed for one sample is passed for all, however lately they were written.
        passed = max((held.envelope.moment for held in self.held if is_passed(held)), default=-math.inf)
        excess, due = self._size - self._limit * 0.9 if self.full else 0, []
        for held in sorted(self.held, key=lambda held: held.envelope.moment):
            if excess > 0 or held.envelope.moment <= passed or now - held.since >= LONGEST_WAIT_S:
                due.append(held)
                excess -= held.size
        offsets = {held.offset for held in due}
        self.held = deque(held for held in self.held if held.offset not in offsets)
        self._size -= sum(held.size for held in due)
        return due
