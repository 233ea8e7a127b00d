"""A canary against the stable version: each of its samples is paired with like ones of about that time."""

from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from driftline.stats.detector import Mark
from driftline.stats.pairs import PairTest

RECOVERED_AT = 10.0  # a log-likelihood ratio
_SHOWN_FROM = 20  # pairs
_WAITING, _PENDING, _REPEAT_WITHIN = 60, 8, 120  # samples
_CLEARLY = 5.0  # twice a log-likelihood ratio

Ending = Literal["recovered", "rolled_back", "rolled_out", "accepted", "retired"]


class Case(Struct, frozen=True, array_like=True):
    """A score, and what makes its question like another: the topic, the slices and the control's result.

    `setting` is the version of the field that isn't compared.
    """

    x: float
    traits: tuple[str, ...] = ()
    setting: str = ""


class Turn(Struct, frozen=True, array_like=True):
    """A sample at which losses may have begun, and the test as it stood before."""

    mark: Mark
    test: PairTest


class Comparison(Struct):
    """`worse_at` is the sample that showed `canary` to be worse, and `until` the last one of either.

    Once `alone`, the stable version has gone, and a worse canary is held against the level that it had.
    A canary that was fine at first is measured from one of its `turns`.
    """

    field_name: str
    stable: str
    canary: str
    began: Mark
    test: PairTest = field(default_factory=PairTest)
    worse_at: Mark | None = None
    recovery: float = 0.0
    alone: bool = False
    ended: Ending | None = None
    until: int = 0
    waiting: list[Case] = []
    pending: list[Case] = []
    asked: dict[str, int] = {}
    turns: list[Turn] = []

    @property
    def is_shown(self) -> bool:
        return not self.ended and (self.test.n >= _SHOWN_FROM or self.worse_at is not None)

    def anew(self) -> "Comparison":
        """For scores that can't be compared with the earlier ones."""
        return self if self.worse_at else Comparison(self.field_name, self.stable, self.canary, self.began)

    def is_repeat(self, key: str, count: int) -> bool:
        """A conversation or a prompt that stays with one version is only one piece of evidence."""
        while self.asked and count - self.asked[oldest := next(iter(self.asked))] > _REPEAT_WITHIN:
            del self.asked[oldest]
        return self.asked.setdefault(key, count) != count

    def add(self, value: str, case: Case, mark: Mark, odds: float) -> None:
        """A canary's sample counts once a stable one follows, which none does after a plain switch."""
        self.until = mark.position
        if value == self.stable:
            self.waiting, self.alone = [*self.waiting[1 - _WAITING :], case], False
            for new in reversed(self.pending):
                if (old := self._partner(new)) is not None:
                    self._weigh(old, new.x)
                    if self.worse_at is None:
                        self._note_turn(mark)
                    self.test.add(old, new.x)
            self.pending = []
            if self.worse_at is None and self.test.evidence >= odds:
                self.worse_at = mark
                self._leave_out_the_good_times()
        elif self.alone:
            self._weigh(self.test.old / max(1, self.test.n), case.x)
        else:
            self.pending = [*self.pending[1 - _PENDING :], case]

    def _note_turn(self, mark: Mark) -> None:
        """Call before each pair. Only a turn after which the losses were greater than before can be their
        start, so few are kept."""
        turns, test = self.turns, self.test
        while len(turns) > 1 and test.since(turns[-1].test).effect >= test.since(turns[-2].test).effect:
            turns.pop()
        turns.append(Turn(mark, replace(test)))

    def _leave_out_the_good_times(self) -> None:
        """From the likeliest turn, if that fits clearly better than a loss from the start."""

        def fit(test: PairTest) -> float:
            return test.n * min(0.0, test.effect) ** 2

        whole, turns, self.turns = self.test, self.turns, []
        best = max(turns, key=lambda turn: fit(whole.since(turn.test)), default=None)
        if best and fit(lately := whole.since(best.test)) - fit(whole) > _CLEARLY * whole.squares / whole.n:
            self.began, self.test = best.mark, lately

    def _partner(self, new: Case) -> float | None:
        """The mean of the stable scores that are most like it, each of which is used once.

        There is none for a kind of question that only the canary gets. Scores play no part in the choice.
        """
        waiting, traits = self.waiting, set(new.traits)
        if not waiting or traits.difference(*(old.traits for old in waiting)):
            return None
        likeness = [(old.setting == new.setting, len(traits.intersection(old.traits))) for old in waiting]
        best = max(likeness)
        spare = 4 if len(waiting) == _WAITING else 2 if 2 * len(waiting) > _WAITING else 1
        chosen = [at for at, own in enumerate(likeness) if own == best][-spare:]
        return sum(waiting.pop(at).x for at in reversed(chosen)) / len(chosen)

    def _weigh(self, old: float, new: float) -> None:
        """A CUSUM of no difference against the one that was measured."""
        if self.worse_at is None:
            return
        loss, variance = max(0.01, -self.test.effect), self.test.squares / max(1, self.test.n)
        step = loss * (loss / 2 - (old - new)) / max(variance - loss * loss, loss / 2)
        self.recovery = min(RECOVERED_AT, max(0.0, self.recovery + step))
        if self.recovery == RECOVERED_AT:
            self.ended = self.ended or "recovered"
