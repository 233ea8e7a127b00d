"""`driftline set`"""

import getpass
import sys
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from driftline.cli import options
from driftline.cli.target import Target, with_target
from driftline.errors import DriftlineError, InputError
from driftline.library.output import format_of, write_result

command = typer.Typer(help="The private eval set: import, review, refresh and export.", no_args_is_help=True)


class ExportFormat(StrEnum):
    jsonl = "jsonl"
    json = "json"
    csv = "csv"
    xlsx = "xlsx"
    inspect = "inspect"
    promptfoo = "promptfoo"


Number = Annotated[int | None, typer.Option("--version", min=1, help="A version.", show_default="the latest")]


@command.command("import")
@with_target
def import_items(
    target: Target,
    benchmark: options.Benchmark,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON, JSON Lines, CSV or xlsx, or -.")],
    examples: Annotated[Path | None, typer.Option(help="The pool for few-shot prompts.")] = None,
    redact: Annotated[bool, typer.Option("--redact", help="Replace personal data, as in samples.")] = False,
    columns: options.Map = None,
) -> None:
    """Make a file's items the next version. A bad row is named, and nothing is changed.

    Only `input` or `messages` is required. Columns may have their usual names (`question`, `prompt`, `text`;
    `expected`, `answer`, `target`, `label`). `output` is taken for a model's answer, not for the reference,
    and other columns become attributes. An item without an `id` gets one from its text. `user` and
    `conversation` are hashed, and let `forget` find the item.

    An import is stored, and sent to models, as it is written, since a stand-in would ruin a question about an
    address. Items that seem to hold personal data are pointed out: use `--redact` for a file made from raw
    traffic. MERA's items are never rewritten.

    To edit a set, export it, change it and import it. Unchanged items keep their reviewer, slices, age and
    place in the core, and a file that equals the latest version makes no new one. In another data
    folder an export doesn't say whose traces its items were, so `forget` finds them only by their own ids.
    """
    from driftline.cli.terminal import print_json
    from driftline.evalsets.private.importing import Imported
    from driftline.evalsets.private.reading import read_items, to_upload
    from driftline.sources.columns import ColumnMap

    wishes, warnings = ColumnMap.parse(columns or ()), list[str]()
    items = read_items(file, wishes, str(file), warnings)
    body = to_upload(items, read_items(examples, wishes, str(examples), warnings) if examples else ())
    with target.connect(create=True) as client:
        done = client.call(
            Imported, "POST", _path(benchmark, "sets"), content=body, params={"redact": redact}
        )
    done.warnings[:0] = warnings
    _warn(done.warnings)
    if target.as_json:
        print_json(done)
    else:
        pool = f", and {done.examples} examples" if done.examples else ""
        state = "has" if done.created else "is unchanged, with"
        print(f"{benchmark} version {done.version} {state} {done.size} items{pool}; hash {done.hash[:12]}")


@command.command()
@with_target
def export(
    target: Target,
    benchmark: options.Benchmark,
    version: Number = None,
    output: options.Output = None,
    form: Annotated[ExportFormat | None, typer.Option("--format", show_default="by the file's name")] = None,
    examples: Annotated[bool, typer.Option("--examples", help="The few-shot pool instead.")] = False,
) -> None:
    """Print a version's items, one a line, or write them to a file."""
    query: dict[str, object] = {"examples": examples}
    if form in (ExportFormat.inspect, ExportFormat.promptfoo):
        # Those tools go by a file's ending, and JSON is YAML too.
        ending = output.suffix.lower() if output else ""
        query |= {"format": form.value, "array": ending in (".json", ".yaml", ".yml")}
    else:
        kind = form.value if form else format_of(output, ("jsonl", "json", "csv", "xlsx"), "jsonl", "a set")
        if kind == "xlsx" and output is None and sys.stdout.isatty():
            raise InputError("a workbook can't be shown in a terminal; name a file with --output")
        query["format"] = kind
    with target.connect() as client:
        write_result(
            client.stream("GET", _path(benchmark, f"sets/{version or 'latest'}"), params=query), output
        )


@command.command("list")
@with_target
def list_versions(
    target: Target,
    benchmark: options.Benchmark,
    version: Annotated[int | None, typer.Option(min=1, help="Whose card.", show_default="the latest")] = None,
) -> None:
    """Show the versions, and one's card: sources, ages, coverage and what it can detect."""
    from driftline.cli.setreport import print_card, print_listing
    from driftline.cli.terminal import console
    from driftline.evalsets.private.cards import Card
    from driftline.evalsets.private.views import Listing

    if version:
        target.show(target.call(Card, "GET", _path(benchmark, f"sets/{version}/card")), print_card)
        return
    listing = target.call(Listing, "GET", _path(benchmark, "sets"))
    target.show(listing, print_listing)
    if listing.versions and not target.as_json:
        print_card(console(), listing.versions[-1])


@command.command()
@with_target
def diff(
    target: Target,
    benchmark: options.Benchmark,
    old: Annotated[int | None, typer.Argument(min=1, show_default="the one before NEW")] = None,
    new: Annotated[int | None, typer.Argument(min=1, show_default="the latest")] = None,
) -> None:
    """Show which items were added, retired or changed between two versions."""
    from driftline.cli.setreport import print_diff
    from driftline.evalsets.private.cards import Diff

    query = {"against": old} if old else {}
    found = target.call(Diff, "GET", _path(benchmark, f"sets/{new or 'latest'}/diff"), params=query)
    target.show(found, print_diff)


@command.command()
@with_target
def review(
    target: Target,
    benchmark: options.Benchmark,
    sheet: Annotated[
        Path | None, typer.Argument(metavar="[SHEET]", help="A filled-in sheet to import.")
    ] = None,
    output: options.Output = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Export only the first so many.")] = None,
    reviewer: Annotated[
        str | None, typer.Option(help="For rows that name nobody.", show_default="your login")
    ] = None,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Take the good rows, and name the bad.")
    ] = False,
) -> None:
    """Export the candidates as an xlsx or CSV sheet, or import the decisions in one.

    Fill in `decision` (`a` and `r` will do), and `reference`, `label` and `reviewer` where you want to. Rows
    may be sorted, deleted or left undecided, and columns added, but not renamed. A bad row is named, and then
    nothing is imported. Importing twice is harmless: a row is skipped, with a warning, if its item was
    decided otherwise since, is in a version, or has lost its text. A row that has its `reviewer` filled
    in can be corrected, and imported again.

    Prefer xlsx, where every cell is text; an `.ods` file must be saved as xlsx. In CSV, a cell that a
    spreadsheet would run or rewrite starts with an apostrophe, which the import takes off. Put one before a
    long number that you type, and save as CSV UTF-8.
    """
    from driftline.cli.terminal import print_json
    from driftline.evalsets.private.reviewsheet import SheetResult
    from driftline.sources.opening import opened

    if sheet is None:
        query: dict[str, object] = {"limit": limit} if limit else {}
        if not target.as_json:
            query["format"] = format_of(output, ("csv", "xlsx"), "csv", "a sheet")
        if output and output.is_file():
            raise InputError(f"{output} exists, and may hold decisions; to import it, leave out --output")
        with target.connect() as client:
            write_result(client.stream("GET", _path(benchmark, "review"), params=query), output)
        return
    if output or limit:
        raise InputError("--output and --limit are for exporting a sheet, not for importing one")
    with opened(sheet, None) as file:
        content, query = file.stream.read(), {"name": file.name, "reviewer": reviewer or _login()}
    query["skip_bad"] = skip_bad
    done = target.call(SheetResult, "POST", _path(benchmark, "review"), content=content, params=query)
    _warn([f"skipped {row}" for row in done.skipped] + done.warnings)
    if target.as_json:
        print_json(done)
    else:
        decided = f"{done.accepted} accepted, {done.rejected} rejected"
        print(f"{decided}, {done.labelled} labelled, {done.unchanged} unchanged")


@command.command()
@with_target
def refresh(
    target: Target,
    benchmark: options.Benchmark,
    wait: Annotated[bool, typer.Option(help="Wait for the models' runs on the new version.")] = True,
) -> None:
    """Make the next version from the verified items, run the models on it, and report.

    With nothing verified it changes nothing, and exits with 2.
    """
    from driftline.cli.comparing.follow import run_to_end
    from driftline.cli.setreport import print_report
    from driftline.evalsets.compare.results import Request
    from driftline.evalsets.private.reports import Report

    settings = target.settings.benchmark(benchmark)
    models = [model for model in (settings.served, *settings.controls) if model]
    with target.connect(runs={benchmark: models} if wait else None) as client:
        report = client.call(Report, "POST", _path(benchmark, "refresh"))
        if report.runs and wait:
            print(f"made version {report.version}; running {', '.join(report.runs)} on it", file=sys.stderr)
            # The refresh stands whatever becomes of the runs, and the report says what they wait for.
            with suppress(DriftlineError):
                run_to_end(client, [benchmark], Request(list(report.runs), [], report.version))
            report = client.call(Report, "GET", _path(benchmark, f"sets/{report.version}/report"))
    target.show(report, print_report)


@command.command()
@with_target
def report(target: Target, benchmark: options.Benchmark, version: Number = None) -> None:
    """Show a refresh's report: the change on the core, and fresh items against old ones."""
    from driftline.cli.setreport import print_report
    from driftline.evalsets.private.reports import Report

    found = target.call(Report, "GET", _path(benchmark, f"sets/{version or 'latest'}/report"))
    target.show(found, print_report)


def _login() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # a container's user may have no name
        return ""


def _path(benchmark: str, rest: str) -> str:
    from driftline.library.connection import path

    return path(benchmark, rest)


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
