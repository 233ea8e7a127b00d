"""Keeps one benchmark's anchors current: freezes them, grows the pool, starts its tests, and renews them."""

import logging
import math
from collections.abc import Callable, Collection, Iterator, Sequence

from msgspec.structs import replace

from driftline.clock import DAY, HOUR
from driftline.config import SERVED, Series
from driftline.drift.anchors.growth import Grower
from driftline.drift.anchors.passes import Alarm, Pass, PassWatch
from driftline.drift.anchors.replays import Replays
from driftline.drift.anchors.scores import answered, compare, gaps, scores_of
from driftline.drift.anchors.screen import Screen
from driftline.drift.anchors.sequential import Tester
from driftline.drift.anchors.state import FEWEST_ANCHORS, Anchors, AnchorState, SequentialTest
from driftline.evalsets import Run, Runs, Versions
from driftline.stats.detector import Detector, Mark, history_of
from driftline.stats.sequential import SLACK, SLOPE, THOROUGH_SLACK
from driftline.store.samples import Scored

log = logging.getLogger(__name__)

GROWTH_SHARE = 0.5
"""Of the served model's budget for a day. The rest is kept for tests and diagnoses."""
_OLDEST_S = 90 * DAY  # or they would clear a model on questions that nobody asks any more
_FOR_GOOD = 400  # samples at least, with the new model or prompt


class Pool:
    """`watches` are by series key. They are large, so `watches_unsaved` says when they have changed.

    Without a new sample or news of a run, nothing is to be done before `idle_until`. `spare_calls` is how
    many calls the served model's budget has for new anchors today.
    """

    def __init__(
        self,
        replays: Replays,
        state: AnchorState,
        watches: dict[str, PassWatch],
        spare_calls: Callable[[], float],
    ) -> None:
        self._spare_calls, self.evaluators = spare_calls, replays.runs.evaluators_of(replays.name)
        self._parts: tuple[Grower, Tester] | None = None
        self.replays, self.state, self.watches = replays, state, watches
        self.watches_unsaved, self.idle_until = False, 0.0
        state.pass_changes = {m: found for m, found in state.pass_changes.items() if m in replays.endpoints}
        if state.pass_gaps:
            state.passed_at[SERVED] = 0.0  # a restart may have brought a judge that works
        self.count_forgotten()

    def count_forgotten(self) -> None:
        """Have the anchors renewed if forgetting has left too few of them."""
        state, self._parts = self.state, None
        for anchors in filter(None, (state.coming, state.current)):
            size, left = anchors.version.size, sum(1 for _ in self.replays.items(anchors.version))
            anchors.emptied = not left
            if 2 * left < size or left < FEWEST_ANCHORS <= size:
                state.renewal_due, state.coming, state.check_at = True, None, 0

    @property
    def is_grown(self) -> bool:
        """Otherwise a pass and an inquiry ask all that a test could."""
        anchors = self.state.current
        return bool(anchors and anchors.size(self.replays.config.anchors.most) > anchors.version.size)

    @property
    def awaits_baseline(self) -> bool:
        """Whether the served model's stored answers are being scored, as after an edit of an evaluator."""
        baseline = self.state.current.baselines.get(SERVED) if self.state.current else None
        return baseline is not None and baseline.answered is None

    def screen(self, series: Series, scores: Sequence[Scored]) -> None:
        """Take a series' next scores from production."""
        screens, name = self.state.screens, series.evaluator
        if scores and series.model == SERVED and name in self.evaluators:
            if name not in screens or screens[name].series != series.key:
                screens[name] = Screen(series.key)
            screens[name].feed(scores)

    def size_for(self, evaluator: str) -> int:
        """How many anchors a test could use now, as far as is known."""
        anchors, test = self.state.current, self.test_of(None)
        verdict = test.verdicts.get(evaluator) if test else None
        unscored = verdict and verdict.outcome != "open" and verdict.change.n < FEWEST_ANCHORS
        if not (anchors and anchors.usable()) or unscored or evaluator not in self.evaluators:
            return 0
        return anchors.size(self.replays.config.anchors.most)

    def new_verdicts(self) -> Iterator[tuple[SequentialTest, str]]:
        """Of the whole pool's tests, with the evaluator of each."""
        if not (anchors := self.state.current):
            return
        grower, tester = self._of(anchors)
        for test, evaluator in list(tester.step()):
            outcome = test.verdicts[evaluator].outcome
            self.state.verdicts[outcome] = self.state.verdicts.get(outcome, 0) + 1
            grower.recount()
            yield test, evaluator

    def test_of(self, in_slice: str | None) -> SequentialTest | None:
        """The newest."""
        return self.state.current.tests.get(in_slice or "") if self.state.current else None

    def is_held_up(self, test: SequentialTest) -> bool:
        return bool(self.state.current and self._of(self.state.current)[1].is_held_up(test))

    def test_now(
        self, in_slice: str | None, loss: float, sampled: int, last_seq: int
    ) -> SequentialTest | None:
        """The test under way or a new one, to look for a `loss` that production has shown."""
        if not (self.is_grown and (anchors := self.state.current) and anchors.usable()):
            return None
        if (test := self.test_of(in_slice)) is None or test.ended:
            test = self._start_test(anchors, in_slice, SLACK, sampled, last_seq)
        test.slope = min(test.slope, max(SLOPE / 5, loss / 2))
        test.slack = THOROUGH_SLACK if in_slice is None else SLACK
        return test

    def is_edited(self, model: str) -> bool:
        """Whether its stored answers are those of an earlier entry under `models`."""
        runs, anchors, endpoint = self.replays.runs, self.state.current, self.replays.endpoints.get(model)
        run = runs.all.get(anchors.usable().get(model, 0)) if anchors else None
        return bool(run and endpoint and run.answers != runs.answers_of(endpoint))

    def hold_answers(self) -> None:
        """Have the served model's stored answers stand for an entry that was edited, until a renewal.

        Call while it is in doubt: the edit may have mended nothing, and only they can show that.
        """
        state, runs, endpoint = self.state, self.replays.runs, self.replays.endpoints[SERVED]
        if not ((anchors := state.current) and (usable := anchors.usable())):
            return
        answers = runs.answers_of(endpoint)
        for number in (usable[SERVED], anchors.growth.run):
            if (run := runs.all.get(number or 0)) and run.answers != answers:
                runs.rewrite(replace(run, model=endpoint, answers=answers, abandoned=False))
                state.renewal_due, state.pass_due, state.check_at = True, True, 0

    def finished_passes(self, series: Sequence[Series]) -> Iterator[Pass]:
        state, runs = self.state, self.replays.runs
        if (anchors := state.current) is None:
            return
        self.replays.keep_baselines(anchors)
        for model, number in list(state.passes.items()):
            run, baseline = runs.all.get(number), runs.all.get(anchors.usable().get(model, 0))
            if run and run.finished_at is None:
                continue
            del state.passes[model]
            if not (run and baseline) or run.abandoned or run.answers != baseline.answers:
                continue
            state.passed_at[model], state.pass_changes[model] = self.replays.clock(), {}
            old, new = runs.cells(baseline), runs.cells(run)
            if model == SERVED:
                state.pass_count += 1
                state.pass_failed, state.pass_gaps = answered(new) < 0.5, gaps(old, new, self.evaluators)
            for one in (one for one in series if one.model == model):
                name = one.evaluator
                stored, fresh = scores_of(old, name), scores_of(new, name)
                alike = run.evaluators.get(name) == baseline.evaluators.get(name)
                if alike and (change := compare(stored, fresh)).n:
                    state.pass_changes[model][name] = change.effect
                    yield Pass(one, baseline, run, stored, fresh, change)

    def alarm(self, done: Pass, reference: Run, last_seq: int) -> Alarm | None:
        """Feed a pass to its series' detector, which holds it against the run `reference`."""
        series, watch, stored = done.series, self.watches.get(done.series.key), done.stored
        if reference.number != done.baseline.number:
            stored = scores_of(self.replays.runs.cells(reference), series.evaluator)
        if watch is None or (watch.reference, watch.finished_at) != (reference.number, reference.finished_at):
            history = history_of((str(at), x) for at, scores in stored.items() for x in scores)
            watch = self.watches[series.key] = PassWatch(
                reference.number, reference.finished_at, Detector(history)
            )
        items, self.watches_unsaved = self.replays.items(done.run.version), True
        marks = {at: Mark(last_seq, item.id, done.run.started_at) for at, item in items}
        if not (alarm := watch.feed(stored, done.fresh, marks, series.model != SERVED)):
            return None
        del self.watches[series.key]
        # A run of the served model's anchors may fall while the whole doesn't.
        return alarm if series.model != SERVED or alarm.after < alarm.before else None

    def upkeep(self, sampled: int, last_seq: int, *, in_doubt: bool, blamed: Collection[str] = ()) -> None:
        """While a model is `in_doubt` nothing is renewed: new answers would make its fault the baseline.

        `blamed` are the evaluators by which the served model is known to be worse.
        """
        state = self.state
        if state.current and in_doubt:
            state.coming = None
        elif state.coming:
            self._renew(state.coming)
        elif sampled >= max(state.check_at, self.replays.config.anchors.size):
            self._freeze(sampled, last_seq)
        self.idle_until = math.inf
        if (anchors := state.current) and anchors.usable():
            anchors.growth.in_doubt |= bool(blamed)
            test_at = self._start_due_test(anchors, blamed, sampled, last_seq)
            grower, tester = self._of(anchors)
            renewing = state.coming or (state.renewal_due and not in_doubt)
            grow_at = grower.step(sampled, last_seq, may_grow=not (renewing or tester.running()))
            self.idle_until = 0.0 if any(map(tester.is_paused, tester.running())) else min(test_at, grow_at)
        if anchors:
            self.idle_until = min(self.idle_until, self._start_passes(anchors))
        sets = filter(None, (state.current, state.coming))
        if any(
            b.answered is not None and not b.whole for anchors in sets for b in anchors.baselines.values()
        ):
            self.idle_until = 0.0  # it is to be tried again

    def _of(self, anchors: Anchors) -> tuple[Grower, Tester]:
        if self._parts is None or self._parts[0].anchors is not anchors:
            self._parts = Grower(self.replays, anchors, self._spare_calls), Tester(self.replays, anchors)
        return self._parts

    def _start_due_test(
        self, anchors: Anchors, blamed: Collection[str], sampled: int, last_seq: int
    ) -> float:
        """Return when the next is due by the clock. In a backlog, the traces' time counts too."""
        state, now, config = self.state, self.replays.clock(), self.replays.config
        state.tested_at = now if state.tested_at is None else state.tested_at
        can_grow = config.anchors.most > anchors.version.size
        scheduled = self.is_grown or (can_grow and anchors.growth.in_doubt)
        state.test_due = scheduled and (state.test_due or state.pass_due)
        asked = [s.is_level_again() if name in blamed else s.has_fired() for name, s in state.screens.items()]
        if (test := self.test_of(None)) and not test.ended:
            return math.inf
        waited = max(now - state.tested_at, 0, *(screen.waited for screen in state.screens.values()))
        due = state.test_due or (scheduled and waited >= config.anchors.every)
        if due or (any(asked) and anchors.size(config.anchors.most) >= FEWEST_ANCHORS):
            # It costs more to be wrong before a renewal, and about a recovery.
            slack = THOROUGH_SLACK if state.test_due or anchors.growth.in_doubt else SLACK
            self._start_test(anchors, None, slack, sampled, last_seq, on_a_screens_word=not due)
        return state.tested_at + config.anchors.every if scheduled else math.inf

    def _start_test(
        self,
        anchors: Anchors,
        in_slice: str | None,
        slack: float,
        sampled: int,
        last_seq: int,
        *,
        on_a_screens_word: bool = False,
    ) -> SequentialTest:
        if in_slice is None:
            self.state.tested_at, self.state.test_due = self.replays.clock(), False
            for screen in self.state.screens.values():
                screen.tested(on_its_word=on_a_screens_word)
        return self._of(anchors)[1].start(in_slice, slack, sampled, last_seq)

    def _freeze(self, sampled: int, last_seq: int) -> None:
        state, replays, size = self.state, self.replays, self.replays.config.anchors.size
        current, fewest = state.current, 1
        if current and not state.renewal_due and current.wanted == size:
            state.check_at = sampled + max(size, _FOR_GOOD) // 2
            if not current.outdated_by(replays.recent_facets(last_seq, max(size, _FOR_GOOD))):
                if replays.clock() < current.version.created_at + _OLDEST_S:
                    return
                # Old ones are better than those of an hour in which one prompt was repeated.
                fewest = min(current.version.size, max(FEWEST_ANCHORS, current.version.size // 2))
        frozen = replays.freeze(newest=bool(current or state.check_at), fewest=fewest)
        if isinstance(frozen, int):
            state.check_at = sampled + frozen
            return
        replays.keep_baselines(frozen)
        if current:
            state.coming, state.pass_due = frozen, True
        else:
            state.current, state.due_at = frozen, replays.clock()

    def _renew(self, coming: Anchors) -> None:
        """Change over once a last pass and test show that nothing broke before the new answers came."""
        state, runs = self.state, self.replays.runs
        self.replays.keep_baselines(coming)
        # Runs end in another thread. One that has ended since it was last looked at has yet to be read.
        unread = [*state.passes.values(), *(b.run for b in coming.baselines.values() if b.answered is None)]
        tested = not state.test_due and ((test := self.test_of(None)) is None or test.ended)
        untestable = not (state.current and state.current.usable())
        if coming.usable() and (tested or untestable) and all(run in runs.stalled for run in unread):
            state.current, state.coming, state.renewal_due, state.inquiry = coming, None, False, None
            state.passes, state.passed_at = {}, {}
            log.info("version %d of the anchors of %s is in force", coming.version.number, self.replays.name)

    def _start_passes(self, anchors: Anchors) -> float:
        """Return when the next one is due."""
        state, now = self.state, self.replays.clock()
        for model in anchors.usable():
            due_at = state.passed_at.setdefault(model, now) + self._pause(model)
            if model not in state.passes and (state.pass_due or now >= due_at):
                state.passes[model] = self.replays.ask("anchors", anchors.version, model, 1)
            if model == SERVED and not (state.pass_failed or state.pass_gaps):  # or it stays overdue
                state.due_at = due_at
        state.pass_due = False
        waiting = anchors.usable().keys() - state.passes.keys()
        return min((state.passed_at[model] + self._pause(model) for model in waiting), default=math.inf)

    def _pause(self, model: str) -> float:
        """Between passes. One with gaps is made again after an hour, and then at doubling intervals."""
        state, every = self.state, self.replays.config.anchors.every
        if model != SERVED or not state.pass_gaps:
            return every
        return min(every, max(HOUR, state.passed_at[model] - state.due_at))


def sweep(
    benchmark: str, state: AnchorState, evidence: Collection[int], versions: Versions, runs: Runs
) -> None:
    """Delete the anchors and runs that neither `state` nor the runs in `evidence` need."""
    kept = state.runs().union(evidence)
    for run in runs.all.values():
        if (run.version.benchmark, run.version.kind) == (benchmark, "anchors") and run.number not in kept:
            runs.delete(run)
    used = {holder.version.key for holder in (*runs.all.values(), state.current, state.coming) if holder}
    # The newest stays, so that no number is used twice.
    for version in versions.all(benchmark, "anchors")[:-1]:
        if version.key not in used:
            versions.delete(version)
