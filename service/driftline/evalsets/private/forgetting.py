"""Removes the text of users, conversations and traces from all that the store holds."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from driftline.errors import InputError
from driftline.evalsets.compare.protocol import PROTOCOLS
from driftline.evalsets.items import Item, Origin
from driftline.evalsets.private import candidates
from driftline.evalsets.private.candidates import Candidate
from driftline.evalsets.private.marks import Marks
from driftline.evalsets.private.parts import Parts
from driftline.evalsets.versions import Kind, Version
from driftline.feedback.forgetting import erase_feedback, feedback_marks
from driftline.privacy import Redactor
from driftline.store import forgetting, review
from driftline.store.documents import Documents
from driftline.store.samples import facts_of

SCRUB_DUE = Documents("scrub_due", bool)
"""Set from the deletion until the file is rewritten, so that a crash between them is made good."""


class Subjects(Struct, frozen=True, forbid_unknown_fields=True):
    """Ids as the traces gave them. A trace may also be named by an item's or a candidate's id."""

    users: list[str] = []
    conversations: list[str] = []
    traces: list[str] = []


class Gap(Struct, frozen=True):
    benchmark: str
    kind: Kind
    version: int
    items: int


class Forgotten(Struct, frozen=True, omit_defaults=True):
    """`candidates` were verified and in no version yet. `runs` had shown a forgotten few-shot example.

    `untraceable` items came from another store's traffic in an export, which doesn't say whose they were.
    `unknown_entities` were redacted in stored trace ids by a config other than this one, which may be why a
    trace wasn't found.
    """

    samples: int
    candidates: int
    gaps: list[Gap]
    runs: int
    untraceable: int = 0
    unknown_entities: list[str] = []


_Place = tuple[Version, int] | tuple[str, Candidate]


class _Held(NamedTuple):
    """Whose a stored item is. `place` is its version and position, or its benchmark and lapsed candidate."""

    place: _Place
    id: str
    trace: str | None
    mark: str
    owners: set[str]
    untraceable: bool


def _held(parts: Parts, marks: Marks) -> Iterator[_Held]:
    def held(place: _Place, item: Item) -> _Held:
        trace = item.origin.trace_id if item.origin else None
        owners = marks.of_owners(item.origin, item.attributes)
        ownerless = item.source == "import" and item.origin == Origin(trace or "")
        return _Held(place, item.id, trace, marks.of_item(item), owners, ownerless and bool(item.verified))

    for version in parts.versions.all():
        yield from (
            held((version, at), item) for at, item in parts.versions.each(version) if not item.forgotten
        )
    for name in review.reviewed_benchmarks(parts.store):
        verified = candidates.each(parts.store, name, "verified")
        yield from (held((name, replace(c, state="lapsed", item=None)), c.item) for c in verified if c.item)


def erase(parts: Parts, marks: Marks, subjects: Subjects) -> Forgotten:
    """Delete the rows. Their bytes stay in the file until `scrub`."""
    named = [*subjects.users, *subjects.conversations, *subjects.traces]
    if not named or not all(id.strip() for id in named):
        raise InputError("name a user, a conversation or a trace by its id")
    store, redactor = parts.store, Redactor(parts.config.privacy, parts.hasher)
    users = [redactor.stored_id("user", id) for id in subjects.users]
    conversations = [redactor.stored_id("conversation", id) for id in subjects.conversations]
    # An id with personal data in it is stored redacted, and shown so. Either spelling will do.
    spellings = [set(redactor.stored_trace_ids(id)) for id in subjects.traces]
    traces = set[str]().union(*spellings)
    with store.transaction():
        held = list(_held(parts, marks))
        traces |= {item.trace for item in held if item.id in traces and item.trace}
        traces |= {f.trace_id for f in facts_of(store, review.samples_named(store, traces)).values()}
        ids = {"user": users, "conversation": conversations, "trace": list(traces)}
        gone = {marks.of_id(kind, id) for kind, group in ids.items() for id in group}
        gone |= {item.mark for item in held if gone & item.owners}
        marks.add(gone | feedback_marks(parts.hasher, [*subjects.conversations, *subjects.traces, *traces]))
        erased = forgetting.erase_samples(store, users, conversations, list(traces))
        erase_feedback(store, erased)
        touched: dict[Version, list[int]] = {}
        lapsed = 0
        for item in held:
            match item.place:
                case (Version() as version, int(position)) if item.mark in gone:
                    touched.setdefault(version, []).append(position)
                case (str(benchmark), Candidate() as candidate) if item.mark in gone:
                    candidates.save(store, benchmark, [candidate])
                    lapsed += 1
        for version, positions in touched.items():
            for position in positions:
                parts.versions.blank(version, position)
            parts.runs.drop_items(version, positions)
        runs = _delete_runs_with_shots(parts, [version for version in touched if version.kind == "examples"])
        SCRUB_DUE.put(store, {"": True})
    gaps = [Gap(v.benchmark, v.kind, v.number, len(positions)) for v, positions in touched.items()]
    items = {item.id for item in held}
    by_items_alone = not (users or conversations or any(map(items.isdisjoint, spellings)))
    untraceable = set() if by_items_alone else {item.mark for item in held if item.untraceable} - gone
    unknown = forgetting.entities_in_ids(store) - set(parts.config.privacy.entities) if traces else set()
    if unknown and not any(map(forgetting.stored_traces(store, list(traces)).isdisjoint, spellings)):
        unknown.clear()
    return Forgotten(len(erased), lapsed, gaps, runs, len(untraceable), sorted(unknown))


def scrub(parts: Parts) -> None:
    forgetting.scrub(parts.store)
    SCRUB_DUE.delete(parts.store)


def _delete_runs_with_shots(parts: Parts, pools: list[Version]) -> int:
    """An example stands in the prompts of other items, and may be quoted in their answers."""
    protocols = PROTOCOLS.all(parts.store)
    shown = {
        key
        for key, p in protocols.items()
        if p.examples and any(v.hash.startswith(p.examples) for v in pools)
    }
    runs = [run for run in parts.runs.all.values() if run.protocol in shown]
    for run in runs:
        parts.runs.delete(run)
    return len(runs)
