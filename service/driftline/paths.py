"""Paths as a program gives them."""

from contextlib import suppress
from os import PathLike
from pathlib import Path


def is_content(given: str) -> bool:
    """Whether a file's text stands where its path belongs. An error must not quote that."""
    with suppress(OSError, ValueError):  # too long for a name
        if Path(given).exists():
            return False
    return any(sign in given for sign in ("\n", '":', "':", ": {", ": ["))


def typed_path(given: str | PathLike[str]) -> Path:
    """A string may begin with `~/`, since no shell has seen it."""
    return Path(given).expanduser() if isinstance(given, str) and given.startswith("~/") else Path(given)
