"""A batch is worked on a benchmark and a rule at a time, which must not show in what comes of it."""

import pytest

from driftline.config import parse_config
from driftline.ingest import Ingestor
from driftline_evaluators import Answer, Case, Score
from driftline_evaluators.core import ModelError, evaluate, evaluate_each
from tests.ingest.test_relay import HASHER
from tests.ingest.test_unsampled import Kept, send
from tests.support.data import START, trace

CONFIG = parse_config(
    """
benchmarks:
  all: {match: {}, slices: [plan], evaluators: {right: {type: match}, whole: {type: complete}}}
  pro: {match: {plan: pro}, sample: {per_hour: all}, evaluators: {right: {type: match}}}
"""
)
TRACES = [
    trace(n, n % 7 > 0, every=2.0)
    | {"model": f"m{n % 2}", "latency_s": n % 5, "input_tokens": n, "error": None if n % 50 else "down"}
    | {"attributes": {"plan": "free" if n % 3 else "pro"} if n % 11 else {}}
    for n in range(900)
]


class InOrder(Kept):
    def __init__(self):
        super().__init__()
        self.in_order = []

    def write(self, batch):
        self.in_order += batch.samples
        return super().write(batch)


def ingested(size):
    ingestor = Ingestor(CONFIG, store := InOrder(), HASHER, lambda: START + 3600)
    send(ingestor, TRACES, size)
    counts = {
        n: (b.traces, b.errors, b.checks, b.usage, b.flaws) for n, b in ingestor.traffic.benchmarks.items()
    }
    return store.in_order, counts


@pytest.mark.parametrize("size", [7, 900])
def test_the_samples_their_order_and_the_counts_are_those_of_one_trace_at_a_time(size):
    samples, counts = ingested(size)
    assert (samples, counts) == ingested(1)
    assert counts["all"][:2] == (900, 18) and {sample.benchmark for sample in samples} == {"all", "pro"}


class Moody:
    def score(self, case, answer):
        faults = {"stop": StopIteration, "slow": TimeoutError, "down": ModelError("refused")}
        if answer.text in faults:
            raise faults[answer.text]
        return None if answer.text == "none" else Score(float(answer.text))


def test_a_rules_failure_on_one_answer_costs_no_other():
    answers = [
        *map(Answer, ["1", "stop", "0", "slow", "2", "down", "none", "0.5"]),
        Answer("1", incomplete=True),
    ]
    scores = evaluate_each(Moody(), [Case()] * len(answers), answers)
    assert scores == [evaluate(Moody(), Case(), answer) for answer in answers]
    assert [score.reason or score.value for score in scores] == [
        *(1, "evaluator_error", 0, "evaluator_timeout", "out_of_range", "refused", "evaluator_error", 0.5),
        "incomplete",
    ]
