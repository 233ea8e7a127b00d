"""The time of day, as something passed in, so that the demo and the tests can run it faster."""

from collections.abc import Callable
from datetime import UTC, datetime

Clock = Callable[[], float]
"""Returns seconds since the epoch, like `time.time`."""

HOUR = 3600.0
DAY = 24 * HOUR


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
