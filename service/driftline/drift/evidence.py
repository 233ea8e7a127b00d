"""What is shown of the anchors: their state, and those that got worse, old answer beside new."""

from typing import Literal

from msgspec import Struct

from driftline.clock import iso
from driftline.config import SERVED
from driftline.drift.diagnosis import Worse
from driftline.drift.incident import Incident
from driftline.drift.keeper import AnchorState
from driftline.evalsets import Cell, Runs, Versions
from driftline.traces.values import as_text

AnchorStatus = Literal["off", "collecting", "running", "ready"]


class AnchorsView(Struct, frozen=True):
    """`changes` is the last pass's mean less the stored answers', by model and evaluator.

    `due_at` is when the served model's next answers are, or were, due, in seconds since the epoch.
    """

    version: int
    size: int
    frozen_time: str
    answered: dict[str, float | None]
    renewing: bool
    passes: int
    due_at: float
    changes: dict[str, dict[str, float]]
    problem: str | None


class Reply(Struct, frozen=True):
    answer: str
    score: float
    reason: str


class Example(Struct, frozen=True):
    """One anchor. Where the judge changed, the two answers are the same one, judged twice."""

    anchor: str
    model: str
    question: str
    reference: str | None
    old: Reply
    new: Reply


def anchors_view(state: AnchorState | None, runs: Runs) -> tuple[AnchorStatus, AnchorsView | None]:
    if state is None or state.off:
        return "off", None
    if (anchors := state.current) is None:
        return "collecting", None
    stalled, baselines = runs.stalled, anchors.baselines
    problem = next((f"wait for {stalled[run]}" for run in sorted(state.runs() & stalled.keys())), None)
    if SERVED in baselines and (baselines[SERVED].answered == 0 or state.pass_failed):
        problem = "get no answers from the served model"
    view = AnchorsView(
        anchors.version.number,
        anchors.version.size,
        iso(anchors.version.created_at),
        {model: baseline.answered for model, baseline in baselines.items()},
        state.accepted or state.coming is not None,
        state.pass_count,
        state.due_at,
        {model: dict(changes) for model, changes in state.pass_changes.items()},
        problem,
    )
    running = any(b.answered is None and b.run not in stalled for b in baselines.values())
    return "running" if running or not anchors.usable() else "ready", view


def examples_of(
    incident: Incident, versions: Versions, runs: Runs, most: int | None, length: int | None
) -> list[Example]:
    """For the first cause that holds and has any. Texts are cut at `length`."""
    held = [f for f in incident.diagnosis.conclusion.findings if f.holds and f.cause != "traffic"]
    worse = {entry.model: entry for entry in incident.diagnosis.worse}
    for finding in held:
        entry = worse.get("" if finding.cause == "judge" else finding.model or "")
        if entry and (examples := _examples(entry, incident.evaluator, versions, runs, length)):
            return examples[:most]
    return []


def _examples(
    worse: Worse, evaluator: str, versions: Versions, runs: Runs, length: int | None
) -> list[Example]:
    old, new = runs.all.get(worse.old), runs.all.get(worse.new)
    if old is None or new is None:
        return []

    def cut(text: str) -> str:
        return text if length is None or len(text) <= length else f"{text[: length - 1]}…"

    def replies(cells: list[Cell]) -> dict[int, list[Reply]]:
        found: dict[int, list[Reply]] = {}
        for cell in cells:
            if cell.answer and (score := cell.scores.get(evaluator)) and score.value is not None:
                calls = " ".join(f"{call.name}({as_text(call.arguments)})" for call in cell.answer.tool_calls)
                text = " ".join(filter(None, (cell.answer.text, calls)))
                found.setdefault(cell.position, []).append(Reply(cut(text), score.value, cut(score.reason)))
        return found

    items = versions.items(old.version, worse.positions)
    before, after = (replies(runs.cells(run, worse.positions)) for run in (old, new))
    return [
        Example(
            item.id,
            worse.model or SERVED,
            cut(item.messages[-1].text),
            item.reference and cut(item.reference),
            max(before[at], key=_score),
            min(after[at], key=_score),
        )
        for at in worse.positions
        if at in before and at in after and (item := items[at]).messages
    ]


def _score(reply: Reply) -> float:
    return reply.score
