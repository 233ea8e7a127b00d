"""JSON Lines files, read in constant memory."""

import heapq
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

from driftline.errors import InputError
from driftline.traces import Record, Trace, decode
from driftline.traces.decode import TOO_LARGE
from driftline.traces.limits import MAX_RECORD_BYTES

STDIN = Path("-")


def total_bytes(paths: Sequence[Path]) -> int | None:
    """The files' size, or None when one is a pipe. Fails early for one that is missing."""
    for path in paths:
        if path != STDIN and (not path.exists() or path.is_dir()):
            raise InputError(f"{path}: {'is a folder' if path.is_dir() else 'no such file'}")
    return sum(path.stat().st_size for path in paths) if all(path.is_file() for path in paths) else None


def read_files(paths: Sequence[Path], advance: Callable[[int], None]) -> Iterator[Record]:
    """The files' records, merged by time. `advance` hears of the bytes read.

    Raises InputError at the end of a file that held no readable record.
    """
    timed = heapq.merge(*(_timed(read_file(path, advance)) for path in paths), key=lambda pair: pair[0])
    return (record for _, record in timed)


def read_file(path: Path, advance: Callable[[int], None]) -> Iterator[Record]:
    name = "standard input" if path == STDIN else str(path)
    readable, first_fault = False, "it is empty"
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            for record in _records(file, name, advance):
                if isinstance(record.item, Trace):
                    readable = True
                elif first_fault == "it is empty":
                    first_fault = f"{record.position} is {record.item.detail}"
                yield record
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    if not readable:
        raise InputError(f"{name}: no readable trace ({first_fault}); expected one JSON object a line")


def _records(file: BinaryIO, name: str, advance: Callable[[int], None]) -> Iterator[Record]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_BYTES + 2), b""), 1):
        advance(len(line))
        if len(line.rstrip(b"\r\n")) > MAX_RECORD_BYTES:
            while line and not line.endswith(b"\n"):
                advance(len(line := file.readline(2**20)))
            yield Record(TOO_LARGE, f"{name} line {number}")
        elif line := line.strip():
            yield from decode(line, f"{name} line {number}")


def _timed(records: Iterator[Record]) -> Iterator[tuple[float, Record]]:
    time = 0.0
    for record in records:
        if isinstance(record.item, Trace):
            time = record.item.time or time
        yield time, record
