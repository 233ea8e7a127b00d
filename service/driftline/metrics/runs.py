"""Metrics of runs on eval sets: their progress, and each model's newest scores."""

from collections import Counter

from driftline.evalsets import Runs
from driftline.evalsets.compare.latest import Latest
from driftline.metrics.metric import Families, gauge

_RUN = ("benchmark", "model", "purpose")
_SERIES = ("benchmark", "evaluator", "model")

RUN_LEFT = gauge("driftline_run_answers_left", "Answers that unfinished runs still need.", *_RUN)
RUN_STALLED = gauge("driftline_run_stalled", "1 while an unfinished run waits for an endpoint.", *_RUN)
EVAL_SCORE = gauge("driftline_eval_score", "The mean in the model's newest finished eval set run.", *_SERIES)
EVAL_LOWER = gauge("driftline_eval_score_lower", "The lower end of its 95% interval.", *_SERIES)
EVAL_UPPER = gauge("driftline_eval_score_upper", "The upper end of its 95% interval.", *_SERIES)
EVAL_VERSION = gauge("driftline_eval_run_set_version", "The set version of that run.", "benchmark", "model")
EVAL_TIME = gauge("driftline_eval_run_timestamp_seconds", "When that run finished.", "benchmark", "model")


def run_metrics(runs: Runs, latest: Latest) -> Families:
    left, stalled = Counter[tuple[str, ...]](), set()
    for number, count in runs.left.items():
        if run := runs.all.get(number):
            left[labels := (run.version.benchmark, run.model, run.purpose)] += count
            if number in runs.stalled:
                stalled.add(labels)
    yield RUN_LEFT.of((*labels, count) for labels, count in left.items())
    yield RUN_STALLED.of((*labels, labels in stalled) for labels in left)
    newest = latest.standings
    scores = [
        ((s.run.version.benchmark, name, s.run.model), e) for s in newest for name, e in s.scores.items()
    ]
    yield EVAL_SCORE.of((*labels, e.mean) for labels, e in scores)
    yield EVAL_LOWER.of((*labels, e.lower) for labels, e in scores)
    yield EVAL_UPPER.of((*labels, e.upper) for labels, e in scores)
    yield EVAL_VERSION.of((s.run.version.benchmark, s.run.model, s.run.version.number) for s in newest)
    yield EVAL_TIME.of((s.run.version.benchmark, s.run.model, s.run.finished_at) for s in newest)
