"""Which benchmarks a trace belongs to."""

from collections.abc import Mapping, Sequence
from typing import Any

from driftline.traces import Trace
from driftline.traces.values import as_text

_Selector = tuple[tuple[str, frozenset[str | None]], ...]


class Selectors:
    """Values are compared as text, so `release: 1.4` in YAML selects "1.4" in a trace.

    Benchmarks are filed under their first key, so a trace costs nothing for those that it can't match.
    """

    def __init__(self, matches: Mapping[str, Mapping[str, Sequence[Any]]]) -> None:
        self._take_all = [name for name, match in matches.items() if not match]
        self._index: dict[str, dict[str | None, list[tuple[str, _Selector]]]] = {}
        for name, match in matches.items():
            selector = tuple((key, frozenset(map(as_text, values))) for key, values in match.items())
            for key, values in selector[:1]:
                for value in values:
                    self._index.setdefault(key, {}).setdefault(value, []).append((name, selector[1:]))

    def matching(self, trace: Trace) -> list[str]:
        names = self._take_all.copy()
        for key, by_value in self._index.items():
            for name, rest in by_value.get(as_text(trace.get(key)), ()):
                if not rest or all(as_text(trace.get(other)) in values for other, values in rest):
                    names.append(name)
        return names
