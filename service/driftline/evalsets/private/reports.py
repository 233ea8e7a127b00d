"""What a refresh changed, and how the models did on the new version."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from statistics import fmean
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from driftline.evalsets.compare.scores import LEAST_COVERAGE, estimate, is_partial, item_means
from driftline.evalsets.items import Entry
from driftline.evalsets.private.parts import Parts
from driftline.evalsets.retries import has_failed
from driftline.evalsets.runs import Cell, Run, finished_private
from driftline.evalsets.versions import Version
from driftline.reports import words
from driftline.reports.reasons import next_step
from driftline.stats.intervals import Estimate
from driftline.stats.paired import Difference, paired_exactly, unpaired_exactly
from driftline.store.documents import Documents
from driftline_evaluators.core import INCOMPLETE

FEWEST_ITEMS = 50
CEILING = 0.95
_FEWEST = 10  # items on each side, for a gap to be remarked on


class Change(Struct, frozen=True):
    """A Difference as a report stores and shows it."""

    n: int
    difference: float
    lower: float
    upper: float
    p: float


class CoreChange(Change, frozen=True):
    """This version's score less that of version `since`, paired on the core items that both hold."""

    since: int


class ModelScore(Struct, frozen=True):
    """`fresh` items entered with this version. `gap` is their score less that of the `old` ones."""

    model: str
    evaluator: str
    score: Estimate
    core: CoreChange | None
    core_since_first: CoreChange | None
    fresh: Estimate
    old: Estimate
    gap: Change | None


class Failures(Struct, frozen=True):
    """Of a run's `calls`, how many failed, by reason, the commonest first.

    `unscored` counts likewise the answers that came, by the evaluator that failed on them.
    """

    calls: int
    reasons: dict[str, int]
    unscored: dict[str, dict[str, int]] = {}

    def describe(self, model: str) -> str:
        def counted(reasons: dict[str, int], what: str) -> str:
            listed = ", ".join(f"{reason} {n:,}" for reason, n in reasons.items())
            return (
                f"{sum(reasons.values()):,} of {words.count(self.calls, 'call')} of {model} {what} ({listed})"
            )

        kinds = {"failed": self.reasons} | {f"got no score from {e}": r for e, r in self.unscored.items()}
        return "; ".join(counted(reasons, what) for what, reasons in kinds.items() if reasons)

    def advice(self) -> str:
        if self.reasons:
            return next_step(next(iter(self.reasons)))
        return "It answered, so look at the evaluator: `driftline try` runs one on a few samples."


class Report(Struct, frozen=True):
    """`wanted` is what a full refresh would have added, and `left` the verified items that still wait.

    `runs` are by model. While any is unfinished, `scores` lack that model's. `failures` are by model too,
    and None in a report that was made before they were recorded.
    """

    benchmark: str
    version: int
    hash: str
    at: float
    monthly: bool
    size: int
    core: int
    added: int
    retired: int
    wanted: int
    left: int
    runs: dict[str, int]
    notes: list[str]
    state: Literal["running", "done"]
    scores: list[ModelScore] = []
    warnings: list[str] = []
    failures: dict[str, Failures] | None = None


REPORTS = Documents("refresh_report", Report)


def is_finished(parts: Parts, report: Report) -> bool:
    return not any(number in parts.runs.left for number in report.runs.values())


def completed(parts: Parts, report: Report) -> Report:
    """With the scores that are in. Once all are, it is stored, and stays as it is.

    One with failed calls goes on following its runs, since `compare` or a person may have them made again.
    """
    if report.state == "done" and not _may_change(parts, report):
        return report
    version = parts.version(report.benchmark, report.version)
    newest = {run.model: run.number for run in parts.runs.all.values() if run.version.key == version.key}
    runs = report.runs | {model: newest[model] for model in report.failures or () if model in newest}
    finished = is_finished(parts, replace(report, runs=runs))
    notes = [note for note in report.notes if not note.startswith(("the run of ", "the core of "))]
    scores, failures, doubts = list[ModelScore](), {}, list[str]()
    for model, number in runs.items():
        run = parts.runs.all.get(number)
        if run is None or run.abandoned:
            notes.append(f"the run of {model} was given up before its end")
        if run and run.finished_at is not None:
            scores += [] if run.abandoned else _scores(parts, run, notes)
            if (failed := _failures(parts, run)).reasons or failed.unscored:
                failures[model] = failed
            doubts += _unfinished(model, parts.runs.cells(run))
        elif reason := parts.runs.stalled.get(number):
            notes.append(f"the run of {model} waits for {reason}")
    warnings = [failed.describe(model) for model, failed in failures.items()] + doubts
    warnings += [warning for score in scores for warning in _warnings(score)]
    warnings += weaknesses(parts, version, report.size)
    now = replace(report, runs=runs, notes=notes, scores=scores, warnings=warnings, failures=failures)
    now = replace(now, state="done" if finished else "running")
    if finished and now != report:
        REPORTS.put(parts.store, {version.key: now})
    return now


def _may_change(parts: Parts, report: Report) -> bool:
    if set(report.runs.values()) - parts.runs.all.keys():
        return False
    if report.failures is not None:
        return bool(report.failures)
    lacks_a_model = report.runs.keys() - {score.model for score in report.scores}
    return bool(lacks_a_model) or any(score.score.n != report.size for score in report.scores)


def weaknesses(parts: Parts, version: Version, size: int) -> list[str]:
    """What keeps a version from telling models apart."""
    runs = _finished_runs(parts, version.benchmark)
    means = []
    for run in {run.model: run for run in runs if run.version.key == version.key}.values():
        cells = parts.runs.cells(run)
        for evaluator in run.evaluators:
            if is_partial(cells, evaluator) or _unfinished(run.model, cells):
                means.append(0.0)  # the items that it failed on may be the hard ones
            elif scores := item_means(cells, evaluator):
                means.append(fmean(scores.values()))
    found = []
    if size < FEWEST_ITEMS:
        items = words.count(size, "item")
        found.append(f"the set has {items}; under {FEWEST_ITEMS}, only a very large difference shows")
    if means and min(means) >= CEILING:
        found.append(f"every model scores {CEILING:.0%} or more, so the set needs harder items")
    return found


def _unfinished(model: str, cells: list[Cell]) -> list[str]:
    """A warning, if it left many requests without an answer. No tool is run, so no other try would help."""
    count = sum(INCOMPLETE in cell.scores.values() for cell in cells)
    if len(cells) - count >= LEAST_COVERAGE * len(cells):
        return []
    share = f"{count:,} of {words.count(len(cells), 'answer')} of {model}"
    return [f"{share} ask for a tool and have no score; the rest may be the easy items"]


def _failures(parts: Parts, run: Run) -> Failures:
    cells, reasons = parts.runs.cells(run), Counter[str]()
    unscored = defaultdict[str, Counter[str]](Counter)
    for cell in cells:
        if cell.answer is None or run.evaluators.keys() - cell.scores.keys():
            reasons[cell.failure or "stopped"] += 1
            continue
        for name, score in cell.scores.items():
            if has_failed(cell, [name]):
                unscored[name][score.reason] += 1
    by_evaluator = {name: dict(counts.most_common()) for name, counts in unscored.items()}
    return Failures(len(cells), dict(reasons.most_common()), by_evaluator)


def _finished_runs(parts: Parts, benchmark: str) -> list[Run]:
    return [run for run in finished_private(parts.runs) if run.version.benchmark == benchmark]


def _means_of(parts: Parts, run: Run) -> dict[str, dict[int, float]]:
    """By evaluator and position."""
    cells = parts.runs.cells(run)
    return {evaluator: item_means(cells, evaluator) for evaluator in run.evaluators}


def _scores(parts: Parts, run: Run, notes: list[str]) -> list[ModelScore]:
    items, number = parts.versions.entries(run.version), run.version.number
    earlier = [
        other
        for other in _finished_runs(parts, run.version.benchmark)
        if other.model == run.model and other.version.number < number
    ]
    alike = [other for other in earlier if other.protocol == run.protocol]
    if earlier and not alike:
        notes.append(f"the core of {run.model} has nothing to be held against: the protocol has changed")
    means = _means_of(parts, run)
    last, first = (_core_changes(parts, items, means, alike[n]) if alike else {} for n in (-1, 0))
    scores = []
    for evaluator, by_position in means.items():
        fresh = [by_position[i.position] for i in items if i.position in by_position and i.since == number]
        old = [by_position[i.position] for i in items if i.position in by_position and i.since != number]
        gap = Change(*_figures(unpaired_exactly(old, fresh))) if old and fresh else None
        estimates = [estimate(group) for group in (fresh + old, fresh, old)]
        core = last.get(evaluator), first.get(evaluator)
        scores.append(ModelScore(run.model, evaluator, estimates[0], *core, estimates[1], estimates[2], gap))
    return scores


def _core_changes(
    parts: Parts, items: list[Entry], means: Mapping[str, Mapping[int, float]], earlier: Run
) -> dict[str, CoreChange]:
    places = {digest: at for at, digest in enumerate(parts.versions.digests(earlier.version))}
    pairs = [(item.position, places.get(item.digest(), -1)) for item in items if item.core]
    found = {}
    for evaluator, old in _means_of(parts, earlier).items():
        new = means.get(evaluator, {})
        if moved := paired_exactly({at: old[then] for at, then in pairs if then in old}, new):
            found[evaluator] = CoreChange(*_figures(moved), earlier.version.number)
    return found


def _figures(found: Difference) -> tuple[int, float, float, float, float]:
    return found.n, found.effect, found.lower, found.upper, found.p


def _warnings(score: ModelScore) -> list[str]:
    name, found = f"{score.model} on {score.evaluator}", []
    if (core := score.core) and core.difference < 0 and core.p < 0.05:
        found.append(
            f"{name} fell by {-100 * core.difference:.1f} points on the core since version {core.since}"
        )
    gap = score.gap
    if gap and gap.difference < 0 and gap.p < 0.05 and min(score.fresh.n, score.old.n) >= _FEWEST:
        found.append(
            f"{name} is {-100 * gap.difference:.1f} points lower on fresh items than on old ones, "
            "which suggests over-tuning or contamination"
        )
    return found
