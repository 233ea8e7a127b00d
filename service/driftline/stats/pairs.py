"""Is one stream of scores worse than another? A test that may be looked at after every pair."""

import math

from msgspec import Struct, field

from driftline.stats.intervals import Z95

LAMBDAS = (0.15, 0.3, 0.6)
_FRESH = 2e-5  # what each pair adds to the stakes, so that a loss which begins late is still found
_MOST = 1e100


class PairTest(Struct):
    """Each pair is an old and a new score in [0, 1].

    Unless the new ones are lower on average, `evidence` ever reaches A with a chance of about 1 / A at most
    (Ville's inequality); the fresh stakes add a tenth to that in 5,000 pairs.
    """

    wealth: list[float] = field(default_factory=lambda: [1.0] * len(LAMBDAS))
    n: int = 0
    old: float = 0.0
    new: float = 0.0
    squares: float = 0.0

    def add(self, old: float, new: float) -> None:
        loss, stakes = old - new, zip(self.wealth, LAMBDAS, strict=True)
        self.wealth = [min(_MOST, (wealth + _FRESH) * (1 + bet * loss)) for wealth, bet in stakes]
        self.n, self.old, self.new = self.n + 1, self.old + old, self.new + new
        self.squares += loss * loss

    def since(self, earlier: "PairTest") -> "PairTest":
        """The pairs that were added to `earlier`, with the evidence of all."""
        sums = self.old - earlier.old, self.new - earlier.new, self.squares - earlier.squares
        return PairTest(self.wealth, self.n - earlier.n, *sums)

    @property
    def evidence(self) -> float:
        return sum(self.wealth) / len(LAMBDAS)

    @property
    def effect(self) -> float:
        """New less old."""
        return (self.new - self.old) / max(1, self.n)

    @property
    def interval(self) -> tuple[float, float]:
        """95%, for a number of pairs that was fixed ahead. One more pair each way gives it some width."""
        variance = (self.squares + 2) / (self.n + 2) - (self.effect * self.n / (self.n + 2)) ** 2
        half = Z95 * math.sqrt(max(0.0, variance) / (self.n + 2))
        return max(-1.0, self.effect - half), min(1.0, self.effect + half)
