"""The one shape that `scan --json`, `status --json` and the API give."""

from msgspec import Struct

from driftline.drift.condition import Concern, Condition
from driftline.drift.views import BenchmarkView


class TraceCounts(Struct, frozen=True):
    """Since this process started."""

    read: int
    rejected: int
    duplicates: int
    unmatched: int


class FeedbackCounts(Struct, frozen=True):
    """Across restarts. What was `received` has `matched` a trace, is `waiting` for one, or `expired`."""

    received: int
    matched: int
    waiting: int
    expired: int


class Status(Struct, frozen=True):
    """`pending` is 0 when no work is due. `problems` is what keeps the service from doing its job.

    `concerns` are the problems with the service's parts, each with its next step. `conditions` are by
    benchmark.
    """

    traces: TraceCounts
    pending: int
    benchmarks: dict[str, BenchmarkView]
    catching_up: bool = False
    problems: list[str] = []
    concerns: list[Concern] = []
    conditions: dict[str, Condition] = {}
    feedback: FeedbackCounts | None = None

    @property
    def drifted(self) -> bool:
        """Whether any incident, open or closed, is a ticket or a page."""
        return any(i.severity != "none" for view in self.benchmarks.values() for i in view.incidents)
