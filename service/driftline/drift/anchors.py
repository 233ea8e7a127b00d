"""Anchors: early samples, frozen, with stored answers of the served model and each control."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from driftline.clock import HOUR, Clock
from driftline.config import SERVED, BenchmarkConfig
from driftline.evalsets import Cell, Item, Run, Runs, Version, Versions
from driftline.evalsets.runs import Purpose
from driftline.store import Store
from driftline.store.picks import samples_with_text

log = logging.getLogger(__name__)

RETRY_AFTER_S = HOUR
_SEARCHED = 5  # times the size, for prompts that can be replayed and are no repeats
_FACETS = ("model", "system_prompt")
_NOTHING_TO_ASK = ("no_reference", "no_context")
_USUAL_SHARE = 0.05
_CHANGED_SHARE = 0.8


class Baseline(Struct):
    """One model's stored answers. Once the run has finished, `answered` is the share that it got, and
    `whole` whether the judges scored most of those too."""

    run: int
    answered: float | None = None
    whole: bool = False
    retries: int = 0


class Anchors(Struct):
    """`facets` are the model names and system prompts that are usual among them."""

    version: Version
    wanted: int
    facets: dict[str, list[str]]
    baselines: dict[str, Baseline] = {}

    def usable(self) -> dict[str, int]:
        """The finished baseline runs, by model; none until the served model has one."""
        found = {model: baseline.run for model, baseline in self.baselines.items() if baseline.answered}
        return found if SERVED in found else {}

    def outdated_by(self, recent: Sequence[Mapping[str, str]]) -> bool:
        """Whether nearly all of the `recent` samples have another model or system prompt."""
        for name, shares in _shares(recent).items():
            new = sum(share for value, share in shares.items() if value not in self.facets.get(name, ()))
            if new >= _CHANGED_SHARE:
                return True
        return False


def _shares(samples: Sequence[Mapping[str, str]]) -> dict[str, dict[str, float]]:
    """Rare values are left out: a prompt that differs in each call is not a version of anything."""
    counts = {name: Counter(sample[name] for sample in samples if name in sample) for name in _FACETS}
    return {
        name: {value: n / len(samples) for value, n in values.items() if n >= _USUAL_SHARE * len(samples)}
        for name, values in counts.items()
    }


@dataclass(frozen=True)
class Bench:
    """Freezes and replays one benchmark's anchors. `started_at` is when the process did."""

    name: str
    config: BenchmarkConfig
    store: Store
    versions: Versions
    runs: Runs
    clock: Clock
    started_at: float

    @property
    def endpoints(self) -> dict[str, str]:
        """The name under `models` of each model that answers the anchors."""
        return {SERVED: self.config.served or ""} | {control: control for control in self.config.controls}

    def freeze(self, *, newest: bool) -> Anchors | int:
        """New anchors, or how many more samples they need at least."""
        size, searched = self.config.anchors.size, 0
        items: dict[object, Item] = {}
        facets = []
        for seq, facts, trace in samples_with_text(
            self.store, self.name, _SEARCHED * size, newest_first=newest
        ):
            searched += 1
            if trace.replayable and (facts.prompt or seq) not in items:
                items[facts.prompt or seq] = Item.of_sample(trace, facts)
                facets.append(facts.facets)
            if len(items) == size:
                break
        # An application with few distinct prompts gets anchors of them all.
        if len(items) < size and not (items and searched == _SEARCHED * size):
            return size - len(items)
        version = self.versions.create(self.name, "anchors", list(items.values()))
        log.info("froze %d anchors of %s as version %d", version.size, self.name, version.number)
        return Anchors(version, size, {name: list(values) for name, values in _shares(facets).items()})

    def ask(self, purpose: Purpose, version: Version, model: str, repeats: int) -> int:
        """Start a run for fresh answers."""
        positions = [at for at, item in self.versions.items(version).items() if not item.forgotten]
        cells = (Cell(at, repeat=repeat) for repeat in range(repeats) for at in positions)
        return self.runs.start(purpose, version, self.endpoints[model], cells).number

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
                baseline.answered, baseline.whole = self.answered(run), self.is_whole(run)
                if not baseline.whole:
                    log.warning(
                        "most anchors of %s lack %s's answer or its score; trying again later",
                        self.name,
                        model,
                    )
            elif not baseline.whole and (
                run.finished_at < self.started_at  # a restart may have brought the right key
                or self.clock() >= run.finished_at + RETRY_AFTER_S * min(24, 2**baseline.retries)
            ):
                self.runs.retry(run)
                baseline.answered, baseline.retries = None, baseline.retries + 1

    def answered(self, run: Run) -> float:
        cells = self.runs.cells(run)
        return sum(cell.answer is not None for cell in cells) / max(1, len(cells))

    def is_whole(self, run: Run) -> bool:
        """Whether most of a finished run's calls worked. A missing reference or context is no failed call."""
        cells, judges = self.runs.cells(run), self.config.judges
        failed = sum(
            cell.answer is None
            or any(
                s.value is None and s.reason not in _NOTHING_TO_ASK
                for k, s in cell.scores.items()
                if k in judges
            )
            for cell in cells
        )
        return 2 * failed <= len(cells)
