"""Excel workbooks."""

import io
import re
import warnings
from collections.abc import Collection, Iterator
from datetime import date, time, timedelta
from itertools import chain, islice
from typing import Any

from driftline.errors import DriftlineError, InputError
from driftline.sources.grid import HEADER_WITHIN, filled, find_header, named_rows
from driftline.sources.opening import Opened
from driftline.sources.rows import Row

_CONTROL = re.compile(r"_x(00[01][\dA-F])_")


def workbook_rows(file: Opened, wanted: Collection[str]) -> Iterator[Row]:
    """Every visible sheet that has a wanted column; failing that, the one with the widest header."""
    import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles, and they may quote a cell
    try:
        with file.path.open("rb") if file.path else io.BytesIO(file.stream.read()) as stream:
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            sheets = [_sheet(file.name, s, wanted) for s in book.worksheets if s.sheet_state == "visible"]
            chosen = [s for s in sheets if s[0]] or sorted(sheets, key=lambda sheet: -sheet[1])[:1]
            widest = max((width for _, width, _ in chosen), default=0)
            for _, width, rows in chosen:
                if 2 * width > widest:  # a sheet of notes may list the columns' names
                    yield from rows
    except (DriftlineError, MemoryError):
        raise
    except Exception:  # openpyxl lets through whatever its zip and XML parsers raise
        raise InputError(f"{file.name}: it is a damaged workbook, or a zip archive of another kind") from None


def _sheet(name: str, sheet: Any, wanted: Collection[str]) -> tuple[bool, int, Iterator[Row]]:
    sheet.reset_dimensions()  # some programs write wrong ones, which would hide rows
    rows = ([_text(cell) for cell in row] for row in sheet.iter_rows(values_only=True))
    first = list(islice(rows, HEADER_WITHIN)) or [[]]
    n, named = find_header(first, wanted)
    # Unlike in CSV, a cell to the right of the header can't mean that the others have shifted.
    header = first[n] + [""] * (max(map(len, first)) - len(first[n]))
    place = f"{name} sheet {sheet.parent.worksheets.index(sheet) + 1}"
    body = (
        (f"{place} row {number}", cells) for number, cells in enumerate(chain(first[n + 1 :], rows), n + 2)
    )
    return named, filled(header), named_rows(name, header, body)


def _text(value: object) -> str:
    if isinstance(value, str):
        return _CONTROL.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).lower()
