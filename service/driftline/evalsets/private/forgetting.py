"""Removes the text of users, conversations and traces from all that the store holds."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from driftline.clock import DAY
from driftline.errors import InputError
from driftline.evalsets.compare.protocol import PROTOCOLS
from driftline.evalsets.items import Item, Origin
from driftline.evalsets.private import candidates
from driftline.evalsets.private.candidates import Candidate
from driftline.evalsets.private.marks import Kin, Marks, origin_of
from driftline.evalsets.private.parts import Parts
from driftline.evalsets.versions import Kind, Version
from driftline.feedback.forgetting import erase_feedback, feedback_marks
from driftline.privacy import Redactor
from driftline.scoring.housekeeping import compact_by
from driftline.store import forgetting, review
from driftline.store.documents import Documents
from driftline.store.keys import texts_under_other_keys
from driftline.store.samples import each_trace, facts_of
from driftline.traces import Sample
from driftline.traces.sample import without_text

SCRUB_DUE = Documents("scrub_due", bool)
"""Set from the deletion until the file is rewritten, so that a crash between them is made good."""

_SHOWN_ID = re.compile(r"(?:tr-|0x)([0-9a-f]{32})")
"""How MLflow and the console exporter show a trace id."""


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
    trace wasn't found. The samples `under_other_keys` can't be found by a user or a conversation.
    """

    samples: int
    candidates: int
    gaps: list[Gap]
    runs: int
    untraceable: int = 0
    unknown_entities: list[str] = []
    under_other_keys: int = 0


_Place = tuple[Version, int] | tuple[str, Candidate]


class _Held(NamedTuple):
    """Whose a stored item is. `place` is its version and position, or its benchmark and lapsed candidate."""

    place: _Place
    id: str
    origin: Origin
    is_request: bool
    mark: str
    owners: dict[str, str]
    untraceable: bool


def _held(parts: Parts, marks: Marks) -> Iterator[_Held]:
    def held(place: _Place, item: Item) -> _Held:
        origin = item.origin or Origin("")
        owners = marks.of_owners(item.origin, item.attributes)
        ownerless = item.source == "import" and item.origin == Origin(origin.trace_id)
        untraceable = ownerless and bool(item.verified)
        is_request = item.request and item.source != "import"  # whose id may be any row's number
        return _Held(place, item.id, origin, is_request, marks.of_item(item), owners, untraceable)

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
    spellings = [redactor.stored_trace_ids(id) | _as_read(id) for id in subjects.traces]
    traces = set[str]().union(*spellings)
    with store.transaction():
        held = list(_held(parts, marks))
        traces |= {item.origin.trace_id for item in held if item.id in traces and item.origin.trace_id}
        traces |= {f.trace_id for f in facts_of(store, review.samples_named(store, traces)).values()}
        ids = {"user": users, "conversation": conversations, "trace": list(traces)}
        gone = {marks.of_id(kind, id) for kind, group in ids.items() for id in group}
        found = {kind: forgetting.samples_of(store, kind, group) for kind, group in ids.items() if group}
        kin = _kin_of(parts, traces, found, held, gone)
        gone |= marks.of_kin(kin)
        for item in held:
            as_kin = marks.as_kin(item.origin)  # `screen` leaves such marks too, and reads no items
            if gone & {*item.owners, *as_kin} or marks.has_any(as_kin):
                gone.add(item.mark)
        given = [
            *product(["session"], subjects.conversations),
            *product(["trace"], {*subjects.traces, *traces}),
        ]
        marks.add(gone | feedback_marks(parts.hasher, [*given, *kin]))
        seqs = [*chain(*found.values()), *_stored_kin(parts, marks, kin, since=0.0)]
        erased = forgetting.erase_samples(store, seqs, of_users=bool(users))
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
    out_of_reach = texts_under_other_keys(store) if users or conversations else 0
    return Forgotten(len(erased), lapsed, gaps, runs, len(untraceable), sorted(unknown), out_of_reach)


def screen(parts: Parts, marks: Marks, samples: Sequence[Sample]) -> Sequence[Sample]:
    """The samples, those of the forgotten with their scores only. Call inside a transaction.

    A request comes after its calls, and may be the first to say whose they were. They lose their text then.
    """
    if not marks:
        return samples
    found, kin = [(sample, *marks.of_sample(sample)) for sample in samples], Kin()
    if len(parts.config.units) > 1:  # otherwise calls and their requests are never both sampled
        for sample, owners, _ in found:
            for mark, kind in owners.items():
                if marks.has_any([mark]):
                    kin.note_sample(kind, sample.facts)
    if fresh := {mark for mark in marks.of_kin(kin) if not marks.has_any([mark])}:
        store, now = parts.store, parts.clock()
        marks.add(fresh | feedback_marks(parts.hasher, kin))
        seqs = _stored_kin(parts, marks, kin, since=now - DAY)
        erase_feedback(store, forgetting.erase_samples(store, seqs) if seqs else [], only_forgotten=True)
        compact_by(store, now + DAY)
    return [
        without_text(sample) if marks.has_any([*owners, *as_kin]) or fresh & as_kin else sample
        for sample, owners, as_kin in found
    ]


def scrub(parts: Parts) -> None:
    forgetting.scrub(parts.store)
    SCRUB_DUE.delete(parts.store)


def _as_read(id: str) -> set[str]:
    return {shown[1]} if (shown := _SHOWN_ID.fullmatch(id)) else set()


def _kin_of(
    parts: Parts, traces: set[str], found: dict[str, list[int]], held: list[_Held], gone: set[str]
) -> Kin:
    kin = Kin()
    for id in traces:
        kin.note("trace", Origin(id), is_request=True)
    for kind, seqs in found.items():
        for facts in facts_of(parts.store, seqs).values():
            kin.note_sample(kind, facts)
    for item in held:
        for mark in gone.intersection(item.owners):
            kin.note(item.owners[mark], item.origin, item.is_request)
    return kin


def _stored_kin(parts: Parts, marks: Marks, kin: Kin, since: float) -> list[int]:
    calls_of, holders = [id for by, id in kin if by != "holder"], [id for by, id in kin if by == "holder"]
    seqs = forgetting.kin_samples(parts.store, calls_of, holders, since)
    users = {seq: trace.user for seq, trace in each_trace(parts.store, seqs)}
    origins = {seq: origin_of(facts, users.get(seq)) for seq, facts in facts_of(parts.store, seqs).items()}
    barring = marks.of_kin(kin)
    return [seq for seq, origin in origins.items() if barring & marks.as_kin(origin)]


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
