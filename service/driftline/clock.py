"""The time of day, as something passed in, so that the demo and the tests can run it faster."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta

Clock = Callable[[], float]
"""Returns seconds since the epoch, like `time.time`."""
Time = Annotated[float, Meta(ge=0, le=2.5e11)]
"""A stored time. One that no date can show makes its row unreadable."""

HOUR = 3600.0
DAY = 24 * HOUR


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
