"""Reads a record's value, which a Schema Registry's serializer may have framed.

The frame is a zero byte and the schema's id in four bytes. For protobuf, the path to the message's type
follows, as a count and that many indexes, each a zigzag varint. No registry is asked: JSON names its own
fields, and the one protobuf that Driftline reads is OTLP.
"""

from driftline.traces import Joiner, Record, Rejection, decode
from driftline.traces.decode import is_protobuf

_HEADER = 5
_DEEPEST = 16
_UNKNOWN = ("invalid_encoding", "invalid_json", "invalid_otlp", "not_an_object")


def decode_record(value: bytes | None, position: str, arrived: float, joiner: Joiner) -> list[Record]:
    """As `decode`, it never raises."""
    value = value or b""
    if len(value) <= _HEADER or value[0] or _is_length_prefixed(value):
        return decode(value, position, arrived, joiner)
    body = value[_HEADER:]
    if body.lstrip()[:1] in (b"{", b"["):
        return decode(body, position, arrived, joiner)
    message = _after_indexes(body)
    # Failing that, it may be no frame at all, but text in UTF-16.
    records = decode(message if is_protobuf(message) else value, position, arrived, joiner)
    if len(records) == 1 and isinstance(records[0].item, Rejection) and records[0].item.reason in _UNKNOWN:
        detail = (
            f"framed by a Schema Registry, with schema {int.from_bytes(value[1:_HEADER])}, and neither JSON "
            "nor OTLP; Avro and other protobuf messages can't be read, so write these traces as JSON"
        )
        return [Record(Rejection("unknown_schema", detail), position)]
    return records


def _is_length_prefixed(value: bytes) -> bool:
    """The Collector's files put four bytes of length before each message, and the first of them is 0 too."""
    end = 0
    while value[end + 4 : end + 5] == b"\n":
        end += 4 + int.from_bytes(value[end : end + 4])
    return end == len(value)


def _after_indexes(body: bytes) -> bytes:
    """A count of 0 stands for the schema's first message."""
    count, at = body[0] // 2, 1
    if body[0] % 2 or count > _DEEPEST:
        return b""
    while count and at < len(body):
        count -= body[at] < 0x80  # a varint's last byte
        at += 1
    return body[at:]
