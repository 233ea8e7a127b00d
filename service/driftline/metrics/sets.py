"""Metrics of the private eval sets. A scrape reads only their summaries."""

from driftline.evalsets.private import EvalSets
from driftline.metrics.metric import Families, gauge

SET_ITEMS = gauge("driftline_eval_set_items", "Items in the latest version of the eval set.", "benchmark")
SET_VERSION = gauge("driftline_eval_set_version", "The number of the latest version.", "benchmark")
SET_AGE = gauge("driftline_eval_set_age_seconds", "Time since the latest version was made.", "benchmark")
REVIEW_QUEUE = gauge(
    "driftline_review_queue_items",
    "Candidates that are waiting for review, or verified and in no version yet.",
    "benchmark",
    "state",
)
REFRESH_WANTED = gauge(
    "driftline_refresh_wanted_items", "Verified items that a full refresh takes.", "benchmark"
)
REFRESH_SHORTFALL = gauge(
    "driftline_refresh_shortfall_items",
    "Verified items that the monthly refresh lacked, less those verified since.",
    "benchmark",
)
REFRESH_DUE = gauge(
    "driftline_refresh_due_timestamp_seconds", "When the next monthly refresh is, or was, due.", "benchmark"
)
CORE_CHANGE = gauge(
    "driftline_eval_set_core_change",
    "The paired change in score on the frozen core, at the latest refresh.",
    "benchmark",
    "evaluator",
    "model",
)
FRESH_GAP = gauge(
    "driftline_eval_set_fresh_gap",
    "The score on fresh items less that on old ones, at the latest refresh.",
    "benchmark",
    "evaluator",
    "model",
)


def set_metrics(sets: EvalSets) -> Families:
    summaries, now = list(sets.summaries.values()), sets.clock()
    yield SET_ITEMS.of((s.benchmark, s.size) for s in summaries)
    yield SET_VERSION.of((s.benchmark, s.version) for s in summaries)
    yield SET_AGE.of((s.benchmark, now - s.created_at) for s in summaries if s.created_at is not None)
    yield REVIEW_QUEUE.of(
        row
        for s in summaries
        for row in [(s.benchmark, "waiting", s.waiting), (s.benchmark, "verified", s.verified)]
    )
    yield REFRESH_WANTED.of((s.benchmark, s.wanted) for s in summaries)
    yield REFRESH_SHORTFALL.of((s.benchmark, s.shortfall) for s in summaries)
    yield REFRESH_DUE.of((s.benchmark, s.due_at) for s in summaries)
    scores = [(s.benchmark, score) for s in summaries if s.report for score in s.report.scores]
    yield CORE_CHANGE.of((name, s.evaluator, s.model, s.core.difference) for name, s in scores if s.core)
    yield FRESH_GAP.of((name, s.evaluator, s.model, s.gap.difference) for name, s in scores if s.gap)
