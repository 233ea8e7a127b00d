"""Forecasts, runs and reports in the terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from driftline.evalsets.compare.report import words
from driftline.evalsets.compare.report.layout import Table, chapters
from driftline.evalsets.compare.results import Plan, Report, RunView


def print_report(out: Console, report: Report) -> None:
    for n, chapter in enumerate(chapters(report)):
        out.print(Text.assemble("\n" * bool(n), (chapter.title, "bold"), f": {chapter.subtitle}"))
        for alert in chapter.alerts:
            out.print(words.printable(alert), style="yellow")
        for table in chapter.tables:
            _print_table(out, table)


def print_forecast(out: Console, plan: Plan) -> None:
    out.print(
        f"{plan.benchmark}: set version {plan.set_version}, {plan.items:,} items, protocol {plan.protocol}"
    )
    for model in plan.models:
        work = f"{model.calls:,} calls" + (
            f" and {model.judge_calls:,} to judges" if model.judge_calls else ""
        )
        if model.calls or model.judge_calls:
            work += f", about {model.input_tokens:,} tokens in and {model.output_tokens:,} out" * bool(
                model.calls
            )
            work += (
                ", cost unknown" if model.cost is None else f", estimated cost {words.dollars(model.cost)}"
            )
        out.print(
            f"  {model.model}: {work}" + (f" ({model.answered:,} answered already)" if model.answered else "")
        )
        if model.note:
            out.print(f"    {words.printable(model.note)}", style="dim")
    for warning in plan.warnings:
        out.print(f"warning: {warning}", style="yellow")


def print_dry_run(out: Console, plan: Plan) -> None:
    print_forecast(out, plan)
    _print_table(out, Table("Protocol", ["setting", "value"], words.settings(plan.settings)))
    out.print("\nThe first prompt", style="bold")
    for message in plan.first_prompt:
        out.print(f"[{words.printable(message.role)}]", style="dim")
        out.print("\n".join(map(words.printable, message.text.split("\n"))), soft_wrap=True)


def print_runs(out: Console, benchmark: str, runs: Sequence[RunView]) -> None:
    if not runs:
        out.print(f"{benchmark} has no run yet.")
        return
    rows = [
        [
            str(run.run),
            run.model,
            str(run.set_version),
            run.protocol,
            words.moment(run.started_at),
            # Whether anything works on it just now, the store alone can't say.
            f"{run.left:,} of {run.size:,} left" if run.state == "running" else run.state,
            run.reason or run.purpose,
        ]
        for run in runs
    ]
    _print_table(out, Table(benchmark, ["run", "model", "set", "protocol", "begun", "state", "why"], rows))


def _print_table(out: Console, table: Table) -> None:
    out.print(f"\n{table.title}", style="bold")
    grid = Grid(box=None, pad_edge=False, header_style="dim")
    for n, name in enumerate(table.header):
        grid.add_column(Text(name), justify="right" if n in table.figures else "left", overflow="fold")
    for row in table.rows:
        grid.add_row(*(Text(words.printable(cell)) for cell in row))
    out.print(Padding(grid, (0, 0, 0, 2), expand=False))
    for note in table.notes:
        out.print(Padding(Text(words.printable(note), "dim"), (0, 0, 0, 2), expand=False))
