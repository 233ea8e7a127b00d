"""What a fall with no known cause earns, through the product's series, journal and severity."""

import msgspec
import numpy as np
import pytest

from driftline.config import SERVED
from driftline.drift.detection.series import SeriesState
from driftline.drift.documents import SERIES
from driftline.traces import SampleFacts
from tests.support.data import START
from tools.study.rig import CONTROL, Rig

SETTLED = 4800


def scores(*spans):
    """Each span is a number of samples and their level. Passes are spread evenly, so nothing is by chance."""
    return np.diff(np.floor(np.cumsum([0, *(level for n, level in spans for _ in range(n))]) + 1e-6))


def played(values, every=30.0, control=None, rig=None, **facts):
    """A fact is a function of the sample's place."""
    facts = {"time": lambda n: every and START + n * every} | facts
    samples = [SampleFacts("", **{name: of(n) for name, of in facts.items()}) for n in range(len(values))]
    rig = rig or Rig(control=control is not None)
    rig.play({SERVED: values, CONTROL: control}, samples, step=60)
    return rig


def first(times):
    return min(times.values(), default=np.inf)


@pytest.mark.parametrize("every", [30.0, None])
def test_25_points_open_an_incident_at_once_and_page_after_twelve_blocks(every):
    rig = played(scores((SETTLED, 0.8), (1700, 0.55)), every)
    assert rig.served.triggered.position < SETTLED + 150
    assert first(rig.tickets) == first(rig.pages) == pytest.approx(SETTLED + 12 * 120, abs=120)


@pytest.mark.parametrize(("every", "samples"), [(30.0, 480), (6.0, 2400)])
def test_a_burst_of_four_hours_pages_nobody_however_many_samples_it_has(every, samples):
    rig = played(scores((4 * samples, 0.8), (samples, 0.55), (400, 0.8)), every)
    assert ([i.closed_by for i in rig.journal.all.values()], rig.pages) == (["recovered"], {})


def test_little_traffic_needs_fewer_samples_to_last():
    rig = played(scores((1500, 0.8), (700, 0.52)), every=432.0)
    assert first(rig.pages) < 1500 + 20 * 30


def test_a_collapse_pages_without_waiting_for_a_block():
    assert first(played(scores((SETTLED, 0.8), (200, 0.05))).pages) == SETTLED + 120


@pytest.mark.parametrize(("level", "tickets"), [(0.6, 1), (0.7, 0)])
def test_a_new_series_has_a_ticket_at_once_for_a_deep_fall_only(level, tickets):
    rig = played(scores((2000, 0.8), (1200, level)))
    assert (rig.served.confirmed, len(rig.tickets), rig.pages) == (True, tickets, {})


def test_a_calm_series_has_a_ticket_at_once_but_not_for_its_next_spell():
    spell = (180, 0.52), (600, 0.8)
    rig = played(scores((8100, 0.8), *spell, *spell), every=400.0)
    assert len(rig.journal.all) == 2 and list(rig.tickets) == ["i1"] and not rig.pages


def test_an_easy_spell_closes_a_small_fall_only_while_nobody_has_been_told():
    def ends(fallen_for):
        rig = played(scores((SETTLED, 0.8), (fallen_for, 0.68), (700, 0.8), (60, 0.68)))
        return rig.journal.all["i1"].severity, rig.journal.all["i1"].closed_by

    assert (ends(900), ends(2700)) == (("none", "recovered"), ("page", None))


def by_topic(hard_from, size):
    """Two topics, at 0.9 and 0.4. The hard one is one sample in five, and later four in five."""
    hard = np.array([n % 5 == 0 if n < hard_from else n % 5 > 0 for n in range(size)])
    values = np.zeros(size)
    for members, level in ((hard, 0.4), (~hard, 0.9)):
        values[members] = scores((members.sum(), level))
    return values, hard


def test_more_questions_on_a_hard_topic_open_nothing():
    values, hard = by_topic(3000, 5000)
    assert not played(values, topic=lambda n: int(hard[n])).journal.all
    assert played(values).pages


def test_a_fall_is_found_when_all_its_topics_are_new():
    rig = played(scores((3000, 0.8), (400, 0.6)), topic=lambda n: n % 7 + 7 * (n >= 3000))
    assert rig.served.began.position == pytest.approx(3000, abs=25)


def test_a_rule_that_never_failed_keeps_no_topics_and_finds_its_first_failures():
    rig = played(scores((1000, 1.0)), topic=lambda n: n % 7)
    assert len(rig.series[SERVED].state.overall.detector.history) == 2
    played(scores((1000, 1.0), (15, 0.0)), rig=rig, topic=lambda n: n % 7)
    assert rig.served.began.position == 1001


def test_a_fall_is_found_after_a_weeks_silence_at_another_time_of_day():
    rig = played(scores((1200, 0.8), (200, 0.5)), time=lambda n: START + 10 * n + 7.5 * 86400 * (n >= 1200))
    assert rig.served.confirmed


def test_a_fall_that_a_new_topic_hides_from_the_detector_is_found_when_it_has_lasted():
    rig = played(scores((7200, 0.8), (3000, 0.72)), topic=lambda n: int(n >= 7200))
    assert (rig.served.severity, rig.served.began.position) == ("ticket", pytest.approx(7200, abs=120))
    assert (rig.served.before, rig.served.after) == pytest.approx((0.8, 0.72), abs=0.005)


def test_a_fall_that_the_control_shares_is_found_and_is_no_evidence_of_a_lasting_one():
    values = scores((SETTLED, 0.8), (900, 0.5))
    rig = played(values, control=values)
    assert rig.served.confirmed and rig.series[SERVED].state.overall.persistence.evidence == 0
    assert played(values).series[SERVED].state.overall.persistence.evidence > 0.5


def test_a_rise_becomes_the_level_to_hold_after_a_week_and_not_after_a_day():
    def incidents(hours):
        values = scores((200 * 30, 0.7), (hours * 30, 0.92), (1200, 0.78))
        return list(played(values, every=400.0).journal.all.values())

    assert incidents(24) == []
    assert [round(incident.before, 2) for incident in incidents(200)] == [0.92]


def test_topics_that_are_no_longer_asked_about_leave_the_state():
    state = played(scores((6000, 0.8)), every=400.0, topic=lambda n: n // 50).series[SERVED].state
    assert len(state.overall.detector.history) <= 81 and state.overall.history == 6000


def test_one_more_point_of_failures_in_all_traffic_is_a_ticket_that_ends_with_it():
    """The samples all pass. Of 2,400 calls an hour 2% fail, and for a day 3%."""
    failed = scores((60 * 120, 0.4), (24 * 120, 0.6), (12 * 120, 0.4))
    rig = played(np.ones(len(failed)), unsampled=lambda n: {"e": (19, 19 - failed[n])})
    (incident,) = rig.journal.all.values()
    assert (incident.severity, incident.closed_by) == ("ticket", "recovered")
    assert (incident.before, incident.after, incident.drop) == pytest.approx((0.98, 0.97, 0.01), abs=0.001)
    assert 66 * 120 <= first(rig.tickets) <= 76 * 120 and incident.until > 84 * 120


def test_the_state_is_the_same_once_stored():
    values, hard = by_topic(0, 2000)
    values[1700:] = 0
    rig = played(values, control=values, topic=lambda n: int(hard[n]), unsampled=lambda n: {"e": (9, 9.0)})
    watch = rig.series[SERVED].state.overall
    stored = msgspec.json.encode(
        msgspec.convert(rig.series[SERVED].state, SERIES.documents.shape, from_attributes=True)
    )
    again = msgspec.json.decode(stored, type=SeriesState).overall
    again.detector.highest = watch.detector.highest
    assert watch.fall and watch.all_traffic.counted and again == watch


def test_a_fall_that_is_lost_in_the_restlessness_is_a_ticket_after_ten_days():
    values, rig = scores((3000, 0.8), (8000, 0.68)), Rig()
    persistence = rig.series[SERVED].state.overall.persistence
    persistence.reference.swings, persistence.reference.measured = 1e6, 100
    assert first(played(values, 400.0, rig=rig).tickets) == pytest.approx(3000 + 240 * 30, abs=600)


def test_a_short_fall_that_paged_closes_though_the_recovery_lifts_its_mean():
    rig = played(
        scores((1500, 0.87), (250, 0.59), (600, 0.86)),
        facets=lambda n: {"release": "v2" if 1500 <= n < 1750 else "v1"},
    )
    assert [(i.severity, i.closed_by) for i in rig.journal.all.values()] == [("page", "recovered")]


def test_a_stray_failure_in_a_topic_that_has_gone_does_not_date_an_outage():
    values = np.concatenate([np.arange(4000) != 200, scores((100, 0.4))])
    incident = played(values, topic=lambda n: None if n <= 200 else 0).served
    assert 4000 <= incident.began.position <= 4003 and incident.after < 0.45


def test_a_short_fall_that_is_mended_only_in_part_stays_open():
    rig = played(
        scores((1500, 0.9), (150, 0.3), (1500, 0.66)),
        facets=lambda n: {"release": "v2" if n >= 1500 else "v1"},
    )
    assert [(i.severity, i.closed_by) for i in rig.journal.all.values()] == [("page", None)]
