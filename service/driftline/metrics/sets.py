"""Metrics of the private eval sets. A scrape reads only their summaries."""

from driftline.evalsets.private import EvalSets
from driftline.metrics import names
from driftline.metrics.metric import Families


def set_metrics(sets: EvalSets) -> Families:
    summaries, now = list(sets.summaries.values()), sets.clock()
    yield names.SET_ITEMS.of((s.benchmark, s.size) for s in summaries)
    yield names.SET_VERSION.of((s.benchmark, s.version) for s in summaries)
    yield names.SET_AGE.of((s.benchmark, now - s.created_at) for s in summaries if s.created_at is not None)
    yield names.REVIEW_QUEUE.of(
        row
        for s in summaries
        for row in [(s.benchmark, "waiting", s.waiting), (s.benchmark, "verified", s.verified)]
    )
    yield names.REFRESH_WANTED.of((s.benchmark, s.wanted) for s in summaries)
    yield names.REFRESH_SHORTFALL.of((s.benchmark, s.shortfall) for s in summaries)
    yield names.REFRESH_DUE.of((s.benchmark, s.due_at) for s in summaries)
    scores = [(s.benchmark, score) for s in summaries if s.report for score in s.report.scores]
    yield names.CORE_CHANGE.of(
        (name, s.evaluator, s.model, s.core.difference) for name, s in scores if s.core
    )
    yield names.FRESH_GAP.of((name, s.evaluator, s.model, s.gap.difference) for name, s in scores if s.gap)
