"""Tables in JSON that list their columns' names apart from their rows, as databases and spreadsheets do."""

import re
from collections.abc import Iterator
from typing import Any

from driftline.privacy.keys import is_telling, looks_secret

HEADERS = frozenset({"columns", "column_names", "headers", "header", "fields"})
IN_TEXT = re.compile(rf'"(?:{"|".join(sorted(HEADERS))})"\s*:\s*\[|\[\s*\[\s*"')
"""JSON that holds such a table has this."""
_NAME = re.compile(r"[^\W\d][\w #.-]{0,30}")


def telling_cells(value: Any) -> Iterator[tuple[Any, str]]:
    """Each cell under a telling name, with that name, of the tables anywhere in `value`."""
    if isinstance(value, dict):
        for header in HEADERS.intersection(value):
            for rows in (rows for key, rows in value.items() if key != header):
                yield from _under(value[header], rows)
        value = list(value.values())
    elif isinstance(value, list | tuple) and value and _may_be_names(value[0]):
        # Rows of two are as often pairs of a name and a value, or of two words.
        cells = _under(value[0], value[1:])
        yield from (pair for pair in cells if len(value[0]) > 2 or _is_no_word(pair[0]))
    for item in value if isinstance(value, list | tuple) else ():
        if isinstance(item, dict | list | tuple):
            yield from telling_cells(item)


def _may_be_names(row: Any) -> bool:
    return isinstance(row, list | tuple) and all(
        isinstance(cell, str) and _NAME.fullmatch(cell) for cell in row
    )


def _is_no_word(cell: Any) -> bool:
    return looks_secret(text := str(cell)) or sum(map(str.isdigit, text)) >= 4


def _under(header: Any, rows: Any) -> Iterator[tuple[Any, str]]:
    if not (isinstance(header, list | tuple) and isinstance(rows, list | tuple)):
        return
    names = [column.get("name") if isinstance(column, dict) else column for column in header]
    telling = [(at, name) for at, name in enumerate(names) if isinstance(name, str) and is_telling(name)]
    for row in rows if telling else ():
        if isinstance(row, list | tuple) and len(row) == len(names):
            yield from ((row[at], name) for at, name in telling)
