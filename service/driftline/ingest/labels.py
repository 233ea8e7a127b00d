"""Turns users' values into a bounded set of redacted labels."""

import time
from collections.abc import Sequence

from driftline.clock import DAY, Clock
from driftline.privacy import Redactor
from driftline.traces import Trace
from driftline.traces.values import as_text

MAX_SLICE_VALUES = 25
OTHER = "(other)"
_GONE_AFTER_DAYS = 35  # a tenant may come once a month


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

    `known` is what `known()` gave: each slice, and after a tab the day on which it was last seen.
    """

    def __init__(self, names: Sequence[str], known: Sequence[str], clock: Clock = time.time) -> None:
        today, self._clock = clock() // DAY, clock
        entries = (entry.partition("\t") for entry in known)
        days = {label: float(day) if day.isdecimal() else today for label, _, day in entries}
        self._days = {
            f"{name}=": {label: day for label, day in days.items() if label.startswith(f"{name}=")}
            for name in names
        }

    def bounded(self, slices: Sequence[str], moment: float | None = None) -> tuple[str, ...]:
        """`moment` is the trace's time. Without it, no value is taken to have gone."""
        bounded, day = [], moment // DAY if moment else 0
        for prefix, days in self._days.items():
            for label in slices:
                if (last := days.get(label)) is not None and last >= day:
                    bounded.append(label)
                elif label.startswith(prefix):
                    bounded.append(label if self._admits(days, label, day) else prefix + OTHER)
        return tuple(bounded)

    def known(self) -> list[str]:
        return [f"{label}\t{days[label]:.0f}" for days in self._days.values() for label in sorted(days)]

    def _admits(self, days: dict[str, float], label: str, day: float) -> bool:
        today = self._clock() // DAY  # a trace that is dated ahead must not make the others look old
        if label not in days and len(days) >= MAX_SLICE_VALUES:
            if min(day, today) - min(days.values()) <= _GONE_AFTER_DAYS:
                return False
            del days[min(days, key=days.__getitem__)]
        days[label] = max(days.get(label, 0), min(day, today) if day > 0 else today)
        return True
