"""From a Kafka record, a request body or a line of a file to the traces in it."""

from typing import Any

from driftline.errors import UnreadableError
from driftline.traces.join import Joiner
from driftline.traces.jsontext import parse_json
from driftline.traces.limits import MAX_RECORD_BYTES
from driftline.traces.native import from_native
from driftline.traces.trace import Record, Rejection, Trace

REASONS = (
    "empty",
    "invalid_encoding",
    "invalid_json",
    "invalid_messages",
    "no_input",
    "not_an_object",
    "too_deep",
    "too_large",
)
TOO_LARGE = Rejection("too_large", f"larger than {MAX_RECORD_BYTES >> 20} MiB")
_EMPTY = Rejection("empty", "empty")


def decode(
    payload: bytes, position: str, arrived: float | None = None, joiner: Joiner | None = None
) -> list[Record]:
    """Read one object, an array or JSON Lines. Never raises: a part that can't be read is a Rejection."""
    if len(payload) > MAX_RECORD_BYTES and not payload.lstrip().startswith(b"["):
        return _lines(payload, position, arrived) or [Record(TOO_LARGE, position)]
    try:
        value = parse_json(payload)
    except UnreadableError as error:
        rejection = Rejection(error.reason, str(error)) if payload.strip() else _EMPTY
        return _lines(payload, position, arrived) or [Record(rejection, position)]
    return decode_value(value, position, arrived, joiner)


def decode_value(
    value: Any, position: str, arrived: float | None = None, joiner: Joiner | None = None
) -> list[Record]:
    """The same for a JSON value that is parsed already."""
    if isinstance(value, list):
        return [Record(_trace(item), f"{position} item {n}", arrived) for n, item in enumerate(value, 1)]
    return [Record(_trace(value), position, arrived)]


def _trace(value: Any) -> Trace | Rejection:
    try:
        return from_native(value)
    except UnreadableError as error:
        return Rejection(error.reason, str(error))


def _lines(payload: bytes, position: str, arrived: float | None) -> list[Record]:
    """The payload as JSON Lines; nothing when no line is a trace, since it is then one broken record."""
    lines = payload.split(b"\n")
    if len(lines) < 2:
        return []
    records = [
        record
        for number, line in enumerate(lines, 1)
        if line.strip()
        for record in decode(line, f"{position} line {number}", arrived)
    ]
    return records if any(isinstance(record.item, Trace) for record in records) else []


def is_foreign(value: dict[str, Any]) -> bool:
    """Whether the object is in another tool's format, so that its keys are no columns to rename."""
    return "resourceSpans" in value or "resourceLogs" in value


def is_protobuf(head: bytes) -> bool:
    """Whether a payload that begins with these bytes (give 64 or more) is OTLP protobuf."""
    return head[:1] == b"\n" and any(byte < 9 or 13 < byte < 32 for byte in head[:64])
