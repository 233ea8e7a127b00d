"""`driftline set`"""

import os
import sys
from contextlib import AbstractContextManager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from driftline.cli import options
from driftline.errors import InputError

if TYPE_CHECKING:
    from driftline.cli.client import Client

command = typer.Typer(help="The private eval set: import, review, refresh and export.", no_args_is_help=True)


class Format(StrEnum):
    jsonl = "jsonl"
    json = "json"
    csv = "csv"
    xlsx = "xlsx"


Benchmark = Annotated[str, typer.Argument(metavar="BENCHMARK", help="The benchmark's name.")]
Number = Annotated[int | None, typer.Option("--version", min=1, help="A version.", show_default="the latest")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.")]
Form = Annotated[Format | None, typer.Option("--format", show_default="by the file's name")]


@command.command("import")
def import_items(
    benchmark: Benchmark,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON, JSON Lines, CSV or xlsx, or -.")],
    examples: Annotated[Path | None, typer.Option(help="The pool for few-shot prompts.")] = None,
    redact: Annotated[bool, typer.Option("--redact", help="Replace personal data, as in samples.")] = False,
    columns: options.Map = None,
    config: options.ConfigPath = None,
    data_dir: options.DataDir = options.DEFAULT_DATA_DIR,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Make a file's items the next version. A bad row is named, and nothing is changed."""
    from driftline.cli.terminal import print_json
    from driftline.evalsets.private.importing import Imported
    from driftline.evalsets.private.reading import read_items, to_upload
    from driftline.sources.columns import ColumnMap

    wishes = ColumnMap.parse(columns or ())
    items = read_items(file, wishes, str(file))
    body = to_upload(items, read_items(examples, wishes, str(examples)) if examples else ())
    with _connect(config, data_dir, url, create=True) as client:
        done = client.call(
            Imported, "POST", _path(benchmark, "sets"), content=body, params={"redact": redact}
        )
    _warn(done.warnings)
    if as_json:
        print_json(done)
    else:
        pool = f", and {done.examples} examples" if done.examples else ""
        state = "has" if done.created else "is unchanged, with"
        print(f"{benchmark} version {done.version} {state} {done.size} items{pool}; hash {done.hash[:12]}")


@command.command()
def export(
    benchmark: Benchmark,
    version: Number = None,
    output: Output = None,
    form: Form = None,
    examples: Annotated[bool, typer.Option("--examples", help="The few-shot pool instead.")] = False,
    config: options.ConfigPath = None,
    data_dir: options.DataDir = options.DEFAULT_DATA_DIR,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Print a version's items, one a line, or write them to a file."""
    query = {"format": _format(form, output, Format.jsonl).value, "examples": examples}
    with _connect(config, data_dir, url) as client:
        _write(client.raw("GET", _path(benchmark, f"sets/{version or 'latest'}"), params=query), output)


def _connect(
    config: Path | None, data_dir: Path, url: str | None, *, create: bool = False
) -> AbstractContextManager["Client"]:
    from driftline.cli.client import connect
    from driftline.config import load_config

    return connect(url, data_dir, load_config(config), create=create)


def _path(benchmark: str, rest: str) -> str:
    return f"/api/v1/benchmarks/{quote(benchmark, safe='')}/{rest}"


def _format(given: Format | None, output: Path | None, default: Format) -> Format:
    form = given or Format.__members__.get(output.suffix[1:].lower() if output else "", default)
    if form is Format.xlsx and output is None and sys.stdout.isatty():
        raise InputError("a workbook can't be shown in a terminal; name a file with --output")
    return form


def _write(content: bytes, output: Path | None) -> None:
    if output is None:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
        return
    try:
        with open(output, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"{output}: {error.strerror}") from None


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
