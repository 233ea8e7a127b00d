"""A sample that was picked for review, and what became of it."""

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from driftline.evalsets.items import Item, Verified
from driftline.evalsets.paging import pages
from driftline.privacy import Hasher
from driftline.store import Store, review, unreadable
from driftline.store.documents import to_json

Source = Literal["random", "failure", "disagreement", "odd", "coverage", "complaint"]
State = Literal["waiting", "verified", "rejected", "used", "lapsed"]
STATES: tuple[State, ...] = ("waiting", "verified", "rejected", "used", "lapsed")
Label = Literal["pass", "fail"]


class FromSheets(Struct, frozen=True):
    """A candidate's latest changes came from one reviewer's row, in a sheet that had `seen` this revision.
    `rows` has a digest of each wording of it."""

    by: str
    seen: int | None
    rows: tuple[str, ...]


class Candidate(Struct, frozen=True, omit_defaults=True):
    """Its text is its sample's, so one that waits has `lapsed` once retention or forgetting takes that.

    Only a `verified` one holds an `item`, until it is `used` in a version. `random` says that the random
    draw came to it, whatever it was first picked for. `wording` is a keyed hash. `revision` counts the
    changes that people have made.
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
    revision: int = 0
    from_sheets: FromSheets | None = None

    def __post_init__(self) -> None:
        if (self.state == "verified") != (self.item is not None):
            raise ValueError("only a verified candidate holds an item")
        if not 0 <= self.seq < 2**63:
            raise ValueError("no sample has this number")


def id_of(hasher: Hasher, seq: int, wording: str) -> str:
    """A letter first, for spreadsheets. Another store with this key gives `seq` to another question."""
    return "c" + hasher("candidate", str(seq), wording)[:11]


def ids(store: Store, benchmark: str, state: State) -> list[str]:
    return [id for id, held in review.candidate_states(store, benchmark).items() if held == state]


def each(store: Store, benchmark: str, *states: State) -> Iterator[Candidate]:
    """In no order. The verified ones hold text, so they are read a few at a time."""
    held = {id: s for id, s in review.candidate_states(store, benchmark).items() if s in (states or STATES)}
    yield from named(store, benchmark, [id for id in held if held[id] != "verified"]).values()
    for page in pages([id for id in held if held[id] == "verified"]):
        yield from named(store, benchmark, page).values()


def named(store: Store, benchmark: str, ids: Sequence[str]) -> dict[str, Candidate]:
    """One that can't be read is set aside, and its sample may be picked again."""
    found = {}
    with store.alone():
        bodies = review.candidates_named(store, benchmark, ids) if ids else []
        for body in bodies:
            with suppress(msgspec.DecodeError, RecursionError):
                candidate = msgspec.json.decode(body, type=Candidate)
                found[candidate.id] = candidate
        found = {id: found[id] for id in ids if id in found}
        for id in set(ids) - found.keys() if len(found) < len(bodies) else ():
            for body in review.candidates_named(store, benchmark, [id]):
                unreadable.set_aside(store, "candidate", id, body)
                review.delete_candidate(store, benchmark, id)
    return found


def save(store: Store, benchmark: str, changed: Iterable[Candidate]) -> None:
    review.put_candidates(store, benchmark, [(c.id, c.seq, c.state, to_json(c)) for c in changed])


def use(store: Store, benchmark: str, members: Container[str]) -> None:
    """Those with these ids are in a version from now on."""
    states = review.candidate_states(store, benchmark)
    for page in pages([id for id, state in states.items() if id in members and state != "used"]):
        taken = named(store, benchmark, page).values()
        save(store, benchmark, [replace(c, state="used", item=None) for c in taken])
