"""Picks candidates from the samples: a random share, hard cases, and the rest to cover the slices."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from driftline.config import SERVED
from driftline.evalsets.paging import pages
from driftline.evalsets.private import candidates
from driftline.evalsets.private.candidates import Candidate, Source
from driftline.evalsets.private.likeness import Likeness, wording
from driftline.evalsets.private.parts import Parts
from driftline.store import review
from driftline.store.samples import each_trace, facts_of
from driftline.traces import SampleFacts, Trace
from driftline.traces.turns import last_asked

POOL = 3000
_HARD: tuple[Source, ...] = ("failure", "disagreement", "odd")
_MALFORMED = re.compile(r"[\0-\x08\x0e-\x1f\ufffd]|Ã[\x80-\xbf]|â€|([^\W\d_]|[!?])\1{7}")
_LONG = 5  # times the median


class _Prospect(NamedTuple):
    seq: int
    facts: SampleFacts
    wording: str
    hard: set[Source]


def pick(parts: Parts, benchmark: str, room: int) -> int:
    """Add up to `room` candidates to the queue, and return how many. Any part of it has the stated shares."""
    config = parts.config.benchmark(benchmark).eval_set
    drawn = max(POOL, 4 * room + len(review.candidate_states(parts.store, benchmark)))
    picker = _Picker(parts, benchmark, _prospects(parts, benchmark, drawn))
    room = min(room, picker.left)
    lanes = [list(islice(picker.at_random(), round(config.random * room)))]
    lanes.append(list(islice(picker.hard(), min(round(config.hard * room), room - len(lanes[0])))))
    lanes.append(list(islice(picker.covering(), room - sum(map(len, lanes)))))
    spread = [((n + 0.5) / len(lane), *found) for lane in lanes for n, found in enumerate(lane)]
    fresh = [
        Candidate(
            candidates.id_of(parts.hasher, prospect.seq, prospect.wording),
            prospect.seq,
            place,
            source,
            parts.hasher("wording", prospect.wording),
            random=source == "random",
        )
        for place, (_, prospect, source) in enumerate(sorted(spread, key=lambda s: s[0]), picker.next_place)
    ]
    with parts.store.transaction():
        candidates.save(parts.store, benchmark, fresh)
        for page in pages(picker.drawn_again):
            again = candidates.named(parts.store, benchmark, page).values()
            candidates.save(parts.store, benchmark, [replace(c, random=True) for c in again])
    return len(fresh)


class _Picker:
    """Each lane yields what is unlike all that the set has or had, and all that was picked before."""

    def __init__(self, parts: Parts, benchmark: str, pool: Sequence[_Prospect]) -> None:
        self._hasher, self._pool = parts.hasher, pool
        self._likeness = Likeness(prospect.wording for prospect in pool)
        self._covered = Counter(name for entry in parts.entries(benchmark) for name in entry.slices)
        for item in parts.versions.each_ever(benchmark, "private"):
            self._likeness.add(wording(item.messages))
        earlier = []
        for candidate in candidates.each(parts.store, benchmark):
            if candidate.item:
                self._likeness.add(wording(candidate.item.messages))
                self._covered.update(candidate.item.slices)
            earlier.append(replace(candidate, state="used", item=None) if candidate.item else candidate)
        states = {c.seq: c.state for c in earlier if c.state in ("waiting", "rejected")}
        facts = facts_of(parts.store, list(states))
        for seq, trace in each_trace(parts.store, sorted(facts)):
            self._likeness.add(wording(trace.messages))
            self._covered.update(facts[seq].slices if states[seq] == "waiting" else ())
        self._earlier = {candidate.seq: candidate for candidate in earlier}
        self._seen = set(self._earlier)
        self._rejected = {c.wording for c in earlier if c.state == "rejected"}  # it outlasts their text
        self.left = sum(prospect.seq not in self._seen for prospect in pool)
        self.next_place = max((candidate.place + 1 for candidate in earlier), default=0)
        self.drawn_again: list[str] = []

    def at_random(self) -> Iterator[tuple[_Prospect, Source]]:
        """Blind to the outcome, and weighted back to the traffic."""
        for prospect in sorted(self._pool, key=lambda p: (p.facts.rank + 1) * p.facts.probability):
            # Passing over an earlier hard case would leave the random share with too few of them.
            if (before := self._earlier.get(prospect.seq)) and not before.random:
                self.drawn_again.append(before.id)
            if self._take(prospect):
                yield prospect, "random"

    def hard(self) -> Iterator[tuple[_Prospect, Source]]:
        lanes = {source: iter([p for p in reversed(self._pool) if source in p.hard]) for source in _HARD}
        while lanes:
            for source, lane in list(lanes.items()):
                if prospect := next(filter(self._take, lane), None):
                    yield prospect, source
                else:
                    del lanes[source]

    def covering(self) -> Iterator[tuple[_Prospect, Source]]:
        """Always from the slice that has the fewest."""
        groups: dict[str, list[_Prospect]] = defaultdict(list)
        for prospect in reversed(self._pool):
            for name in prospect.facts.slices or [""]:
                groups[name].append(prospect)
        lanes = {name: iter(group) for name, group in groups.items()}
        while lanes:
            name = min(lanes, key=self._covered.__getitem__)
            if found := next(filter(self._take, lanes[name]), None):
                yield found, "coverage"
            else:
                del lanes[name]

    def _take(self, prospect: _Prospect) -> bool:
        if prospect.seq in self._seen:
            return False
        self._seen.add(prospect.seq)
        if self._hasher("wording", prospect.wording) in self._rejected:
            return False
        if taken := self._likeness.admit(prospect.wording):
            self._covered.update(prospect.facts.slices or [""])
        return taken


def _prospects(parts: Parts, benchmark: str, limit: int) -> list[_Prospect]:
    facts = review.draw(parts.store, benchmark, limit)
    hard = _by_scores(parts, benchmark, list(facts))
    usual = median(f.input_chars for f in facts.values()) if facts else 0
    pool = []
    for seq, trace in each_trace(parts.store, sorted(facts)):
        if trace.replayable:
            if _is_odd(trace) or facts[seq].input_chars > _LONG * usual:
                hard[seq].add("odd")
            pool.append(_Prospect(seq, facts[seq], wording(trace.messages), hard[seq]))
    return sorted(pool, key=lambda prospect: prospect.facts.rank)


def _by_scores(parts: Parts, benchmark: str, seqs: list[int]) -> dict[int, set[Source]]:
    plan = parts.ledger.position.plans.get(benchmark)
    series = {s.key: s for s in plan.series} if plan else {}
    passed: dict[tuple[int, str], dict[str, bool]] = defaultdict(dict)
    for seq, key, value in review.values_of(parts.store, seqs, list(series)):
        passed[seq, series[key].evaluator][series[key].model] = value >= 0.5
    hard: dict[int, set[Source]] = defaultdict(set)
    for (seq, _), by_model in passed.items():
        if by_model.get(SERVED) is False:
            hard[seq].add("failure")
        if SERVED in by_model and len(set(by_model.values())) > 1:
            hard[seq].add("disagreement")
    return hard


def _is_odd(trace: Trace) -> bool:
    """Whether the user's last turn is nearly empty, mostly signs, shouted or garbled."""
    text = last_asked(trace.messages)[:2000].strip()
    mostly_signs = 3 * sum(map(str.isalnum, text)) < len(text)
    return (
        len(text) < 4 or mostly_signs or (len(text) > 15 and text.isupper()) or bool(_MALFORMED.search(text))
    )
