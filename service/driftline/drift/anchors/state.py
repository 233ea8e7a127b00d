"""What is known of one benchmark's anchors."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from driftline.config import SERVED
from driftline.drift.anchors.screen import Screen
from driftline.evalsets import Runs, Version
from driftline.stats.paired import Difference

FEWEST_ANCHORS = 50
_FACETS = ("model", "system_prompt")
_USUAL_SHARE = 0.05
_CHANGED_SHARE = 0.8

AnchorPosition = Annotated[int, Meta(ge=0, lt=2**31)]


class Baseline(Struct):
    """One model's stored answers. Once the run has finished, `answered` is the share that it got, and
    `whole` whether the judges scored most of those too."""

    run: int
    answered: float | None = None
    whole: bool = False


Outcome = Literal["open", "worse", "cleared", "undecided"]


class Verdict(Struct, frozen=True):
    """What a sequential test says of the served model, for one evaluator. `run` has the answers, as judged.

    It is `decisive` if the pool was large enough for it to have the only word. `before` is the stored
    answers' mean, and `worst` are the positions of the anchors that lost most.
    """

    run: int
    decisive: bool
    outcome: Outcome = "open"
    change: Difference = Difference()
    before: float = 0.0
    worst: tuple[AnchorPosition, ...] = ()


class SequentialTest(Struct):
    """The run `asked` has the fresh answers, and `judged` has them beside the stored ones.

    It began at `sampled` and `last_seq`, and uses the anchors before the position `reach`, or those of
    them in `slice`. It has `leaned` once any evaluator showed a sign of a loss.
    """

    asked: int
    judged: int
    slice: str | None
    slope: float
    slack: float
    sampled: int
    last_seq: int
    reach: int
    verdicts: dict[str, Verdict]
    leaned: bool = False
    ended: bool = False


class Growth(Struct):
    """The anchors after the first ones. `run` has the served model's answers to `answered` of them.

    `cursor` is the last sample that was looked at, and `frozen_at` the newest when the pool began to grow.
    Those before the position `vouched` were answered before a test that showed no loss, and those before
    `trusted` before two in a row. It is `in_doubt` from a fall until such a test.
    """

    run: int | None = None
    answered: int = 0
    cursor: int | None = None
    frozen_at: int = 0
    trusted: int = 0
    vouched: int = 0
    in_doubt: bool = False


class Anchors(Struct):
    """`version` is as it was frozen: the first anchors, which every model answers, into `baselines`. `facets`
    are the model names and system prompts that are usual among them.

    They are `emptied` when the text of every one has been forgotten. `tests` has the newest of each slice,
    and under "" that of the whole pool.
    """

    version: Version
    wanted: int
    facets: dict[str, list[str]]
    baselines: dict[str, Baseline] = {}
    emptied: bool = False
    growth: Growth = field(default_factory=Growth)
    tests: dict[str, SequentialTest] = {}

    def size(self, most: int) -> int:
        """Of the whole pool, where the config allows `most`."""
        return max(self.version.size, min(most, self.version.size + self.growth.answered))

    def runs(self) -> set[int]:
        tests = {run for test in self.tests.values() for run in (test.asked, test.judged)}
        return tests.union(filter(None, [self.growth.run]), (b.run for b in self.baselines.values()))

    def fits(self, facets: Mapping[str, str]) -> bool:
        """Whether a sample has a usual model name and system prompt, where any is usual."""
        return all(facets.get(name) in usual for name, usual in self.facets.items() if usual)

    def drop_grown_answers(self) -> None:
        self.growth, self.tests = Growth(cursor=self.growth.cursor, frozen_at=self.growth.frozen_at), {}

    def usable(self) -> dict[str, int]:
        """The finished baseline runs, by model; none until the served model has one."""
        found = {model: baseline.run for model, baseline in self.baselines.items() if baseline.answered}
        return found if SERVED in found and not self.emptied else {}

    def outdated_by(self, recent: Sequence[Mapping[str, str]]) -> bool:
        """Whether nearly all of the `recent` samples have another model or system prompt."""
        for name, shares in usual_facets(recent).items():
            new = sum(share for value, share in shares.items() if value not in self.facets.get(name, ()))
            if new >= _CHANGED_SHARE:
                return True
        return False


def usual_facets(samples: Sequence[Mapping[str, str]]) -> dict[str, dict[str, float]]:
    """Rare values are left out: a prompt that differs in each call is not a version of anything."""
    counts = {name: Counter(sample[name] for sample in samples if name in sample) for name in _FACETS}
    return {
        name: {value: n / len(samples) for value, n in values.items() if n >= _USUAL_SHARE * len(samples)}
        for name, values in counts.items()
    }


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

    def is_abandoned(self, runs: Runs) -> bool:
        """Whether an edit of the config ended one of its runs early."""
        return any(run.abandoned for run in filter(None, map(runs.all.get, self.runs)))


class AnchorState(Struct):
    """`current` stays in force until `coming` has its answers, so that no stretch is blind.

    `passes` are the runs under way and `passed_at` when the last one ended, by model. `check_at` is the
    number of samples at which to try to freeze, or to look for a new prompt, again. `screens` are by
    evaluator, `tested_at` is when the whole pool's last test began, and `verdicts` counts them by outcome.
    `pass_gaps` has the share of the anchors whose score the served model's last pass lost, where it is large.
    `since` is the sample from which the benchmark has had the anchors' unit.
    """

    off: bool = False
    current: Anchors | None = None
    coming: Anchors | None = None
    renewal_due: bool = False
    check_at: int = 0
    passes: dict[str, int] = {}
    passed_at: dict[str, float] = {}
    pass_due: bool = False
    due_at: float = 0.0
    pass_failed: bool = False
    pass_count: int = 0
    pass_changes: dict[str, dict[str, float]] = {}
    inquiry: Inquiry | None = None
    screens: dict[str, Screen] = {}
    tested_at: float | None = None
    test_due: bool = False
    verdicts: dict[str, int] = {}
    pass_gaps: dict[str, float] = {}
    since: int = 0

    def runs(self) -> set[int]:
        sets = [anchors for anchors in (self.current, self.coming) if anchors]
        stored = {run for anchors in sets for run in anchors.runs()}
        return stored | set(self.passes.values()) | (self.inquiry.runs if self.inquiry else set())

    def accept(self, normal: Mapping[str, int], own: str, spared: Collection[str], runs: Runs) -> None:
        """Take the runs `normal` as their models' stored answers at once, and have new anchors follow.

        The model `own` is asked again if its run won't do. Those `spared` keep their answers.
        """
        if (anchors := self.current) is None:
            return
        for model in (normal.keys() & anchors.baselines.keys()).difference(spared):
            run = runs.all.get(normal[model])
            if run and run.version == anchors.version:
                anchors.baselines[model] = Baseline(run.number)
            elif model == own:
                del anchors.baselines[model]
            self.passes.pop(model, None)
            if model == SERVED:
                anchors.drop_grown_answers()
                self.screens = {}
        self.renewal_due, self.coming, self.inquiry, self.check_at = True, None, None, 0
