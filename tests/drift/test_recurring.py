"""A fall that comes each day or week stops being news, and hides no other."""

import msgspec
import numpy as np
import pytest

from driftline.clock import DAY, HOUR
from driftline.config import SERVED
from driftline.drift.documents import INCIDENTS
from driftline.drift.incidents.wording import describe
from driftline.traces import SampleFacts
from tests.drift.test_lasting import played, scores
from tests.support.data import START
from tools.study.parts.feedback import DELAYS, Simulated, watched
from tools.study.parts.recurring import alerts_on, weekends_of_feedback
from tools.study.rig import Rig

A_DAY = 2880
FACTS = [SampleFacts("", time=START + 30 * n, facets={"release": "old"}) for n in range(30 * A_DAY)]
WEEK = (5, 0.88), (2, 0.73)


def play(rig, *spans, facts=FACTS):
    """Each span is a number of days and their level."""
    values = scores(*((round(days * A_DAY), level) for days, level in spans))
    rig.play({SERVED: np.concatenate([np.zeros(rig.n), values])}, facts, rig.n + len(values))
    return rig


def severities(rig):
    return [incident.severity for incident in rig.journal.all.values()]


@pytest.fixture(scope="module")
def two_weeks():
    return play(Rig(), *WEEK, *WEEK)


@pytest.fixture
def rig(two_weeks):
    return two_weeks.copy()


def test_the_first_weekend_pages_the_second_is_a_ticket_and_later_ones_are_watched(rig):
    play(rig, *WEEK, *WEEK)
    assert severities(rig) == ["page", "ticket", "none", "none"]
    assert "at this time in 3 of the last 3 weeks, and passed by itself. It is news if" in describe(
        rig.served
    )
    assert rig.series[SERVED].state.overall.persistence.restlessness < 2


def test_a_weekend_that_does_not_end_pages(rig):
    assert severities(play(rig, *WEEK, (0.5, 0.73)))[-1] == "none"
    assert severities(play(rig, (0.5, 0.73)))[-1] == "page"
    assert "passed by itself" not in describe(rig.served)


@pytest.mark.parametrize(
    "spans",
    [
        [(5, 0.88), (0.75, 0.6)],
        [(5, 0.88), (1, 0.73), (0.5, 0.6)],
        [(5, 0.88), (0.1, 0.4)],
        [(2, 0.88), (0.75, 0.73)],
    ],
    ids=["a deeper one", "a fall within it", "a collapse", "as deep, in midweek"],
)
def test_another_fall_pages_as_soon_as_ever(rig, spans):
    assert severities(play(rig, *spans))[-1] == "page"


def test_a_fault_does_not_hide_in_what_the_weekends_harder_topics_cost():
    rng, day = np.random.default_rng(1), np.arange(21 * A_DAY) // A_DAY
    hard = rng.random(len(day)) < np.where(day % 7 >= 5, 0.6, 0.1)
    level = np.where(hard, 0.6, 0.95) - 0.07 * (day % 7 >= 5) - 0.14 * (day >= 19)
    values = (rng.random(len(day)) < level).astype(float)
    rig = played(values[: round(19.9 * A_DAY)], topic=lambda n: int(hard[n]))
    assert [rig.served.id] == list(rig.pages)


def test_a_release_at_the_usual_time_pages(rig):
    new = [msgspec.structs.replace(facts, facets={"release": "new"}) for facts in FACTS[19 * A_DAY :]]
    play(rig, (5, 0.88), (0.2, 0.73), facts=FACTS[: 19 * A_DAY] + new)
    assert (rig.served.severity, rig.served.causes) == ("page", ["release"])


def test_weekends_that_worsen_a_little_at_a_time_page_again(rig):
    play(rig, (5, 0.88), (2, 0.69), (5, 0.88), (2, 0.65))
    assert severities(rig)[2:] == ["none", "page"]


def test_some_good_hours_do_not_make_the_rest_of_the_weekend_news(rig):
    play(rig, (5, 0.88), (0.8, 0.73), (0.4, 0.9), (0.8, 0.73))
    assert severities(rig)[2:] == ["none", "none"]


def test_long_nights_stop_paging_and_one_that_does_not_end_pages():
    day = (10 / 24, 0.88), (14 / 24, 0.66)
    rig = play(Rig(), *day * 4)
    assert severities(rig) == ["page", "ticket", "none", "none"]
    assert "at this time in 3 of the last 3 days" in describe(rig.served)
    fall = rig.series[SERVED].state.overall.fall
    assert (fall.recurs, fall.paged) == (True, False)
    assert severities(play(rig, (8 / 24, 0.66)))[-1] == "page"
    assert (fall.recurs, fall.paged) == (False, True)


def test_a_weekly_collapse_always_pages():
    assert severities(play(Rig(), *[(2, 0.88), (0.5, 0.4), (4.5, 0.88)] * 2)) == ["page", "page"]


def test_what_is_known_of_earlier_weeks_is_stored(rig):
    last = rig.served
    stored = msgspec.convert(last, INCIDENTS.documents.shape, from_attributes=True)
    again = msgspec.convert(stored, type(last), from_attributes=True)
    assert (again.usual.times, again.deepest) == (1, last.deepest)


@pytest.mark.parametrize(("stays", "third"), [(99, "none"), (20, "page")])
def test_so_it_is_with_feedback_whose_recovery_shows_days_later(stays, third):
    def loss(time):
        return 0.2 * ((time % (7 * DAY) >= 5 * DAY) | (time > stays * DAY))

    source = Simulated(0, next(iter(DELAYS)), loss=loss)
    *_, incidents = watched(source, np.arange(1, 4 * 24) * 6 * HOUR)
    first, second, last = (incident.severity for incident in incidents)
    assert (first, last) == ("page", third) and second != "page"


@pytest.mark.parametrize("delays", list(DELAYS)[:2])
def test_a_weekend_whose_recovery_is_slow_to_show_has_not_lasted_longer(delays):
    alerts = alerts_on(weekends_of_feedback(11, delays, 0.2), until=33 * DAY)
    pages = [time for time, severity in alerts if severity == "page"]
    assert pages and max(pages) < 9 * DAY


@pytest.mark.parametrize(
    ("seed", "delays"),
    [(105, 0), *(pytest.param(*each, marks=pytest.mark.long) for each in [(114, 0), (107, 1), (103, 2)])],
)
def test_twice_the_voting_as_a_weekend_starts_is_no_deeper_fall(seed, delays):
    alerts = alerts_on(weekends_of_feedback(seed, list(DELAYS)[delays], 0.2), until=42 * DAY)
    assert max(time for time, severity in alerts if severity == "page") < 15 * DAY


@pytest.mark.parametrize(("delays", "ticket_by", "page_by"), [(0, 16, 16), (1, 16, 36)])
def test_a_collapse_of_feedback_in_a_usual_weekend_is_a_ticket_until_praise_is_due(
    delays, ticket_by, page_by
):
    def loss(time):
        return 0.2 * (time % (7 * DAY) >= 5 * DAY) + 0.5 * (time >= 26.5 * DAY)

    alerts = list(alerts_on(Simulated(5, list(DELAYS)[delays], days=30, loss=loss), until=29 * DAY))
    hours = {severity: (time - 26.5 * DAY) / HOUR for time, severity in alerts}
    assert 0 < hours["ticket"] <= ticket_by and 0 < hours["page"] <= page_by


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.long)])
def test_a_fall_of_feedback_that_starts_days_before_the_weekend_is_told(seed):
    alerts = alerts_on(weekends_of_feedback(seed, next(iter(DELAYS)), 0.2, 24.5 * DAY), until=27 * DAY)
    assert any(24.5 * DAY < time <= 26.5 * DAY for time, _ in alerts)


def test_a_day_s_collapse_of_feedback_is_not_usual_a_week_later():
    def loss(time):
        return 0.35 * ((time // DAY == 10) | (time >= 17 * DAY))

    alerts = alerts_on(Simulated(0, next(iter(DELAYS)), days=20, loss=loss), until=18 * DAY)
    assert any(time > 17 * DAY and severity == "page" for time, severity in alerts)
