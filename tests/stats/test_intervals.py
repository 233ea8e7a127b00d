import random

import pytest
from scipy import stats

from driftline.stats.intervals import weighted_estimate, wilson
from driftline.stats.paired import paired, unpaired


@pytest.mark.parametrize(("ones", "n"), [(0, 10), (10, 10), (102, 200), (221, 993)])
def test_wilson_agrees_with_scipy(ones, n):
    assert wilson(ones / n, n) == pytest.approx(
        tuple(stats.binomtest(ones, n).proportion_ci(method="wilson"))
    )


def test_weights_move_the_mean_and_widen_the_interval():
    estimate = weighted_estimate([(1.0, 9.0)] * 50 + [(0.0, 1.0)] * 50)
    assert (estimate.n, estimate.mean) == (100, pytest.approx(0.9))
    assert (estimate.lower, estimate.upper) == pytest.approx(wilson(0.9, 500**2 / 4100))
    assert weighted_estimate([]).mean is None


def test_the_paired_test_is_mcnemars_on_binary_scores():
    change = paired([1.0] * 163 + [-1.0] * 77 + [0.0] * 753)
    assert change.z == pytest.approx(86 / 240**0.5)
    assert (change.effect, change.lower, change.upper) == pytest.approx((0.087, 0.057, 0.117), abs=0.001)
    assert paired([0.0] * 5).z == paired([]).z == 0


def test_the_unpaired_test_is_welchs():
    rng = random.Random(0)
    old, new = [rng.random() for _ in range(90)], [rng.random() ** 2 for _ in range(40)]
    assert unpaired(old, new).z == pytest.approx(stats.ttest_ind(new, old, equal_var=False).statistic)
    assert unpaired([1.0] * 50, [0.0] * 50).z < -10
    assert unpaired([1.0] * 50, [1.0] * 50).z == 0
