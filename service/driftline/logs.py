"""Logging: one JSON object a line for the service, plain lines for a person."""

import json
import logging
import sys
import threading
import traceback
from datetime import UTC, datetime


def describe(error: BaseException) -> str:
    """An exception's type and stack, without its message, which may quote a trace."""
    frames = traceback.extract_tb(error.__traceback__)
    stack = " < ".join(f"{frame.filename}:{frame.lineno}" for frame in reversed(frames))
    return f"{type(error).__name__} at {stack}"


class _Formatter(logging.Formatter):
    def __init__(self, structured: bool) -> None:
        super().__init__()
        self._structured = structured

    def format(self, record: logging.LogRecord) -> str:
        level, message = record.levelname.lower(), record.getMessage().strip()
        if not record.name.startswith("driftline"):
            message = message.partition("\n")[0]  # asyncio goes on to quote the exception
        if record.exc_info and record.exc_info[1]:
            message += f" ({describe(record.exc_info[1])})"
        if not self._structured:
            return f"{level}: {message}"
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        return json.dumps({"time": time, "level": level, "logger": record.name, "message": message})


class _StderrHandler(logging.Handler):
    """Looks `sys.stderr` up for each line, since a progress bar swaps it."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(self.format(record) + "\n")


def _uncaught(error: BaseException | None) -> None:
    logging.getLogger("driftline").error("an error that nothing handled", exc_info=error)


def configure(*, structured: bool, level: int = logging.WARNING) -> None:
    handler = _StderrHandler()
    handler.setFormatter(_Formatter(structured))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("driftline").setLevel(level)
    # Python's own reports of these are not JSON, and quote the exception.
    logging.captureWarnings(True)
    threading.excepthook = lambda failure: _uncaught(failure.exc_value)
    sys.unraisablehook = lambda failure: _uncaught(failure.exc_value)
    # These two repeat themselves many times a second, and may quote what they read. Driftline reports
    # their failures in its own words.
    for name in ("kafka", "presidio-analyzer"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
