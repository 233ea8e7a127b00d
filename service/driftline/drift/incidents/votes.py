"""Opens, measures and closes the incidents of a feedback series. All that it remembers is in those."""

import dataclasses
import math
import time
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from driftline.clock import HOUR
from driftline.drift.detection.absence import gone_after
from driftline.drift.detection.votes import Reading, Source, Summary, Table
from driftline.drift.diagnosis.causes.release import Facets
from driftline.drift.diagnosis.conclusion import Conclusion
from driftline.drift.diagnosis.context import Context, SliceDrop
from driftline.drift.diagnosis.facts import Stage
from driftline.drift.diagnosis.holders import route_of
from driftline.drift.diagnosis.reading import Questions
from driftline.drift.diagnosis.state import Diagnosis
from driftline.drift.diagnosis.votes import Span, concluded, inputs_in, planners_in, prompts_in
from driftline.drift.incidents.incident import Incident, VotedFall
from driftline.drift.incidents.journal import Journal
from driftline.drift.incidents.recurring import DEEPER, recurrences_of
from driftline.feedback.joining import Tally
from driftline.stats.detector import Mark
from driftline.stats.late import (
    COLLAPSE,
    CONFIRM_AT,
    FEWEST_BEFORE,
    THRESHOLD,
    Found,
    Runs,
    find_fall,
    find_recovery,
    last_low,
    likeliest_start,
    low_turnout,
    still_low,
)
from driftline.stats.persistence import GRAVE
from driftline.stats.recovery import CONFIRM_AFTER
from driftline.stats.votes import Blocks, Mask

LASTS_S = 12 * HOUR

_SIZED_AT = 2 * THRESHOLD
_MOST_SLICES = 5
_EARLY_VOTES, _EXPLAINED_EVERY = 100, 500  # votes
_REST = 5  # times as long as a reading took
_TRACES_ALONE_S = 30.0


class _View(NamedTuple):
    """A slice's `blocks`, or the whole series': those that are `usable`, being past the place `floor` and in
    no fall that is over. A new fall may begin from the block `start` on."""

    table: Table
    slice: str | None
    usable: Mask
    blocks: Blocks
    floor: int
    start: int

    def block_at(self, place: int) -> int:
        return int(np.searchsorted(self.table.edges[self.blocks.index], place))

    def end_of(self, block: int) -> int:
        return int(self.table.edges[self.blocks.index[block] + 1])

    def within(self, first: int, end: int) -> "_View":
        """The blocks in [first, end) alone. They are known to wander as much as those before them."""
        usable = np.isin(np.arange(len(self.usable)), self.blocks.index[first:end])
        blocks = self.table.blocks(self.slice, usable)
        blocks = dataclasses.replace(blocks, wander=np.maximum(blocks.wander, self.blocks.wander[first]))
        return _View(self.table, self.slice, usable, blocks, int(self.table.edges[blocks.index[0]]), 0)


class VoteWatch:
    """`tally` is the series as it was last read, `summary` what that showed, and `evidence` how near it or
    any of its slices is to an incident. `low_turnout` is the share of its usual votes, while that is low."""

    def __init__(self, source: Source, journal: Journal, questions: Questions = lambda seqs: {}) -> None:
        self.source, self._journal, self._questions = source, journal, questions
        self.tally, self.summary, self.evidence = Tally(), Summary(), 0.0
        self.low_turnout: float | None = None
        self._traces, self._stale = 0, True
        self._read_at = self._rests_until = -math.inf
        self._explained: dict[str, tuple[int, float]] = {}

    def read_again(self) -> None:
        self._stale, self._rests_until = True, -math.inf

    def is_due(self, tally: Tally, traces: int) -> bool:
        """New traces alone only change the share that has feedback."""
        now = time.monotonic()
        if self._stale or tally != self.tally or (traces and not self._traces):
            return now >= self._rests_until
        return traces != self._traces and now >= max(self._rests_until, self._read_at + _TRACES_ALONE_S)

    def step(self, tally: Tally, traces: int, final_before: float, *, detects: bool) -> None:
        """Read the series, which has at least reached `tally`. Unless it `detects`, no incident changes."""
        start = time.thread_time()
        self.evidence, self.summary = 0.0, Summary(share=0.0 if traces else None)
        self.low_turnout = None
        if reading := self.source.read(final_before):
            table = self._table(reading)
            self.summary, may_move = table.summary(), True
            self.low_turnout = low_turnout(table.blocks(None, table.edges[:-1] >= table.whole_from))
            falling = (incident.slice for incident in self._incidents() if incident.closed_by is None)
            slices = sorted({None, *reading.slices, *falling}, key=lambda name: name or "")
            # A fall that opens, moves or closes needs blocks that begin at its places.
            while detects and (slices := [s for s in slices if self._follow(table, s, may_move)]):
                table, may_move = self._table(reading), False
        self.tally, self._traces, self._stale, self._read_at = tally, traces, False, time.monotonic()
        self._rests_until = self._read_at + _REST * (time.thread_time() - start)

    def _incidents(self) -> list[Incident]:
        key = self.source.series.key
        return [i for i in self._journal.all.values() if i.voted and i.voted.series == key]

    def _table(self, reading: Reading) -> Table:
        falls = ((i.voted.began, i.voted.latest, i.voted.ended) for i in self._incidents() if i.voted)
        return Table(self.source, reading, (place for places in falls for place in places if place))

    def _follow(self, table: Table, in_slice: str | None, may_move: bool) -> bool:
        """Return whether the places of its falls have changed."""
        incidents = self._incidents()
        incident = next((i for i in incidents if i.closed_by is None and i.slice == in_slice), None)
        if not len((view := _view(table, in_slice, incidents)).blocks):
            return False
        if incident is None or (may_move and not incident.retriggered and _has_its_past(incident, view)):
            found, evidence = find_fall(view.blocks, view.start, self.source.plan.margin)
            self.evidence = max(self.evidence, 0.0 if found else evidence)
            if found and self._place(view, found, incident):
                return True
        if not (incident and incident.voted) or (first := view.block_at(incident.voted.began)) == len(
            view.blocks
        ):
            return False
        back = find_recovery(view.blocks, first, incident.before, _low(incident))
        if back != first:
            end = len(view.blocks) if back is None else back
            self._measure(incident, view, first, end)
            if self._falls_again(incident, view, end):
                return True
        last, ends = int(max(np.flatnonzero(view.blocks.traces), default=first)), view.blocks.span[:, 1]
        if back is not None or (in_slice and ends[-1] - ends[last] >= gone_after(in_slice)):
            # The block in which it came back is partly fallen, and belongs to neither level.
            ended = view.end_of(last if back is None else back)
            incident.voted, incident.until = (
                replace(incident.voted, ended=ended),
                self.source.mark(ended).position,
            )
            self._journal.close(incident, "gone" if back is None else "recovered")
        return incident.closed_by is not None

    def _place(self, view: _View, found: Found, incident: Incident | None) -> bool:
        """Open an incident for the fall, or move the open one to where later votes show it to have begun."""
        blocks, (began, votes, before, after) = view.blocks, _onset(view, found)
        if incident and (known := incident.voted):
            is_later = began > known.triggered  # another fall, if this one is over
            over = (
                find_recovery(blocks, view.block_at(known.began), incident.before, _low(incident))
                if is_later
                else None
            )
            if began == known.began or over is not None:
                return False
        sure, series = view.end_of(found.last) - 1, self.source.series
        since, triggered = self.source.mark(began), self.source.mark(sure)
        diagnosis = _unverified(since, votes, after - before)
        incident = incident or self._journal.fell(
            series, None, diagnosis, triggered, (before, after), view.slice
        )
        incident.began, incident.triggered, incident.diagnosis = since, triggered, diagnosis
        incident.voted = VotedFall(series.key, began, sure, after)
        incident.until = max(incident.until, triggered.position)
        self._journal.changed(incident)
        return True

    def _falls_again(self, incident: Incident, view: _View, end: int) -> bool:
        """Take a second fall before the block `end`, once it can be sized. The first would dilute it."""
        assert incident.voted
        if incident.severity == "page" or (first := view.block_at(incident.voted.latest)) >= end:
            return False
        view = view.within(first, end)
        if not (found := find_fall(view.blocks, 0, self.source.plan.margin, _SIZED_AT)[0]):
            return False
        if view.blocks.votes[found.first :].sum() < CONFIRM_AFTER:
            return False
        began, votes, before, after = _onset(view, found)
        diagnosis = _unverified(self.source.mark(began), votes, after - before)
        triggered = self.source.mark(view.end_of(found.last) - 1)
        triggered = replace(triggered, position=max(1, triggered.position))  # 0 is no second fall
        self._journal.fell(self.source.series, incident, diagnosis, triggered, (before, after))
        incident.voted, incident.confirmed = replace(incident.voted, again=began), True
        return True

    def _measure(self, incident: Incident, view: _View, first: int, end: int) -> None:
        """On the blocks in [first, end), or on those of a second fall among them."""
        assert incident.voted
        run, began = Runs(view.blocks, first, first, end), incident.voted.began
        if run.c0[0] + run.p0[0] >= FEWEST_BEFORE:  # else they have expired
            incident.before = float(run.before[0])
        is_grave = _is_grave(view, first, end, incident.before - run.after[0])
        if first < (again := view.block_at(incident.voted.latest)) < end:
            view, first, end = view.within(first, end), again - first, end - first
            run, began = Runs(view.blocks, first, first, end), incident.voted.latest
            # A first fall that has its cause doesn't count towards a page for the second.
            is_grave &= not incident.earlier_causes
            is_grave |= _is_grave(view, first, end, min(incident.before, run.before[0]) - run.after[0])
        votes = float(run.votes[0])
        if votes:
            incident.after = float(np.clip(run.after[0], 0, 1))
        # The votes that set it off overstate it, so it is sized once there is twice their evidence.
        incident.confirmed |= votes >= CONFIRM_AFTER and bool(run.evidence()[0] >= _SIZED_AT)
        if incident.confirmed:
            incident.drop = incident.before - incident.after
            # The early size of a recurring fall, which did not page, is not held against it later.
            is_grave |= incident.lasted == incident.severity == "page"
            incident.lasted = "page" if is_grave else "ticket"
        known_at, known = self._explained.get(incident.id, (0, 0.0))
        if known_at != began or votes >= min(1.25 * known, known + _EXPLAINED_EVERY):
            self._explained[incident.id], until = (began, votes), view.end_of(end - 1)
            before, since = self.source.around(view.floor, began, until, view.slice)
            if before:
                self._diagnose(incident, _span(view, began, first, end), Facets.around(before, since))
            if view.slice is None:
                drops = _drops(view, first, end, float(run.traces[0]))
                incident.context = Context(round(votes), drops, [], route_of(before, since))
            incident.until = max(incident.until, self.source.mark(until).position)
        incident.recurrences = recurrences_of(incident, self._journal.all.values())
        last = last_low(view.blocks, first, end)
        incident.deepest = 0.0  # each reading measures all of the fall anew
        incident.reach(
            float(view.blocks.span[last, 1]), incident.before - float(run.highest[0]) if votes else 0.0
        )
        self._journal.changed(incident).assess()

    def _diagnose(self, incident: Incident, span: Span, facets: Facets) -> None:
        source, read = self.source, self._journal.read
        if read and not incident.shown_prompts.edit:  # one that was found stays, since its text may expire
            incident.prompts = prompts_in(source, span, incident.slice, read)
        # The votes' hashes of whole prompts tell only where there was one prompt, and no documents in it.
        incident.prompts = replace(incident.prompts, has_template=not facets.was_settled("system_prompt"))
        inputs = inputs_in(source, span, incident.slice, self._questions, incident.diagnosis.inputs)
        incident.diagnosis.inputs = inputs or incident.diagnosis.inputs
        changes = incident.changes_in(facets, incident.before, lasted=True)
        planners = planners_in(source, span, incident.slice) if changes else set()
        incident.changes = [change for change in changes if (change.field, change.new) not in planners]
        incident.diagnosis = concluded(
            incident.diagnosis, confirmed=incident.confirmed, released=bool(incident.changes)
        )


def _onset(view: _View, found: Found) -> tuple[int, int, float, float]:
    """The place at which the fall began, the votes that found it, and the levels before and after."""
    run = Runs(view.blocks, found.first, found.first, found.last + 1)
    before, after = float(run.before[0]), float(np.clip(run.after[0], 0, 1))
    near = view.blocks.index[max(view.start, 1, found.first - 1) : min(found.first + 1, found.last) + 1]
    places, values = view.table.votes_in(near, view.slice)
    began = places[likeliest_start(values, before, after)] if len(places) else view.table.edges[near[0]]
    return int(began), round(run.votes[0]), before, after


def _has_its_past(incident: Incident, view: _View) -> bool:
    """Once the votes before it have expired, its own level would pass for the usual one."""
    assert incident.voted
    return bool(view.blocks.votes[: view.block_at(incident.voted.began)].sum() >= FEWEST_BEFORE)


def _unverified(since: Mark, votes: int, size: float) -> Diagnosis:
    diagnosis = Diagnosis(since, votes, size, phase="tested", reached=Stage.LAST)
    diagnosis.conclusion, diagnosis.no_anchors = Conclusion(fallback="unverified"), "they get no feedback"
    return diagnosis


def _is_grave(view: _View, first: int, end: int, drop: float) -> bool:
    lasted = view.blocks.span[end - 1, 1] - view.blocks.span[first, 0] >= LASTS_S
    return bool(drop >= COLLAPSE or (drop >= GRAVE and lasted))


def _span(view: _View, began: int, first: int, end: int) -> Span:
    """Of the fall in the blocks [first, end)."""
    places, _ = view.table.votes_in(view.blocks.index[first:end], view.slice)
    return Span(view.floor, began, int(places[:_EARLY_VOTES].max(initial=began)), view.end_of(end - 1))


def _low(incident: Incident) -> float:
    """The level that a recovery is weighed against. A recurring fall's depth is known from other times."""
    assert incident.voted
    before, level = incident.before, incident.voted.level
    known = max(level, before - usual.depth + DEEPER) if (usual := incident.usual) else before
    return min(known, still_low(before, level))


def _view(table: Table, in_slice: str | None, incidents: Iterable[Incident]) -> _View:
    places, floor, resumes = table.edges[:-1], table.whole_from, 0
    usable = np.ones(len(places), bool)
    for incident in incidents:
        if incident.closed_by in (None, "retired") or not (fall := incident.voted):
            continue  # what remains of a retired one is found again when its evaluator is back
        if fall.ended is None and (None in (incident.slice, in_slice) or incident.slice == in_slice):
            floor = max(floor, fall.began)  # the level since it began became the normal one
        elif fall.ended is not None and incident.slice == in_slice:
            usable &= (places < fall.began) | (places >= fall.ended)
            resumes = max(resumes, fall.ended)
    usable &= places >= floor
    start = int(np.searchsorted(places[usable], resumes))
    return _View(table, in_slice, usable, table.blocks(in_slice, usable), floor, start)


def _drops(view: _View, first: int, end: int, traces: float) -> list[SliceDrop]:
    """The slices that lost most of the mean, among those that clearly fell."""
    drops = []
    for name in view.table.reading.slices:
        run = Runs(view.table.blocks(name, view.usable), first, first, end)
        before, after = float(run.before[0]), float(np.clip(run.after[0], 0, 1))
        if before > after and run.evidence()[0] >= CONFIRM_AT:
            points = (before - after) * float(run.traces[0]) / traces
            drops.append(SliceDrop(name, before, after, round(run.votes[0]), points))
    return sorted(drops, key=lambda drop: -drop.points)[:_MOST_SLICES]
