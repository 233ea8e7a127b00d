"""Removes the text of users, conversations and traces from all that the store holds."""

from msgspec import Struct
from msgspec.structs import replace

from driftline.errors import InputError
from driftline.evalsets.compare.protocol import PROTOCOLS
from driftline.evalsets.private import candidates, reviewing
from driftline.evalsets.private.marks import Marks
from driftline.evalsets.private.parts import Parts
from driftline.evalsets.versions import Kind, Version
from driftline.privacy import Redactor
from driftline.store import forgetting, review
from driftline.store.documents import Documents

SCRUB_DUE = Documents("scrub_due", bool)
"""Set from the deletion until the file is rewritten, so that a crash between them is made good."""


class Subjects(Struct, frozen=True, forbid_unknown_fields=True):
    """Ids as the traces gave them. A trace may also be named by an item's id."""

    users: list[str] = []
    conversations: list[str] = []
    traces: list[str] = []


class Gap(Struct, frozen=True):
    benchmark: str
    kind: Kind
    version: int
    items: int


class Forgotten(Struct, frozen=True):
    """`candidates` were verified and in no version yet. `runs` had shown a forgotten few-shot example."""

    samples: int
    candidates: int
    gaps: list[Gap]
    runs: int


def erase(parts: Parts, marks: Marks, subjects: Subjects) -> Forgotten:
    """Delete the rows. Their bytes stay in the file until `scrub`."""
    named = [*subjects.users, *subjects.conversations, *subjects.traces]
    if not named or not all(id.strip() for id in named):
        raise InputError("name a user, a conversation or a trace by its id")
    store, stored_id = parts.store, Redactor(parts.config.privacy, parts.hasher).stored_id
    users = [stored_id("user", id) for id in subjects.users]
    conversations = [stored_id("conversation", id) for id in subjects.conversations]
    # An id with personal data in it is stored redacted, and shown so. Either spelling will do.
    traces = {*subjects.traces, *(stored_id("trace", id) for id in subjects.traces)}
    with store.transaction():
        verified = {
            name: candidates.load(store, name, "verified") for name in review.reviewed_benchmarks(store)
        }
        held = {version: parts.versions.items(version) for version in parts.versions.all()}
        everything = [item for items in held.values() for item in items.values() if not item.forgotten]
        everything += [c.item for group in verified.values() for c in group if c.item]
        traces |= {item.origin.trace_id for item in everything if item.origin and item.id in traces}
        ids = {"user": users, "conversation": conversations, "trace": list(traces)}
        gone = {marks.of_id(kind, id) for kind, group in ids.items() for id in group}
        gone |= {
            marks.of_item(item) for item in everything if gone & marks.of_owners(item.origin, item.attributes)
        }
        marks.add(gone)
        erased = forgetting.erase_samples(store, users, conversations, list(traces))
        lapsed = 0
        for name, group in verified.items():
            theirs = [c for c in group if c.item and marks.of_item(c.item) in gone]
            candidates.save(store, name, [replace(c, state="lapsed", item=None) for c in theirs])
            reviewing.waiting(parts, name)
            lapsed += len(theirs)
        touched = {
            version: positions
            for version, items in held.items()
            if (positions := [at for at, item in items.items() if marks.of_item(item) in gone])
        }
        for version, positions in touched.items():
            for position in positions:
                parts.versions.blank(version, position)
            parts.runs.drop_items(version, positions)
        runs = _delete_runs_with_shots(parts, [version for version in touched if version.kind == "examples"])
        SCRUB_DUE.put(store, {"": True})
    gaps = [Gap(v.benchmark, v.kind, v.number, len(positions)) for v, positions in touched.items()]
    return Forgotten(len(erased), lapsed, gaps, runs)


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
