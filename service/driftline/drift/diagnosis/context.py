"""Where a drop is, and how the traffic since it began differs from the traffic before."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean, median

from msgspec import Struct

from driftline.drift.diagnosis.holders import LongInputs, Route, long_inputs_of, route_of
from driftline.drift.diagnosis.settings import FIELDS, values_of
from driftline.drift.diagnosis.symptoms import Symptom, symptoms_of
from driftline.stats.intervals import Z_01
from driftline.stats.paired import unpaired
from driftline.store.samples import Scored
from driftline.traces.sample import SETTINGS

_MOST = 5
_FEWEST = 10
_LENGTH_FACTOR, _SCORED_SHARE, _SETTING_SHARE = 1.25, 0.10, 0.10


class SliceDrop(Struct, frozen=True):
    """`points` is how much of the series' mean this slice's fall takes away."""

    slice: str
    before: float
    after: float
    n: int
    points: float


class Shift(Struct, frozen=True):
    """The share of a slice, a setting or the `scored samples`, or the median of `input_chars`."""

    what: str
    before: float
    after: float


class Context(Struct, frozen=True):
    """`n` is how many samples had come since the change point when this was worked out."""

    n: int
    slices: list[SliceDrop]
    shifts: list[Shift]
    route: Route | None = None
    symptoms: list[Symptom] = []
    long_inputs: LongInputs | None = None


def context_of(before: Sequence[Scored], since: Sequence[Scored], n: int) -> Context:
    """Only what is well beyond chance is listed, since there are many slices to look at."""
    drops, shifts = [], []
    if min(len(before), len(since)) < _FEWEST:
        return Context(n, [], [])
    for name in sorted({name for scored in (*before, *since) for name in scored.facts.slices}):
        old, new = _scores(before, name), _scores(since, name)
        old_share, new_share = _share(before, name), _share(since, name)
        change = unpaired(old, new)
        if min(len(old), len(new)) >= _FEWEST and change.z < -Z_01:
            drops.append(SliceDrop(name, fmean(old), fmean(new), len(new), -change.effect * new_share))
        if abs(new_share - old_share) >= 0.05 and _beyond_chance(
            *(_members(s, name) for s in (before, since))
        ):
            shifts.append(Shift(name, old_share, new_share))
    shifts = sorted(shifts, key=lambda shift: -abs(shift.after - shift.before))[:_MOST]
    lengths = [[math.log1p(scored.facts.input_chars) for scored in group] for group in (before, since)]
    old_length, new_length = map(median, lengths)
    if abs(new_length - old_length) >= math.log(_LENGTH_FACTOR) and _beyond_chance(*lengths):
        shifts.append(Shift("input_chars", round(math.expm1(old_length)), round(math.expm1(new_length))))
    # When references stop coming for the easy questions, the rest score lower though nothing got worse.
    have = [[float(scored.value is not None) for scored in group] for group in (before, since)]
    if abs(fmean(have[1]) - fmean(have[0])) >= _SCORED_SHARE and _beyond_chance(*have):
        shifts.append(Shift("scored samples", *map(fmean, have)))
    shifts += filter(None, (_grown_setting(name, before, since) for name in SETTINGS))
    drops = sorted(drops, key=lambda drop: -drop.points)[:_MOST]
    return Context(
        n, drops, shifts, route_of(before, since), symptoms_of(before, since), long_inputs_of(before, since)
    )


def _grown_setting(name: str, before: Sequence[Scored], since: Sequence[Scored]) -> Shift | None:
    """The value that gained most, whether or not it is a release. A failed call may have recorded none."""
    old, new = (values_of(name, [s for s in group if not s.facts.unanswered]) for group in (before, since))
    if min(len(old), len(new)) < _FEWEST:
        return None
    earlier, later = Counter(old), Counter(new)
    value = max(later, key=lambda value: later[value] / len(new) - earlier[value] / len(old))
    shares = earlier[value] / len(old), later[value] / len(new)
    has_it = ([float(each == value) for each in group] for group in (old, new))
    if shares[1] - shares[0] < _SETTING_SHARE or not _beyond_chance(*has_it):
        return None
    setting = FIELDS.get(name, name)
    return Shift(f"calls with {setting} {value}" if value else f"calls with no {setting}", *shares)


def _beyond_chance(old: Sequence[float], new: Sequence[float]) -> bool:
    return abs(unpaired(old, new).z) > 3


def _scores(group: Sequence[Scored], name: str) -> list[float]:
    return [s.value for s in group if s.value is not None and name in s.facts.slices]


def _members(group: Sequence[Scored], name: str) -> list[float]:
    return [float(name in scored.facts.slices) for scored in group]


def _share(group: Sequence[Scored], name: str) -> float:
    """Weighted back, since small slices are sampled more often."""
    inside = sum(1 / s.facts.probability for s in group if name in s.facts.slices)
    return inside / sum(1 / s.facts.probability for s in group)
