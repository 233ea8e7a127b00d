"""The change detector: a constant-memory, conformal, reverse Shiryaev-Roberts procedure.

If scores are exchangeable within each stratum, the chance that a bank's evidence reaches A within the
first N scores is at most N / A, however often it is looked at.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from operator import add, sub
from typing import Annotated

from msgspec import Meta, Struct, field

LAMBDAS = (0.25, 0.5, 1.0, 2.0, 4.0)
MIN_THRESHOLD = 2_000_000.0
POOLED = "*"
MOST_WEALTH = 1e100
"""Far above any threshold. A bet that nobody acts on would otherwise grow until it overflowed."""

Tally = tuple[float, ...]
"""The count, the sum of x, then for each λ the sum of exp(λ(1 - x)), then that of exp(λx).

While every score has been 0 or 1, the first two decide the rest, and stand alone."""

History = dict[str, Tally]
"""A tally for each stratum, and one of them all under POOLED. Never changed in place."""

_FALLS, _RISES = slice(len(LAMBDAS)), slice(len(LAMBDAS), None)
_BORROWED = 10
_STRAY = 0.02
_FAR_LIKELIER = 7.0  # about a thousand times
_NOTHING: Tally = (0.0, 0.0)
_AT_0 = [math.exp(k) for k in LAMBDAS] + [1.0 for _ in LAMBDAS]
_AT_1 = _AT_0[_RISES] + _AT_0[_FALLS]


def threshold_for(per_hour: int | None) -> float:
    """A, chosen so that a series-year of samples holds the bound at a half or less."""
    return max(MIN_THRESHOLD, 2.0 * (per_hour or 0) * 24 * 365)


def count(history: History, stratum: str = POOLED) -> int:
    return round(history.get(stratum, _NOTHING)[0])


def total(history: History, stratum: str = POOLED) -> float:
    return history.get(stratum, _NOTHING)[1]


def mean(history: History) -> float:
    return total(history) / count(history)


def expected(history: History, stratum: str) -> float:
    """A stratum's mean, drawn towards that of all while it has few scores."""
    own, everything = history.get(stratum, _NOTHING), history[POOLED]
    return (own[1] + _BORROWED * everything[1] / everything[0]) / (own[0] + _BORROWED)


def joined(one: History, other: History) -> History:
    return one | {key: _combined(add, one.get(key, _NOTHING), tally) for key, tally in other.items()}


def since(history: History, earlier: History) -> History:
    """What was added to `earlier` to make `history`."""
    added = {key: _combined(sub, tally, earlier.get(key, _NOTHING)) for key, tally in history.items()}
    return {key: tally for key, tally in added.items() if tally[0] > 0.5}


def shortened(history: History) -> History:
    """With the short form of each tally that has one."""
    return {key: t[:2] if all(map(math.isclose, _sums(t[:2]), t[2:])) else t for key, t in history.items()}


@lru_cache(maxsize=256)
def _terms(x: float) -> Tally:
    if x in (0, 1):
        return 1.0, float(x)
    return (1.0, x, *(math.exp(k * (1 - x)) for k in LAMBDAS), *(math.exp(k * x) for k in LAMBDAS))


def _sums(tally: Tally) -> Sequence[float]:
    if len(tally) > 2:
        return tally[2:]
    zeros, ones = tally[0] - tally[1], tally[1]
    return [zeros * at_0 + ones * at_1 for at_0, at_1 in zip(_AT_0, _AT_1, strict=True)]


def _combined(operation: Callable[[float, float], float], one: Tally, other: Tally) -> Tally:
    if len(one) == len(other) == 2:
        return operation(one[0], other[0]), operation(one[1], other[1])
    if len(one) != len(other):
        one, other = (*one[:2], *_sums(one)), (*other[:2], *_sums(other))
    return tuple(map(operation, one, other))


def history_of(scores: Iterable[tuple[str, float]]) -> History:
    """From (stratum, score) pairs."""
    history: History = {}
    for stratum, x in scores:
        for key in (stratum, POOLED):
            history[key] = _combined(add, history.get(key, _NOTHING), _terms(x))
    return history


class Mark(Struct, frozen=True, array_like=True):
    """Which item a score came from."""

    position: Annotated[int, Meta(ge=0, le=2**53)]
    id: str = ""
    time: Annotated[float, Meta(ge=-62135596800, lt=253402300800)] | None = None  # the years 1 to 9999


class Margin(Struct, frozen=True):
    """How much of a change is not worth finding."""

    size: float = 0.0
    fixed: bool = False

    def at(self, level: float) -> tuple[float, float]:
        """For a fall and a rise. It shrinks near the ends of the scale, so 0.999 to 0.99 is still found."""
        if self.fixed:
            return self.size, self.size
        size, down, up = self.size, (1 - level) / 10, level / 10
        return size if size < down else max(0.0, down), size if size < up else up


NO_MARGIN = Margin()


class Bet(Struct, array_like=True, gc=False):
    """One λ's run of evidence: the item that it started at, and the history before that item. Or neither."""

    wealth: float = 1.0
    evidence: float = 0.0
    start: Mark | None = None
    before: History | None = None


class Change(Struct, frozen=True):
    rose: bool
    start: Mark
    before: History


def _bank(sides: int = 2) -> list[Bet]:
    return [Bet() for _ in sides * LAMBDAS]


class Detector(Struct):
    """Watches for a fall and for a rise, within strata and, on request, across them as well.

    Each bank holds the bets on a fall, then those on a rise, if rises are watched. `highest` is the most
    evidence of any at the last score. `outbreak` is the boldest bet on a fall of them all, and only helps to
    date one: a stray failure starts a run that strata without failures never end.
    """

    history: History = {}
    within: list[Bet] = field(default_factory=_bank)
    across: list[Bet] = []
    highest: float = 0.0
    outbreak: list[Bet] = field(default_factory=lambda: [Bet()])

    def update(
        self, x: float, mark: Mark, stratum: str = "", margin: Margin = NO_MARGIN, pooled: bool = False
    ) -> None:
        """Take one score in [0, 1]. `pooled` covers for strata that have no history yet."""
        before, terms = self.history, _terms(x)
        # The tallies include this score: the bound's proof needs it.
        own, everything = before.get(stratum, _NOTHING), before.get(POOLED, _NOTHING)
        if len(terms) == len(own) == len(everything) == 2:  # most scores come this way, so it is kept short
            own, everything = (own[0] + 1, own[1] + x), (everything[0] + 1, everything[1] + x)
        else:
            own, everything = _combined(add, own, terms), _combined(add, everything, terms)
        self.history = history = before.copy()
        history[stratum], history[POOLED] = own, everything
        if pooled != bool(self.across):
            self.across = _bank(len(self.within) // len(LAMBDAS)) if pooled else []
        if len(everything) == 2 and everything[1] in (0, everything[0]) and not self.highest:
            return  # all zeros or all ones, as many rules give: no bet has won, and none can
        stakes = _stakes(x, *margin.at(everything[1] / everything[0]))
        self.highest = _play(self.within, stakes, own, mark, before)
        _play(self.outbreak, stakes, everything, mark, before, first=len(LAMBDAS) - 1)
        if pooled:
            self.highest = max(self.highest, _play(self.across, stakes, everything, mark, before))

    def ignore_rises(self) -> None:
        del self.within[_RISES], self.across[_RISES]

    def trim(self, *, keep_rises: bool) -> None:
        """Drop what only `Change.before` needs, which is large when there are many strata."""
        for bet in self.within:
            bet.before = None
        self.outbreak = []
        if not keep_rises:
            self.within[_RISES] = _bank()[_RISES]

    def evidence(self) -> float:
        """The evidence for a fall, on the threshold's scale."""
        return max(bet.evidence for bet in self.within[_FALLS] + self.across[_FALLS]) / len(LAMBDAS)

    def progress(self, threshold: float) -> float:
        """The evidence on a logarithmic scale, where it grows steadily: 0 is none, and 1 the trigger."""
        return min(1.0, math.log(max(1.0, self.evidence())) / math.log(threshold))

    def change(self, threshold: float) -> Change | None:
        """The change whose evidence has reached `threshold`, if there is one."""
        needed = threshold * len(LAMBDAS)
        for side in (_FALLS, _RISES) if self.highest >= needed else ():
            best = max(self.within[side] + self.across[side], key=lambda bet: bet.evidence, default=Bet())
            if best.evidence >= needed and best.start:
                change = Change(side is _RISES, best.start, best.before or {})
                return change if change.rose else self._dated(change)
        return None

    def _dated(self, fall: Change) -> Change:
        for bet in self.outbreak:
            if bet.start and bet.before and count(bet.before) > count(fall.before) > 0:
                gain = _fit(self.history, bet.before) - _fit(self.history, fall.before)
                was_level = mean(fall.before) - mean(since(bet.before, fall.before)) < _STRAY
                return Change(False, bet.start, bet.before) if was_level and gain >= _FAR_LIKELIER else fall
        return fall


def _fit(history: History, before: History) -> float:
    """The log-likelihood of one level before a change point and another since."""
    sides = (count(before), total(before)), (count(history) - count(before), total(history) - total(before))
    return sum(part * math.log(part / n) for n, ones in sides for part in (ones, n - ones) if part > 0)


@lru_cache(maxsize=256)
def _stakes(x: float, down: float, up: float) -> tuple[float, ...]:
    """Each bet's g, less its margin."""
    return *[math.exp(k * (1 - x - down)) for k in LAMBDAS], *[math.exp(k * (x - up)) for k in LAMBDAS]


def _play(
    bets: list[Bet], stakes: tuple[float, ...], tally: Tally, mark: Mark, before: History, first: int = 0
) -> float:
    highest, short, n, ones = 0.0, len(tally) == 2, tally[0], tally[1]
    for k, bet in enumerate(bets, first):
        so_far = (n - ones) * _AT_0[k] + ones * _AT_1[k] if short else tally[k + 2]
        wealth = bet.wealth * stakes[k] * n / so_far
        # Rounding must not keep a run alive on a constant series, or its start would be far too early.
        if wealth > 1.000000001:
            if not bet.evidence:
                bet.start, bet.before = mark, before
            if wealth > MOST_WEALTH:
                wealth = MOST_WEALTH
            bet.wealth = wealth
            bet.evidence = evidence = bet.evidence + wealth
            if evidence > highest:
                highest = evidence
        elif bet.evidence:
            bet.wealth, bet.evidence, bet.start, bet.before = 1.0, 0.0, None, None
    return highest
