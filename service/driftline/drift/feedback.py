"""A benchmark's feedback series: when each is read again, and what is shown of it."""

from driftline.config import Plan
from driftline.drift.detection.votes import Source
from driftline.drift.diagnosis.reading import Questions
from driftline.drift.incidents.journal import Journal
from driftline.drift.incidents.votes import VoteWatch
from driftline.drift.views import ScoreView
from driftline.feedback.book import Counts
from driftline.feedback.joining import Tally
from driftline.store import Store

WARM_AT_VOTES = 200


class FeedbackSeries:
    """Not thread safe. `behind` is whether a series has changed since it was read."""

    def __init__(self, store: Store, plan: Plan, journal: Journal, questions: Questions) -> None:
        self._benchmark, self._journal = plan.benchmark, journal
        self._watches = {
            one.key: VoteWatch(Source(store, one, plan), journal, questions) for one in plan.feedback
        }
        self.behind = False

    def step(self, counts: Counts, final_before: float, *, detects: bool, at_once: bool) -> bool:
        """Return whether any was read. Unless `at_once`, one that took long to read rests in between."""
        read, traces = False, counts.recorded.get(self._benchmark, 0)
        self.behind = False
        for key, watch in self._watches.items():
            tally = counts.series.get(key) or Tally()
            if at_once or watch.is_due(tally, traces):
                watch.step(tally, traces, final_before, detects=detects)
                read = True
            self.behind |= watch.tally != tally
        return read

    def read_again(self) -> None:
        for watch in self._watches.values():
            watch.read_again()

    def views(self) -> list[ScoreView]:
        falling = {incident.voted.series for incident in self._journal.open.values() if incident.voted}
        return [_view(watch, key in falling) for key, watch in self._watches.items()]


def _view(watch: VoteWatch, falling: bool) -> ScoreView:
    series, summary = watch.source.series, watch.summary
    return ScoreView(
        evaluator=series.evaluator,
        model=series.model,
        scored=watch.tally.scored,
        unscored=0,
        total=round(watch.tally.total, 9),
        window=summary.window,
        coverage=None,
        evidence=1.0 if falling else watch.evidence,
        history=summary.history,
        warming_up=not falling and summary.history < WARM_AT_VOTES,
        unscored_reasons={},
        skipped={},
        slices=dict(summary.slices),
        trend=[round(point.level.mean or 0.0, 4) for point in summary.points],
        source="feedback",
        feedback_share=summary.share,
        points=list(summary.points),
        last_feedback_at=summary.last_at,
        low_turnout=watch.low_turnout,
    )
