"""How much of a benchmark's traffic has failed of late, from marks taken of its running counts."""

from collections import deque
from collections.abc import Container
from typing import NamedTuple

from msgspec.structs import replace

from driftline.clock import HOUR
from driftline.ingest.traffic import BenchmarkTraffic
from driftline.stats.failures import Failed, Period, RecentTraffic

_MARK_EVERY_S, _MARK_EVERY_TRACES, _LATEST = 30.0, 100, 300


class _Mark(NamedTuple):
    at: float
    counts: Period


class Marks:
    """One thread marks, and any may read."""

    def __init__(self) -> None:
        self._by_time: deque[_Mark] = deque(maxlen=round(HOUR / _MARK_EVERY_S) + 1)
        self._by_count: deque[Period] = deque(maxlen=_LATEST // _MARK_EVERY_TRACES + 1)
        self._accepted: dict[str, Failed] = {}

    def mark(self, traffic: BenchmarkTraffic, now: float) -> None:
        """Call before a batch is counted."""
        if not self._by_time or abs(now - self._by_time[-1].at) >= _MARK_EVERY_S:
            self._by_time.append(_Mark(now, _counts(traffic)))
        if not self._by_count or traffic.traces - self._by_count[-1].calls.tried >= _MARK_EVERY_TRACES:
            self._by_count.append(_counts(traffic))

    def accept(self, traffic: BenchmarkTraffic, rules: Container[str]) -> None:
        """How often these rules fail from now on is what is usual."""
        self._accepted = self._accepted | _only(_counts(traffic).rules, rules)

    def keep(self, rules: Container[str]) -> None:
        """Call before the other rules' counts begin again."""

        def kept(counts: Period) -> Period:
            return replace(counts, rules=_only(counts.rules, rules))

        self._by_time = deque((_Mark(at, kept(c)) for at, c in self._by_time), self._by_time.maxlen)
        self._by_count = deque(map(kept, self._by_count), self._by_count.maxlen)
        self._accepted = _only(self._accepted, rules)

    def recent(self, traffic: BenchmarkTraffic, now: float) -> RecentTraffic:
        by_time, by_count = list(self._by_time), list(self._by_count)
        whole = _counts(traffic)

        def last(seconds: float) -> Period:
            return whole.less(next((mark.counts for mark in by_time if mark.at >= now - seconds), whole))

        hour = last(HOUR)
        start = next(
            (c for c in reversed(by_count) if whole.calls.tried - c.calls.tried >= _LATEST), Period()
        )
        latest = min(whole.less(start), hour, key=lambda period: period.calls.tried)
        return RecentTraffic(latest, last(600), hour, whole, self._accepted)


def _only(counts: dict[str, Failed], rules: Container[str]) -> dict[str, Failed]:
    return {name: own for name, own in counts.items() if name in rules}


def _counts(traffic: BenchmarkTraffic) -> Period:
    rules = {name: Failed(c.failed, c.failed + c.passed) for name, c in traffic.checks.items()}
    return Period(Failed(traffic.errors, traffic.traces), rules, dict(traffic.error_kinds))
