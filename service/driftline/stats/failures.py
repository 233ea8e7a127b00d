"""Counts of failures in all traffic, over periods."""

from collections import Counter

from msgspec import Struct


class Failed(Struct, frozen=True):
    failed: int = 0
    tried: int = 0

    @property
    def share(self) -> float | None:
        return self.failed / self.tried if self.tried else None

    def less(self, other: "Failed") -> "Failed":
        return Failed(self.failed - other.failed, self.tried - other.tried)


class Period(Struct, frozen=True):
    """Of all traffic, sampled or not: the calls that failed, also by kind, and each rule's failures."""

    calls: Failed = Failed()
    rules: dict[str, Failed] = {}
    error_kinds: dict[str, int] = {}

    def less(self, other: "Period") -> "Period":
        rules = {name: own.less(other.rules.get(name, Failed())) for name, own in self.rules.items()}
        kinds = Counter(self.error_kinds) - Counter(other.error_kinds)
        return Period(self.calls.less(other.calls), rules, dict(kinds))


class RecentTraffic(Struct, frozen=True):
    """By when it was read. `latest` is the last few hundred calls of the hour.

    `before_accepted` has a rule's counts as they were when its latest fall was accepted.
    """

    latest: Period
    ten_minutes: Period
    hour: Period
    since_start: Period
    before_accepted: dict[str, Failed] = {}

    def usual(self, rule: str) -> Failed:
        """Its counts since it has had the level that is now normal."""
        return self.since_start.rules[rule].less(self.before_accepted.get(rule, Failed()))
