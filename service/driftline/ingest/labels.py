"""Turns users' values into a bounded set of redacted labels."""

from collections.abc import Iterable, Sequence

from driftline.privacy import Redactor
from driftline.traces import Trace
from driftline.traces.values import as_text

MAX_SLICE_VALUES = 25
OTHER = "(other)"


class Labels:
    """The first `limit` distinct values keep their names; later ones share one."""

    def __init__(self, limit: int, known: Iterable[str] = ()) -> None:
        self._limit = limit
        self.known = set(known)

    def admit(self, label: str) -> str:
        if label not in self.known:
            if len(self.known) >= self._limit:
                return OTHER
            self.known.add(label)
        return label


class Slicer:
    """Names a trace's slices, like `plan=pro`. A trace without the attribute is in no slice of it."""

    def __init__(self, names: Sequence[str], known: Sequence[str], redactor: Redactor) -> None:
        self._redactor = redactor
        pairs = [label.partition("=") for label in known]
        self._values = {n: Labels(MAX_SLICE_VALUES, (v for key, _, v in pairs if key == n)) for n in names}

    def slices(self, trace: Trace, *, bounded: bool = True) -> tuple[str, ...]:
        found = []
        for name, labels in self._values.items():
            if value := as_text(trace.get(name)):
                label = self._redactor.label(value, key=name)
                found.append(f"{name}={labels.admit(label) if bounded else label}")
        return tuple(found)

    def bounded(self, slices: Iterable[str]) -> tuple[str, ...]:
        """Bound the slices that another process named."""
        given = dict(label.partition("=")[::2] for label in slices)
        return tuple(f"{n}={labels.admit(given[n])}" for n, labels in self._values.items() if n in given)

    def known(self) -> list[str]:
        return [f"{name}={value}" for name, labels in self._values.items() for value in sorted(labels.known)]
