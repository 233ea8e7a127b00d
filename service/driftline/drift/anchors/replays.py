"""Freezes anchors, and has the models answer them."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

from msgspec.structs import replace

from driftline.clock import DAY, HOUR, Clock
from driftline.config import SERVED, BenchmarkConfig
from driftline.drift.anchors.scores import answered
from driftline.drift.anchors.state import Anchors, Baseline, Growth, Inquiry, usual_facets
from driftline.evalsets import Cell, Item, Run, Runs, Version, Versions
from driftline.evalsets.retries import Retries, mostly_failed
from driftline.evalsets.runs import Purpose
from driftline.store import Store
from driftline.store.picks import before_newest, samples_with_text
from driftline.store.series import latest_samples
from driftline.traces import SampleFacts, Trace

log = logging.getLogger(__name__)

POOL_RUN = "pool"
"""The `reason` of the run that answers the anchors after the first ones."""
_SEARCHED = 5  # times the size, for prompts that can be replayed and are no repeats
_ITEMS_AT_ONCE = 25
_JUDGED_WITHIN_S = HOUR / 2


class Replays:
    """Of one benchmark. `endpoints` has the name under `models` of each model that answers.

    Samples before `since` are of another unit.
    """

    def __init__(
        self,
        name: str,
        config: BenchmarkConfig,
        store: Store,
        versions: Versions,
        runs: Runs,
        clock: Clock,
        since: int = 0,
    ) -> None:
        self.name, self.config, self.clock = name, config, clock
        self.store, self.versions, self.runs = store, versions, runs
        self.endpoints = {SERVED: config.served or ""} | {control: control for control in config.controls}
        self._retries, self._started_at = Retries(runs, clock, HOUR, DAY), clock()
        self.since = since

    def freeze(self, *, newest: bool, fewest: int = 1) -> Anchors | int:
        """New anchors, the `fewest` or more, or else how many more samples they need at least."""
        size, searched = self.config.anchors.size, 0
        samples = partial(self.samples, _SEARCHED * size, newest_first=newest)
        picked: dict[object, int] = {}
        facets = []
        # The texts are read twice, since they may not fit in memory together.
        with self.store.transaction():
            for seq, facts, trace in samples():
                searched += 1
                if trace.replayable and picked.setdefault(facts.prompt or seq, seq) == seq:
                    facets.append(facts.facets)
                if len(picked) == size:
                    break
            # An application with few distinct prompts gets anchors of them all.
            if len(picked) < size and not (len(picked) >= fewest and searched == _SEARCHED * size):
                return size - len(picked)
            seqs = set(picked.values())
            items = (Item.of_sample(trace, facts) for seq, facts, trace in samples() if seq in seqs)
            version = self.versions.create(self.name, "anchors", islice(items, len(seqs)))
        log.info("froze %d anchors of %s as version %d", version.size, self.name, version.number)
        return Anchors(version, size, {name: list(values) for name, values in usual_facets(facets).items()})

    def samples(
        self, limit: int, *, newest_first: bool = False, after: int = 0
    ) -> Iterator[tuple[int, SampleFacts, Trace]]:
        after = max(after, self.since - 1)
        return samples_with_text(self.store, self.name, limit, newest_first=newest_first, after=after)

    def before_newest(self, count: int) -> int:
        """The sample after which the newest `count` come."""
        return before_newest(self.store, self.name, count)

    def recent_facets(self, last_seq: int, count: int) -> list[dict[str, str]]:
        return [sample.facts.facets for sample in latest_samples(self.store, self.name, 0, last_seq, count)]

    def recovered(self) -> Anchors | None:
        """The newest anchors that the served model has answered, for when their state was lost."""
        runs = [
            r for r in self.runs.all.values() if (r.purpose, r.version.benchmark) == ("anchors", self.name)
        ]
        grown = {run.version: run.number for run in runs if run.reason == POOL_RUN}
        runs = [run for run in runs if run.reason != POOL_RUN]
        answered = [run.version for run in runs if run.model == self.config.served and run.finished_at]
        if not answered:
            return None
        first = {run.model: run.number for run in reversed(runs) if run.version == answered[-1]}
        baselines = {model: Baseline(first[name]) for model, name in self.endpoints.items() if name in first}
        growth = Growth(grown.get(answered[-1]))
        return Anchors(answered[-1], self.config.anchors.size, {}, baselines, growth=growth)

    def items(self, version: Version, *, grown: bool = False) -> Iterator[tuple[int, Item]]:
        """The first anchors that are not forgotten, by position; if `grown`, the whole pool's.

        A few at a time, since a text can be large.
        """
        size = self.versions.size(version) if grown else version.size
        for start in range(0, size, _ITEMS_AT_ONCE):
            if not (found := self.versions.items(version, range(start, min(size, start + _ITEMS_AT_ONCE)))):
                return
            yield from ((at, item) for at, item in found.items() if not item.forgotten)

    def inquire(self, anchors: Anchors, last_seq: int, sampled: int) -> Inquiry:
        """Start the runs of a diagnosis."""
        stored, repeats = anchors.usable(), self.config.anchors.repeats
        rejudged, fresh = dict(stored), {}
        for model, run in stored.items():
            fresh[model] = self.ask("diagnosis", anchors.version, model, repeats)
            if self.config.judges:
                rejudged[model] = self.judge_again("diagnosis", self.runs.all[run])
        return Inquiry(last_seq, sampled, stored, rejudged, fresh)

    def judged_together(self, inquiry: Inquiry) -> Inquiry:
        """With the stored answers judged once more, where the fresh ones came long after.

        A judge that changed while a model was away would pass for a change of that model.
        """
        rejudged, known = dict(inquiry.rejudged), self.runs.all
        for model, stored in inquiry.stored.items():
            old, new = (known.get(runs[model]) for runs in (rejudged, inquiry.fresh))
            if rejudged[model] != stored and old and new and old.finished_at and new.finished_at:
                is_late = new.finished_at > old.finished_at + _JUDGED_WITHIN_S
                if is_late and self.runs.fits_config(old) and self.is_whole(self.runs.cells(new)):
                    rejudged[model] = self.judge_again("diagnosis", old)
        return replace(inquiry, rejudged=rejudged)

    def ask(self, purpose: Purpose, version: Version, model: str, repeats: int) -> int:
        """Start a run for fresh answers."""
        positions = [at for at, _ in self.items(version)]
        cells = (Cell(at, repeat=repeat) for repeat in range(repeats) for at in positions)
        return self.runs.start(purpose, version, self.endpoints[model], cells).number

    def ask_unscored(
        self, purpose: Purpose, version: Version, cells: Iterable[Cell], reason: str = ""
    ) -> int:
        """Start a run for answers of the served model that each test judges when it needs them."""
        return self.runs.start(
            purpose, version, self.endpoints[SERVED], cells, scored_by=(), reason=reason
        ).number

    def judge_again(self, purpose: Purpose, run: Run) -> int:
        """Start a run that scores another's answers as the evaluators are today.

        A baseline also asks again where there was no answer.
        """
        cells = (
            Cell(cell.position, repeat=cell.repeat, answer=cell.answer)
            for cell in self.runs.cells(run)
            if cell.answer or purpose == "anchors"
        )
        return self.runs.start(purpose, run.version, run.model, cells).number

    def keep_baselines(self, anchors: Anchors) -> None:
        """Start the baselines that are missing or that the config has outdated, and note those that end."""
        evaluators = self.runs.evaluators_of(self.name)
        anchors.baselines = {model: b for model, b in anchors.baselines.items() if model in self.endpoints}
        for model, endpoint in self.endpoints.items():
            baseline = anchors.baselines.get(model)
            run = baseline and self.runs.all.get(baseline.run)
            if not baseline or not run or run.abandoned or run.answers != self.runs.answers_of(endpoint):
                repeats = self.config.anchors.repeats
                anchors.baselines[model] = Baseline(self.ask("anchors", anchors.version, model, repeats))
            elif run.finished_at is None:
                continue
            elif run.evaluators != evaluators or run.model != endpoint:
                anchors.baselines[model] = Baseline(self.judge_again("anchors", replace(run, model=endpoint)))
            elif baseline.answered is None:
                cells = self.runs.cells(run)
                baseline.answered, baseline.whole = answered(cells), self.is_whole(cells)
                if not baseline.whole:
                    log.warning(
                        "most anchors of %s lack %s's answer or its score; trying again later",
                        self.name,
                        model,
                    )
            elif not baseline.whole and self._retries.retry_when_due(
                run,
                at_once=run.finished_at < self._started_at,  # a restart may have brought the right key
            ):
                baseline.answered = None

    def is_whole(self, cells: list[Cell]) -> bool:
        return not mostly_failed(cells, self.config.judges)
