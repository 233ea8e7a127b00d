"""Takes one benchmark's samples through detection, incidents, diagnosis and anchors, and saves the result."""

import math
import time
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import msgspec

from driftline.clock import HOUR, Clock
from driftline.config import Config, Plan
from driftline.drift.anchors.pool import GROWTH_SHARE, Pool, sweep
from driftline.drift.anchors.replays import Replays
from driftline.drift.anchors.state import AnchorState
from driftline.drift.detection.controls import ControlWaits, pair_with_controls
from driftline.drift.detection.readers import Tallied, by_span, scored_up_to
from driftline.drift.detection.series import SeriesState, WatchedSeries
from driftline.drift.detection.silent import Tally, tallied
from driftline.drift.detection.usage import READINGS, UsageSeries, usage_series
from driftline.drift.detection.watch import End, Report
from driftline.drift.diagnosis.diagnoser import Diagnoser, Health
from driftline.drift.display import Display, Shown
from driftline.drift.documents import ANCHORS, INCIDENTS, PASS_WATCHES, SERIES, TALLIES, Kind, Loader, Numbers
from driftline.drift.feedback import FeedbackSeries
from driftline.drift.incidents.canaries import take_canaries
from driftline.drift.incidents.falls import is_later_fall, regroup
from driftline.drift.incidents.incident import Incident
from driftline.drift.incidents.journal import Journal, is_harmless, new_normal
from driftline.drift.incidents.rebuilding import resume
from driftline.drift.incidents.retiring import retire_unwatched
from driftline.drift.incidents.verdicts import step_anchors
from driftline.evalsets import Runs, Versions
from driftline.feedback.book import Counts
from driftline.scoring.ledger import Position
from driftline.store import Store
from driftline.store.series import Page, next_page
from driftline.store.topics import KnownQuestions, prompts_of

SAVE_EVERY_S, SAVE_EVERY_SAMPLES = 30.0, 500
_DIAGNOSED_EVERY = 50  # samples: no more than it takes to confirm a drop

Mode = Literal["reading", "scanning", "serving"]
"""A command that only reads a store finds out nothing new, and a scan asks no anchors."""


@dataclass
class Means:
    """What diagnosis works with."""

    config: Config
    versions: Versions
    runs: Runs
    health: Health
    mode: Mode = "reading"
    feedback: Callable[[], Counts] = Counts
    on_saving: Callable[[str, Journal], None] | None = None
    """Called in the transaction that saves a benchmark's incidents, before they are written."""


class Shared(NamedTuple):
    store: Store
    means: Means
    numbers: Numbers
    clock: Clock


class Benchmark:
    """Not thread safe. Stored state of the kinds in `distrusted` is rebuilt, and set aside at the next save.

    `behind` holds the cursors of what has yet to read a sample.
    """

    def __init__(
        self, name: str, shared: Shared, incidents: Iterable[Incident], distrusted: Container[Kind[Any]] = ()
    ) -> None:
        self.name = name
        self._store, self._means, self._numbers, self._clock = shared
        self._loader = Loader(self._store, distrusted)
        trusted = (i for i in incidents if i.closed_by or self._loader.trusts(INCIDENTS, i.id))
        self.journal = Journal(trusted, self._numbers.next, self._clock)
        self.journal.read = partial(prompts_of, self._store)
        self._questions = KnownQuestions(self._store)
        self.display = Display(name, self.journal, self._store, self._means.versions, self._means.runs)
        self.behind: list[int] = []
        self._series: dict[str, WatchedSeries] = {}
        self._waits = ControlWaits()
        self._tallies: dict[str, Tallied] = {}
        self._anchors = self._loader.load(ANCHORS, [name]).get(name)
        self._pool: Pool | None = None
        self.feedback: FeedbackSeries | None = None
        self._plan: Plan | None = None
        self._mode: Mode | None = None
        self._seen: object = None
        self._changed, self._unsaved_samples, self._saved_outline = False, 0, self._outline()
        self._save_at = self._sweep_at = 0.0

    def step(self, position: Position, *, ending: bool = False) -> bool:
        """Read some new scores, and return whether more wait. `position` has this benchmark's queues only."""
        plan, means, more = position.plans.get(self.name), self._means, False
        sampled, last_seq = position.totals.sampled.get(self.name, 0), position.totals.last_seq
        seen = (
            sampled,
            position.totals.revised,
            position.queues,
            plan,
            means.mode,
            self._anchors and means.runs.revision,
        )
        if ending:
            self._waits.give_up()
        news = seen != self._seen or self._waits.is_over()
        if news and (plan, means.mode) != (self._plan, self._mode):
            self._follow(plan, last_seq)
        voted = self._read_feedback(ending)
        if not (news or voted or self._is_waiting()):
            return False
        if news:
            more = self._read(position)
        for series in self._series.values():
            if series.state.gate.held and not (more or position.holding_up(series.series)):
                self._take(series, series.release(math.inf if ending else self._clock()))
        if means.mode != "reading":
            self._diagnose(sampled, last_seq, ending and not more)
        for part in regroup(self.journal, self._series):
            self.accept(part)
        config, live = means.config.benchmark(self.name), self._mode != "scanning"
        watched = self._series.values(), self._tallies.values(), self.feedback
        self._changed = True
        self.display.show(Shown(config, *watched, self._anchors, self._pool, live), position, news or voted)
        self._seen = None if more else seen
        return more

    def accept(self, incident: Incident) -> None:
        """End every part of its fall, and have the anchors renewed."""
        parts = [part for part in self.journal.open.values() if part.fall == incident.fall]
        for series in self._series.values():
            for change in (change for part in parts for change in part.changes):
                series.unsaved |= series.state.canaries.accept(change.field, change.new)
        for part in sorted(parts, key=lambda part: part.slice is None):
            if part.closed_by is None and part.canary:
                self.journal.close(part, "accepted")
            elif part.closed_by is None:
                self._accept(part)
        self._seen = None

    def _accept(self, incident: Incident) -> None:
        place = incident.evaluator, incident.model
        whole = incident.measure == "score" and incident.slice is None
        later = {other.id for other in self.journal.open.values() if is_later_fall(other, incident)}
        for key, series in self._series.items():
            if whole and series.has(incident.measure, *place):
                spared = [name for name, other in self.journal.in_traffic(key).items() if other.id in later]
                self._take(series, series.accept(spared))
            elif incident.measurement and incident.measurement.series == key:
                self._take(series, series.end(incident.slice, "accepted"))
        for other in list(self.journal.open.values()):
            alike = whole and other.anchored and (other.evaluator, other.model) == place
            if other is incident or (alike and other.id not in later):
                self.journal.close(other, "accepted")
        if self.feedback:
            self.feedback.read_again()
        if self._anchors and incident.measure == "score" and not incident.voted:
            in_doubt = [other.model for other in self._anchored()]
            self._anchors.accept(new_normal(incident), incident.model, in_doubt, self._means.runs)

    def follow_again(self) -> None:
        """The config may have changed where the plan doesn't show it, as in `served` or `anchors`."""
        self._mode = self._seen = None

    def expired(self) -> None:
        self._questions.clear()
        if self.display.drop_quotes():
            self._seen = None

    def forgotten(self) -> None:
        self._seen = None
        self._questions.clear()
        self.display.examples.clear()
        self.display.drop_quotes()
        if self._pool:
            self._pool.count_forgotten()

    def save(self, *, unless_recent: bool = False) -> None:
        """An incident's turns and the anchors' are saved at once. The rest follows from stored scores."""
        if unless_recent and not self._changed:
            return
        store, pool, outline, self._changed = self._store, self._pool, self._outline(), False
        recent = time.monotonic() < self._save_at or self._unsaved_samples < SAVE_EVERY_SAMPLES
        if unless_recent and recent and outline == self._saved_outline and not self._loader.rejected:
            return
        # One that is read anew is only whole once it has passed its old incidents.
        series = {key: one for key, one in self._series.items() if one.unsaved and not one.passed_over}
        with store.transaction():
            self._loader.set_aside()
            SERIES.put(store, {key: one.state for key, one in series.items()})
            TALLIES.put(
                store, {key: tally for key, (tally, _) in self._tallies.items() if self._unsaved_samples}
            )
            if self._means.on_saving:
                self._means.on_saving(self.name, self.journal)
            INCIDENTS.put(store, self.journal.unsaved)
            if self.journal.unsaved:
                self._numbers.save()
            if self._anchors and (outline[0] != self._saved_outline[0] or (pool and self._unsaved_samples)):
                ANCHORS.put(store, {self.name: self._anchors})
                self._sweep_at = 0.0
            if pool and pool.watches_unsaved:
                PASS_WATCHES.put(store, {self.name: pool.watches})
                pool.watches_unsaved = False
        for one in series.values():
            one.unsaved = False
        self._loader.saved()
        self.journal.unsaved, self._saved_outline = {}, outline
        self._unsaved_samples, self._save_at = 0, time.monotonic() + SAVE_EVERY_S
        self._sweep()

    def _sweep(self) -> None:
        """Delete the anchors' runs that nothing saved needs. A closed incident's last for `retention`."""
        means, now = self._means, self._clock()
        if self._anchors and self._mode == "serving" and now >= self._sweep_at:
            recent = (
                i for i in self.journal.all.values() if (i.closed_at or now) > now - means.config.retention
            )
            evidence = [run for i in recent for run in i.diagnosis.runs]
            sweep(self.name, self._anchors, evidence, means.versions, means.runs)
            self._sweep_at = now + HOUR

    def _is_waiting(self) -> bool:
        """Whether time alone can change anything."""
        if self.journal.open or (self._pool and self._clock() >= self._pool.idle_until):
            return True
        return any(series.state.gate.held for series in self._series.values())

    def _follow(self, plan: Plan | None, last_seq: int) -> None:
        """Watch what the plan asks for."""
        since = plan.units.since if plan else 0
        usage = [usage_series(self.name, measure, since) for measure in READINGS]
        wanted = {series.key: series for series in (*plan.series, *usage)} if plan else {}
        for key, series in self._series.items():
            for watch in series.watches():
                if watch.fall and not (plan and key in wanted and plan.watches(watch.slice)):
                    self._take(series, series.retire(watch))
        if plan != self._plan:
            if self._series:
                regroup(self.journal, self._series)  # or a lead that was retired would end its incident
                self.save()
            self._series, self._tallies = {}, {}
        if plan and plan != self._plan:
            states = self._loader.load(SERIES, wanted)
            for key, one in wanted.items():
                kind = UsageSeries if one in usage else WatchedSeries
                state = self._checked(key, states.get(key), last_seq)
                self._series[key] = kind(one, plan, state or SeriesState(), self._store)
                if state is None:
                    resume(self._series[key], self.journal, last_seq)
            pair_with_controls(self._series.values())
            for key, group in tallied(plan).items():
                tally = self._loader.load(TALLIES, [key]).get(key)
                self._tallies[key] = tally if tally and tally.cursor <= last_seq else Tally(), group
        self._plan, self._mode = plan, self._means.mode
        self.feedback = None
        if plan and plan.feedback:
            self.feedback = FeedbackSeries(self._store, plan, self.journal, self._questions.of)
        self._prepare_diagnosis(plan)
        if self._mode != "reading":  # only the config retires one: a stored plan may have been set aside
            replayed = {(one.evaluator, one.model) for one in wanted.values() if self._pool}
            retire_unwatched(self.journal, plan, wanted, replayed if self._mode == "serving" else None)

    def _checked(self, key: str, state: SeriesState | None, last_seq: int) -> SeriesState | None:
        """A series whose state its incidents or the samples contradict is read anew."""
        if state is None:
            return None
        falls = {watch.slice for watch in (state.overall, *state.slices.values()) if watch.fall}
        if state.cursor > last_seq or falls != self.journal.in_traffic(key).keys():
            self._loader.rejected.append((SERIES, key))
            return None
        return state

    def _prepare_diagnosis(self, plan: Plan | None) -> None:
        means, self._pool = self._means, None
        config = means.config.benchmark(self.name)
        if plan and self._mode == "serving" and config.anchored:
            replays = Replays(
                self.name, config, self._store, means.versions, means.runs, self._clock, plan.units.since
            )
            if self._anchors is None or self._anchors.since != replays.since:
                current = None if self._anchors else replays.recovered()
                self._anchors = AnchorState(current=current, due_at=self._clock(), since=replays.since)
            watches = self._loader.load(PASS_WATCHES, [self.name]).get(self.name, {})
            spare_calls = partial(means.health.calls_until, config.anchored, GROWTH_SHARE)
            self._pool = Pool(replays, self._anchors, watches, spare_calls)
        if self._anchors and self._mode == "serving":
            self._anchors.off = self._pool is None
        self._diagnoser = Diagnoser(
            config, self._pool, self._series, means.health, self._clock, self._questions.of
        )
        controls = any(series.settings.rises_matter for series in self._series.values())
        self.journal.diagnosable = controls or (self._anchors is not None and self._mode != "scanning")

    def _read_feedback(self, ending: bool) -> bool:
        """A scan waits until all of its samples are stored, since an incident is placed among them."""
        means = self._means
        if self.feedback is None or (means.mode == "scanning" and not ending):
            return False
        final_before = self._clock() - means.config.benchmark(self.name).feedback.wait
        return self.feedback.step(
            means.feedback(), final_before, detects=means.mode != "reading", at_once=ending
        )

    def _read(self, position: Position) -> bool:
        """Each series and tally reads up to its first missing score. Those at one place share a page."""
        series, tallies, totals = self._series.values(), self._tallies.values(), position.totals
        for one in series:
            if one.state.revised != totals.revised:
                self._take(one, one.revise(totals.revised))
        more = False
        for (after, last), readers in by_span(
            series, tallies, position, partial(self._limit, position)
        ).items():
            page = next_page(self._store, self.name, readers.keys, after, last)
            for part in page.parts(_DIAGNOSED_EVERY):
                self._feed(readers.series, part, position)
                # In a file or a backlog, a fall may be over by the end of the page.
                if part.last < page.last and self.journal.open and self._mode != "reading":
                    self._diagnose(totals.sampled.get(self.name, 0), totals.last_seq, False)
            for tally, group in readers.tallies:
                tally.read(page, group, self._plan.window if self._plan else 0)
            self._unsaved_samples += len(page.samples)
            more |= page.last < last
        cursors = [one.state.cursor for one in series] + [tally.cursor for tally, _ in tallies]
        self.behind = [cursor for cursor in cursors if cursor < totals.last_seq]
        return more

    def _limit(self, position: Position, one: WatchedSeries) -> int:
        """The last sample that it may read. It waits a while for its control's scores."""
        scored = scored_up_to(position, [one.series])
        if one.control is None or self._mode == "reading":
            return scored
        control = one.control.series
        down = any(self._means.health.is_down(queue.endpoint) for queue in position.holding_up(control))
        return self._waits.limit(
            one, scored, scored_up_to(position, [control]), down, self._mode == "scanning"
        )

    def _feed(self, series: list[WatchedSeries], page: Page, position: Position) -> None:
        for one in series:
            self._take(one, one.read(page, position.totals.replays_from.get(self.name, 0)))
            if self._pool and one.measure == "score":
                self._pool.screen(one.series, page.scores[one.series.key])

    def _take(self, series: WatchedSeries, reports: list[Report]) -> None:
        self.journal.take(series, reports)
        take_canaries(self.journal, series)
        if all(span.stop <= series.state.cursor + 1 for _, span in series.passed_over):
            series.passed_over = []
        if self._anchors and self._anchored() and any(isinstance(report, End) for report in reports):
            self._anchors.pass_due = True  # the anchors have likely recovered too

    def _diagnose(self, sampled: int, last_seq: int, ending: bool) -> None:
        journal, pool = self.journal, self._pool
        if not journal.open:
            self._questions.clear()
        for incident in journal.open.values() if ending else ():
            journal.out_of_time(incident)
        if pool and self._plan:
            step_anchors(journal, pool, self._plan.series, sampled, last_seq)
        for incident in [
            i
            for i in journal.open.values()
            if i.measure == "score" and not (i.voted or i.canary) and (pool or not i.anchored)
        ]:
            found = self._diagnoser.diagnose(
                incident.subject(), incident.diagnosis, sampled, last_seq, ending
            )
            journal.diagnosed(incident, *found)
            if incident.measurement and is_harmless(incident):
                series = self._series[incident.measurement.series]
                self._take(series, series.end(incident.slice, "harmless"))

    def _anchored(self) -> list[Incident]:
        return [incident for incident in self.journal.open.values() if incident.anchored]

    def _outline(self) -> tuple[bytes, object]:
        incidents = [
            (i.name, i.fall, i.severity, i.causes, i.diagnosis.inquiry) for i in self.journal.open.values()
        ]
        anchors = self._anchors and msgspec.structs.replace(
            self._anchors, screens={}
        )  # they follow from the scores
        return msgspec.json.encode(anchors), (incidents, len(self.journal.all))
