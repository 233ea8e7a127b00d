"""JSON Lines, arrays and indented documents, one value at a time."""

import re
from collections.abc import Collection, Iterator
from itertools import count, islice
from typing import IO, Any

from driftline.errors import InputError, UnreadableError
from driftline.sources.opening import Mender, Opened
from driftline.sources.rows import Row, Shortcut, plain
from driftline.traces import Rejection, is_foreign
from driftline.traces.jsontext import parse_json
from driftline.traces.limits import MAX_BODY_BYTES, MAX_RECORD_BYTES

TOO_LARGE = Rejection("too_large", f"larger than {MAX_RECORD_BYTES >> 20} MiB")

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_BETWEEN = re.compile(r"(?:[\s,\ufeff]++|(?://|```)[^\n]*+(?:\n|\Z))*+")
_TO_BRACKET = re.compile(rf'(?:[^"\[\]{{}}]++|{_STRING})*+', re.DOTALL)
_SCALAR = re.compile(rf'{_STRING}|[^"\[\]{{,\n]++', re.DOTALL)
_OBJECT_LINE = re.compile(r'^\{\s*"[^"\n]+"\s*:.*\},?\s*$', re.MULTILINE)  # CSV would double the quotes
_LINES_GO_ON = re.compile(r'\A\[{9}|^\{".*\}[ \r]*+(?:\n(?!\s*[\]},])|\Z)', re.MULTILINE)
_ARRAY = re.compile(r'\[\s*(?:[\[\]{"]|//|\Z|[-\d.]+\s*,|null)')


def json_rows(
    file: Opened, wanted: Collection[str], shortcut: Shortcut | None = None
) -> Iterator[Row] | None:
    """The file's values, with a top-level array taken apart. None when the file isn't JSON."""
    head = file.head.decode(file.encoding, "replace")
    newline = "\r" if "\r" in head and "\n" not in head else "\n"
    head = head.replace(newline, "\n")
    head = head[_end(_BETWEEN, head, 0) :]
    document = _ARRAY.match(head) or (re.match(r"\{.*\n\s*[\"}]", head) and not _OBJECT_LINE.match(head))
    if document and not _LINES_GO_ON.search(head):
        return _unwrapped(_Documents(file).rows(), wanted)
    # The first lines may be broken, as `tail -c` leaves them.
    if (
        document
        or head.startswith("{")
        or (_OBJECT_LINE.search(head) and plain(head.partition("\n")[0]) not in wanted)
    ):
        return _unwrapped(_lines(file, file.text(newline), newline, shortcut), wanted)
    return None


def _unwrapped(rows: Iterator[Row], wanted: Collection[str]) -> Iterator[Row]:
    """A file that is one object may be a whole table."""
    first = list(islice(rows, 2))
    data = first[0].data if len(first) == 1 else None
    if isinstance(data, dict) and not is_foreign(data) and (table := _table_in(data, wanted)):
        first = [Row(item, f"{first[0].position} row {n}") for n, item in enumerate(table, 1)]
    yield from first
    yield from rows


def _table_in(data: dict[str, Any], wanted: Collection[str]) -> list[Any] | None:
    """Rows under one key, as APIs give them, or a list or an index for each column, as data frames do."""
    if not any(plain(key) in wanted for key in data):
        lists = [v for v in data.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        fitting = [rows for rows in lists if any(plain(key) in wanted for key in rows[0])]
        return fitting[0] if len(fitting) == 1 else None
    columns = [
        list(v.values()) if isinstance(v, dict) and all(map(str.isdigit, v)) else v for v in data.values()
    ]
    if not all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        return None
    rows = [dict(zip(data, cells, strict=True)) for cells in zip(*columns, strict=True)]
    texts = rows and any(isinstance(cell, str) for key, cell in rows[0].items() if plain(key) in wanted)
    indexed = rows and all(isinstance(column, dict) for column in data.values())
    return rows if indexed or (texts and len(data) > 1) else None


def _end(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def _row(
    text: str, position: str, mend: Mender, limit: int = MAX_RECORD_BYTES, shortcut: Shortcut | None = None
) -> Row:
    try:
        try:
            payload = text.encode()
        except UnicodeEncodeError:
            payload = mend(text).encode()
        if len(payload) > limit:
            return Row(TOO_LARGE, position)
        return Row((shortcut and shortcut(payload)) or parse_json(payload), position)
    except UnreadableError as error:
        return Row(Rejection(error.reason, str(error)), position)


def _lines(file: Opened, text: IO[str], newline: str, shortcut: Shortcut | None) -> Iterator[Row]:
    mend = Mender(file.name)
    for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD_BYTES + 3), ""), 1):
        position = f"{file.name} line {number}"
        if len(line) > MAX_RECORD_BYTES + 2:
            while line and not line.endswith(newline):
                line = text.readline(2**20)
            yield Row(TOO_LARGE, position)
        elif (line := line.strip(" \t\r\n,\ufeff\x1e")) and not line.startswith(("//", "```")):
            row = _row(line, position, mend, shortcut=shortcut)
            if isinstance(row.data, list) and row.data:
                yield from (Row(item, f"{position} item {n}") for n, item in enumerate(row.data, 1))
            else:
                yield row


class _Documents:
    """Finds where each value ends by counting brackets, so that a broken one costs only itself."""

    def __init__(self, file: Opened) -> None:
        self._name, self._source = file.name, file.text()
        self._text, self._at = "", 0

    def rows(self) -> Iterator[Row]:
        mend, numbers, in_array = Mender(self._name), count(1), False
        while first := self._next():
            if first == "]" or (first == "[" and not in_array):
                in_array = first == "["
                self._at += 1
                continue
            position = f"{self._name} item {next(numbers)}"
            size = self._nested(position) if first in "[{" else self._scalar(position)
            self._at += size
            limit = MAX_RECORD_BYTES if in_array else MAX_BODY_BYTES
            yield _row(self._text[self._at - size : self._at], position, mend, limit)
        if in_array:
            yield Row(Rejection("invalid_json", "the array is cut short"), f"{self._name} at its end")

    def _next(self) -> str:
        """Move to the next character that means something, and return it."""
        while (end := _end(_BETWEEN, self._text, self._at)) + 3 > len(self._text) and self._more(self._name):
            pass
        self._at = end
        return self._text[end : end + 1]

    def _scalar(self, position: str) -> int:
        while not self._at < (end := _end(_SCALAR, self._text, self._at)) < len(self._text):
            if not self._more(position):
                return len(self._text) - self._at
        return end - self._at

    def _nested(self, position: str) -> int:
        depth = size = 0
        while True:
            end = _end(_TO_BRACKET, self._text, self._at + size)
            size, found = end - self._at, self._text[end : end + 1]
            if found in ("", '"'):
                if not self._more(position):
                    return len(self._text) - self._at
                continue
            size += 1
            depth += 1 if found in "[{" else -1
            if not depth:
                return size

    def _more(self, position: str) -> bool:
        held = len(self._text) - self._at
        if held > MAX_BODY_BYTES:
            raise InputError(
                f"{position}: one JSON value runs past {MAX_BODY_BYTES >> 20} MiB, or lacks a closing "
                "quote or bracket; write the records as an array or as JSON Lines"
            )
        if chunk := self._source.read(max(2**16, held // 2)):
            self._text, self._at = self._text[self._at :] + chunk, 0
        return bool(chunk)
