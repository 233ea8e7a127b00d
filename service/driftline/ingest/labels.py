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


def slices_of(trace: Trace, names: Sequence[str], redactor: Redactor) -> tuple[str, ...]:
    """A trace's slices, like `plan=pro`. A trace without the attribute is in no slice of it."""
    return tuple([f"{n}={redactor.label(value, key=n)}" for n in names if (value := as_text(trace.get(n)))])


class Slicer:
    """Bounds the number of a benchmark's slices."""

    def __init__(self, names: Sequence[str], known: Sequence[str]) -> None:
        self._labels = {
            f"{name}=": Labels(MAX_SLICE_VALUES, (label for label in known if label.startswith(f"{name}=")))
            for name in names
        }

    def bounded(self, slices: Sequence[str]) -> tuple[str, ...]:
        bounded = []
        for prefix, labels in self._labels.items():
            for label in slices:
                if label in labels.known:
                    bounded.append(label)
                elif label.startswith(prefix):
                    bounded.append(label if labels.admit(label) == label else prefix + OTHER)
        return tuple(bounded)

    def known(self) -> list[str]:
        return [label for labels in self._labels.values() for label in sorted(labels.known)]
