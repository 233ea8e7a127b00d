"""Traffic whose nights or weekends score lower, with no model change and nothing in the words to show it."""

import numpy as np

from driftline.clock import DAY, HOUR
from driftline.config import SERVED
from tests.support.data import START
from tools.study.rig import Rig, facts_of
from tools.study.section import Section, hours, rate, table
from tools.study.traffic import HOURS, stream

ORDER = 15
RUNS = 12
KNOWN_FROM = 15 * DAY
FALL, FALLS_AT = 0.20, (30.1 * DAY, 33.6 * DAY)
TIMES = {"weekends": lambda time: time % (7 * DAY) >= 5 * DAY, "nights": lambda time: time % DAY >= 10 * HOUR}
CASES = (
    ("wander", "weekends", 0.0),
    ("wander", "weekends", 0.12),
    ("wander", "weekends", 0.20),
    ("hidden", "weekends", 0.12),
    ("wander", "nights", 0.20),
)

TEXT = """
A share of the calls fail on each sixth and seventh day, or for 14 hours of each day. The first two times are
news, so the false alarms are those from day 16 to day 54. Then a fall of 20 points starts in the fifth week,
at a good time or during the usual fall, and stays.

{table}
"""


def alarms(seed, kind, when, lower):
    """The false tickets and pages, and the hours to each fall's page."""
    calls, rig = stream(seed, kind), Rig()
    facts, time, served = facts_of(calls), calls.times - START, calls.scores()
    loss, to_page = lower * TIMES[when](time), []

    def scores(loss):
        return {SERVED: served * (calls.luck >= loss / served.mean())}

    for moment in FALLS_AT:
        rig.play(scores(loss), facts, start := int(np.searchsorted(time, moment)), step=480)
        fallen, before = rig.copy(), len(rig.pages)
        lost = loss + FALL * (time >= moment)
        end = fallen.play(scores(lost), facts, until=lambda: len(fallen.pages) > before)  # noqa: B023
        to_page.append(np.inf if end is None else (time[end - 1] - time[start]) / HOUR)
    rig.play(scores(loss), facts, step=480)
    counts = (sum(time[at - 1] >= KNOWN_FROM for at in told.values()) for told in (rig.tickets, rig.pages))
    return *counts, *to_page


def run(repeat):
    rows = []
    for kind, when, lower in CASES:
        tickets, pages, *falls = zip(*repeat(RUNS, alarms, kind, when, lower), strict=True)
        years = len(pages) * (HOURS * HOUR - KNOWN_FROM) / (365 * DAY)
        false = (rate(sum(counts), years) for counts in (tickets, pages))
        rows.append((f"`{kind}`", f"{100 * lower:.0f}, {when}" if lower else "0", *false, *map(hours, falls)))
    header = (
        "traffic",
        "points lower",
        "false tickets or pages a year",
        "pages",
        "hours to the page: a fall at a good time",
        "during the usual one",
    )
    return Section("Recurring falls", TEXT.format(table=table(header, rows)), [])
