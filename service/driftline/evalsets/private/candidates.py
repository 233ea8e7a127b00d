"""A sample that was picked for review, and what became of it."""

from collections.abc import Collection, Iterable
from typing import Literal

import msgspec
from msgspec import Struct

from driftline.evalsets.items import Item, Verified
from driftline.store import Store, review
from driftline.store.documents import to_json

Source = Literal["random", "failure", "disagreement", "odd", "coverage"]
State = Literal["waiting", "verified", "rejected", "used", "lapsed"]
STATES: tuple[State, ...] = ("waiting", "verified", "rejected", "used", "lapsed")
Label = Literal["pass", "fail"]


class Candidate(Struct, frozen=True, omit_defaults=True):
    """Its text is its sample's, so one that waits has `lapsed` once retention or forgetting takes that.

    Only a `verified` one holds an `item`, until it is `used` in a version. `random` says that the random
    draw came to it, whatever it was first picked for. `wording` is a keyed hash.
    """

    id: str
    seq: int
    place: int
    source: Source
    wording: str
    state: State = "waiting"
    random: bool = False
    item: Item | None = None
    decided: Verified | None = None
    label: Label | None = None
    labelled: Verified | None = None


_candidate = msgspec.json.Decoder(Candidate).decode


def load(store: Store, benchmark: str, *states: State) -> list[Candidate]:
    """In the order of the queue."""
    found = map(_candidate, review.candidates_in(store, benchmark, states or STATES))
    return sorted(found, key=lambda candidate: candidate.place)


def named(store: Store, benchmark: str, ids: Collection[str]) -> dict[str, Candidate]:
    return {c.id: c for c in map(_candidate, review.candidates_named(store, benchmark, ids))}


def save(store: Store, benchmark: str, changed: Iterable[Candidate]) -> None:
    review.put_candidates(store, benchmark, [(c.id, c.seq, c.state, to_json(c)) for c in changed])
