"""A fall in votes is found after fewer users vote, and during another fall. The votes are made up."""

import numpy as np
import pytest

from driftline.clock import DAY, HOUR
from driftline.drift.detection.votes import Table
from driftline.stats.votes import Votes
from tools.study.parts.feedback import Simulated, watched


class Phases(Simulated):
    """120 traces an hour. A phase is hours, the share that vote, their level, and that of praise sent."""

    def __init__(self, *phases, seed=0, praise_s=HOUR):
        super().__init__(seed, "5 minutes; 6 hours", days=5)
        rng, table = np.random.default_rng(seed), np.array([(*phase, 1)[:4] for phase in phases])
        voting, level, sent = np.repeat(table[:, 1:], (120 * table[:, 0]).astype(int), axis=0).T
        self.times = 30.0 * np.arange(len(level))
        good = rng.random(len(level)) < level
        said = self.times + rng.exponential(np.where(good, praise_s, 600))
        self._places = np.flatnonzero(rng.random(len(level)) < voting * np.where(good, sent, 1))
        self._votes, self.now = Votes(good * 1.0, self.times, said, good).take(self._places), self.times[-1]


def incidents(source, *hours):
    *_, found = watched(source, np.array(hours) * HOUR)
    return list(found)


def test_a_fall_after_fewer_users_vote_pages():
    (fall,) = incidents(Phases((75, 0.3, 0.9), (25, 0.1, 0.9), (25, 0.1, 0.6)), 125)
    assert (fall.severity, fall.after) == ("page", pytest.approx(0.6, abs=0.06))


def test_the_window_does_not_count_users_who_no_longer_vote_as_praise():
    source = Phases((75, 0.3, 0.9), (25, 0.1, 0.65), praise_s=3 * HOUR)
    assert Table(source, source.read(0), []).summary().window.mean == pytest.approx(0.68, abs=0.07)


@pytest.mark.parametrize("praise_s", [HOUR, DAY])
@pytest.mark.parametrize(
    "then",
    [
        [(48, 0.3, 0.9)],
        [(48, 0.1, 0.9, 0)],
        [(12, 0.3, 0.9), (36, 0.3, 0.9, 0)],
        [(48, 0.3, 0.9, 0)],
    ],
    ids=["voting is back", "praise stops", "both in turn", "both at once"],
)
def test_what_follows_less_voting_is_no_fall(then, praise_s):
    source = Phases((100, 0.3, 0.9), (48, 0.1, 0.9), *then, praise_s=praise_s)
    assert not incidents(source, *range(152, 197, 4))


@pytest.mark.parametrize(("level", "sent", "pages"), [(0.3, 1, True), (0.83, 1, False), (0.83, 0, False)])
def test_a_collapse_pages_during_a_small_fall_and_an_outage_of_praise_does_not(level, sent, pages):
    source = Phases((70, 0.3, 0.9), (170, 0.3, 0.83), (8, 0.3, level, sent))
    (fall,) = incidents(source, 240, 244, 246, 248)
    assert (fall.severity == "page") == pages
    assert (fall.before, fall.after) == pytest.approx((0.9, level), abs=0.08)
    assert fall.began.time < 100 * HOUR
