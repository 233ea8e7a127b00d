"""Merges the partitions that one consumer reads, by trace time, and says which of them should wait."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Mapping
from operator import attrgetter
from statistics import median_low

from kafka import TopicPartition
from msgspec import Struct

from driftline.sources.order import OVERHEAD_BYTES, Held, Progress, Sequencer
from driftline.traces import Record, Rejection

MAX_HELD_BYTES = 32 * 2**20
LINGER_S = 0.5
STALLED_S = 5.0
_LIVE_S = 5.0
_TAIL = 5


class Read(Struct, gc=False):
    """What must stay uncommitted until the record is durable: its `offset`, or for a call that was joined
    from several records, `offsets` by partition. One that waited in vain has no `partition`."""

    record: Record
    size: int
    partition: TopicPartition | None
    offset: int = 0
    offsets: Mapping[TopicPartition, int] | None = None


class Merge:
    """A record waits for the partitions that have unread records, and never long for one that has none.

    Each partition may hold its share of half the limit, and is paused beyond that. The slowest one is always
    read on, since the others wait for it.
    """

    def __init__(self, timer: Callable[[], float], limit: int = MAX_HELD_BYTES) -> None:
        self._timer, self._limit = timer, limit
        self._sequencer: Sequencer[Read] = Sequencer(timer, limit)
        self._number = self._released_at = 0
        self._tails: defaultdict[TopicPartition, deque[float]] = defaultdict(lambda: deque(maxlen=_TAIL))
        self._sizes: defaultdict[TopicPartition | None, int] = defaultdict(int)
        self._starved: defaultdict[TopicPartition, float] = defaultdict(float)
        self._live_until = 0.0

    @property
    def held(self) -> list[Held[Read]]:
        return self._sequencer.held

    @property
    def live(self) -> bool:
        """Whether every partition was lately read to its end, so that this is no backlog."""
        return self._timer() < self._live_until

    def reached(self, partition: TopicPartition) -> float:
        """The middle one of its latest times, which a wrong timestamp or two can't move."""
        return median_low(self._tails[partition] or [0.0])

    def add(self, partition: TopicPartition | None, reads: Iterable[Read | float]) -> None:
        """In the order of their reading. A number is the time of a message that gave no record yet."""
        tail = self._tails[partition] if partition else deque()
        held, now, number = [], self._timer(), self._number
        for read in reads:
            if not isinstance(read, Read):
                tail.append(read)
                continue
            if isinstance(item := read.record.item, Rejection):
                moment = self.reached(partition) if partition else 0.0
            else:
                tail.append(moment := item.time or read.record.arrived or 0.0)
            number += 1
            held.append(Held(number, now, moment, read.size + OVERHEAD_BYTES, read))
        self._number = number
        self._sizes[partition] += self._sequencer.extend(held)

    def polled(
        self, seconds: float, wanted: Collection[TopicPartition], got: Collection[TopicPartition]
    ) -> None:
        """A poll that brought nothing counts against the partitions that should have given something."""
        for partition in () if got else wanted:
            self._starved[partition] += seconds
        for partition in got:
            self._starved.pop(partition, None)

    def ahead(
        self, assigned: Collection[TopicPartition], behind: Collection[TopicPartition]
    ) -> set[TopicPartition]:
        """The partitions to pause. Those that are `behind` have unread records."""
        slowest = self._slowest(behind)
        # A broker has one fetch at a time, so one that waits on idle partitions would hold up a backlog.
        idle = set(assigned).difference(behind) if slowest and not self.live else set()
        return idle | {p for p in assigned if p != slowest and self._is_over(p, assigned)}

    def release(
        self, assigned: Collection[TopicPartition], behind: Collection[TopicPartition]
    ) -> list[Held[Read]]:
        """Those that need wait no longer, oldest first. A lone partition keeps its own order."""
        sequencer, now = self._sequencer, self._timer()
        awaited = self._awaited(behind) if len(assigned) > 1 else []
        ended = self._number
        if self.live and len(assigned) > 1:
            # Producers send each partition's batch by itself, so those that seem idle may be about to follow.
            waited = bisect_right(self.held, now - LINGER_S, key=lambda held: held.since)
            ended = self.held[waited - 1].number if waited else 0
        sequencer.note(self._number, Progress({str(p): self.reached(p) for p in assigned}, [], False))
        sequencer.note(ended, Progress({str(p): None for p in assigned if p not in awaited}, [], False))
        due = self._removed(sequencer.release())
        if (slowest := self._slowest(behind)) and self._is_over(slowest, assigned):
            # What it still holds from earlier rounds is dated after the records that followed, so wrongly.
            before = self._released_at
            due += self._removed(sequencer.take(lambda h: h.item.partition == slowest and h.number <= before))
        self._released_at = self._number
        if assigned and not behind:
            self._live_until = now + _LIVE_S
        return due if len(assigned) > 1 else sorted(due, key=attrgetter("number"))

    def remove(self, partitions: Collection[TopicPartition]) -> list[Held[Read]]:
        """Wait for these no longer, and return what is held of them."""
        self._sequencer.forget([str(partition) for partition in partitions])
        for partition in partitions:
            self._tails.pop(partition, None)
            self._starved.pop(partition, None)
        self._live_until = 0.0
        return self._removed(self._sequencer.take(lambda held: held.item.partition in partitions))

    def _removed(self, items: list[Held[Read]]) -> list[Held[Read]]:
        if not self.held:
            self._sizes.clear()
            return items
        for held in items:
            self._sizes[held.item.partition] -= held.size
        return items

    def _awaited(self, behind: Collection[TopicPartition]) -> list[TopicPartition]:
        return [partition for partition in behind if self._starved[partition] < STALLED_S]

    def _slowest(self, behind: Collection[TopicPartition]) -> TopicPartition | None:
        return min(self._awaited(behind), key=self.reached, default=None)

    def _is_over(self, partition: TopicPartition, assigned: Collection[TopicPartition]) -> bool:
        return self._sizes[partition] > self._limit / 2 / len(assigned)
