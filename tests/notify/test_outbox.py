"""Which messages an incident's turns call for."""

import pytest

from driftline.clock import DAY
from driftline.config.notify import ReceiverConfig
from driftline.notify.message import Notice
from driftline.notify.outbox import Outbox, brought_up_to_date


def notice(severity, state="open", id="i1", benchmark="b", **more):
    words = dict.fromkeys(("evaluator", "model", "headline", "summary", "opened_time"), "")
    return Notice(id=id, benchmark=benchmark, severity=severity, state=state, **words, **more)


def after(turns, outbox=None, now=0.0, benchmark="b", **settings):
    outbox, wants = outbox or Outbox(), ReceiverConfig(webhook_env="URL", **settings)
    for notices in turns:
        outbox = brought_up_to_date(outbox, wants, benchmark, {n.id: n for n in notices}, now)
    return outbox


def events(outbox):
    return " ".join(f"{one.event}:{one.incident.severity}" for one in outbox.waiting)


@pytest.mark.parametrize(
    ("turns", "at_ticket", "at_page"),
    [
        ("none none:closed", "", ""),
        ("none ticket ticket ticket:closed", "opened:ticket closed:ticket", ""),
        ("ticket page page:closed", "opened:ticket escalated:page closed:page", "opened:page closed:page"),
        ("page ticket page", "opened:page", "opened:page"),
        ("page none none:closed", "opened:page closed:none", "opened:page closed:none"),
        ("page:closed", "opened:page closed:page", "opened:page closed:page"),
    ],
)
def test_each_receiver_hears_each_turn_once(turns, at_ticket, at_page):
    turns = [[notice(*turn.split(":"))] for turn in turns.split()]
    assert events(after(turns)) == at_ticket
    assert events(after(turns, severity="page")) == at_page


def test_a_receiver_that_asks_for_updates_hears_of_the_cause_the_place_and_a_lower_severity():
    turns = [
        notice("ticket", slice="plan=pro"),
        notice("ticket", slice="plan=pro", after=0.4),
        notice("ticket"),
        notice("page", causes=["unverified"]),
        notice("ticket", causes=["traffic"]),
        notice("page", causes=["served", "traffic"]),
        notice("page", "closed", causes=["served"]),
    ]
    turns = [[turn] for turn in turns]
    assert events(after(turns)) == "opened:ticket escalated:page closed:page"
    ending = "updated:ticket escalated:page closed:page"
    assert events(after(turns, updates=True)) == f"opened:ticket updated:ticket escalated:page {ending}"
    assert events(after(turns, updates=True, severity="page")) == f"opened:page {ending}"


def test_a_receiver_of_pages_hears_of_no_escalation_to_a_ticket():
    turns = [[notice(severity)] for severity in ("page", "none", "ticket")]
    assert events(after(turns, updates=True, severity="page")) == "opened:page updated:none updated:ticket"


def test_a_receiver_of_other_benchmarks_still_hears_the_end_of_what_it_was_told():
    assert events(after([[notice("page")]], benchmarks="c")) == ""
    told = after([[notice("page")]])
    assert events(after([[notice("page", "closed")]], told, benchmarks="c")) == "opened:page closed:page"


def test_an_incident_that_is_lost_closes_and_another_benchmarks_stays():
    told = after([[notice("page")]])
    assert after([[]], told, benchmark="c") == told
    lost = after([[]], told)
    assert (events(lost), lost.told) == ("opened:page closed:page", {})
    assert lost.waiting[1].incident.state == "closed"


def test_only_the_messages_of_incidents_long_closed_expire():
    both = [notice("page"), notice("page", id="i2")]
    outbox = after([[notice("page", "closed"), both[1]]], after([both]), now=DAY)
    assert outbox.expired(8 * DAY) == []
    assert [one.incident.id for one in outbox.without(outbox.expired(9 * DAY)).waiting] == ["i2"]
