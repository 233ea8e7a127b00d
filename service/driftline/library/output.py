"""Writes a command's result to a file, or to standard output."""

import os
import sys
from collections.abc import Collection, Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from driftline.errors import InputError
from driftline.paths import is_content, typed_path

_MISLEADING = ("jsonl", "json", "csv", "tsv", "xlsx", "xls", "ods", "parquet", "gz", "zip")


def optional_path(value: object, name: str) -> Path | None:
    return None if value is None else as_path(value, name)


def as_path(value: Any, name: str) -> Path:
    if isinstance(value, str) and is_content(value):
        raise InputError(f"`{name}` is a path, not what the file holds")
    try:
        if b"\0" not in os.fsencode(path := typed_path(value)):
            return path
    except TypeError:
        raise InputError(f"`{name}` is a path, not a {type(value).__name__}") from None
    except UnicodeError:
        pass
    raise InputError(f"`{name}` has a character that no path can have")


def format_of(file: Path | None, formats: Collection[str], default: str, what: str) -> str:
    """By the file's ending. One that promises a format which `what` doesn't have is refused."""
    ending = file.suffix[1:].lower() if file else ""
    if ending in _MISLEADING and not (ending in formats or f"{ending}l" in formats):  # .json may be lines
        raise InputError(f"{what} can't be written as .{ending}; there are {', '.join(formats)}")
    return ending if ending in formats else default


def write_result(parts: Iterable[bytes], file: Path | None, mode: int = 0o600) -> None:
    """Unless `mode` says otherwise, only its owner can read a new file."""
    parts = iter(parts)
    parts = chain([next(parts, b"")], parts)  # a request that is refused must not empty the file
    if file is None:
        if not hasattr(sys.stdout, "buffer"):
            raise InputError("standard output takes only text here, as in a notebook; name a file")
        sys.stdout.flush()
        sys.stdout.buffer.writelines(parts)
        sys.stdout.buffer.flush()
        return
    try:
        with open(file, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as out:
            out.writelines(parts)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
