"""Turns users' values into a bounded set of redacted labels."""

import math
import time
from collections.abc import Sequence
from zlib import crc32

from driftline.clock import DAY, Clock
from driftline.privacy import Redactor
from driftline.traces import Trace
from driftline.traces.values import as_text

MAX_SLICE_VALUES = 25
OTHER = "(other)"
_GONE_AFTER_DAYS = 35  # its history would be of use to one that comes each month
_MOST_OTHERS = 50

_Days = dict[str, float]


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
    `known` is what `known()` gave: each slice, or the hash of one in `(other)`, and the day on which it was
    last seen, with tabs between.
    """

    def __init__(self, names: Sequence[str], known: Sequence[str], clock: Clock = time.time) -> None:
        self._clock = clock
        self._named: dict[str, _Days] = {f"{name}=": {} for name in names}
        self._others: dict[str, _Days] = {prefix: {} for prefix in self._named}
        for entry in known:
            label, day = entry.rsplit("\t", 1) if "\t" in entry else (entry, "")
            for prefix in filter(label.startswith, self._named):
                days = (self._others if "\t" in label else self._named)[prefix]
                days[label] = float(day) if day.isdecimal() else clock() // DAY

    def bounded(self, slices: Sequence[str], moment: float | None = None) -> tuple[str, ...]:
        """`moment` is the trace's time. Without it, no value is taken to have gone."""
        bounded, day = [], moment // DAY if moment else 0
        for prefix, named in self._named.items():
            for label in slices:
                if (last := named.get(label)) is not None and last >= day:
                    bounded.append(label)
                elif label.startswith(prefix):
                    bounded.append(label if self._admits(prefix, label, day) else prefix + OTHER)
        return tuple(bounded)

    def known(self) -> list[str]:
        everything = (*self._named.values(), *self._others.values())
        return [f"{label}\t{days[label]:.0f}" for days in everything for label in sorted(days)]

    def _admits(self, prefix: str, label: str, day: float) -> bool:
        named, others, today = self._named[prefix], self._others[prefix], self._clock() // DAY
        day = min(day, today)  # a trace that is dated ahead must not make the others look old
        hashed = f"{prefix}\t{crc32(label.encode(errors='replace')):x}"
        many = f"{prefix}\tmany"  # stands for those in (other) that there was no room to remember
        if label in named or hashed in others:
            days, key = (named, label) if label in named else (others, hashed)
        elif day - others.get(many, -math.inf) > _GONE_AFTER_DAYS and _makes_room(
            named, MAX_SLICE_VALUES, day
        ):
            days, key = named, label
        else:
            days, key = others, hashed if _makes_room(others, _MOST_OTHERS, day) else many
        days[key] = max(days.get(key, 0), day if day > 0 else today)
        return days is named


def _makes_room(days: _Days, most: int, day: float) -> bool:
    """Whether there is room for one more, once one that has gone is dropped."""
    if len(days) >= most and day - min(days.values()) > _GONE_AFTER_DAYS:
        del days[min(days, key=days.__getitem__)]
    return len(days) < most
