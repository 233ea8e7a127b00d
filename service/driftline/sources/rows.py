"""A row of a table, and what the readers of all formats share."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct

_PLAIN_NAME = re.compile(r"(?!.*\d{3})(?:[\w.:()/-]+ ?){1,4}+")

Shortcut = Callable[[bytes], Any]
"""Gives a line of JSON Lines its row's data at once, or None."""


class Row(Struct, frozen=True):
    """`data` is a dict by column, or a Rejection. From JSON it may be any other value too.

    With `cells`, the row is from CSV or a workbook: every value is text, and an empty cell is "". So is
    a formula that was saved without its value; `unsaved` names their columns. `formatted` are those in which
    a workbook shows a number in another way than it is read: as a date, a percentage or an amount.
    """

    data: Any
    position: str
    cells: bool = False
    unsaved: tuple[str, ...] = ()
    formatted: tuple[str, ...] = ()


def plain(column: str) -> str:
    """What the spellings of a column's name share: `Input Tokens`, `inputTokens` and `input_tokens`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", column)).casefold()


def listing(columns: Iterable[str]) -> str:
    """Column names for a message. A file with no header has users' text here, so odd ones are left out."""
    names = [name if len(name) <= 32 and _PLAIN_NAME.fullmatch(name) else "…" for name in columns if name]
    return ", ".join(names[:40]) + (", …" if len(names) > 40 else "")
