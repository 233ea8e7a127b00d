"""Reads an inquiry's runs for one incident."""

from collections.abc import Collection, Mapping
from statistics import fmean

from msgspec.structs import replace

from driftline.config import SERVED
from driftline.drift.anchors.replays import Replays
from driftline.drift.anchors.scores import WORST, Scores, changes, compare, scores_of
from driftline.drift.anchors.state import FEWEST_ANCHORS, Inquiry
from driftline.drift.diagnosis.causes import served
from driftline.drift.diagnosis.facts import Move, Tests
from driftline.drift.diagnosis.state import Subject, Worse


def anchor_tests(
    stored: Mapping[str, Scores], rejudged: Mapping[str, Scores], fresh: Mapping[str, Scores], judged: bool
) -> Tests:
    """Each mapping is by model, and lacks the runs that haven't finished. `judged` is false for a rule."""
    answers = {m: change for m in fresh if m in rejudged and (change := compare(rejudged[m], fresh[m])).n}
    offsets = {model: compare(stored[model], fresh[model]) for model in answers}
    enough = SERVED in answers and answers[SERVED].n >= FEWEST_ANCHORS
    if not judged or rejudged.keys() != stored.keys():
        return Tests(answers, {}, offsets, None, enough)
    judge = compare(_pooled(stored, rejudged), _pooled(rejudged, stored))
    by_model = {model: compare(stored[model], rejudged[model]) for model in stored}
    return Tests(answers, by_model, offsets, judge if judge.n else None, enough)


def with_judges_change(tests: Tests, earlier: Tests, move: Move) -> Tests:
    """A change that was found stays. Later the judge may be restored, or have rescored what is stored."""
    is_lost = move.finds_the_judge(earlier) and not move.finds_the_judge(tests)
    return replace(tests, judge=earlier.judge, judged=earlier.judged) if is_lost else tests


def _pooled(scores: Mapping[str, Scores], others: Mapping[str, Scores]) -> Scores:
    """Each anchor's mean for each model that `others` has scored too, so that like meets like."""
    pooled: Scores = {}
    for model, by_anchor in scores.items():
        for at in by_anchor.keys() & others[model].keys():
            pooled.setdefault(at, []).append(fmean(by_anchor[at]))
    return pooled


def read_inquiry(replays: Replays, inquiry: Inquiry, subject: Subject) -> tuple[Tests, list[Worse]]:
    """The tests that the finished runs allow, and for each model and the judge what got worse."""
    ended = [run for n in inquiry.runs if (run := replays.runs.all.get(n)) and run.finished_at is not None]
    cells = {run.number: replays.runs.cells(run) for run in ended}
    judged = subject.evaluator in replays.config.judges

    def among(positions: Collection[int] | None) -> tuple[Tests, list[Worse]]:
        return _read(
            inquiry, {n: scores_of(c, subject.evaluator, positions) for n, c in cells.items()}, judged
        )

    if subject.slice is None or not ended:
        return among(None)
    own = {at for at, item in replays.items(ended[0].version) if subject.slice in item.slices}
    tests, worse = among(own)
    if len(own) < FEWEST_ANCHORS and not served.is_blamed(tests):
        # Too few anchors can't clear a slice, but a change that shows in all of them holds there too.
        tests, worse = among(None)
        return replace(tests, enough=False), worse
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
    return [at for _, at in fallen[:WORST]]
