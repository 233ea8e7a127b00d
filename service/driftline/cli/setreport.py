"""Cards, reports and calibrations, for a person."""

from rich.console import Console

from driftline.evalsets.private.calibrating import Calibration
from driftline.evalsets.private.cards import Card, Diff
from driftline.evalsets.private.reports import Change, ModelScore, Report
from driftline.evalsets.private.views import Listing
from driftline.reports.tables import Table
from driftline.reports.terminal import print_remarks, print_table
from driftline.reports.words import day, decimal
from driftline.stats.intervals import Estimate


def print_listing(out: Console, listing: Listing) -> None:
    summary = listing.summary
    due = f"; the next is due on {day(summary.due_at)}" if summary.due_at else ""
    out.print(
        f"{summary.benchmark}: {summary.waiting} candidates wait, and {summary.verified} are verified; "
        f"a full refresh takes {summary.wanted}{due}"
    )
    if not listing.versions:
        out.print("There is no version yet. Begin with `driftline set review` or `driftline set import`.")
        return
    rows = [
        (c.version, day(c.created_at), c.size, c.core, c.forgotten or "", c.hash[:12])
        for c in listing.versions
    ]
    print_table(out, Table("", ("version", "made", "items", "core", "forgotten", "hash"), rows))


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
    seen = [f"{s.name} ({s.model} at {s.base_url}) on {day(s.at)}" for s in card.seen_by] or ["no endpoint"]
    facts += [("" if n else "seen by", endpoint) for n, endpoint in enumerate(seen)]
    print_table(out, Table("", ("", ""), facts))
    if card.coverage:
        out.print()
        rows = [
            (c.slice, c.items, f"{c.share:.0%}", None if c.traffic is None else f"{c.traffic:.0%}")
            for c in card.coverage
        ]
        print_table(out, Table("", ("slice", "items", "of the set", "of traffic"), rows))
    print_remarks(out, "warning", card.warnings)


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
        headers = (
            "model",
            "evaluator",
            "score",
            "change on the core",
            "fresh",
            "old",
            "fresh less old",
            "items",
        )
        print_table(out, Table("", headers, [_score_row(score) for score in report.scores]))
    notes = list(report.notes)
    if report.added < report.wanted:
        notes.append(f"a full refresh would have added {report.wanted}")
    if report.left:
        notes.append(f"{report.left} verified items wait for the next refresh")
    if report.state == "running":
        notes.append("runs are unfinished, and the service works them off; see `driftline set report`")
    for model, failed in (report.failures or {}).items():
        again = f"`driftline compare {report.benchmark} --version {report.version} -m {model}`"
        notes.append(f"{model}: {failed.advice()} {again} makes its failed calls again")
    print_remarks(out, "note", notes)
    print_remarks(out, "warning", report.warnings)


def print_calibration(out: Console, result: Calibration) -> None:
    source = f"users' feedback ({result.against})" if result.against else "the random share"
    out.print(f"{result.benchmark}: {result.evaluator} against {result.labels} labels from {source}")
    kappa = decimal(result.kappa, 2) or "undefined: every verdict is the same"
    figures = [
        ("agreement", f"{result.agreement:.1%}"),
        ("Cohen's kappa", kappa),
        ("its own score", _range(result.judge)),
        ("corrected score", _range(result.corrected)),
    ]
    print_table(out, Table("", ("", ""), figures))
    out.print()
    c = result.confusion
    rows = [("people pass", c.both_pass, c.false_fail), ("people fail", c.false_pass, c.both_fail)]
    print_table(out, Table("", ("", "judge passes", "judge fails"), rows))
    left_out = {"were not picked at random": result.not_random, "have no stored score": result.unscored}
    print_remarks(
        out, "note", [f"{n} labelled answers {why}, and are left out" for why, n in left_out.items() if n]
    )
    print_remarks(out, "warning", result.warnings)


def _score_row(s: ModelScore) -> list[str | None]:
    fresh, old = decimal(s.fresh.mean, 3), decimal(s.old.mean, 3)
    items = f"{s.score.n:,} ({s.fresh.n:,} fresh)"
    return [s.model, s.evaluator, _range(s.score), _change(s.core), fresh, old, _change(s.gap), items]


def _range(e: Estimate) -> str | None:
    return None if e.mean is None else f"{e.mean:.3f} ({e.lower:.2f}-{e.upper:.2f})"


def _change(change: Change | None) -> str | None:
    return f"{change.difference:+.3f} ({change.lower:+.2f} to {change.upper:+.2f})" if change else None
