"""What the facade puts together from several modules."""

from typing import Any

from msgspec import Struct

from driftline.evalsets.private.cards import Card
from driftline.evalsets.private.reports import Report
from driftline.evalsets.private.reviewing import CandidateView


class Summary(Struct, frozen=True):
    """A benchmark's set at a glance. `wanted` is how many verified items a full refresh takes.

    `shortfall` is how many the last monthly refresh lacked, less those verified since.
    """

    benchmark: str
    version: int | None
    size: int
    created_at: float | None
    waiting: int
    verified: int
    wanted: int
    shortfall: int
    due_at: float | None
    report: Report | None


class Queue(Struct, frozen=True):
    items: list[CandidateView]
    waiting: int
    verified: int
    wanted: int


class SetView(Struct, frozen=True):
    """`items` are the rows of an export."""

    benchmark: str
    version: int
    hash: str
    created_at: float
    canary: str
    items: list[dict[str, Any]]


class Listing(Struct, frozen=True):
    summary: Summary
    versions: list[Card]
