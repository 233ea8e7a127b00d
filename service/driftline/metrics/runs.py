"""Metrics of runs on eval sets: their progress, and each model's newest scores."""

from collections import Counter

from driftline.evalsets import Runs
from driftline.evalsets.compare.latest import Latest
from driftline.metrics import names
from driftline.metrics.metric import Families


def run_metrics(runs: Runs, latest: Latest) -> Families:
    left, stalled = Counter[tuple[str, ...]](), set()
    for number, count in runs.left.items():
        if run := runs.all.get(number):
            left[labels := (run.version.benchmark, run.model, run.purpose)] += count
            if number in runs.stalled:
                stalled.add(labels)
    yield names.RUN_LEFT.of((*labels, count) for labels, count in left.items())
    yield names.RUN_STALLED.of((*labels, labels in stalled) for labels in left)
    newest = latest.standings
    scores = [
        ((s.run.version.benchmark, name, s.run.model), e) for s in newest for name, e in s.scores.items()
    ]
    yield names.EVAL_SCORE.of((*labels, e.mean) for labels, e in scores)
    yield names.EVAL_LOWER.of((*labels, e.lower) for labels, e in scores)
    yield names.EVAL_UPPER.of((*labels, e.upper) for labels, e in scores)
    yield names.EVAL_VERSION.of((s.run.version.benchmark, s.run.model, s.run.version.number) for s in newest)
    yield names.EVAL_TIME.of((s.run.version.benchmark, s.run.model, s.run.finished_at) for s in newest)
