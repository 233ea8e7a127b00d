import random

import pytest

from driftline.stats.calibration import Confusion, corrected
from tests.support.reviewing import Reviewer, config, questions
from tests.support.running import running


def test_kappa_of_a_known_table_and_of_one_verdict():
    table = Confusion(both_pass=20, both_fail=15, false_pass=10, false_fail=5)
    assert (table.agreement, table.kappa) == (0.7, pytest.approx(0.4))
    assert Confusion.of([1, 1], [1, 0.5]).kappa is None


@pytest.mark.parametrize(
    ("truth", "passes_right", "passes_wrong", "n"),
    [(0.7, 0.95, 0.4, 50), (0.9, 0.98, 0.5, 30), (0.5, 0.7, 0.05, 100), (0.95, 0.9, 0.3, 15)],
)
def test_the_corrected_interval_covers_the_truth_under_a_biased_judge(truth, passes_right, passes_wrong, n):
    rng, runs, covered, widths = random.Random(1), 1000, 0, 0.0
    judged = truth * passes_right + (1 - truth) * passes_wrong
    for _ in range(runs):
        labels = [float(rng.random() < truth) for _ in range(n)]
        scores = [float(rng.random() < (passes_right if y else passes_wrong)) for y in labels]
        found = corrected(labels, scores, [(float(rng.random() < judged), 1.0) for _ in range(300)])
        covered += found.lower <= truth <= found.upper
        widths += found.upper - found.lower
    print(f"covered {covered / runs:.3f}, width {widths / runs:.3f}")
    assert covered >= 0.93 * runs
    assert (
        widths / runs < 2 * 1.96 * (truth * (1 - truth) / n + 2 / n**2) ** 0.5
    )  # no wider than labels alone


def test_only_labels_from_the_random_share_count():
    def label(item):  # the evaluator passes three in four, and people two in four
        return "pass" if int(item["trace_id"][1:]) % 4 >= 2 else "fail"

    with running(config("evaluators: {correct: {type: match}}")) as service:
        reviewer = Reviewer(service)
        service.post(questions(200, reference=lambda n: "yes" if n % 4 else "no"))
        reviewer.get("calibration/correct", 409)
        assert "nearest is 'correct'" in reviewer.get("calibration/corect", 404)["error"]
        queue = reviewer.queue()
        for item in queue[:20]:
            reviewer.decide(item, "reject", label=label(item))
        result = reviewer.get("calibration/correct")
    drawn = [int(item["trace_id"][1:]) % 4 for item in queue[:20] if item["random"]]
    assert (result["labels"], result["not_random"], result["judge"]["mean"]) == (6, 14, 0.75)
    assert result["confusion"] == {
        "both_pass": drawn.count(2) + drawn.count(3),
        "both_fail": drawn.count(0),
        "false_pass": drawn.count(1),
        "false_fail": 0,
    }
    assert result["corrected"]["n"] == 6


def test_marks_on_answers_that_the_evaluator_cannot_score_are_not_asked_for_again():
    with running(config("evaluators: {correct: {type: match}}")) as service:
        reviewer = Reviewer(service)
        service.post(questions(200))
        for item in reviewer.queue()[:20]:
            reviewer.decide(item, "reject", label="pass")
        assert "correct has a score for 0 of them" in reviewer.get("calibration/correct", 409)["error"]
