"""Turns the rows of a table of feedback into native feedback."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from driftline.errors import InputError
from driftline.sources.cells import read_number
from driftline.sources.columns import FEEDBACK_COLUMNS, ColumnMap
from driftline.sources.mapping import Mapper
from driftline.sources.rows import Row, listing, plain

_BOOLS = {"true": True, "false": False}


class VoteMapper(Mapper):
    """One `--map` serves all the files of a command, so a column that this file lacks is another's."""

    def __init__(self, name: str, wishes: ColumnMap, ahead: Callable[[], Iterable[Row]]) -> None:
        super().__init__(name, wishes, ahead)
        self._found = lru_cache(maxsize=256)(self._find)

    def feedback(self, row: Row) -> dict[str, Any] | None:
        """None for a row that is not feedback."""
        if not isinstance(data := row.data, dict):
            return None
        fields, has_input = self._found(tuple(data))
        if not fields or (has_input and data[fields["feedback_for"][0]] in (None, "")):
            return None
        if row.cells and not {"value", "label", "reference"} & fields.keys():
            raise InputError(
                f"{self._name}: no column holds the feedback's value; name one with --map value=COLUMN "
                f"(it has: {listing(data)})"
            )
        native = {name: data[column] for name, (column,) in fields.items()}
        if isinstance(time := native.get("time"), str):
            native["time"] = self._read("time", time, row)
        if row.cells:
            for name in native.keys() - {"time", "reference"}:
                native[name] = native[name].strip()
            if "reference" in native:
                native["reference"] = self._read("reference", native["reference"], row)
            value = native.get("value", "")
            number = read_number(value, whole=False)
            native["value"] = _BOOLS.get(value.lower(), value if number is None else number)
        return native

    def _fields(self, data: dict[str, Any]) -> dict[str, tuple[str, ...]]:
        return self._found(tuple(data))[0]

    def _find(self, columns: tuple[str, ...]) -> tuple[dict[str, tuple[str, ...]], bool]:
        spelled, wishes = {plain(column): column for column in reversed(columns)}, self._wishes
        has_input = not spelled.keys().isdisjoint(map(plain, wishes.trace_inputs()))
        fields: dict[str, tuple[str, ...]] = {}
        for name, usual in FEEDBACK_COLUMNS.items():
            # The traces' own file may well have the column that the feedback's ids are in.
            wish = "" if has_input and name == "feedback_for" else wishes.wish(name)
            column = next((spelled[plain(n)] for n in (wish, *usual) if n and plain(n) in spelled), None)
            if column is not None and (column,) not in fields.values():
                fields[name] = (column,)
        return fields if "feedback_for" in fields else {}, has_input
