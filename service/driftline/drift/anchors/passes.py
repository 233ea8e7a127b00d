"""The detector on the scheduled passes, which watch a benchmark that has little traffic, or none."""

from statistics import fmean
from typing import NamedTuple

from msgspec import Struct

from driftline.config import Series
from driftline.drift.anchors.scores import Scores
from driftline.evalsets import Run
from driftline.stats.detector import MIN_THRESHOLD, Detector, Mark
from driftline.stats.paired import Difference


class Pass(NamedTuple):
    """One series' scores in a finished pass. `change` is from `baseline`, whose scores are `stored`."""

    series: Series
    baseline: Run
    run: Run
    stored: Scores
    fresh: Scores
    change: Difference


class Alarm(NamedTuple):
    began: Mark
    triggered: Mark
    before: float
    after: float


class PassWatch(Struct):
    """One model and evaluator. Each anchor is a stratum, begun with its scores in the run `reference`."""

    reference: int
    finished_at: float | None
    detector: Detector

    def feed(self, stored: Scores, fresh: Scores, marks: dict[int, Mark], rises_matter: bool) -> Alarm | None:
        """There is no margin, since the anchors don't wobble."""
        detector, both = self.detector, stored.keys() & fresh.keys()
        for at in (at for at in marks if both and at in fresh):
            detector.update(fresh[at][0], marks[at], str(at))
            if (change := detector.change(MIN_THRESHOLD)) and (rises_matter or not change.rose):
                before, after = (fmean(fmean(scores[at]) for at in both) for scores in (stored, fresh))
                return Alarm(change.start, marks[at], before, after)
        detector.trim(keep_rises=rises_matter)
        return None
