"""The status, for a person."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from driftline.config import SERVED
from driftline.drift import WARM_AT, Reply
from driftline.drift.condition import State
from driftline.drift.sharpness import TOO_FEW
from driftline.drift.status import Status
from driftline.drift.views import BenchmarkView, IncidentView, ScoreView
from driftline.reports import words
from driftline.reports.tables import Table
from driftline.reports.terminal import indented, print_table, sparkline

_STYLES = {"page": "bold red", "ticket": "yellow", "none": "dim"}


def print_status(out: Console, status: Status) -> None:
    counts = status.traces
    extras = {
        "rejected": counts.rejected,
        "duplicates": counts.duplicates,
        "matched no benchmark": counts.unmatched,
    }
    parts = [
        f"{words.count(counts.read, 'trace')} read",
        *(f"{n:,} {what}" for what, n in extras.items() if n),
    ]
    if counts.read or counts.rejected:
        out.print(", ".join(parts) + (f"; {status.pending:,} jobs pending" if status.pending else ""))
    if (said := status.feedback) and said.received:
        fates = {
            "found their trace": said.matched,
            "found none so far": said.waiting,
            "expired": said.expired,
        }
        out.print(
            f"feedback: {said.received:,} received" + "".join(f", {n:,} {w}" for w, n in fates.items() if n)
        )
    actions = {concern.text: concern.action for concern in status.concerns}
    for problem in status.problems:
        out.print(f"problem: {problem}", style="red")
        if action := actions.get(problem):
            out.print(indented(Text(action)))
    if status.catching_up:
        out.print("Reading the topic's backlog: incidents are recorded, and nothing alerts yet.")
    if not status.benchmarks:
        out.print("No benchmark has a sample yet.")
    for name in status.benchmarks:
        print_benchmark(out, name, status)


def print_benchmark(out: Console, name: str, status: Status) -> None:
    view, condition = status.benchmarks[name], status.conditions.get(name)
    summary = f"; {_state(condition.state)}" if condition else ""  # an older service gives none
    out.print(
        Text.assemble(
            "\n", (name, "bold"), f": {words.count(view.sampled, 'sample')}{_anchors(view)}{summary}"
        )
    )
    for concern in condition.concerns if condition else ():
        if concern.text not in status.problems and concern not in status.concerns:
            out.print(f"warning: {words.printable(concern.text)}. {concern.action}", style="yellow")
    states: Sequence[State] = condition.series if condition else ["unsure"] * len(view.scores)
    # A model's silent failures stand on its first row, since they come from all of its evaluators.
    silent = {s.model: f"{s.window.mean:.1%}" for s in view.silent_failures if s.window.mean is not None}
    extra = ["silent"] if silent else []
    rows = [
        [
            score.evaluator,
            score.model,
            words.decimal(score.window.mean, 3),
            "" if score.window.mean is None else f"{score.window.lower:.2f}-{score.window.upper:.2f}",
            f"{score.scored:,}",
            *(silent.pop(score.model, "") for _ in extra),
            sparkline(out, score.trend),
            _series_state(score, state, view),
        ]
        for score, state in zip(view.scores, states, strict=True)
    ]
    header = ["evaluator", "model", "window", "95%", "scored", *extra, "trend", "state"]
    print_table(out, Table("", header, rows, range(4, 5 + len(extra))), narrow=True)
    for score in view.scores:
        if score.feedback_share is not None:
            out.print(f"{score.evaluator}: {score.feedback_share:.1%} of traces have feedback", style="dim")
        for note in _notes(score):
            out.print(f"{score.evaluator} ({score.model}): {note}", style="dim")
    if advice := view.advice():
        out.print(f"To find a fall sooner: {' '.join(advice)}", style="dim")
    for first, *others in view.related():
        out.print(incident_line(first))
        for line in first.diff:
            out.print(indented(Text(words.printable(line), {"-": "red", "+": "green"}.get(line[0], "dim"))))
        if first.state == "open":
            _print_evidence(out, first)
        for incident in others:
            out.print(indented(incident_line(incident, brief=True)))
    if not view.incidents:
        out.print("No incidents.", style="green" if condition and condition.state == "healthy" else None)


def incident_line(incident: IncidentView, *, brief: bool = False) -> Text:
    style = _STYLES[incident.severity] if incident.state == "open" else "dim"
    rank = f"part of {incident.part_of}" if incident.part_of else incident.severity
    head = f"{incident.id} {rank} ({', '.join(incident.causes) or 'diagnosing'}), {incident.state}:"
    return Text.assemble((head, style), " ", incident.headline if brief else incident.summary)


def _print_evidence(out: Console, incident: IncidentView) -> None:
    for line in incident.details:
        out.print(indented(Text(line, "dim")))
    if rows := [[_line(each.question), _reply(each.old), _reply(each.new)] for each in incident.worse]:
        print_table(out, Table("", ["anchor", "old answer", "new answer"], rows))


def _reply(reply: Reply) -> Text:
    return Text.assemble(_line(reply.answer), (f" ({reply.score:g})", "dim"))


def _line(text: str) -> str:
    return " ".join(words.printable(text).split())


def _anchors(view: BenchmarkView) -> str:
    if view.anchor_set is None:
        return "" if view.anchors == "off" else f", anchors {view.anchors}"
    return f", {view.anchor_set.size:,} anchors {view.anchors}"


def _state(state: State) -> str:
    return {
        "healthy": "ok",
        "unsure": "no drift seen",
        "failing": "calls failing",
        "jumped": "failures jumped",
    }.get(state, state.replace("_", " "))


def _series_state(score: ScoreView, state: State, view: BenchmarkView) -> Text:
    if own := view.open_incidents(score):
        return Text("drift " + " ".join(dict.fromkeys(i.part_of or i.id for i in own)), "red")
    if score.window.mean is None:
        return Text("no scores", "yellow")
    if state == "warming_up":
        return Text(f"warming up {score.history / WARM_AT:.0%}", "dim")
    return Text(_state(state), {"healthy": "green", "unsure": "dim"}.get(state, "yellow"))


def _notes(score: ScoreView) -> list[str]:
    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{n:,} {reason}" for reason, n in counts.items())

    notes = [f"unscored: {listed(score.unscored_reasons)}"] if score.unscored else []
    notes += [
        f"{each.field} {each.canary} beside {each.stable or 'none'}: {words.points(each.difference)} points "
        f"({words.points_range(each.lower, each.upper)}) in {each.pairs:,} pairs"
        for each in score.canaries
    ]
    if 2 * sum(score.skipped.values()) > score.scored:
        notes.append(f"most scores fed no detector: {listed(score.skipped)}")
    finds = score.sharpness.summary if score.sharpness else TOO_FEW
    if score.model == SERVED and finds != TOO_FEW and not score.warming_up:
        notes.append(f"can find {finds}")
    return notes
