"""The review queue. Only a person's decision makes an item verified."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from driftline.config import SERVED
from driftline.errors import ConflictError, InputError, NotFoundError
from driftline.evalsets.items import Item, Verified
from driftline.evalsets.paging import sample_pages
from driftline.evalsets.private import candidates
from driftline.evalsets.private.candidates import Candidate, FromSheets, Label, Source, State
from driftline.evalsets.private.complaints import complained_of
from driftline.evalsets.private.parts import Parts
from driftline.store import review
from driftline.store.picks import with_text
from driftline.store.samples import answers_of, facts_of, traces_of
from driftline.traces import SampleFacts, Trace
from driftline.traces.values import as_text
from driftline_evaluators import Answer, Document, Message, Step, ToolCall

ANONYMOUS = "anonymous"
IN_THE_QUEUE = -1
"""What was `seen` by one who doesn't know the revision: that it waited."""
_LONGEST_NAME = 200


class Decision(Struct, frozen=True, forbid_unknown_fields=True):
    """To accept without a `reference` is to accept the suggestion. `label` is for the served answer.

    To `undo` is to put it back in the queue, unlabelled. `seen` is the revision that the reviewer saw: with
    it, a change that was made since is never overwritten.
    """

    decision: Literal["accept", "reject", "undo"] | None = None
    reference: str | int | float | None = None
    label: Label | None = None
    reviewer: str | None = None
    seen: int | None = None


class Decided(Struct, frozen=True):
    id: str
    state: State
    reference: str | None
    label: Label | None
    reviewer: str | None
    decided_at: float | None


class CandidateView(Struct, frozen=True):
    """`reference` is the trace's own, or the one that was verified. `controls` are their answers.

    `scores` are the served answer's. Show them only after a person has labelled it.
    """

    id: str
    state: State
    source: Source
    random: bool
    trace_id: str
    time: float | None
    slices: tuple[str, ...]
    messages: tuple[Message, ...]
    tools: tuple[Any, ...]
    attributes: dict[str, Any]
    output: str | None
    tool_calls: tuple[ToolCall, ...]
    error: str | None
    reference: str | None
    suggestion: str | None
    controls: dict[str, Answer]
    scores: dict[str, float]
    label: Label | None
    reviewer: str | None
    revision: int = 0
    documents: tuple[Document, ...] = ()
    steps: tuple[Step, ...] = ()


def served_text(output: str | None, calls: Sequence[ToolCall]) -> str | None:
    """An answer as a reference would give it: its tool calls as JSON, else its text."""
    if calls:
        return as_text([{"name": call.name, "arguments": call.arguments} for call in calls])
    return output if output and output.strip() else None


def suggestion_of(trace: Trace) -> str | None:
    return trace.reference or (None if trace.error else served_text(trace.output, trace.tool_calls))


def waiting(parts: Parts, benchmark: str) -> list[Candidate]:
    """The queue, with those that users complained of first. Those whose text has gone leave it."""
    with parts.store.transaction():
        first = complained_of(parts, benchmark)
        queue = sorted(
            candidates.each(parts.store, benchmark, "waiting"), key=lambda c: (c.seq not in first, c.place)
        )
        kept = with_text(parts.store, [candidate.seq for candidate in queue])
        candidates.save(
            parts.store, benchmark, [replace(c, state="lapsed") for c in queue if c.seq not in kept]
        )
    return [candidate for candidate in queue if candidate.seq in kept]


def views(parts: Parts, benchmark: str, chosen: Sequence[Candidate]) -> Iterator[CandidateView]:
    """Of those whose sample still has its text, a few at a time."""
    by_seq = {candidate.seq: candidate for candidate in chosen}
    facts = facts_of(parts.store, list(by_seq))
    for page in sample_pages({seq: facts[seq] for seq in by_seq if seq in facts}):
        yield from _views(parts, benchmark, [by_seq[seq] for seq in page], facts)


def _views(
    parts: Parts, benchmark: str, chosen: Sequence[Candidate], facts: dict[int, SampleFacts]
) -> list[CandidateView]:
    store, seqs, plan = parts.store, [c.seq for c in chosen], parts.ledger.position.plans.get(benchmark)
    names = {s.key: s.evaluator for s in plan.series if s.model == SERVED} if plan else {}
    scores: dict[int, dict[str, float]] = {seq: {} for seq in seqs}
    controls: dict[int, dict[str, Answer]] = {seq: {} for seq in seqs}
    with store.transaction():
        traces = traces_of(store, seqs)
        for seq, key, value in review.values_of(store, seqs, list(names)):
            scores[seq][names[key]] = value
        for (seq, model), answer in answers_of(store, seqs).items():
            controls[seq][model] = answer
    return [
        CandidateView(
            c.id,
            c.state,
            c.source,
            c.random,
            facts[c.seq].trace_id,
            facts[c.seq].time,
            facts[c.seq].slices,
            trace.messages,
            trace.tools,
            trace.attributes,
            trace.output,
            trace.tool_calls,
            trace.error,
            _reference(parts, benchmark, c, trace),
            suggestion_of(trace),
            controls[c.seq],
            scores[c.seq],
            c.label,
            c.decided.by if c.decided else None,
            c.revision,
            trace.documents,
            trace.steps,
        )
        for c in chosen
        if (trace := traces.get(c.seq))
    ]


def _reference(parts: Parts, benchmark: str, candidate: Candidate, trace: Trace) -> str | None:
    used = candidate.state == "used"
    item = parts.versions.find(benchmark, "private", candidate.id) if used else candidate.item
    return item.reference if item else trace.reference


def decided_by(parts: Parts, benchmark: str, reviewer: str) -> list[str]:
    """The candidates whose decision or label is this reviewer's, and can still be undone. Newest first."""
    name, times = _name(reviewer), {}
    for candidate in candidates.each(parts.store, benchmark, "verified", "rejected", "waiting"):
        if (stamp := candidate.decided or candidate.labelled) and stamp.by == name:
            times[candidate.id] = stamp.at
    return sorted(times, key=times.__getitem__, reverse=True)


def decide(parts: Parts, benchmark: str, id: str, decision: Decision) -> Decided:
    """A decision can be changed until its item enters a version."""
    store = parts.store
    with store.transaction():
        if (candidate := candidates.named(store, benchmark, [id]).get(id)) is None:
            raise NotFoundError(f"{benchmark} has no candidate with this id")
        seq = candidate.seq
        trace, facts = traces_of(store, [seq]).get(seq), facts_of(store, [seq]).get(seq)
        after = applied(candidate, decision, trace, facts, parts.clock())
        candidates.save(store, benchmark, [after])
    by, at = (after.decided.by, after.decided.at) if after.decided else (None, None)
    return Decided(id, after.state, after.item.reference if after.item else None, after.label, by, at)


def applied(
    candidate: Candidate,
    decision: Decision,
    trace: Trace | None,
    facts: SampleFacts | None,
    now: float,
    sheet_row: str | None = None,
) -> Candidate:
    """Raises InputError for a decision that makes no sense, and ConflictError for one that comes too late.

    `sheet_row` is a digest of it, if it is a sheet's row that names its reviewer. That may be corrected.
    """
    reference = as_text(decision.reference)
    reference = reference if reference and reference.strip() else None
    if decision.decision is None and reference:
        raise InputError("the reference was corrected, but the decision is missing")
    if decision.decision is None and decision.label is None:
        raise InputError("give a decision (accept or reject), a label (pass or fail), or both")
    if decision.decision and candidate.state == "used":
        raise ConflictError("it is in a version already, and versions don't change")
    item = Item.of_sample(trace, facts) if trace and facts else candidate.item
    if item is None:
        raise ConflictError("its text has expired or been forgotten")
    stale = _is_stale(candidate, decision.seen)
    if reference is None and candidate.item and not (stale and trace):
        reference = candidate.item.reference
    elif reference is None and trace:
        reference = suggestion_of(trace)
    item = replace(item, id=candidate.id, reference=reference, source=candidate.source)
    after = _changed(candidate, decision, item, Verified(_name(decision.reviewer), now))
    if after == candidate:
        return candidate
    name, sheets = _name(decision.reviewer), candidate.from_sheets
    own_rows = sheets.rows if sheets and (sheets.by, sheets.seen) == (name, decision.seen) else ()
    if stale and not (sheet_row and own_rows and sheet_row not in own_rows):
        raise ConflictError(
            f"{_last_change(candidate)} since you saw it; that stands, and yours is not saved"
        )
    if _is_contradicted(after, trace):
        raise InputError("the answer is labelled fail, so it can't be the reference; give the right one")
    sheets = FromSheets(name, decision.seen, (*own_rows, sheet_row)) if sheet_row else None
    return replace(after, revision=candidate.revision + 1, from_sheets=sheets)


def reopen_if_contradicted(parts: Parts, benchmark: str, candidate: Candidate) -> bool:
    """A store may hold such a one from before they were refused. It must not enter a version."""
    seq = candidate.seq
    if candidate.label != "fail" or not _is_contradicted(candidate, traces_of(parts.store, [seq]).get(seq)):
        return False
    waits = replace(candidate, state="waiting", item=None, decided=None, revision=candidate.revision + 1)
    candidates.save(parts.store, benchmark, [waits])
    return True


def _changed(candidate: Candidate, decision: Decision, item: Item, stamp: Verified) -> Candidate:
    """What is said twice changes nothing, so the first to say it keeps the credit."""
    if decision.decision == "undo":
        return replace(candidate, state="waiting", item=None, decided=None, label=None, labelled=None)
    if decision.label and decision.label != candidate.label:
        candidate = replace(candidate, label=decision.label, labelled=stamp)
    if decision.decision == "reject" and candidate.state != "rejected":
        return replace(candidate, state="rejected", item=None, decided=stamp)
    if decision.decision == "accept" and not (candidate.item and candidate.item.reference == item.reference):
        return replace(candidate, state="verified", item=replace(item, verified=stamp), decided=stamp)
    return candidate


def _is_stale(candidate: Candidate, seen: int | None) -> bool:
    return candidate.state != "waiting" if seen == IN_THE_QUEUE else seen not in (None, candidate.revision)


def _is_contradicted(candidate: Candidate, trace: Trace | None) -> bool:
    """Whether its reference is the very answer that it says is wrong."""
    if candidate.label != "fail" or not (trace and candidate.item and candidate.item.reference):
        return False
    return candidate.item.reference.split() == (served_text(trace.output, trace.tool_calls) or "").split()


def _last_change(candidate: Candidate) -> str:
    if candidate.decided:
        verb = "rejected" if candidate.state == "rejected" else "accepted"
        return f"it was {verb} by {candidate.decided.by}"
    return (
        f"it was labelled by {candidate.labelled.by}"
        if candidate.labelled
        else "it was put back in the queue"
    )


def _name(reviewer: str | None) -> str:
    return " ".join((reviewer or "").split())[:_LONGEST_NAME] or ANONYMOUS
