"""Parquet, read by a DuckDB connection of its own that holds no data."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

from driftline.errors import InputError, UnreadableError
from driftline.sources.opening import Opened
from driftline.sources.rows import Row
from driftline.traces import Rejection
from driftline.traces.jsontext import parse_json

_SETTINGS = {
    "autoinstall_known_extensions": "false",
    "temp_directory": "",
    "threads": "1",
    "enable_external_file_cache": "false",
}
# As JSON, nested columns and times arrive just as they do from the other formats.
_ROWS = "SELECT to_json(parquet_row) FROM read_parquet(?, binary_as_string = true) parquet_row"


def parquet_rows(file: Opened, advance: Callable[[int], None] | None) -> Iterator[Row]:
    import duckdb

    try:
        with _seekable(file) as stream, duckdb.connect(config={**_SETTINGS}) as connection:
            # By descriptor, since DuckDB would take a * or [ in the file's name for a pattern.
            path = f"/dev/fd/{stream.fileno()}"
            step = (
                os.fstat(stream.fileno()).st_size // max(len(connection.read_parquet(path)), 1)
                if file.path
                else 0
            )
            result = connection.execute(_ROWS, [path])  # a relation would hold all of its rows
            for number, (text,) in enumerate(chain.from_iterable(iter(lambda: result.fetchmany(256), [])), 1):
                try:
                    data = _without_gaps(parse_json(text.encode()))
                except UnreadableError as error:
                    data = Rejection(error.reason, str(error))
                if advance:
                    advance(step)
                yield Row(data, f"{file.name} row {number}")
    except (duckdb.Error, UnicodeDecodeError):  # the message may quote a value
        raise InputError(f"{file.name}: the Parquet data is damaged, cut short or not text") from None


def _without_gaps(value: Any, in_list: bool = False) -> Any:
    """A list gives each object the keys of all, so a tool would seem to get the arguments of another.

    Outside lists a null stays, since in a reference it may be the right value.
    """
    if isinstance(value, dict):
        return {k: _without_gaps(v, in_list) for k, v in value.items() if v is not None or not in_list}
    return [_without_gaps(item, True) for item in value] if isinstance(value, list) else value


@contextmanager
def _seekable(file: Opened) -> Iterator[IO[bytes]]:
    """Parquet is read from its end, so a stream is copied: to memory where the system can, as it is raw."""
    if file.path:
        with file.path.open("rb") as stream:
            yield stream
        return
    in_memory = getattr(os, "memfd_create", None)
    with os.fdopen(in_memory("parquet"), "w+b") if in_memory else tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(file.stream, copy)
        copy.flush()
        yield copy
