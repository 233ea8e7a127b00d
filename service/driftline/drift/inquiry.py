"""Puts the anchors to the models again, and reads the result for one incident."""

from collections.abc import Collection, Iterable, Mapping
from statistics import fmean

from driftline.config import SERVED
from driftline.drift.anchors import Anchors, Bench
from driftline.drift.causes import FEWEST_ANCHORS, Tests, blames_served
from driftline.drift.diagnosis import Inquiry, Worse
from driftline.drift.incident import Incident
from driftline.evalsets import Cell
from driftline.stats.paired import Difference, paired

_WORST = 20

Scores = dict[int, list[float]]
"""By the anchor's position."""


def start_inquiry(bench: Bench, anchors: Anchors, last_seq: int, sampled: int) -> Inquiry:
    stored, repeats = anchors.usable(), bench.config.anchors.repeats
    rejudged, fresh = dict(stored), {}
    for model, run in stored.items():
        fresh[model] = bench.ask("diagnosis", anchors.version, model, repeats)
        if bench.config.judges:
            rejudged[model] = bench.judge_again("diagnosis", bench.runs.all[run])
    return Inquiry(last_seq, sampled, stored, rejudged, fresh)


def scores_of(cells: Iterable[Cell], evaluator: str, among: Collection[int] | None = None) -> Scores:
    scores: Scores = {}
    for cell in cells:
        score = cell.scores.get(evaluator)
        if score and score.value is not None and (among is None or cell.position in among):
            scores.setdefault(cell.position, []).append(score.value)
    return scores


def changes(old: Scores, new: Scores) -> dict[int, float]:
    """The change in the mean score of each anchor that has both."""
    return {at: fmean(new[at]) - fmean(old[at]) for at in old if at in new}


def compare(old: Scores, new: Scores) -> Difference:
    return paired(list(changes(old, new).values()))


def anchor_tests(
    stored: Mapping[str, Scores], rejudged: Mapping[str, Scores], fresh: Mapping[str, Scores], judged: bool
) -> Tests:
    """Each mapping is by model, and lacks the runs that haven't finished. `judged` is false for a rule."""
    tests = Tests()
    for model in fresh:
        if model in rejudged and (change := compare(rejudged[model], fresh[model])).n:
            tests.answers[model], tests.offsets[model] = change, compare(stored[model], fresh[model])
    if judged and rejudged.keys() == stored.keys():
        tests.judged = {model: compare(stored[model], rejudged[model]) for model in stored}
        change = compare(_pooled(stored, rejudged), _pooled(rejudged, stored))
        tests.judge = change if change.n else None
    tests.enough = tests.answers.get(SERVED, Difference()).n >= FEWEST_ANCHORS
    return tests


def _pooled(scores: Mapping[str, Scores], others: Mapping[str, Scores]) -> Scores:
    """Each anchor's mean for each model that `others` has scored too, so that like meets like."""
    pooled: Scores = {}
    for model, by_anchor in scores.items():
        for at in by_anchor.keys() & others[model].keys():
            pooled.setdefault(at, []).append(fmean(by_anchor[at]))
    return pooled


def read_inquiry(bench: Bench, inquiry: Inquiry, incident: Incident) -> tuple[Tests, list[Worse]]:
    """The tests that the finished runs allow, and for each model and the judge what got worse."""
    ended = [run for n in inquiry.runs if (run := bench.runs.all.get(n)) and run.finished_at is not None]
    cells = {run.number: bench.runs.cells(run) for run in ended}
    judged = incident.evaluator in bench.config.judges

    def among(positions: Collection[int] | None) -> tuple[Tests, list[Worse]]:
        return _read(
            inquiry, {n: scores_of(c, incident.evaluator, positions) for n, c in cells.items()}, judged
        )

    if incident.slice is None or not ended:
        return among(None)
    items = bench.versions.items(ended[0].version)
    own = {at for at, item in items.items() if incident.slice in item.slices}
    tests, worse = among(own)
    if len(own) < FEWEST_ANCHORS and not blames_served(tests):
        # Too few anchors can't clear a slice, but a change that shows in all of them holds there too.
        tests, worse = among(None)
        tests.enough = False
    return tests, worse


def _read(inquiry: Inquiry, scores: Mapping[int, Scores], judged: bool) -> tuple[Tests, list[Worse]]:
    today = inquiry.rejudged if judged else inquiry.stored
    stored, rejudged, fresh = (
        {
            model: scores[run]
            for model, run in runs.items()
            if run in scores and inquiry.stored[model] in scores
        }
        for runs in (inquiry.stored, today, inquiry.fresh)
    )
    tests = anchor_tests(stored, rejudged, fresh, judged)
    pairs = [(model, today[model], inquiry.fresh[model]) for model in tests.answers]
    if tests.judge and SERVED in stored:
        pairs.append(("", inquiry.stored[SERVED], today[SERVED]))
    return tests, [Worse(model, old, new, _worst(scores[old], scores[new])) for model, old, new in pairs]


def _worst(old: Scores, new: Scores) -> list[int]:
    fallen = sorted((d, at) for at, d in changes(old, new).items() if d < 0)
    return [at for _, at in fallen[:_WORST]]
