"""Rows from JSON, JSON Lines, CSV, TSV, Parquet or xlsx, gzipped or not. The content says which."""

from collections.abc import Callable, Iterable, Iterator

from driftline.errors import InputError
from driftline.sources.delimited import delimited_rows
from driftline.sources.jsonrows import json_rows
from driftline.sources.opening import STDIN, Opened, Source, opened
from driftline.sources.parquet import parquet_rows
from driftline.sources.rows import Row, Shortcut, plain
from driftline.sources.workbook import workbook_rows

__all__ = ["STDIN", "Row", "Source", "plain", "read_rows", "rows_of"]


def read_rows(source: Source, wanted: Iterable[str] = (), *, name: str | None = None) -> Iterator[Row]:
    """Stream the rows of a path, of `STDIN` or of bytes. `name` stands for it in positions and errors.

    `wanted` are column names of which the header should hold at least one, in any spelling: they pick the
    header from under a title, the separator and the sheet. Rows keep the file's own spelling, so compare
    names through `plain`. A row that can't be read holds a Rejection; a file that can't raises InputError.
    """
    with opened(source, name) as file:
        yield from rows_of(file, wanted)


def rows_of(
    file: Opened,
    wanted: Iterable[str],
    advance: Callable[[int], None] | None = None,
    shortcut: Shortcut | None = None,
) -> Iterator[Row]:
    names = frozenset(map(plain, wanted)) - {""}
    match file.kind:
        case "parquet":
            return parquet_rows(file, advance)
        case "xlsx":
            return workbook_rows(file, names)
        case "text":
            return json_rows(file, names, shortcut) or delimited_rows(file, names)
        case "protobuf":
            raise InputError(f"{file.name}: it is protobuf, not a table")
