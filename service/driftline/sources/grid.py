"""From rows of cells, as CSV and workbooks hold them, to rows by column name."""

import logging
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence

from driftline.sources.rows import Row, listing, plain
from driftline.traces import Rejection

log = logging.getLogger(__name__)

HEADER_WITHIN = 50
UNSAVED = "\x1f"
"""The cell of a formula without its value. It is white space, and so counts as empty."""
_TOTAL = re.compile(r"(?i)(?:(?:grand )?totals?|sum|итого):?")
_FIGURE = re.compile(r"[-\d.,\s]*")
_NULL = r"\N"  # as MySQL, PostgreSQL, Hive and ClickHouse write it
_TOO_WIDE = Rejection("invalid_row", "more cells than the header has; is a separator not in quotes?")


class Formatted(str):
    """The value of a cell that a workbook shows in a format of its own. A `Row` holds plain text only."""


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[int, bool]:
    """Which of the first rows is the header, and whether it names a wanted column.

    A title, or a line such as `Query: all`, is told from the header by being much narrower.
    """
    named = [n for n, cells in enumerate(rows) if any(plain(c[:100]) in wanted for c in cells)]
    widths = {n: filled(rows[n]) for n in named or range(len(rows))}
    widest = max(widths.values(), default=0)
    return next((n for n, width in widths.items() if 2 * width > widest), 0), bool(named)


def named_rows(
    name: str, header: Sequence[str], body: Iterable[tuple[str, Sequence[str] | Rejection]]
) -> Iterator[Row]:
    """`body` gives each row's position and cells."""
    columns = _columns(name, header)
    total: Row | None = None
    for position, cells in body:
        if not isinstance(cells, Rejection) and (cells == header or not filled(cells)):
            continue  # files that were joined repeat their header
        if total:
            yield total
            total = None
        if isinstance(cells, Rejection):
            yield Row(cells, position)
        elif filled(cells[len(columns) :]):
            yield Row(_TOO_WIDE, position)
        elif _is_total(cells):
            total = _row(columns, cells, position)
        else:
            yield _row(columns, cells, position)
    if total:
        log.warning("%s: left out, as a row of totals", total.position)


def _columns(name: str, header: Sequence[str]) -> list[str]:
    columns: dict[str | int, str] = {}
    for number, cell in enumerate(header, 1):
        column = unicodedata.normalize("NFC", cell.strip())
        if column in columns:
            log.warning(
                "%s: column %d repeats the name %s; the first keeps it", name, number, listing([column])
            )
            column = f"{column}_{number}"
        columns[column if column and column not in columns else number] = column
    return list(columns.values())


def _row(columns: Sequence[str], cells: Sequence[str], position: str) -> Row:
    data = dict.fromkeys(filter(None, columns), "")
    formatted: tuple[str, ...] = ()
    for number, (column, cell) in enumerate(zip(columns, cells, strict=False), 1):
        if type(cell) is Formatted:
            cell, formatted = str(cell), (*formatted, column)
        if column or cell.strip():
            data[column or f"column_{number}"] = "" if cell == _NULL else unicodedata.normalize("NFC", cell)
    unsaved = tuple(column for column, cell in data.items() if cell == UNSAVED) if UNSAVED in cells else ()
    data.update(dict.fromkeys(unsaved, ""))
    return Row(data, position, cells=True, unsaved=unsaved, formatted=formatted)


def _is_total(cells: Sequence[str]) -> bool:
    words = (cell.strip() for cell in cells if not _FIGURE.fullmatch(cell))
    return bool(_TOTAL.fullmatch(next(words, ""))) and not any(words)
