"""Samples whose users gave them bad feedback, which lead the review queue."""

from driftline.evalsets.private import candidates
from driftline.evalsets.private.candidates import Candidate
from driftline.evalsets.private.likeness import wording
from driftline.evalsets.private.parts import Parts
from driftline.store.feedback import values_of_samples
from driftline.store.picks import with_text
from driftline.store.samples import each_trace, facts_of

MOST_WAITING = 30
"""Of those that are picked for a complaint alone, so that the queue keeps its other kinds."""


def complained_of(parts: Parts, benchmark: str) -> set[int]:
    plan = parts.ledger.position.plans.get(benchmark)
    if not (plan and plan.feedback):
        return set()
    rows = values_of_samples(parts.store, [series.key for series in plan.feedback], benchmark)
    return {seq for seq, _, value, _ in rows if value < 0.5}


def pick_complaints(parts: Parts, benchmark: str) -> int:
    """Add the newest of them to the queue, each question once, and return how many."""
    store = parts.store
    if not (complained := complained_of(parts, benchmark)):
        return 0
    earlier = [(c.seq, c.place, c.source, c.state, c.wording) for c in candidates.each(store, benchmark)]
    room = MOST_WAITING - sum(
        (source, state) == ("complaint", "waiting") for _, _, source, state, _ in earlier
    )
    if room <= 0 or not (fresh := with_text(store, list(complained - {seq for seq, *_ in earlier}))):
        return 0
    known = {asked for *_, state, asked in earlier if state != "lapsed"}
    first = max((place + 1 for _, place, *_ in earlier), default=0)
    picked: list[Candidate] = []
    newest = {facts.prompt or seq: seq for seq, facts in sorted(facts_of(store, list(fresh)).items())}
    for seq, trace in each_trace(store, sorted(newest.values(), reverse=True)[: 10 * room]):
        asked = parts.hasher("wording", wording(trace.messages))
        if trace.replayable and asked not in known:
            known.add(asked)
            id = candidates.id_of(parts.hasher, seq, asked)
            picked.append(Candidate(id, seq, first + len(picked), "complaint", asked))
            if len(picked) == room:
                break
    candidates.save(store, benchmark, picked)
    return len(picked)
