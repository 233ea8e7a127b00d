"""Recognises the spans that two instrumentations write for one call."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Generic, TypeVar

from msgspec import Struct

from driftline.traces.call import Call
from driftline.traces.otlp.signals import Span
from driftline.traces.values import service_of

V = TypeVar("V")
_ALIKE = 16


class Recent(Generic[V]):
    """A mapping that keeps between `size` and twice `size` of its newest keys."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._new: dict[Hashable, V] = {}
        self._old: dict[Hashable, V] = {}

    def get(self, key: Hashable) -> V | None:
        return self._new.get(key) or self._old.get(key)

    def put(self, key: Hashable, value: V) -> None:
        if len(self._new) >= self._size:
            self._old, self._new = self._new, {}
        self._new[key] = value


class _Seen(Struct, gc=False):
    """`first` is the id that the call counts under. `scopes` are the instrumentations that told of it."""

    id: str
    first: str
    start: int
    end: int
    scopes: tuple[str, ...]
    has_child: bool = False


class Twins:
    """Two spans are one call when one is the other's parent.

    Instrumentations that don't see each other write no such link. Then the spans are one call when one
    lies within the other in time, and they share the response's id or the last message and the answer.
    """

    def __init__(self, size: int) -> None:
        self._spans: Recent[_Seen] = Recent(size)
        self._children: Recent[_Seen] = Recent(size)
        self._alike: Recent[tuple[_Seen, ...]] = Recent(2 * size)

    def first(self, span: Span, call: Call, span_id: str) -> str:
        """The id of the first span seen of this call, which is `span_id` unless it has a twin."""
        if again := self._spans.get(span_id):
            return again.first
        seen = _Seen(span_id, span_id, span.start, span.end, (span.scope,))
        twin = self._children.get(span_id)
        if span.parent_id:
            parent_id = f"{span.trace_id}-{span.parent_id}"
            self._children.put(parent_id, seen)
            # A wrapper that came first stands for one of the calls inside it, not for all of them.
            if (parent := self._spans.get(parent_id)) and not parent.has_child and parent.first == parent_id:
                twin, parent.has_child = twin or parent, True
        for mark in marks_of(call):
            alike = self._alike.get(mark) or ()
            for other in alike:
                if not twin and span.scope not in other.scopes and _nested(seen, other):
                    twin = other
            self._alike.put(mark, (*alike[-_ALIKE:], seen))
        if twin:
            seen.first = twin.first
            seen.scopes = twin.scopes = (*twin.scopes, span.scope)
        self._spans.put(span_id, seen)
        return seen.first


def marks_of(call: Call) -> list[int]:
    """What two accounts of one call would share."""
    marks = [hash(call.response_id)] if call.response_id else []
    if call.messages and call.messages[-1].content:
        marks.append(hash((call.messages[-1].content, call.output or "", len(call.tool_calls))))
    return marks


def counts_of(call: Call) -> tuple[int, ...]:
    """What they would share if one had no text."""
    counts = call.input_tokens, call.output_tokens
    return (hash((service_of(call.attributes), call.requested_model, *counts)),) if all(counts) else ()


def textless_copies(calls: Sequence[tuple[Span, Call]]) -> Iterator[tuple[Span, Call, Call]]:
    """Among one payload's calls, each that only its counts tie to one with text around it, and that one."""
    textless = [(span, call) for span, call in calls if not call.has_text]
    with_text: dict[tuple[int, ...], list[tuple[Span, Call]]] = {}
    for span, call in calls if textless else ():
        if call.has_text and (counts := counts_of(call)):
            with_text.setdefault(counts, []).append((span, call))
    for span, call in textless if with_text else ():
        alike = with_text.get(counts_of(call), [])
        for at, (outer, whole) in enumerate(alike):
            if outer.scope != span.scope and outer.start <= span.start and span.end <= outer.end:
                del alike[at]
                if span.parent_id != outer.span_id and set(marks_of(call)).isdisjoint(marks_of(whole)):
                    yield span, call, whole
                break


def _nested(a: _Seen, b: _Seen) -> bool:
    if (a.start, a.end) == (b.start, b.end):
        return a.id.partition("-")[0] == b.id.partition("-")[0]
    return a.start <= b.start <= b.end <= a.end or b.start <= a.start <= a.end <= b.end
