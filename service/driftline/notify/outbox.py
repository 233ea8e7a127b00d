"""What each receiver has been told, what it is still to get, and which messages an incident calls for."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from driftline.clock import DAY, iso
from driftline.config.notify import ReceiverConfig
from driftline.drift import SEVERITIES
from driftline.notify.message import Message, Notice, message
from driftline.store.documents import Documents

KEPT_AFTER_CLOSING_S = 7 * DAY
_RANKS: dict[str, int] = {severity: rank for rank, severity in enumerate(SEVERITIES)}


class Outbox(Struct, frozen=True):
    """`told` has the open incidents as they were last announced, by id. `waiting` is oldest first."""

    told: dict[str, Notice] = {}
    waiting: list[Message] = []

    def without(self, ids: Iterable[str]) -> "Outbox":
        gone = set(ids)
        return replace(self, waiting=[one for one in self.waiting if one.id not in gone])

    def expired(self, now: float) -> list[str]:
        """The ids of the messages about incidents that closed long ago. An open one's never expire."""
        closings = (one for one in self.waiting if one.event == "closed")
        over = {one.incident.id for one in closings if now - one.at > KEPT_AFTER_CLOSING_S}
        return [one.id for one in self.waiting if one.incident.id in over]


OUTBOXES = Documents("outbox", Outbox)
"""By the receiver's key."""


def brought_up_to_date(
    outbox: Outbox, wants: ReceiverConfig, benchmark: str, notices: Mapping[str, Notice], now: float
) -> Outbox:
    """`notices` are the benchmark's incidents that are open, have just closed, or were told of.

    It compares states, and follows no events. So a receiver that is new, or a change that was made while the
    service was stopped, needs nothing else. A receiver's first message of an incident is always `opened`.
    """
    told, new = dict(outbox.told), []
    for id, last in outbox.told.items():
        if last.benchmark == benchmark and id not in notices:  # its row was set aside
            lost = replace(told.pop(id), state="closed", closed_by="retired", closed_time=iso(now))
            new.append(message("closed", lost, now))
    is_wanted = wants.benchmarks is None or benchmark in wants.benchmarks
    for id, notice in notices.items():
        rank = _RANKS[notice.severity]
        if id not in told and is_wanted and rank >= _RANKS[wants.severity]:
            told[id] = notice
            new.append(message("opened", notice, now))
        elif id in told and rank > _RANKS.get(told[id].severity, 0) and rank >= _RANKS[wants.severity]:
            told[id] = notice
            new.append(message("escalated", notice, now))
        elif id in told and wants.updates and notice.state == "open" and _gist(notice) != _gist(told[id]):
            told[id] = notice
            new.append(message("updated", notice, now))
        if id in told and notice.state == "closed":
            del told[id]
            new.append(message("closed", notice, now))
    return Outbox(told, [*outbox.waiting, *new])


def _gist(notice: Notice) -> object:
    """What says how soon to look, and where. The levels move with each score."""
    return notice.severity, notice.causes, notice.evaluator, notice.model, notice.slice
