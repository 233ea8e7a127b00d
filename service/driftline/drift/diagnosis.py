"""What is known so far about the cause of one incident. It is stored with the incident."""

from msgspec import Struct, field

from driftline.config import SERVED
from driftline.drift.causes import Conclusion, Finding, Look, Stage, Tests
from driftline.stats.detector import Mark

JOINS_WITHIN = 600  # samples


class Inquiry(Struct, frozen=True):
    """The runs that test the anchors, by model. Incidents that began before it share it.

    `rejudged` holds the `stored` answers as they score today: the same runs, when no judge is used.
    """

    last_seq: int
    sampled: int
    stored: dict[str, int]
    rejudged: dict[str, int]
    fresh: dict[str, int]

    @property
    def runs(self) -> set[int]:
        return {*self.stored.values(), *self.rejudged.values(), *self.fresh.values()}

    def serves(self, diagnosis: "Diagnosis", sampled: int) -> bool:
        """Answers that were taken before a change say nothing of it."""
        if diagnosis.after_run is not None:
            return self.fresh[SERVED] > diagnosis.after_run
        return diagnosis.since.position <= self.last_seq and sampled - self.sampled <= JOINS_WITHIN


class Worse(Struct, frozen=True):
    """Anchors that scored lower in the run `new` than in `old`, the worst first. No `model` is the judge."""

    model: str
    old: int
    new: int
    positions: list[int]


class Diagnosis(Struct):
    """`since` is the change point, and `at_trigger` counts the samples from it to the trigger.
    `size` is the change in score as the trigger saw it.

    For an incident that a scheduled pass found, `after_run` is that pass. `tested` is true once the
    anchors have no more to say, and `no_anchors` is why they can't tell. `look_due` is the sample up to
    which a look waits for its witnesses' scores, and since when. It is `unlooked` while no look can be
    hoped for soon.
    """

    since: Mark
    at_trigger: int = 0
    size: float = 0.0
    started_at: float = 0.0
    after_run: int | None = None
    inquiry: Inquiry | None = None
    tests: Tests = field(default_factory=Tests)
    tested: bool = False
    no_anchors: str | None = None
    worse: list[Worse] = []
    looks: list[Look] = []
    looked_at: int = 0
    look_due: tuple[int, float] | None = None
    unlooked: bool = False
    reached: Stage = Stage.NONE
    broken_pins: list[Finding] = []
    conclusion: Conclusion = field(default_factory=Conclusion)
