"""Turns users' values into a bounded set of redacted labels."""

from collections.abc import Mapping, Sequence
from zlib import crc32

from driftline.clock import DAY, Clock
from driftline.privacy import Redactor
from driftline.traces import Trace
from driftline.traces.values import as_text

MAX_SLICE_VALUES = 25
OTHER = "(other)"
_GONE_AFTER_DAYS = 35  # its history would be of use to one that comes each month
_MOST_OTHERS = 50

_Days = dict[str, int]


class Labels:
    """The first `limit` distinct values keep their names; later ones share one."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.known: set[str] = set()

    def admit(self, label: str) -> str:
        if label not in self.known:
            if len(self.known) >= self._limit:
                return OTHER
            self.known.add(label)
        return label


def slices_of(trace: Trace, names: Sequence[str], redactor: Redactor) -> tuple[str, ...]:
    """A trace's slices, like `plan=pro`. A trace without the attribute is in no slice of it."""
    return tuple([f"{n}={redactor.label(value, key=n)}" for n in names if (value := as_text(trace.get(n)))])


class Slicer:
    """Bounds the number of a benchmark's slices. A value that has long gone makes way for a new one.

    One that has been in `(other)` stays there, since its leaving would move that slice's mean.
    `known` and `last_seen` are as the methods of those names gave them.
    """

    def __init__(
        self, names: Sequence[str], known: Sequence[str], last_seen: Mapping[str, int], clock: Clock
    ) -> None:
        self._clock, today = clock, int(clock() // DAY)
        self._named: dict[str, _Days] = {}
        self._others: dict[str, _Days] = {}
        for prefix in (f"{name}=" for name in names):
            self._named[prefix] = {one: last_seen.get(one, today) for one in known if one.startswith(prefix)}
            self._others[prefix] = {k: day for k, day in last_seen.items() if k.startswith(f"{prefix}\t")}

    def bounded(self, slices: Sequence[str], moment: float | None = None) -> tuple[str, ...]:
        """`moment` is the trace's time. Without it, no value is taken to have gone."""
        bounded, day = [], int(moment // DAY) if moment else 0
        for prefix, named in self._named.items():
            for label in slices:
                if (last := named.get(label)) is not None and last >= day:
                    bounded.append(label)
                elif label.startswith(prefix):
                    bounded.append(label if self._admits(prefix, label, day) else prefix + OTHER)
        return tuple(bounded)

    def known(self) -> list[str]:
        return [label for named in self._named.values() for label in sorted(named)]

    def last_seen(self) -> dict[str, int]:
        """The day of each slice, and of the hash of each value in `(other)`. No label has a tab."""
        return {k: day for days in (*self._named.values(), *self._others.values()) for k, day in days.items()}

    def _admits(self, prefix: str, label: str, day: int) -> bool:
        named, others, today = self._named[prefix], self._others[prefix], int(self._clock() // DAY)
        day = min(day, today)  # a trace that is dated ahead must not make the others look old
        hashed = f"{prefix}\t{crc32(label.encode(errors='replace')):x}"
        many = f"{prefix}\tmany"  # stands for those in (other) that there was no room to remember
        may_be_among_them = many in others and day - others[many] <= _GONE_AFTER_DAYS
        if label in named or hashed in others:
            days, key = (named, label) if label in named else (others, hashed)
        elif not may_be_among_them and _makes_room(named, MAX_SLICE_VALUES, day):
            days, key = named, label
        else:
            days, key = others, hashed if _makes_room(others, _MOST_OTHERS, day) else many
        days[key] = max(days.get(key, 0), day if day > 0 else today)
        return days is named


def _makes_room(days: _Days, most: int, day: int) -> bool:
    """Whether there is room for one more, once one that has gone is dropped."""
    if len(days) >= most and day - min(days.values()) > _GONE_AFTER_DAYS:
        del days[min(days, key=days.__getitem__)]
    return len(days) < most
