"""Makes one incident of all that show one fall: in slices, evaluators, models and the anchors.

Each keeps its own measurement and diagnosis, as a part. The part that says most leads: it is shown under the
incident's id, which is that of the first part, and hands its own id to the part that it displaces.
"""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from driftline.config import SERVED
from driftline.drift.detection.series import WatchedSeries
from driftline.drift.diagnosis.causes import BY_NAME, CAUSES, UNKNOWN
from driftline.drift.diagnosis.facts import Severity
from driftline.drift.incidents.incident import SEVERITIES, Incident
from driftline.drift.incidents.journal import Journal
from driftline.stats.intervals import Z_01
from driftline.stats.late import COLLAPSE
from driftline.stats.paired import unpaired

SLACK = 120  # samples; a detector that works in blocks places a change no more exactly
_FEWEST, _COMPARED = 30, 2000  # samples

Parts = Sequence[Incident]
Watched = Mapping[str, WatchedSeries]


class Onset(NamedTuple):
    """The samples at which a change seems to have begun, and by which it surely had."""

    began: int
    triggered: int

    def meets(self, other: "Onset") -> bool:
        """The longer a detector took, the less sure it is of the beginning."""
        early, late = sorted([self, other])
        return late.began - early.triggered <= late.triggered - late.began + SLACK


def by_fall(incidents: Iterable[Incident]) -> dict[str, list[Incident]]:
    falls: dict[str, list[Incident]] = {}
    for incident in incidents:
        falls.setdefault(incident.fall or incident.name, []).append(incident)
    return falls


def severity_of(parts: Parts) -> Severity:
    return max((part.severity for part in _current(parts)), key=SEVERITIES.index)


def is_later_fall(other: Incident, accepted: Incident) -> bool:
    """Whether `other` must outlast the acceptance of its whole series."""
    apart = other.fall != accepted.fall and other.severity != "none"
    return apart and _latest(other).began > _latest(accepted).began


def regroup(journal: Journal, series: Watched) -> list[Incident]:
    """Give each new part its incident, and each incident its lead. Return the open parts of accepted ones."""
    active = sorted((journal.unsaved | journal.open).values(), key=lambda part: _first(part).triggered)
    if not active:
        return []
    before = {part.id: (part.fall, part.shown_as) for part in journal.all.values()}
    falls = by_fall(part for part in journal.all.values() if part.fall)
    while journal.fell_again:
        _join_if_untold(journal.fell_again.pop(), falls)
    known = set(falls)
    for part in active:
        if part.fall is None:
            _place(part, falls, series)
    # Parts that come together keep their ids, as those that format 1 stored must.
    for parts in [falls.pop(name) for name in falls.keys() - known]:
        name = _lead(parts).name
        falls[name] = parts
        for part in parts:
            part.fall = name
    for name in {part.fall for part in active if part.fall}:
        _split(name, falls, series)
    for name in {part.fall for part in active if part.fall}:
        _name_lead(name, falls[name])
    for part in journal.all.values():
        if before[part.id] != (part.fall, part.shown_as):
            journal.changed(part)
    return [part for part in active if part.closed_by is None and _is_accepted(falls[part.fall or ""])]


def _place(part: Incident, falls: dict[str, list[Incident]], series: Watched) -> None:
    def fits(parts: Parts) -> bool:
        if parts[0].measure != part.measure or any(_preceded(other, part) for other in parts):
            return False
        if all(_had_spared(other, part) for other in parts):
            return False
        if any(other.closed_by is None for other in parts):
            return (
                _has_onset(parts, _latest(part))
                or _share_a_model(parts, part)
                or _share_a_canary(parts, part)
                or _takes_up(parts, part, series)
            )
        end = max(other.until for other in parts)
        if part.canary or not _has_onset(parts, _latest(part)):
            return False
        if part.voted and _is_accepted(parts):  # its votes came late, and a collapse may still be news
            known = max(other.before - other.after for other in parts)
            return part.began.position < end and part.before - part.after < max(COLLAPSE, 2 * known)
        # A series that waits for a judge can lag behind the whole of a short fall.
        return _stayed_level(series, part, end) if _is_accepted(parts) else _latest(part).triggered <= end

    def nearness(name: str) -> tuple[bool, int]:
        gap = min(abs(_latest(other).began - _latest(part).began) for other in falls[name])
        return all(other.closed_by for other in falls[name]), gap

    part.fall = min((name for name, parts in falls.items() if fits(parts)), key=nearness, default=part.name)
    falls.setdefault(part.fall, []).append(part)


def _join_if_untold(part: Incident, falls: dict[str, list[Incident]]) -> None:
    """Hard spells leave incidents open that nobody was told of. One fall can strike several of them."""
    own = falls.get(part.fall or "", [])
    if not own or any(p.severity != "none" and not (p.retriggered and p.floor == "none") for p in own):
        return
    for name, parts in falls.items():
        is_open = any(other.closed_by is None for other in parts)
        if (
            parts is not own
            and is_open
            and parts[0].measure == part.measure
            and _has_onset(parts, _latest(part))
        ):
            del falls[part.fall or ""]
            for each in own:
                each.fall = name
            parts += own
            return


def _split(name: str, falls: dict[str, list[Incident]], series: Watched) -> None:
    """A part's second fall is another incident, unless the lead had it too."""
    parts = falls[name]
    lead = next((part for part in parts if part.name == name), None)
    if lead is None:
        return
    apart = [p for p in parts if p.closed_by is None and not _has_onset([lead], _latest(p)) and p is not lead]
    if again := next((part for part in apart if part.retriggered and part.confirmed), None):
        leaving = [again, *(p for p in apart if p is not again and _latest(p).meets(_latest(again)))]
        staying = [part for part in parts if part.id not in {other.id for other in leaving}]
        del falls[name]
        for part in leaving:
            _place(part, falls, series)
        falls[name] = staying


def _name_lead(name: str, parts: Parts) -> None:
    lead = _lead(parts)
    if lead.name != name:
        for other in parts:
            if other.name == name:
                other.shown_as = lead.name
        lead.shown_as = name


def _lead(parts: Parts) -> Incident:
    """The gravest. Of a series and its slices that agree on the cause, the one that says where it fell."""
    current = _current(parts)
    # An incident was retired only if the part that lasted longest was.
    retired = max(current, key=lambda part: (part.closed_at or 0, part.until)).closed_by == "retired"
    current = [part for part in current if (part.closed_by == "retired") == retired]
    gravest = min(current, key=_rank)
    if gravest.canary:
        return gravest
    current = [part for part in current if not part.canary]
    alike = [
        part
        for part in current
        if (part.evaluator, part.model, part.anchored) == (gravest.evaluator, gravest.model, gravest.anchored)
        and set(gravest.causes) - UNKNOWN <= set(part.causes)
        and (part.severity == gravest.severity or (part.confirmed and part.causes == gravest.causes))
    ]
    whole = next((part for part in alike if part.slice is None), None)
    if whole is None:
        return gravest
    return min((part for part in alike if _fell_alone(part, whole)), key=_rank, default=whole)


def _fell_alone(part: Incident, whole: Incident) -> bool:
    """Whether the rest of the traffic lost under a third of what this slice did."""
    drop = next((d for d in whole.context.slices if d.slice == part.slice), None) if whole.context else None
    if drop is None or drop.before <= drop.after:
        return False
    loss = drop.before - drop.after
    rest = 1 - drop.points / loss
    if whole.changes and whole.severity == part.severity and rest < 2 / 3:
        return False  # a release that fails so much of the traffic is the whole application's fault
    enough = drop.n * rest >= _FEWEST * (1 - rest)
    return enough and whole.before - whole.after - drop.points < rest * loss / 3


def _current(parts: Parts) -> Parts:
    """The parts that speak for it. One that was never confirmed doesn't keep it open."""
    told = [part for part in parts if part.severity != "none"] or parts
    return [part for part in told if part.closed_by is None] or told


def _rank(part: Incident) -> tuple[int, ...]:
    cause = min(map(CAUSES.index, part.causes), default=len(CAUSES))
    canary = 1 if part.canary is None else 2 if part.closed_by == "rolled_out" else 0
    wide = canary, part.model != SERVED, part.rose, part.anchored, part.slice is not None
    return -SEVERITIES.index(part.severity), cause, *wide, part.number


def _is_accepted(parts: Parts) -> bool:
    return any(part.closed_by == "accepted" for part in parts)


def _stayed_level(watched: Watched, part: Incident, seq: int) -> bool:
    """Whether the part's scores had moved by that sample, and have moved no further since."""
    series = watched.get(part.measurement.series) if part.measurement else None
    if series is None:
        return False
    spans = (part.began.position, seq), (seq + 1, series.state.cursor)
    earlier, later = (
        [s.value for s in series.scores(*span, _COMPARED, part.slice) if s.value is not None]
        for span in spans
    )
    if len(earlier) < _FEWEST or abs(fmean(earlier) - part.before) < abs(part.after - part.before) / 2:
        return False
    return unpaired(earlier, later[-len(later) // 2 :]).z * (1 if part.rose else -1) < Z_01


def _has_onset(parts: Parts, onset: Onset) -> bool:
    """Of the first fall, the part that was quickest knows best when it began."""
    first = min(map(_first, parts), key=lambda each: each.triggered)
    return any(onset.meets(known) for known in (first, *(_latest(p) for p in parts if p.retriggered)))


def _share_a_model(parts: Parts, part: Incident) -> bool:
    """The anchors can't tell when a model changed, and traffic may take days to show a small loss."""

    def blames(other: Incident) -> bool:
        return any(f.model == part.model and BY_NAME[f.cause].of_a_model for f in other.diagnosis.held)

    def lacks_cause(other: Incident) -> bool:
        return (other.model, other.slice) == (part.model, None) and UNKNOWN.issuperset(other.causes)

    return any(
        blames(other) or lacks_cause(other) if part.anchored else other.anchored and blames(other)
        for other in parts
        if other.closed_by is None
    )


def _share_a_canary(parts: Parts, part: Incident) -> bool:
    """As a worse canary gets more of the traffic, the whole series falls and the stable version doesn't."""

    def explains(canary: Incident, other: Incident) -> bool:
        if canary.canary is None or other.model != SERVED or canary.closed_by or other.closed_by:
            return False
        if {(c.field, c.new) for c in canary.changes} & {(c.field, c.new) for c in other.changes}:
            return True
        if other.measurement is None or canary.canary.alone or other.began.position < canary.began.position:
            return False
        facets, name = other.measurement.facets, canary.canary.field
        has_it = canary.canary.name in facets.since.get(name, ())
        return has_it and not facets.fell_too(name, canary.canary.stable, (other.before + other.after) / 2)

    return any(explains(other, part) or explains(part, other) for other in parts)


def _takes_up(parts: Parts, part: Incident, watched: Watched) -> bool:
    """Whether its series is watched again, and was low from where it had been retired."""
    place = part.evaluator, part.model
    ends = [p.until for p in parts if p.closed_by == "retired" and (p.evaluator, p.model) == place]
    series = watched.get(part.measurement.series) if part.measurement else None
    if not (ends and series):
        return False
    began, triggered = _latest(part)
    earlier = series.scores(0, began - 1, triggered - began + SLACK, part.slice)
    return bool(earlier) and earlier[0].seq <= max(ends)


def _preceded(other: Incident, part: Incident) -> bool:
    """Whether the same scores have had this fall already, and are past it."""
    places = [
        (each.evaluator, each.model, each.slice, each.anchored, not each.canary) for each in (other, part)
    ]
    is_over = other.closed_by not in (None, "retired")
    return places[0] == places[1] and is_over and other.until < part.triggered.position


def _had_spared(other: Incident, part: Incident) -> bool:
    """Whether a control changed alone, and the part's model was asked after that and before its own fall.

    With little traffic, the numbers of the samples can't tell such falls apart, though days lie between.
    """
    earlier, later = other.diagnosis, part.diagnosis
    if other.causes != ["control"] or not (earlier.inquiry and earlier.is_tested):
        return False
    asked = earlier.inquiry.fresh.get(part.model)
    if asked is None or part.model in (other.model, *(finding.model for finding in earlier.held)):
        return False
    if later.after_run is None:
        return earlier.inquiry.last_seq < later.since.position
    return asked < later.after_run


def _first(part: Incident) -> Onset:
    """When a canary began is known exactly."""
    return Onset(part.began.position, (part.began if part.canary else part.triggered).position)


def _latest(part: Incident) -> Onset:
    return Onset(part.diagnosis.since.position, part.retriggered) if part.retriggered else _first(part)
