"""Keeps the partitions that carry spans and logs in step, so that a call's parts are read together."""

import math
from collections.abc import Collection, Hashable, Mapping
from typing import Generic, TypeVar

from driftline.traces.limits import WAIT_S

P = TypeVar("P", bound=Hashable)


class Pace(Generic[P]):
    """In a backlog one topic is read far faster than another, and what lies between won't fit in memory."""

    def __init__(self) -> None:
        self._reached: dict[P, float] = {}
        self._with_otlp: set[P] = set()

    def note(self, partition: P, time: float, otlp: bool) -> None:
        self._reached[partition] = time
        if otlp:
            self._with_otlp.add(partition)

    def read_up_to(self, lags: Mapping[P, int]) -> float:
        """The time before which all OTLP has been read. A partition that is still unread may hold some."""
        return min(
            (
                self._reached.get(partition, 0.0)
                for partition, lag in lags.items()
                if lag and (partition in self._with_otlp or partition not in self._reached)
            ),
            default=math.inf,
        )

    def ahead(self, lags: Mapping[P, int]) -> Collection[P]:
        limit = self.read_up_to(lags) + WAIT_S
        return {
            partition
            for partition in self._with_otlp
            if partition in lags and self._reached[partition] > limit
        }
