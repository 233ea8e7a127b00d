"""Finds the signs of bad documents or tool results that have grown among familiar questions."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import Literal, NamedTuple

from driftline.drift.diagnosis.inputs.evidence import Sign, Signal
from driftline.drift.diagnosis.inputs.likeness import MOST_FAMILIAR, change_within
from driftline.drift.diagnosis.inputs.neighbours import Neighbours
from driftline.stats.intervals import Z_01
from driftline.stats.paired import Difference, unpaired
from driftline.traces.sample import Inputs

_MOST = 3
_FEWEST, _FEWEST_MARKED, _MANY = 30, 12, 150
_FEWEST_ALIKE = 5
_BEYOND_CHANCE = 4.0  # some dozens of signs are tried, at several looks
_LEAST_GROWTH = 0.03
_TAILS = (0.03, 0.1, 0.3)
_SHORTEST_DOCUMENTS = 40  # characters


class Row(NamedTuple):
    band: int
    score: float
    inputs: Inputs
    words: Collection[str]


class _Candidate(NamedTuple):
    """`marks` is None for a request that the sign doesn't apply to. A `rough` one misses many bad inputs."""

    cause: Literal["retrieval", "tool"]
    sign: Sign
    tool: str | None
    marks: Callable[[Inputs], bool | None]
    rough: bool = False
    from_prompt: bool = False


def signals_of(before: Sequence[Row], since: Sequence[Row]) -> tuple[Signal, ...]:
    """The plainest first. A further one must show in the requests that the earlier ones leave."""
    found: list[Signal] = []
    sides = _Sides(before, since)
    for choices in _candidates(before, since):
        if len(found) == _MOST or min(len(sides.before), len(sides.since)) < _FEWEST:
            break
        grown = [(growth, one) for one in choices if (growth := sides.growth(one))]
        grown.sort(key=lambda pair: -pair[0].z)
        if best := next((one for growth, one in grown if sides.is_fault(one, growth)), None):
            old, new = (fmean(bool(best.marks(row.inputs)) for row in side) for side in (before, since))
            if not found or new - old >= _LEAST_GROWTH:  # or else it only has more of those that are left
                found.append(Signal(best.cause, best.sign, best.tool, old, new, best.from_prompt))
            if best.rough:  # the bad inputs that it missed would pass for a further fault
                break
            sides = sides.without(best)
    return tuple(found)


class _Sides:
    def __init__(self, before: Sequence[Row], since: Sequence[Row]) -> None:
        self.before, self.since = before, since
        self._neighbours = Neighbours([row.words for row in (*before, *since)])

    def without(self, sign: _Candidate) -> "_Sides":
        old, new = ([r for r in side if not sign.marks(r.inputs)] for side in (self.before, self.since))
        return _Sides(old, new)

    def growth(self, sign: _Candidate) -> Difference | None:
        """Of its share of the requests that it applies to, if that is beyond chance."""
        old, new = self._marked(sign)
        marked = sum(mark for _, mark in new)
        if len(old) < _FEWEST or marked < _FEWEST_MARKED:
            return None
        if marked / len(new) - sum(mark for _, mark in old) / len(old) < _LEAST_GROWTH:
            return None
        grown = change_within([0], *([(0, mark) for _, mark in side] for side in (old, new)))
        return grown if grown.z >= _BEYOND_CHANCE else None

    def is_fault(self, sign: _Candidate, grown: Difference) -> bool:
        """A new topic retrieves badly too, but only for itself."""
        fall = fmean(row.score for row in self.before) - fmean(row.score for row in self.since)
        scores = ([(row.band, row.score) for row in side] for side in (self.before, self.since))
        familiar = change_within(MOST_FAMILIAR, *scores)
        if familiar.z < -Z_01:  # a new topic that came with the fault may have most of the fall
            fall = min(fall, -familiar.effect)
        return (
            fall > 0.02
            and self._fall_sits_in(sign, grown, fall)
            and (
                (-familiar.effect >= fall / 2 and self._is_among_familiar(sign, grown))
                or self._were_asked_before(sign, grown)
            )
        )

    def _marked(self, sign: _Candidate) -> list[list[tuple[Row, float]]]:
        return [
            [(row, float(mark)) for row in side if (mark := sign.marks(row.inputs)) is not None]
            for side in (self.before, self.since)
        ]

    def _fall_sits_in(self, sign: _Candidate, grown: Difference, fall: float) -> bool:
        old, new = self._marked(sign)
        marked, others = ([row.score for row, mark in new if mark == wanted] for wanted in (1, 0))
        share, gap = grown.effect * len(new) / len(self.since), unpaired(marked, others)
        if sign.rough:  # when all inputs are bad, those that it misses score as low as the rest
            return share >= fall / 2 and (gap.z > 2.5 or grown.effect >= (0.5 if sign.from_prompt else 0.3))
        if len(others) < _FEWEST:
            return share * (fmean(row.score for row, _ in old) - fmean(marked)) >= fall / 4
        return gap.z > 2.5 and share * gap.effect >= fall / 4

    def _is_among_familiar(self, sign: _Candidate, grown: Difference) -> bool:
        old, new = ([(row.band, mark) for row, mark in side] for side in self._marked(sign))
        # A topic that grows gets one result too, and a few of its questions pass for familiar ones.
        if sign.sign == "same" and sum(mark for band, mark in new if band in MOST_FAMILIAR) < _FEWEST_ALIKE:
            return False
        there = change_within(MOST_FAMILIAR, old, new)
        return there.z > 3.5 and there.effect >= (0.5 if there.z > 5 else 0.6) * grown.effect

    def _were_asked_before(self, sign: _Candidate, grown: Difference) -> bool:
        """For a fault of one subject, which may lie in any band.

        The nearest neighbour of an old kind of question is an earlier one as often as their numbers say,
        and that one was free of the sign. A new kind has its neighbours among the later ones.
        """
        first, size = len(self.before), len(self.before) + len(self.since)
        marked = [at for at, row in enumerate(self.since, first) if sign.marks(row.inputs)]
        if len(marked) < _FEWEST or len(self.since) < _MANY:
            return False
        excess = grown.effect * grown.n / len(marked)
        nearest = [self._neighbours.nearest(at) for at in marked[-_MANY:]]
        earlier = [fmean(other < first for other in others) for others in nearest]
        were_marked = sum(
            fmean(other < first and bool(sign.marks(self.before[other].inputs)) for other in others)
            for others in nearest
        )
        usual = first / (size - 1)
        new = 1 - (fmean(earlier) - math.sqrt(usual * (1 - usual) / len(nearest))) / usual
        return new <= 0.3 * excess and 1 - were_marked / sum(earlier) >= 0.6 * excess


def _candidates(before: Sequence[Row], since: Sequence[Row]) -> Iterator[list[_Candidate]]:
    """Each list holds the ways of reading one sign."""
    old, new = [row.inputs for row in before], [row.inputs for row in since]
    used = Counter(name for inputs in new for name in inputs.tools)
    failing = Counter(name for inputs in new for name, use in inputs.tools.items() if use.outcome != "ok")
    tools = sorted(used, key=lambda name: (-failing[name], -used[name], name))[:20]
    # One with no history may be an old one under a new name, so it counts only among "any tool".
    known = [tool for tool in tools if any(tool in inputs.tools for inputs in old)]
    given = [inputs for inputs in old if inputs.documents]
    in_prompt = len(given) < _FEWEST
    yield [_Candidate("retrieval", "search_failed", None, lambda inputs: inputs.search_failed)]
    for tool in (*known, None):
        yield [_Candidate("tool", "failed", tool, partial(_ended, tool, "failed"))]
    if in_prompt:
        yield list(_bare_prompt(old, new))
    elif 2 * sum(bool(inputs.tools) for inputs in given) > len(given):
        # Whether an agent searches at all is its model's choice.
        yield [_Candidate("retrieval", "no_documents", None, lambda inputs: inputs.documents == 0)]
    else:
        yield [_Candidate("retrieval", "no_documents", None, lambda inputs: not inputs.documents)]
    for tool in (*known, None):
        yield [_Candidate("tool", "empty", tool, partial(_ended, tool, "empty"))]
    for tool in tools:  # an error in other words, or in another language
        results = Counter(use.digest for inputs in new if (use := inputs.tools.get(tool)) and use.digest)
        yield [
            _Candidate("tool", "same", tool, partial(_gave, tool, text)) for text, _ in results.most_common(2)
        ]
    # Nothing says whether a retriever's scores are similarities or distances.
    scores = [*_tails(old, lambda i: i.top_score), *_tails(old, lambda i: i.top_score and -i.top_score)]
    yield [_Candidate("retrieval", "score", None, marks, rough=True) for marks in scores]
    if not in_prompt or texts_vary(old):
        overlaps = _tails(old, lambda inputs: inputs.overlap if in_prompt or inputs.documents else None)
        yield [_Candidate("retrieval", "unrelated", None, marks, True, in_prompt) for marks in overlaps]
    for tool in tools:
        overlaps = _tails(old, partial(_overlap_of, tool))
        yield [_Candidate("tool", "unrelated", tool, marks, rough=True) for marks in overlaps]


def texts_vary(inputs: Sequence[Inputs]) -> bool:
    """Whether the prompts hold more than a few fixed texts beside the question."""
    return sum(count for _, count in Counter(one.digest for one in inputs).most_common(3)) < 0.8 * len(inputs)


def _ended(tool: str | None, outcome: str, inputs: Inputs) -> bool:
    return any(use.outcome == outcome for name, use in inputs.tools.items() if tool in (None, name))


def _gave(tool: str, digest: int, inputs: Inputs) -> bool | None:
    """Among its calls only, since how often it is called is the model's choice."""
    return inputs.tools[tool].digest == digest if tool in inputs.tools else None


def _overlap_of(tool: str, inputs: Inputs) -> float | None:
    return inputs.tools[tool].overlap if tool in inputs.tools else None


def _tails(
    old: Sequence[Inputs], read: Callable[[Inputs], float | None]
) -> list[Callable[[Inputs], bool | None]]:
    """Marks for a value that is as low as the lowest of the earlier ones were."""

    def at_most(cut: float, strictly: bool, inputs: Inputs) -> bool | None:
        return None if (value := read(inputs)) is None else value < cut or (value == cut and not strictly)

    values = sorted(value for value in map(read, old) if value is not None)
    cuts = sorted({values[int(tail * len(values))] for tail in _TAILS}) if values else []
    return [partial(at_most, cut, strictly) for cut in cuts for strictly in (True, False)]


def _bare_prompt(old: Sequence[Inputs], new: Sequence[Inputs]) -> Iterator[_Candidate]:
    """Where documents stand only in the prompt, one without them is the template alone.

    Such prompts are short, all alike, and hold less of the question's words.
    """
    sizes = sorted(inputs.added for inputs in old)
    shortest, usual = sorted(inputs.added for inputs in new)[len(new) // 30], sizes[len(sizes) // 2]
    if usual - shortest < _SHORTEST_DOCUMENTS or not texts_vary(old):
        return
    cut = shortest + min(_SHORTEST_DOCUMENTS, (usual - shortest) / 5)
    bare = [inputs for inputs in new if inputs.added <= cut]
    alike = not texts_vary(bare) or _spread(bare) < _spread(old) / 10
    if alike and fmean(i.overlap or 0 for i in bare) < 0.8 * fmean(i.overlap or 0 for i in old):
        yield _Candidate("retrieval", "no_documents", None, lambda inputs: inputs.added <= cut)


def _spread(inputs: Sequence[Inputs]) -> int:
    sizes = sorted(one.added for one in inputs)
    return sizes[~(len(sizes) // 10)] - sizes[len(sizes) // 10]
