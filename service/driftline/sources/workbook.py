"""Excel workbooks."""

import io
import logging
import re
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from datetime import date, time, timedelta
from functools import cache
from itertools import chain, islice
from typing import Any

from driftline.errors import DriftlineError, InputError
from driftline.sources.grid import HEADER_WITHIN, UNSAVED, filled, find_header, named_rows
from driftline.sources.opening import Opened
from driftline.sources.rows import Row

log = logging.getLogger(__name__)

_CONTROL = re.compile(r"_x(00[01][\dA-F])_")


def workbook_rows(file: Opened, wanted: Collection[str]) -> Iterator[Row]:
    """Every visible sheet that has a wanted column; failing that, the one with the widest header."""
    import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles, and they may quote a cell
    try:
        with file.path.open("rb") if file.path else io.BytesIO(file.stream.read()) as stream:
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            formulas = cache(lambda: openpyxl.load_workbook(stream, read_only=True, keep_links=False))
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            sheets = [_sheet(file.name, sheet, formulas, wanted) for sheet in visible]
            chosen = [s for s in sheets if s[0]] or sorted(sheets, key=lambda sheet: -sheet[1])[:1]
            widest = max((width for _, width, _ in chosen), default=0)
            for _, width, rows in chosen:
                if 2 * width > widest:  # a sheet of notes may list the columns' names
                    yield from rows
    except (DriftlineError, MemoryError):
        raise
    except Exception:  # openpyxl lets through whatever its zip and XML parsers raise
        raise InputError(f"{file.name}: it is a damaged workbook, or a zip archive of another kind") from None


def _sheet(
    name: str, sheet: Any, formulas: Callable[[], Any], wanted: Collection[str]
) -> tuple[bool, int, Iterator[Row]]:
    place = f"{name} sheet {sheet.parent.worksheets.index(sheet) + 1}"
    rows = _texts(sheet, _cells(lambda: formulas()[sheet.title]))
    first = list(islice(rows, HEADER_WITHIN)) or [[]]
    n, named = find_header(first, wanted)
    # Unlike in CSV, a cell to the right of the header can't mean that the others have shifted.
    header = first[n] + [""] * (max(map(len, first)) - len(first[n]))
    body = _placed(place, enumerate(chain(first[n + 1 :], rows), n + 2))
    return named, filled(header), named_rows(name, header, body)


def _placed(place: str, rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[str, list[str]]]:
    warned = False
    for number, cells in rows:
        position = f"{place} row {number}"
        if not warned and (warned := UNSAVED in cells):
            log.warning("%s: a formula has no saved value; open the workbook in Excel and save it", position)
        yield position, cells


def _cells(opening: Callable[[], Any]) -> Iterator[tuple[int, Any]]:
    sheet = opening()
    sheet.reset_dimensions()  # some programs write wrong ones, which would hide rows
    yield from enumerate(sheet.iter_rows())


def _texts(sheet: Any, formulas: Iterator[tuple[int, Any]]) -> Iterator[list[str]]:
    """Programs that write formulas compute none. Only a second reading tells those from blank cells."""
    from openpyxl.cell.read_only import ReadOnlyCell

    for number, row in _cells(lambda: sheet):
        texts = [_text(cell.value) for cell in row]
        blank = [n for n, c in enumerate(row) if not texts[n] and isinstance(c, ReadOnlyCell)]
        if blank := [n for n in blank if row[n].data_type == "n"]:
            with suppress(Exception):  # a formula that openpyxl can't parse must not cost the values
                written = next(cells for at, cells in formulas if at == number)
                for n in blank:
                    texts[n] = UNSAVED if written[n].data_type == "f" else ""
        yield texts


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
