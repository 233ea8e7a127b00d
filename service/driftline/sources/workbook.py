"""Excel workbooks."""

import io
import logging
import re
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from datetime import date, time, timedelta
from functools import cache
from itertools import chain, count, islice
from typing import Any

from driftline.errors import DriftlineError, InputError
from driftline.sources.grid import HEADER_WITHIN, UNSAVED, Formatted, filled, find_header, named_rows
from driftline.sources.opening import Opened
from driftline.sources.rows import Row

log = logging.getLogger(__name__)

_CONTROL = re.compile(r"_x(00[01][\dA-F])_")
_AS_IT_IS = ("General", "@", "0")

_Reading = Iterator[tuple[int, Any]]
"""A sheet's rows of cells, with their numbers."""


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
    rows = _texts(_cells(sheet), _with_formulas(place, sheet, formulas))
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


def _cells(sheet: Any) -> _Reading:
    sheet.reset_dimensions()  # some programs write wrong ones, which would hide rows
    yield from enumerate(sheet.iter_rows())


def _with_formulas(place: str, sheet: Any, formulas: Callable[[], Any]) -> _Reading:
    """From a formula that openpyxl can't parse, it goes on with the saved values."""
    from openpyxl.formula.tokenizer import TokenizerError
    from openpyxl.formula.translate import TranslatorError

    try:
        yield from _cells(formulas()[sheet.title])
    # The last two are for a stray bracket, and for a shared formula whose cell has no address.
    except (TokenizerError, TranslatorError, IndexError, TypeError):
        log.warning("%s: a formula can't be read, so later ones without a saved value pass for blanks", place)
        yield from _cells(sheet)


def _texts(saved: _Reading, written: _Reading) -> Iterator[list[str]]:
    """Programs that write formulas compute none, and among the saved values those look like styled blanks.

    Each reading is slow, so one goes on alone until a row leaves a doubt that only the other can settle.
    """
    from openpyxl.cell.read_only import ReadOnlyCell

    def is_blank(cell: Any) -> bool:
        return cell.value is None and cell.data_type == "n" and isinstance(cell, ReadOnlyCell)

    lead, other = saved, written
    for number in count():
        if (row := _row(lead, number)) is None:
            return
        if not any(map(is_blank if lead is saved else _is_formula, row)):
            yield [_read(cell) for cell in row]
            continue
        both = {lead: row, other: _row(other, number)}
        pairs = zip(both[saved], both[written], strict=True)
        yield [UNSAVED if is_blank(cell) and _is_formula(twin) else _read(cell) for cell, twin in pairs]
        lead, other = other, lead


def _row(reading: _Reading, number: int) -> Any:
    return next((cells for at, cells in reading if at == number), None)


def _is_formula(cell: Any) -> bool:
    return bool(cell.data_type == "f")


def _read(cell: Any) -> str:
    text = _text(cell.value)
    if text and cell.data_type in ("n", "d"):
        with suppress(IndexError):  # a style that the workbook doesn't have
            return text if cell.number_format in _AS_IT_IS else Formatted(text)
    return text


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
