"""One detector's life: its history, a trigger, the course of the fall, and the recovery."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from driftline.clock import HOUR
from driftline.drift.detection.absence import Absence
from driftline.drift.detection.everything import AllTraffic
from driftline.drift.detection.gate import LATE_S, QUIET_S, Item
from driftline.drift.detection.strata import divided, is_divided, undivided
from driftline.stats.detector import (
    LAMBDAS,
    POOLED,
    Change,
    Detector,
    History,
    Margin,
    Mark,
    count,
    expected,
    mean,
    since,
    total,
)
from driftline.stats.persistence import BAR, BAR_WITH_CONTROL, BLOCK, GRAVE, Blocks, Lasted, Persistence, Rule
from driftline.stats.recovery import CLOSE_AT, recovery_step

WARM_AT = 1000
NEW_FOR_BLOCKS = 24
TICKET_AFTER_BLOCKS = 10 * 24

_TIMES_KEPT = 25
_STRATUM_KNOWN_AT = 300
_UNFAMILIAR_FROM, _LATEST = 0.25, 40
_LARGE_FALL = 0.2
_RECOVERY_OF_OTHERS = CLOSE_AT - 4
_MOST_STRATA = 80
_SMALLEST_BLOCK, _LARGEST_BLOCK = BLOCK // 4, 20 * BLOCK


class Settings(NamedTuple):
    """A rise is watched for only where `rises_matter`."""

    threshold: float
    margin: Margin
    rises_matter: bool


class Trigger(NamedTuple):
    """A change was found at `mark`. `recent` holds the scores since it began."""

    slice: str | None
    mark: Mark
    change: Change
    recent: History


class Progress(NamedTuple):
    """A score during a fall. `level` is the mean since it began, unless a recovery may flatter that.

    `lasted` is what its length has earned it. A drop clearly over `ticket_from` needn't wait for that.
    `drop` is given when all traffic has measured it.
    """

    slice: str | None
    item: Item
    level: float | None
    lasted: Lasted = "none"
    ticket_from: float = 0.0
    drop: float | None = None


class End(NamedTuple):
    slice: str | None
    by: str


Report = Trigger | Progress | End


class Fall(Struct):
    """It ends on a return to `baseline`. `n` and `total` are of the scores since the time `began`.

    Once it has lasted or `paged`, the reference is `held`, or the fall would become the usual level. After
    it the detector goes on from `history`, or else from the baseline. One that only all traffic shows has
    its `counted` level from there, and its end too. `harder` is what its mix of topics has cost. One that
    `recurs` says nothing of how restless the other hours are, and must close before it comes again.

    `large` is of the time when it last showed no sign of recovery. It is `likely_over` while it has the
    evidence of the whole series' recovery. A slice's has an `absence` between its samples.
    """

    baseline: History
    rose: bool = False
    began: float | None = None
    n: int = 0
    total: float = 0.0
    recovery: float = 0.0
    lasted: Lasted = "none"
    ticket_from: float = 0.0
    blocks: int = 0
    held: bool = False
    paged: bool = False
    history: History | None = None
    counted: float | None = None
    harder: float = 0.0
    recurs: bool = False
    large: bool = False
    likely_over: bool = False
    absence: Absence | None = None

    def progress(self, in_slice: str | None, item: Item) -> Progress:
        if self.counted is not None:
            drop = mean(self.baseline) - self.counted
            return Progress(in_slice, item, self.counted, self.lasted, self.ticket_from, drop)
        level = None if self.recovery else self.total / self.n
        return Progress(in_slice, item, level, self.lasted, self.ticket_from)

    def expect_recovery(self) -> None:
        """The whole series has recovered. If this slice hasn't, its own scores soon take that away."""
        if self.large:
            self.recovery, self.likely_over = max(self.recovery, _RECOVERY_OF_OTHERS), True

    def add(self, item: Item, restlessness: float, *, may_recover: bool) -> None:
        self.n += 1
        self.total += item.x
        if may_recover and self.counted is None:
            usual, level = mean(self.baseline), self.total / self.n
            cost = usual - expected(self.baseline, item.stratum)
            self.harder += (cost - self.harder) / self.n
            # As if the mix were the usual one: easier topics are no recovery. A large fall is taken without
            # what harder ones cost, or it would be over while the scores are as low as ever.
            if not self.rose:
                level = max(level, min(level + self.harder, usual - _LARGE_FALL))
            if not self.recovery:
                self.large, self.likely_over = level <= usual - _LARGE_FALL, False
            if self.likely_over:  # what is mended only in part must not pass
                level, restlessness = usual - _LARGE_FALL, 1.0
            elif self.large and self.held:  # a recovery would lift a short fall's level to the usual one
                level = min(level, usual - _LARGE_FALL)
            levels = item.x + cost, usual, level
            x, before, after = (1 - at if self.rose else at for at in levels)
            self.recovery = recovery_step(self.recovery, x, before, after, restlessness)


class Block(Struct, array_like=True, gc=False):
    """The scores that are gathered for the next block: their count and total by stratum, and Σx(1 - x)."""

    start: Mark
    n: int = 0
    between: float = 0.0
    counts: History = {}

    def is_full(self, time: float | None) -> bool:
        """About an hour's worth: more traffic mustn't make a burst look long, nor less a fall short."""
        if time is None or self.start.time is None:
            return self.n >= BLOCK
        span = abs(time - self.start.time)
        return self.n >= (
            _SMALLEST_BLOCK if span >= 3 * HOUR else BLOCK if span >= 0.8 * HOUR else _LARGEST_BLOCK
        )

    def whole(self) -> Blocks:
        everything = float(self.n), sum(tally[1] for tally in self.counts.values())
        return Blocks(self.counts | {POOLED: everything}, self.between, 1)


def block_size(per_hour: float | None) -> int:
    """About how many scores fill a `Block` when they come at this rate."""
    if per_hour is None:
        return BLOCK
    size = min(_LARGEST_BLOCK, max(0.8 * per_hour, min(BLOCK, max(_SMALLEST_BLOCK, 3 * per_hour))))
    return 10 * math.ceil(size / 10)


class Watch(Struct):
    """During a fall, `detector` holds the samples since the trigger, so a second fall is seen.

    `times` are of the latest samples; during a fall, of those that showed it to go on. `unfamiliar` is the
    share of the latest samples whose stratum has little history. `before_rise` is the history before a rise.
    `rolled_back` are the first and last samples of the latest fall whose release was taken back, and `faults`
    those of the latest few that were mended in any way.
    """

    slice: str | None = None
    detector: Detector = field(default_factory=Detector)
    fall: Fall | None = None
    times: list[float] = []
    unfamiliar: float = 0.0
    block: Block | None = None
    persistence: Persistence = field(default_factory=Persistence)
    before_rise: History | None = None
    all_traffic: AllTraffic | None = None
    rolled_back: tuple[int, int] | None = None
    faults: list[tuple[int, int]] = []

    @property
    def history(self) -> int:
        return count(self.detector.history)

    def progress(self, threshold: float) -> float:
        """0 is no evidence of a fall, and 1 an incident."""
        counted = self.all_traffic.persistence.evidence if self.all_traffic else 0.0
        return (
            1.0 if self.fall else max(self.detector.progress(threshold), self.persistence.evidence, counted)
        )

    def feed(self, item: Item, settings: Settings, reports: list[Report]) -> None:
        """Take a score, and add to `reports` what follows from it."""
        time, fall, detector = item.mark.time, self.fall, self.detector
        # A lagging partition's samples say how things were, and nothing of how they are.
        older = fall is not None and _is_older(item, _newest(self.times))
        if fall and older and _is_older(item, fall.began):
            return
        lasted = self._gather(item, self._detect(item, settings), settings)
        if fall:
            # One that has been announced would be announced again if it closed too soon.
            announced = fall.held and not fall.recurs
            fall.add(item, self.persistence.restlessness if announced else 1.0, may_recover=not older)
            reports.append(fall.progress(self.slice, item))
        if time is not None and not (older or (fall and fall.recovery)):
            self.times.append(time)
            del self.times[:-_TIMES_KEPT]
        if fall and fall.recovery >= CLOSE_AT:
            reports += self._recover(fall)
        elif detector.highest >= settings.threshold and (change := detector.change(settings.threshold)):
            if fall is None or change.rose == fall.rose:
                reports.append(self._trigger(item.mark, change, since(detector.history, change.before)))
            else:
                self.detector = Detector(since(detector.history, change.before))
        elif lasted != "none" and not fall and (run := self.persistence.strongest):
            # It came too slowly for the detector, or in strata that had no history.
            change = Change(False, run.start, undivided(self.persistence.reference.counts))
            reports.append(self._trigger(item.mark, change, {POOLED: (run.n, run.total)}, lasted))

    def end_hour(self, counts: AllTraffic, mark: Mark, settings: Settings) -> list[Report]:
        """An hour of all traffic earns a ticket at most: a fall that is large enough to page shows in the
        sample, where the topics are known."""
        fall = self.fall
        if not counts.weigh(settings.margin, hold=bool(fall and fall.held)):
            return []
        if fall and fall.counted is not None and counts.has_recovered:
            return self._recover(fall)
        run, reports = counts.persistence.strongest, list[Report]()
        if run and counts.persistence.has_lasted and not fall:
            change = Change(False, run.start, {POOLED: counts.persistence.reference.counts[POOLED]})
            reports.append(self._trigger(mark, change, {POOLED: (run.n, run.total)}, "ticket"))
        if self.fall and run and counts.persistence.has_lasted:
            if self.fall.lasted == "none":
                self.fall.lasted = "ticket"
            if reports or self.fall.counted is not None:
                self.fall.counted = run.total / run.n
        return reports

    def end(self, by: str) -> list[Report]:
        """End the fall, if there is one. Unless it recovered, the level since its trigger is normal."""
        fall, self.fall = self.fall, None
        if fall is None:
            return []
        counts = self.all_traffic or AllTraffic()
        for persistence in (self.persistence, counts.persistence):
            if by != "recovered":
                persistence.start_anew()
            elif fall.paged or fall.recurs:
                persistence.drop_recent()
            elif not fall.rose:
                persistence.had_spell(lasting=fall.held)
        if fall.held or by != "recovered":
            self.block = counts.hour = None
        return [End(self.slice, by)]

    def retire(self, by: str) -> list[Report]:
        """End the fall, and go on from the level before it. What remains of it is found again."""
        if (fall := self.fall) is None:
            return []
        fall.held = fall.paged = True  # so that its blocks are dropped, and don't become the usual ones
        self._recover(fall)
        return [End(self.slice, by)]

    def start_anew(self) -> None:
        """Forget the level so far."""
        self.detector, self.block, self.before_rise = Detector(), None, None
        self.persistence.start_anew()
        if self.all_traffic:
            self.all_traffic.hour = None
            self.all_traffic.persistence.start_anew()

    def _recover(self, fall: Fall) -> list[Report]:
        self.detector, self.before_rise = Detector(fall.history or fall.baseline), None
        return self.end("recovered")

    def _trigger(self, mark: Mark, change: Change, recent: History, lasted: Lasted = "none") -> Trigger:
        persistence, start = self.persistence, change.start
        if start.time and mark.time and start.time > mark.time + LATE_S:  # its first sample is dated ahead
            change = replace(change, start=replace(start, time=mark.time))
        if self.fall is None:
            new = persistence.age < NEW_FOR_BLOCKS
            ticket_from = 0.0 if persistence.calm else GRAVE if new else 1.0
            self.fall = Fall(change.before, change.rose, ticket_from=ticket_from, held=lasted != "none")
            self.fall.history = self.detector.history if self.fall.held else None
        fall = self.fall
        fall.began, fall.n, fall.total, fall.recovery = change.start.time, count(recent), total(recent), 0.0
        usual = mean(fall.baseline)
        costs = (count(recent, s) * (usual - expected(fall.baseline, s)) for s in recent if s != POOLED)
        fall.harder = sum(costs) / max(1, fall.n)
        fall.lasted, fall.counted, self.detector, self.before_rise = lasted, None, Detector(), None
        return Trigger(self.slice, mark, change, recent)

    def _detect(self, item: Item, settings: Settings) -> str:
        """Give the detector a score, and return its stratum."""
        detector, stratum, pooled = self.detector, item.stratum, False
        if not settings.rises_matter and len(detector.within) > len(LAMBDAS):
            detector.ignore_rises()
        own, everything = detector.history.get(stratum), detector.history.get(POOLED)
        if item.x == 1 and (everything is None or everything[0] == everything[1]):
            stratum, self.unfamiliar = "", 1.0  # most rules never fail, and topics would only take memory
        else:
            self.unfamiliar += ((own is None or own[0] < _STRATUM_KNOWN_AT) - self.unfamiliar) / _LATEST
            # A new stratum takes a fall for its usual level, so the whole history stands in for a while.
            pooled = self.unfamiliar > _UNFAMILIAR_FROM and (own is None or len(detector.history) > 2)
        detector.update(item.x, item.mark, stratum, settings.margin, pooled)
        return stratum

    def _gather(self, item: Item, stratum: str, settings: Settings) -> Lasted:
        """Add a score to the block, and weigh the block if that fills it."""
        block = self.block = self.block or Block(item.mark)
        # Only here, since a bad prompt or index fails the control too, and the detector must see that.
        stratum = divided(stratum, item.control) if item.control else stratum
        x, so_far = item.x, block.counts.get(stratum)
        block.counts[stratum] = (so_far[0] + 1, so_far[1] + x) if so_far else (1.0, x)
        block.n += 1
        block.between += x * (1 - x)
        if block.n < _SMALLEST_BLOCK or not block.is_full(item.mark.time):
            return "none"
        self.block, fall, persistence = None, self.fall, self.persistence
        if fall and count(persistence.reference.counts) < min(WARM_AT, count(fall.baseline)):
            persistence.hold_against(fall.baseline)
        controlled = sum(tally[0] for name, tally in block.counts.items() if is_divided(name))
        rule = Rule(BAR_WITH_CONTROL if 2 * controlled > block.n else BAR, margin=settings.margin)
        lasted = persistence.take(block.whole(), block.start, rule, hold=bool(fall and fall.held))
        if fall and not fall.rose:
            fall.blocks += 1
            if lasted == "none" and fall.blocks >= TICKET_AFTER_BLOCKS:
                lasted = "ticket"  # however restless the series is, no spell is this long
            fall.lasted, fall.held = lasted, fall.held or lasted != "none"
        if not fall:
            self._follow_rise()
        if len(self.detector.history) > _MOST_STRATA or len(persistence.reference.counts) > _MOST_STRATA:
            self._drop_unused_strata()
        return lasted

    def _follow_rise(self) -> None:
        """After a week the higher level is the one to hold, or 0.70 to 0.90 to 0.78 would never be found."""
        history = self.detector.history
        self.before_rise = (self.before_rise or history) if self.persistence.risen else None
        if self.before_rise and self.persistence.has_risen:
            self.detector, self.before_rise = Detector(since(history, self.before_rise)), None
            self.persistence.follow_rise()

    def _drop_unused_strata(self) -> None:
        """Topics come and go. Their scores stay in the tally of all."""
        persistence = self.persistence
        used = {POOLED, *persistence.older.counts, *persistence.newer.counts}
        self.detector.history, persistence.reference.counts = (
            {name: tally for name, tally in history.items() if name in used}
            for history in (self.detector.history, persistence.reference.counts)
        )


def _newest(times: Sequence[float]) -> float | None:
    """The latest of them, but for a few that are dated far ahead of the rest."""
    later = sorted(times)[len(times) // 2 :]
    return next((a for a, b in pairwise(later) if b - a > LATE_S), max(later, default=None))


def _is_older(item: Item, moment: float | None) -> bool:
    if moment is None or item.mark.time is None:
        return False
    # A sample of the past is not older than a moment that had yet to come.
    return item.mark.time < moment and not item.mark.time < item.stored_at + QUIET_S < moment
