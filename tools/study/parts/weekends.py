"""Traffic whose weekends score lower, with no model change and nothing in the words to show it."""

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
FALL, FALLS_AT = 0.20, (30.5 * DAY, 33.5 * DAY)

TEXT = """
On each sixth and seventh day, a share of the calls fail. The first two weekends are news, so the false alarms
are those from day 16 to day 54. The fall of 20 points starts in the fifth week, and stays.

{table}
"""


def alarms(seed, kind, lower):
    """The false tickets and pages, and the hours to each fall's page."""
    calls, rig = stream(seed, kind), Rig()
    facts, time, served = facts_of(calls), calls.times - START, calls.scores()
    loss, to_page = lower * (time % (7 * DAY) >= 5 * DAY), []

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
    for kind, lower in (("wander", 0.0), ("wander", 0.12), ("wander", 0.20), ("hidden", 0.12)):
        tickets, pages, *falls = zip(*repeat(RUNS, alarms, kind, lower), strict=True)
        years = len(pages) * (HOURS * HOUR - KNOWN_FROM) / (365 * DAY)
        false = (rate(sum(counts), years) for counts in (tickets, pages))
        rows.append((f"`{kind}`", f"{100 * lower:.0f}", *false, *map(hours, falls)))
    header = (
        "traffic",
        "points lower at weekends",
        "false tickets or pages a year",
        "pages",
        "hours to the page: a fall in midweek",
        "in a weekend",
    )
    return Section("Lower weekends", TEXT.format(table=table(header, rows)), [])
