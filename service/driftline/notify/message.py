"""What leaves the service. These types are the list of what may: a field that is not here is never sent.

They are stored in the outbox too, so a new field needs a default.
"""

import uuid
from typing import Literal

import msgspec
from msgspec import Struct

from driftline.clock import iso
from driftline.drift.views import IncidentView

Event = Literal["opened", "escalated", "updated", "closed", "test"]


class Change(Struct, frozen=True, rename={"old": "from", "new": "to"}):
    field: str
    old: str | None
    new: str


class Signal(Struct, frozen=True):
    cause: str
    sign: str
    tool: str | None
    before: float
    after: float
    from_prompt: bool


class Finding(Struct, frozen=True):
    cause: str
    model: str | None
    holds: bool
    effect: float | None
    lower: float | None
    upper: float | None
    n: int
    z: float | None
    pin_broke: bool
    signal: Signal | None = None
    input_changed: bool = False


class SliceDrop(Struct, frozen=True):
    slice: str
    before: float
    after: float
    n: int
    points: float


class Shift(Struct, frozen=True):
    what: str
    before: float
    after: float


class Route(Struct, frozen=True):
    model: str
    before: float
    after: float


class LongInputs(Struct, frozen=True):
    over: int
    before: float
    after: float


class Symptom(Struct, frozen=True):
    kind: str
    before: float
    after: float


class Notice(Struct, frozen=True, kw_only=True):
    """An incident as the status has it, less all that may quote a trace."""

    id: str
    benchmark: str
    evaluator: str
    model: str
    slice: str | None = None
    state: str
    severity: str
    headline: str
    summary: str
    causes: list[str] = []
    changes: list[Change] = []
    measure: str = "score"
    direction: str = "down"
    found_by: str = "traffic"
    before: float = 0.0
    after: float = 0.0
    drop: float | None = None
    confirmed: bool = False
    began_at: str = ""
    triggered_at: str = ""
    began_time: str | None = None
    triggered_time: str | None = None
    opened_time: str
    closed_time: str | None = None
    closed_by: str | None = None
    evidence: list[Finding] = []
    slices: list[SliceDrop] = []
    shifts: list[Shift] = []
    parts: list[str] = []
    part_of: str | None = None
    own_severity: str = "none"
    canary: str | None = None
    route: Route | None = None
    symptoms: list[Symptom] = []
    long_inputs: LongInputs | None = None


class Message(Struct, frozen=True):
    """`at` is when the event happened, in seconds since the epoch."""

    id: str
    event: Event
    at: float
    incident: Notice

    def link(self, pages_url: str) -> str:
        return pages_url.rstrip("/") + ("/" if self.event == "test" else f"/incidents/{self.incident.id}")


def message(event: Event, incident: Notice, now: float) -> Message:
    return Message(f"msg_{uuid.uuid4().hex}", event, now, incident)


def notice_of(incident: IncidentView) -> Notice:
    return msgspec.convert(incident, Notice, from_attributes=True)


def trial_message(now: float) -> Message:
    """For `driftline check`. It has a real message's shape, so that a receiver's code is tried too."""
    text = "This is a test from Driftline. Nothing is wrong."
    names = dict.fromkeys(("id", "benchmark", "evaluator", "model"), "test")
    fields = {"state": "closed", "severity": "none", "headline": text, "summary": text}
    return message("test", msgspec.convert({**names, **fields, "opened_time": iso(now)}, Notice), now)
