"""OTLP's binary encoding."""

import math
import threading
from collections.abc import Iterator
from functools import partial
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1 import common_pb2
from opentelemetry.proto.logs.v1 import logs_pb2
from opentelemetry.proto.resource.v1 import resource_pb2
from opentelemetry.proto.trace.v1 import trace_pb2

from driftline.errors import UnreadableError
from driftline.traces.otlp.memo import memo
from driftline.traces.otlp.signals import (
    ENTRY_KINDS,
    INVALID,
    MARKS,
    REMOTE_PARENT,
    Event,
    Signal,
    Span,
    Unmarked,
)

_ERROR = trace_pb2.Status.STATUS_CODE_ERROR
_SCRATCH_BYTES = 2**18
_MARKS = tuple(mark.encode() for mark in MARKS)


def _lenient_classes() -> list[Any]:
    """OTLP's own schema, with changes that keep one span from costing its batch.

    As proto2, a string that isn't UTF-8 is handed over as bytes instead of failing the parse. And the
    spans stay bytes, so that most are skipped unparsed. Logs travel in an envelope of the same layout.
    A span's attributes stay bytes too, so that those that every span repeats are parsed once.
    """
    pool = descriptor_pool.DescriptorPool()
    for module in (common_pb2, resource_pb2, trace_pb2, logs_pb2):
        file = descriptor_pb2.FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
        file.syntax = "proto2"
        for name, field in ((kind.name, field) for kind in file.message_type for field in kind.field):
            if field.name == "spans" or (name, field.name) == ("Span", "attributes"):
                field.type = field.TYPE_BYTES
                field.ClearField("type_name")
        pool.Add(file)
    kinds = (trace_pb2.TracesData, trace_pb2.Span, logs_pb2.LogRecord, common_pb2.KeyValue)
    names = (kind.DESCRIPTOR.full_name for kind in kinds)
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in names]


_Envelope, _Span, _LogRecord, _KeyValue = _lenient_classes()


class _Scratch(threading.local):
    """Messages to parse into, again and again. A new one for each value is slower, and has protobuf hand
    the process's free memory back to the system. They grow with each use, so they are replaced in time."""

    span: Any
    pair: Any
    _room = 0

    def make_room(self, size: int) -> None:
        self._room -= size
        if self._room <= 0:
            self.span, self.pair, self._room = _Span(), _KeyValue(), _SCRATCH_BYTES - size


_scratch = _Scratch()


def read_protobuf(payload: bytes) -> list[Signal]:
    """The spans or log records that may concern a model. Raises UnreadableError."""
    signals: list[Signal] = []
    for message in _messages(payload):
        try:
            groups = _Envelope.FromString(message).resource_spans
        except DecodeError:
            groups = None
        if not groups:
            raise UnreadableError(INVALID.reason, INVALID.detail)
        for group in groups[:]:
            resource = None
            for scoped in group.scope_spans[:]:
                scope = _text(scoped.scope.name)
                items, before = scoped.spans[:], len(signals)
                for item in filter(_is_marked, items):
                    resource = _attributes(group.resource.attributes) if resource is None else resource
                    signals.append(_signal(item, resource, scope))
                if len(signals) - before < len(items):
                    signals.append(Unmarked(partial(_unmarked, items, group, scope)))
    return signals


def _unmarked(items: list[bytes], group: Any, scope: str) -> list[Signal]:
    resource = _attributes(group.resource.attributes)
    return [_signal(item, resource, scope) for item in items if not _is_marked(item)]


def _messages(payload: bytes) -> Iterator[bytes]:
    """The Collector's file exporter puts each message's length before it."""
    if payload[:1] >= b"\x08":
        yield payload
        return
    at = 0
    while at < len(payload):
        end = at + 4 + int.from_bytes(payload[at : at + 4])
        yield payload[at + 4 : end]
        at = end


def _is_marked(item: bytes) -> bool:
    return item.find(_MARKS[0]) >= 0 or any(item.find(mark) >= 0 for mark in _MARKS[1:])


def _signal(item: bytes, resource: dict[str, Any], scope: str) -> Signal:
    _scratch.make_room(len(item))
    # A log record gives these two field numbers other wire types, so it can't be taken for a span.
    try:
        (span := _scratch.span).ParseFromString(item)
        if span.trace_id or span.start_time_unix_nano:
            return _span(span, resource, scope, len(item))
    except DecodeError:
        if item[:2] == b"\n\x10":
            return INVALID
    try:
        log = _LogRecord.FromString(item)
    except DecodeError:
        return INVALID
    return Event(
        _text(log.event_name),
        _attributes(log.attributes),
        _value(log.body),
        log.time_unix_nano or log.observed_time_unix_nano,
        log.trace_id[:16].hex(),
        log.span_id[:8].hex(),
        resource,
        len(item),
    )


def _span(span: Any, resource: dict[str, Any], scope: str, size: int) -> Span:
    status = span.status
    return Span(
        span.trace_id[:16].hex(),
        span.span_id[:8].hex(),
        span.parent_span_id[:8].hex(),
        _text(span.name),
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        dict(map(_decoded_pair, span.attributes[:])),
        span.dropped_attributes_count > 0,
        _text(status.message) if status.code == _ERROR else None,
        # A streamed answer may have an empty event for each chunk.
        [Event(_text(e.name), _attributes(e.attributes)) for e in span.events[:] if e.attributes],
        resource,
        scope,
        size,
        span.kind in ENTRY_KINDS or bool(span.flags & REMOTE_PARENT),
    )


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode(errors="replace")


def _attributes(pairs: Any) -> dict[str, Any]:
    return dict(map(_pair, pairs[:]))  # a slice is made in one call, which is quicker than iterating


def _pair(pair: Any) -> tuple[str, Any]:
    key, text = pair.key, pair.value.string_value
    return key if type(key) is str else _text(key), text if text and type(text) is str else _value(pair.value)


@memo
def _decoded_pair(encoded: bytes) -> tuple[str, Any]:
    (pair := _scratch.pair).ParseFromString(encoded)
    return _pair(pair)


def _value(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_value(item) for item in value.array_value.values[:]]
    if kind == "kvlist_value":
        return _attributes(value.kvlist_value.values)
    if kind is None or kind == "bytes_value":
        return None
    plain = getattr(value, kind)
    if isinstance(plain, bytes):
        return _text(plain)
    return None if kind == "double_value" and not math.isfinite(plain) else plain
