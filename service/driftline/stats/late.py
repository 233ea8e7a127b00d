"""Finds a fall in feedback that comes late, by holding each run of blocks against all the blocks before it.

Missing votes can lower the mean of a run, and can never raise its complaints for each trace. More voting
raises those, and leaves the mean of votes of the same age alone. So a fall has to show in both.
Less voting lowers complaints and praise alike, and later runs are held against the rate that it left.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from driftline.stats.recovery import CLOSE_AT
from driftline.stats.votes import TINY, Blocks, Floats, Ints, Mask

THRESHOLD = 36.0
"""Of twice the log of a likelihood ratio: six standard errors, since runs are many and are tested often."""
CONFIRM_AT = 9.0
FEWEST_BEFORE = 30
SMALLEST_DROP, COLLAPSE = 0.05, 0.30

_MORE_VOTING = 2.5  # a rise of the complaints by more than this is not put down to more voting
_NOTICEABLE = 4.0
_RARE = 1000.0  # trials for each count that is due, which makes a test of shares one of counts
_SWITCHED_ON = 3.0
_FEW_VOTING, _NEWEST_DUE = 0.6, 200  # a share of the usual rate, and the votes due by which it is judged


class Found(NamedTuple):
    """By block: the fall began in `first`, and was first beyond doubt at the end of `last`."""

    first: int
    last: int


class Runs:
    """The runs of blocks in [first, end), each beside the blocks in [0, until). The three are arrays."""

    def __init__(self, blocks: Blocks, until: Any, first: Any, end: Any) -> None:
        self._blocks = blocks
        self._until, self._first, self._end = np.broadcast_arrays(*map(np.atleast_1d, (until, first, end)))
        complaints, praise = _running(blocks.complaints.sum(axis=1)), _running(blocks.praise.sum(axis=1))
        self.c0, self.c1 = complaints[self._until], self._inside(complaints)
        self.p0, self.p1 = praise[self._until], self._inside(praise)
        self.votes = self.c1 + self.p1
        self._n0 = np.maximum(TINY, _running(_usual_traces(blocks))[self._until])
        self.traces = np.maximum(TINY, self._inside(_running(blocks.traces)))
        self._final = self._inside(_running(~blocks.final)) == 0

    def only(self, chosen: Any) -> "Runs":
        return Runs(self._blocks, self._until[chosen], self._first[chosen], self._end[chosen])

    @property
    def before(self) -> Floats:
        before: Floats = self.p0 / np.maximum(TINY, self.c0 + self.p0)
        return before

    @property
    def after(self) -> Floats:
        """The level that the run will have if its traces get as many votes as those before it lately did."""
        return self._level_at(self._voting)

    @property
    def level(self) -> Floats:
        """The run's mean, or the level expected where votes are clearly missing that can still come."""
        n0, n1, v0, (c0, p0, comparable) = self._n0, self.traces, self.c0 + self.p0, self._as_young
        short = _evidence(self.votes, n1 - self.votes, v0, n0 - v0) >= CONFIRM_AT
        early = ~comparable | (c0 + p0 < 0.95 * v0)
        voting = np.where(comparable & (self._fewer_votes >= CONFIRM_AT), self._turnout, self._voting)
        return np.where(short & early, self._level_at(voting), self.p1 / np.maximum(TINY, self.votes))

    @property
    def highest(self) -> Floats:
        """What the level may yet prove to be. Until praise is due, more complaints may be more voting."""
        (c0, p0, comparable), votes = self._as_young, np.maximum(1, self.votes)
        by_chance = self.after + 3 * np.sqrt(self.after * (1 - self.after) / votes)
        praise = (self.p1 + 3 * np.sqrt(self.p1) + 4.5) / _share_due(p0, self.p0)
        complaints = self.c1 / _share_due(c0, self.c0)
        most_votes = _MORE_VOTING * (self.c0 + self.p0) * self.traces / self._n0
        by_voting = 1 - complaints / np.maximum(TINY, np.minimum(most_votes, complaints + praise))
        highest: Floats = np.maximum(by_chance, np.where(comparable, by_voting, 0))
        return highest

    def plain_evidence(self) -> Floats:
        """That the mean of the votes at hand has fallen."""
        return _evidence(self.c0, self.p0, self.c1, self.p1)

    def evidence(self) -> Floats:
        """The weakest of all that a fall has to show."""
        n0, n1, c1, p1, (c0, p0, comparable) = self._n0, self.traces, self.c1, self.p1, self._as_young
        more_complaints = _evidence(self.c0, n0 - self.c0, c1, n1 * self._voting - c1)
        # Praise may be days away, or votes have no ages. Then the complaints decide, unless praise is up too.
        many = np.minimum(n0, _MORE_VOTING * self.c0)
        by_complaints = np.where(comparable, 2 * _evidence(many, n0 - many, c1, n1 - c1), np.inf)
        more_voting = _evidence(p0, n0 - p0, p1, n1 - p1) >= _NOTICEABLE
        # So many more votes mean that the earlier traces were not asked.
        more_voting |= self.votes / n1 > _SWITCHED_ON * (self.c0 + self.p0) / n0
        not_voting = np.maximum(
            np.where(comparable, _evidence(c0, p0, c1, p1), 0), np.where(more_voting, 0, by_complaints)
        )
        weakest = np.where(self._final, np.inf, np.minimum(more_complaints, not_voting))
        evidence: Floats = np.minimum(weakest, self.plain_evidence()) / self._inflation
        return evidence

    def recovery(self, before: float, low: float) -> Floats:
        """The log of the likelihood ratio for the level `before` against `low`, given which votes are due."""
        c0, p0, _ = self._as_young
        praise_due, complaints_due = _share_due(p0, self.p0), _share_due(c0, self.c0)
        good, bad = (
            np.clip(x * praise_due / (x * praise_due + (1 - x) * complaints_due), 1e-6, 1 - 1e-6)
            for x in (before, low)
        )
        ratio: Floats = self.p1 * np.log(good / bad) + self.c1 * np.log((1 - good) / (1 - bad))
        return ratio

    def _level_at(self, voting: Floats) -> Floats:
        scale = voting * self.traces / self._n0
        lacking = np.where(self._final, 0, np.maximum(0, (self.c0 + self.p0) * scale - self.votes))
        complaints = self.c1 + np.clip(self.c0 * scale - self.c1, 0, lacking)
        level: Floats = 1 - complaints / np.maximum(TINY, self.votes + lacking)
        return level

    @property
    def _due(self) -> Floats:
        """The votes that the run would have by now at the earlier rate."""
        c0, p0, _ = self._as_young
        due: Floats = np.maximum(TINY, (c0 + p0) * self.traces / self._n0)
        return due

    @property
    def _turnout(self) -> Floats:
        return self.votes / self._due

    @property
    def _fewer_votes(self) -> Floats:
        """The evidence that votes which are due have not come."""
        c0, p0, _ = self._as_young
        return _evidence(self.votes, self.traces - self.votes, c0 + p0, self._n0 - c0 - p0)

    @property
    def _less_voting(self) -> Floats:
        """That evidence, where complaints are missing as much as praise, which no outage of praise does."""
        c0, p0, _ = self._as_young
        alike = _evidence(self.c1, self.traces - self.c1, c0, self._n0 - c0) >= CONFIRM_AT
        alike &= _evidence(c0, p0, self.c1, self.p1) < _NOTICEABLE
        return np.where(alike, self._fewer_votes, 0)

    @cached_property
    def _voting(self) -> Floats:
        """The share of the earlier rate of votes to expect: under 1 where voting fell before the run."""
        blocks, untils, size = self._blocks, np.unique(self._until), len(self._blocks) + 1
        row, since = np.nonzero(np.arange(size) < untils[:, None])
        runs = Runs(blocks, since, since, untils[row])
        # Counting by age is slow, and only lowers the complaints that are due.
        few = _evidence(runs.c1, runs.traces - runs.c1, runs.c0, runs._n0 - runs.c0) >= CONFIRM_AT
        if not few.any():
            return np.ones(len(self.votes))
        evidence, rates = np.zeros((len(untils), size)), np.ones((size, size))
        evidence[row[few], since[few]] = runs.only(few)._less_voting
        if (fell := evidence.max(axis=1) >= THRESHOLD).any():
            lately = Runs(blocks, untils[fell], evidence[fell].argmax(axis=1), untils[fell])
            rates[untils[fell]] = np.where(lately._goes_on(), lately._turnout[:, None], 1)
        voting: Floats = np.minimum(1, np.maximum(rates[self._until, self._end], self._turnout))
        return voting

    def _goes_on(self) -> Mask:
        """By run and later block: whether the run's rate of votes holds until then, and praise comes.

        Voting that is back without its praise would pass for a fall at the lower rate.
        """
        row, end = np.nonzero(np.arange(len(self._blocks) + 1) > self._end[:, None])
        later = Runs(self._blocks, self._end[row], self._end[row], end)
        had, due, praise_due = self.votes[row], self._due[row], later._as_young[1] * later.traces / later._n0
        moved, silence = np.zeros((2, len(self.votes), len(self._blocks) + 1))
        more, fewer = _more(later.p1, praise_due, had, due), _more(had, due, later.votes, later._due)
        moved[row, end] = np.maximum(more, fewer)
        # The evidence for a tenth of the praise against half of it, from the likeliest block on.
        silence[row, end] = 2 * (0.4 * praise_due * had / due - np.log(5) * later.p1)
        silence -= np.minimum.accumulate(silence, axis=1)
        goes_on: Mask = (np.maximum.accumulate(moved, axis=1) < CONFIRM_AT) & (silence < _NOTICEABLE)
        return goes_on

    @property
    def _inflation(self) -> Floats:
        v0 = self.c0 + self.p0
        n = self.votes * v0 / np.maximum(TINY, self.votes + v0)
        return self._blocks.inflation(self._until, self._first, self._end, n)

    @cached_property
    def _as_young(self) -> tuple[Floats, Floats, Any]:
        """The earlier complaints and praise that had come when their traces were as old as the run's are
        now, and whether those are enough to compare with. Where they aren't, all of them."""
        blocks = self._blocks
        if not blocks.timed:
            return self.c0, self.p0, np.zeros(len(self.c0), bool)
        had = _running(blocks.had * blocks.traces[:, None])
        earlier = had[self._until] / np.maximum(TINY, _running(blocks.traces))[self._until, None]
        due = np.minimum(1, self._inside(had) / self.traces[:, None] / np.maximum(TINY, earlier))
        c0, p0 = ((_running(x)[self._until] * due).sum(axis=1) for x in (blocks.complaints, blocks.praise))
        # Votes that were all sent at once are older than any of the run's can be.
        comparable = c0 + p0 >= np.clip(self.votes / 4, 1, FEWEST_BEFORE)
        return np.where(comparable, c0, self.c0), np.where(comparable, p0, self.p0), comparable

    def _inside(self, running: Floats) -> Floats:
        inside: Floats = np.maximum(0, running[self._end] - running[self._first])
        return inside


def find_fall(
    blocks: Blocks, start: int, margin: float, needed: float = THRESHOLD
) -> tuple[Found | None, float]:
    """The earliest fall that begins in block `start` or later, and the most evidence for any, up to 1."""
    first, end = _pairs(max(1, start), len(blocks))
    runs = Runs(blocks, first, first, end)
    before, drop = runs.before, runs.before - runs.after
    # Near the top of the scale, twice the complaints are a fall however few they are.
    matters = drop >= np.maximum(margin, np.minimum(SMALLEST_DROP, 1 - before)) - TINY
    chosen = np.flatnonzero(matters & (runs.c0 + runs.p0 >= FEWEST_BEFORE))
    chosen = chosen[runs.plain_evidence()[chosen] >= CONFIRM_AT]
    if not len(chosen):
        return None, 0.0
    first, end, evidence = first[chosen], end[chosen], runs.only(chosen).evidence()
    if evidence.max() < needed:
        return None, max(0.0, float(evidence.max()) - CONFIRM_AT) / (needed - CONFIRM_AT)
    sure_at = end[evidence >= needed].min()
    began = first[np.argmax(np.where(first < sure_at, evidence, 0))]
    return Found(int(began), int(end[(first == began) & (evidence >= needed)].min()) - 1), 1.0


def find_recovery(blocks: Blocks, began: int, before: float, low: float) -> int | None:
    """The block in which the level came back to `before`, from a fall to `low` in block `began`."""
    first, end = _pairs(began, len(blocks))
    if not len(first):
        return None
    ratio = Runs(blocks, began, first, end).recovery(before, low)
    if ratio.max() < CLOSE_AT:
        return None
    return int(first[np.argmax(np.where(first < end[ratio >= CLOSE_AT].min(), ratio, 0))])


def low_turnout(blocks: Blocks) -> float | None:
    """The share that has come of the newest votes that are due, if that is clearly low."""
    first = np.arange(len(blocks))
    runs = Runs(blocks, first, first, len(blocks))
    if not len(enough := np.flatnonzero(runs._as_young[2] & (runs._due >= _NEWEST_DUE))):
        return None
    share, evidence = float(runs._turnout[enough[-1]]), runs._fewer_votes[enough[-1]]
    return share if share < _FEW_VOTING and evidence >= CONFIRM_AT else None


def last_low(blocks: Blocks, began: int, end: int) -> int:
    """The last block before `end` from which a fall is seen to go on. A recovery may take days to show."""
    seen = Runs(blocks, began, np.arange(began, end), end).evidence() >= CONFIRM_AT
    return began + int(max(np.flatnonzero(seen), default=0))


def still_low(before: float, after: float) -> float:
    """The votes that found a fall to `after` overstate it, so it may be only half as deep."""
    drop = max(TINY, before - after)
    return before - max(drop / 2, min(drop, SMALLEST_DROP))


def likeliest_start(values: Floats, before: float, after: float) -> int:
    """The first of these votes that is at the level `after`."""
    return int(np.argmax(np.cumsum(((before + after) / 2 - values)[::-1])[::-1]))


def _share_due(as_young: Floats, in_the_end: Floats) -> Floats:
    """With half a vote on each side, so that a kind of vote that never came before counts as due."""
    return (as_young + 0.5) / (in_the_end + 0.5)


def _pairs(start: int, size: int) -> tuple[Ints, Ints]:
    first, last = np.triu_indices(max(0, size - start))
    return first + start, last + start + 1


def _running(counts: Any) -> Floats:
    """The sums of all before each block, and of them all."""
    return np.concatenate([np.zeros((1, *counts.shape[1:])), np.cumsum(counts, axis=0)])


def _usual_traces(blocks: Blocks) -> Floats:
    """A surge of traces that nobody votes on must not lower the usual complaints for each trace."""
    votes = blocks.votes
    if not (voted := votes >= 5).any():
        return blocks.traces
    order = np.argsort(each := blocks.traces[voted] / votes[voted])
    middle = each[order[np.searchsorted(np.cumsum(votes[voted][order]), votes[voted].sum() / 2)]]
    return np.where(voted, np.minimum(blocks.traces, 2 * middle * votes), blocks.traces)


def _more(a: Floats, due_a: Floats, b: Floats, due_b: Floats) -> Floats:
    """The evidence that more have come of those that are due in a than in b."""
    return _evidence(b, _RARE * due_b, a, _RARE * due_a)


def _evidence(a0: Floats, b0: Floats, a1: Floats, b1: Floats) -> Floats:
    """The G statistic for a larger share of a in the second pair than in the first, or else 0."""
    b0, b1 = np.maximum(0, b0), np.maximum(0, b1)
    terms = np.stack([a0, b0, a1, b1, a0 + b0 + a1 + b1, a0 + b0, a1 + b1, a0 + a1, b0 + b1])
    terms *= np.log(np.maximum(TINY, terms))
    return np.where(a1 * b0 > a0 * b1, 2 * (terms[:5].sum(axis=0) - terms[5:].sum(axis=0)), 0)
