"""Cards, reports and calibrations, for a person."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from driftline.clock import iso
from driftline.evalsets.private.calibrating import Calibration
from driftline.evalsets.private.cards import Card, Diff
from driftline.evalsets.private.reports import Change, Report
from driftline.evalsets.private.views import Listing
from driftline.stats.intervals import Estimate


def print_listing(out: Console, listing: Listing) -> None:
    summary = listing.summary
    due = f"; the next is due on {_day(summary.due_at)}" if summary.due_at else ""
    out.print(
        f"{summary.benchmark}: {summary.waiting} candidates wait, and {summary.verified} are verified; "
        f"a full refresh takes {summary.wanted}{due}"
    )
    if not listing.versions:
        out.print("There is no version yet. Begin with `driftline set review` or `driftline set import`.")
        return
    rows = (
        (c.version, _day(c.created_at), c.size, c.core, c.forgotten or "", c.hash[:12])
        for c in listing.versions
    )
    _table(out, ("version", "made", "items", "core", "forgotten", "hash"), rows)


def print_card(out: Console, card: Card) -> None:
    out.print(f"\nVersion {card.version}", style="bold")
    facts = [("sources", ", ".join(f"{count} {source}" for source, count in card.sources.items()))]
    if ages := card.ages:
        facts.append(("ages", f"{ages.newest:.0f} to {ages.oldest:.0f} days, median {ages.median:.0f}"))
    if card.detectable:
        core = f", {100 * card.detectable_on_core:.0f} on the core" if card.detectable_on_core else ""
        facts.append(("can detect", f"a difference of {100 * card.detectable:.0f} points{core}"))
    if card.without_reference:
        facts.append(("no reference", f"{card.without_reference} items"))
    seen = [f"{s.name} ({s.model} at {s.base_url}) on {_day(s.at)}" for s in card.seen_by]
    _table(out, (), [*facts, ("seen by", "\n".join(seen) or "no endpoint")])
    if card.coverage:
        out.print()
        rows = (
            (c.slice, c.items, f"{c.share:.0%}", "-" if c.traffic is None else f"{c.traffic:.0%}")
            for c in card.coverage
        )
        _table(out, ("slice", "items", "of the set", "of traffic"), rows)
    _remarks(out, "warning", card.warnings)


def print_diff(out: Console, diff: Diff) -> None:
    gaps = f", {diff.forgotten} forgotten" if diff.forgotten else ""
    out.print(
        f"Version {diff.old} to {diff.new}: {len(diff.added)} added, {len(diff.retired)} retired, "
        f"{len(diff.changed)} changed, {diff.kept} kept{gaps}"
    )
    lines = [f"+ {id}" for id in diff.added] + [f"- {id}" for id in diff.retired]
    for line in lines + [f"~ {id}: {', '.join(fields)}" for id, fields in diff.changed.items()]:
        out.print(line)


def print_report(out: Console, report: Report) -> None:
    out.print(
        f"{report.benchmark} version {report.version} has {report.size} items, {report.core} in the core: "
        f"{report.added} added, {report.retired} retired; hash {report.hash[:12]}"
    )
    if report.scores:
        headers = ("model", "evaluator", "score", "change on the core", "fresh", "old", "fresh less old")
        rows = (
            (
                s.model,
                s.evaluator,
                _range(s.score),
                _change(s.core),
                _mean(s.fresh),
                _mean(s.old),
                _change(s.gap),
            )
            for s in report.scores
        )
        _table(out, headers, rows)
    notes = list(report.notes)
    if report.added < report.wanted:
        notes.append(f"a full refresh would have added {report.wanted}")
    if report.left:
        notes.append(f"{report.left} verified items wait for the next refresh")
    if report.state == "running":
        notes.append("runs are unfinished, and the service works them off; see `driftline set report`")
    _remarks(out, "note", notes)
    _remarks(out, "warning", report.warnings)


def print_calibration(out: Console, result: Calibration) -> None:
    out.print(f"{result.benchmark}: {result.evaluator} against {result.labels} labels from the random share")
    figures = [
        ("agreement", f"{result.agreement:.1%}"),
        (
            "Cohen's kappa",
            "undefined: every verdict is the same" if result.kappa is None else f"{result.kappa:.2f}",
        ),
        ("its own score", _range(result.judge)),
        ("corrected score", _range(result.corrected)),
    ]
    _table(out, (), figures)
    out.print()
    c = result.confusion
    rows = [("people pass", c.both_pass, c.false_fail), ("people fail", c.false_pass, c.both_fail)]
    _table(out, ("", "judge passes", "judge fails"), rows)
    left_out = {"were not picked at random": result.not_random, "have no stored score": result.unscored}
    _remarks(
        out, "note", [f"{n} labelled answers {why}, and are left out" for why, n in left_out.items() if n]
    )
    _remarks(out, "warning", result.warnings)


def _table(out: Console, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*headers, box=None, pad_edge=False, header_style="dim", show_header=bool(headers))
    for row in rows:
        table.add_row(*(Text(str(cell), overflow="fold") for cell in row))
    out.print(Padding(table, (0, 0, 0, 2), expand=False))


def _remarks(out: Console, kind: str, remarks: Iterable[str]) -> None:
    for remark in remarks:
        out.print(f"{kind}: {remark}", style="yellow" if kind == "warning" else None)


def _day(seconds: float) -> str:
    return iso(seconds)[:10]


def _mean(estimate: Estimate) -> str:
    return "-" if estimate.mean is None else f"{estimate.mean:.3f}"


def _range(estimate: Estimate) -> str:
    return (
        "-" if estimate.mean is None else f"{estimate.mean:.3f} ({estimate.lower:.2f}-{estimate.upper:.2f})"
    )


def _change(change: Change | None) -> str:
    return f"{change.difference:+.3f} ({change.lower:+.2f} to {change.upper:+.2f})" if change else "-"
