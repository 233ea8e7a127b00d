"""`driftline compare`"""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from driftline.cli.target import Target, with_target
from driftline.errors import InputError


def _file(help: str) -> Any:
    return typer.Option(metavar="FILE", help=help, rich_help_panel="Files")


@with_target
def command(
    target: Target,
    benchmarks: Annotated[
        list[str], typer.Argument(metavar="BENCHMARK...", help="Several give a composite.")
    ],
    models: Annotated[
        list[str] | None,
        typer.Option("--model", "-m", metavar="NAME", help="An entry of models. May be repeated."),
    ] = None,
    runs: Annotated[
        list[int] | None, typer.Option("--run", metavar="N", help="A stored run, put first. May be repeated.")
    ] = None,
    version: Annotated[int | None, typer.Option(min=1, help="Of the set.", show_default="the latest")] = None,
    evaluator: Annotated[str | None, typer.Option(help="Gives the score.", show_default="the first")] = None,
    weights: Annotated[
        list[str] | None,
        typer.Option("--weight", metavar="BENCHMARK=N", help="In the composite; 1 unless given."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the cost and a prompt; call nothing.")
    ] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Ask again, although answers are stored.")] = False,
    allow_mismatch: Annotated[
        bool, typer.Option("--allow-mismatch", help="Compare runs of different protocols or set versions.")
    ] = False,
    gate: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit 1 if a model is worse than the first.")
    ] = False,
    listing: Annotated[bool, typer.Option("--list", help="Only list the stored runs.")] = False,
    stop: Annotated[
        int | None, typer.Option(metavar="N", help="Only stop this run, and keep its answers.")
    ] = None,
    leaderboard: Annotated[Path | None, _file("Public scores to hold the order against.")] = None,
    html: Annotated[Path | None, _file("Write the report, with plots.")] = None,
    markdown: Annotated[Path | None, _file("Write the report as Markdown; - prints it.")] = None,
    junit: Annotated[Path | None, _file("Write the gate's result as JUnit XML.")] = None,
    answers: Annotated[Path | None, _file("Write every prompt, answer and score as JSON Lines.")] = None,
    submission: Annotated[Path | None, _file("Write MERA's submission, a zip.")] = None,
    task: Annotated[
        str | None,
        typer.Option(help="The submission's task.", show_default="the benchmark", rich_help_panel="Files"),
    ] = None,
) -> None:
    """Run models on an eval set under its protocol, and say how they differ.

    With a service running, the service makes the calls, under its own config. The forecast comes first: it
    counts four bytes as a token, and an answer as `max_tokens` or 300 tokens, whichever is less. It includes
    the judges; the report's cost is the model's alone.

    Each answer is stored as it comes. The same command takes up the newest run of that model, version and
    protocol, and makes only the calls that are missing or failed; a change of evaluators scores the stored
    answers again. A finished run is used as it is, so give `--fresh` when the model behind a name may have
    changed. When an endpoint has been away or over its budget for 30 seconds, the command finishes the others
    and exits with 2; a service keeps trying.

    Runs of different protocols or items are refused before any call. `--allow-mismatch` pairs them on the
    items that they share.

    A leaderboard is a table with the columns `model` and `score`, or a JSON object of scores, where higher is
    better. A model is found by its name in the config, its `model` or its reported name, with or without
    `vendor/`. The report lists each pair that it orders the other way.

    The HTML report loads nothing and holds no item's text. `--answers` holds them all: keep it as private as
    the set.
    """
    from driftline.cli.comparing import flow, follow, show
    from driftline.cli.terminal import console, print_json
    from driftline.evalsets.compare.leaderboard import read_scores
    from driftline.evalsets.compare.results import Request
    from driftline.library.connection import path

    settings, as_json, names = target.settings, target.as_json, list(dict.fromkeys(benchmarks))
    if listing or stop is not None:
        with target.connect() as client:
            if stop is not None:
                client.raw("POST", path(names[0], f"runs/{stop}/stop"))
            stored = {name: follow.stored_runs(client, name) for name in names}
        if as_json:
            print_json([run for found in stored.values() for run in found])
        for name, found in () if as_json else stored.items():
            show.print_runs(console(), name, found)
        return

    request = Request(models or [], runs or [], version, fresh, evaluator, allow_mismatch)
    printed = [file for file in (html, markdown, answers, submission, junit) if file == Path("-")]
    if not request.models and (dry_run or not request.runs):
        raise InputError(f"name a model with --model (known: {', '.join(settings.models) or 'none'})")
    if len(names) > 1 and (request.runs or version):
        raise InputError("--run and --version are for one benchmark")
    if gate and len(request.models) + len(request.runs) < 2:
        raise InputError("--fail-on-regression needs a baseline: name it first, with --model or --run")
    if junit and not gate:
        raise InputError("--junit writes the result of --fail-on-regression; add that")
    if len(printed) + as_json > 1:
        raise InputError("only one result can go to standard output; give the others a file's name")
    files, shares = (
        flow.Files(html, markdown, answers, submission, task, junit),
        flow.parse_weights(weights or [], names),
    )
    files.check(names, request)
    public = read_scores(leaderboard) if leaderboard else None

    with (
        files.reporting_failure(names, gate),
        target.connect(runs=None if dry_run else dict.fromkeys(names, request.models)) as client,
    ):
        plans = flow.make_plans(client, settings, names, request) if request.models else []
        if submission and not all(plan.from_mera for plan in plans):
            raise InputError(f"--submission needs MERA's items, and {names[0]} has others")
        if dry_run:
            if as_json:
                print_json(plans if len(plans) > 1 else plans[0])
            for plan in () if as_json else plans:
                show.print_dry_run(console(), plan)
            return
        report = flow.assemble(flow.compare(client, plans, names, request), shares, public, settings)
        shown = flow.for_people(report, gate)
        if as_json:
            print_json(report if report.composite else report.benchmarks[0])
        elif not printed:
            show.print_report(console(), shown)
        files.write(client, shown)
    flow.require_scores(report)
    regressions = [f"{c.benchmark}: {text}" for c in report.benchmarks for text in c.regressions]
    if gate and regressions:
        print(*(f"regression in {text}" for text in regressions), sep="\n", file=sys.stderr)
        raise typer.Exit(1)
    if gate:
        flow.require_decision(report)
