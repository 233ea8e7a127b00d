"""A slice has few samples: what it takes from the whole series, and what it keeps for itself."""

import numpy as np
import pytest

from driftline.clock import DAY
from driftline.config import SERVED
from driftline.drift.detection.gate import Item
from driftline.drift.detection.watch import Fall
from driftline.drift.diagnosis.causes.release import Change
from driftline.stats.detector import Mark, history_of
from tests.drift.test_lasting import played, scores

SMALL = "tenant=small"


def tenants(small, rest, **facts):
    """Every tenth sample is the small tenant's. The spans of each count the samples of all."""
    values = np.empty(sum(n for n, _ in rest))
    is_small = np.arange(len(values)) % 10 == 0
    values[is_small] = scores(*((n // 10, level) for n, level in small))
    values[~is_small] = scores(*((n * 9 // 10, level) for n, level in rest))
    return played(values, slices=lambda n: (SMALL,) * bool(is_small[n]), **facts)


def part(rig):
    (found,) = (incident for incident in rig.journal.all.values() if incident.slice == SMALL)
    return found


@pytest.mark.parametrize(
    ("released_at", "others_fall_to", "is_named"),
    [(2600, 0.4, False), (3000, 0.4, True), (2600, 0.99, True), (2600, 0.85, True)],
    ids=["fine for all", "bad for all", "it fell alone", "it fell much further"],
)
def test_a_slice_names_a_release_that_the_whole_has_cleared_only_for_a_fall_of_its_own(
    released_at, others_fall_to, is_named
):
    rig = tenants(
        [(3000, 0.99), (900, 0.4)],
        [(3000, 0.99), (900, others_fall_to)],
        facets=lambda n: {"release": "v2" if n >= released_at else "v1"},
    )
    assert part(rig).changes == [Change("release", "v1", "v2")] * is_named


@pytest.mark.parametrize(("level", "closed_by"), [(0.9, "recovered"), (0.66, None), (0.45, None)])
def test_a_slice_closes_soon_after_the_whole_series_if_it_has_recovered_too(level, closed_by):
    fall = (3000, 0.9), (1200, 0.3)
    rig = tenants([*fall, (400, level)], [*fall, (400, 0.9)])
    assert (rig.served, part(rig).closed_by) == (None, closed_by)
    assert list(rig.journal.in_traffic(SERVED)) == [SMALL] * (closed_by is None)


def test_a_later_outage_does_not_clear_the_release_that_broke_a_slice():
    rig = tenants(
        [(3000, 0.95), (3000, 0.55)],
        [(5000, 0.95), (1000, 0.5)],
        facets=lambda n: {"release": "v2" if n >= 3000 else "v1"},
    )
    assert part(rig).changes == [Change("release", "v1", "v2")]


def test_a_slice_that_is_announced_only_as_it_recovers_still_counts_as_a_large_fall():
    fall = Fall(history_of(("", x) for x in scores((300, 0.9))))
    for x in scores((60, 0.5), (10, 1.0)):
        fall.add(Item(x, Mark(0)), 1.0, may_recover=True)
    fall.expect_recovery()
    assert fall.likely_over and not fall.held


@pytest.mark.parametrize(
    ("name", "days", "closed_by"),
    [
        ("release=v2", 2.7, None),
        ("release=v2", 3.3, "gone"),
        ("model=overflow", 7, None),
        ("model=overflow", 9, "gone"),
    ],
)
def test_a_fall_ends_once_its_slice_has_gone(name, days, closed_by):
    values = scores((1500, 0.9), (300, 0.4), (1500, 0.9))
    rig = played(values, every=days * DAY / 1500, slices=lambda n: (name,) * (n < 1800))
    endings = {incident.slice: incident.closed_by for incident in rig.journal.all.values()}
    assert endings == {None: "recovered", name: closed_by}


def test_a_slice_whose_answers_can_no_longer_be_scored_has_not_gone():
    values = [None if n >= 3000 and n % 2 else x for n, x in enumerate(scores((2400, 0.9), (3600, 0.3)))]
    rig = played(np.array(values), every=600.0, slices=lambda n: (SMALL,) * (n % 2))
    assert part(rig).closed_by is None


def test_the_history_of_values_that_went_long_ago_is_not_kept():
    rig = played(scores((3000, 0.9)), slices=lambda n: (f"release=v{n // 50}", "plan=pro"))
    assert rig.series[SERVED].state.slices.keys() == {"plan=pro", *(f"release=v{n}" for n in range(20, 60))}
