"""Puts together the calls whose span and log records arrive apart, in bounded memory."""

import math
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from driftline.traces.call import Call
from driftline.traces.faults import attempt
from driftline.traces.feedback import evaluation_results
from driftline.traces.limits import MAX_WAITING_BYTES, REMEMBERED_CALLS, WAIT_FOR_ANSWER_S, WAIT_S
from driftline.traces.otlp.attributes import is_model_call
from driftline.traces.otlp.conventions import CHOICE, DETAILS, event_name, from_events, from_span
from driftline.traces.otlp.parents import Parents, expects_parents
from driftline.traces.otlp.signals import Event, Origin, Signal, Span
from driftline.traces.otlp.twins import Recent, Twins, textless_copies
from driftline.traces.requests.assembler import Assembler
from driftline.traces.requests.node import Part
from driftline.traces.requests.retrieved import SEARCHES, Retrieved
from driftline.traces.runs import Nesting, Run
from driftline.traces.trace import CALLS, Record, Rejection, Trace, Unit
from driftline.traces.values import as_text, as_time

NO_SPAN = Rejection("no_span", "a prompt's log records, with neither their span nor an answer")
NO_IDS = Rejection("no_span", "a message's log record, without the ids of its span")
_ENDINGS = (CHOICE, DETAILS, "gen_ai.content.completion")
# Python's objects are larger than what they were decoded from.
_BYTES_EACH, _BYTES_FACTOR = 1500, 2


class _Parts(Struct):
    position: str
    arrived: float | None
    since: float = 0.0
    call: Call | None = None
    events: dict[Hashable, Event] = {}
    origins: list[Origin] = []
    size: int = 0
    asked: bool = False
    answered: bool = False
    joined: bool = True
    awaited: tuple[str, str] | None = None
    """The trace's id and the parent's, while the parents that hold the call's metadata are still to come."""
    alone: Trace | None = None
    held: bool = False

    @property
    def whole(self) -> bool:
        call = self.call
        if call is None or self.awaited:
            return False
        return call.has_text or (self.asked and (self.answered or bool(call.error)))


class Joiner:
    """Not thread safe. A span that has its own text and metadata passes straight through.

    A source that can read again sets `origin` before each payload, and keeps `earliest()` uncommitted.
    `time` is when the call that was fed last took place, and `fed` counts payloads. `textless` counts the
    calls without any text, and `unjoined` those let go with a part missing: by `timeout` or for `memory`.

    `units` says what is wanted of spans and runs: their calls, their whole requests, or both. Another thread
    may set it. `requests` is fed only while they are wanted.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic, limit: int = MAX_WAITING_BYTES) -> None:
        self.units: Collection[Unit] = CALLS
        self.requests, self._retrieved = Assembler(clock), Retrieved()
        self.origin: Origin | None = None
        self.time = 0.0
        self.fed = self.size = self.textless = 0
        self.unjoined: Counter[str] = Counter()
        self._clock, self._limit = clock, limit
        # Each in the order in which its calls run out of time.
        self._ended: OrderedDict[str, _Parts] = OrderedDict()
        self._running: OrderedDict[str, _Parts] = OrderedDict()
        self._done: Recent[bool] = Recent(REMEMBERED_CALLS)
        self._twins = Twins(REMEMBERED_CALLS // 4)
        self._nesting, self._parents = Nesting(REMEMBERED_CALLS), Parents(REMEMBERED_CALLS // 10)
        self._awaiting: dict[str, dict[str, None]] = {}  # the keys of held calls, by their trace's id

    @property
    def waiting(self) -> int:
        """The calls and requests that have ended, and will be handed over within seconds."""
        return len(self._ended) + self.requests.ended

    @property
    def held_bytes(self) -> int:
        return self.size + self.requests.size

    def feed(self, signals: Iterable[Signal], position: str, arrived: float | None) -> list[Record]:
        """Take one payload's signals; return what is now whole, or no longer fits."""
        self.fed += 1
        signals = list(signals)
        records = [Record(result, position, arrived) for one in signals for result in evaluation_results(one)]
        units = self.units
        if "call" in units:
            records += self._join(signals, position, arrived)
        else:
            records += [Record(signal, position) for signal in signals if isinstance(signal, Rejection)]
        if "request" in units:
            records += self.requests.feed(signals, position, arrived, self.origin)
            self.time = self.requests.time or self.time
        return records

    def note(self, parts: Sequence[Part], position: str, arrived: float | None) -> list[Record]:
        """Take one record's runs, before `take` is given its calls. Returns as `feed` does."""
        for part in parts if "call" in self.units else ():
            if part.node.kind in SEARCHES:
                self._retrieved.note(part)
        if "request" not in self.units:
            return []
        self.fed += 1
        records = self.requests.feed(parts, position, arrived, self.origin)
        self.time = self.requests.time or self.time
        return records

    def _join(self, signals: Iterable[Signal], position: str, arrived: float | None) -> list[Record]:
        records: list[Record] = []
        spans: list[Span] = []
        touched: dict[str, _Parts] = {}
        repeats: dict[Hashable, int] = {}
        for signal in signals:
            if isinstance(signal, Span):
                if is_model_call(signal.attributes, signal.name):
                    spans.append(signal)
                elif self._parents.note(signal):
                    for key in list(self._awaiting.get(signal.trace_id, ())):
                        self._parts(key, touched, position, arrived)
                else:
                    self._retrieved.note_span(signal)
            elif isinstance(signal, Rejection):
                records.append(Record(signal, position))
            elif isinstance(signal, Event) and (name := event_name(signal)):
                self.time = as_time(signal.time) or self.time
                if signal.span_id.strip("0"):
                    self._add_event(signal, name, touched, repeats, position, arrived)
                else:
                    item = attempt(_trace_of, None, [signal]) if name == DETAILS else NO_IDS
                    records.append(Record(item, f"{position} item {len(records) + 1}", arrived))
        # Inner spans first: they are the nearest to what the model saw.
        spans.sort(key=_inner_first)
        calls = [(span, attempt(from_span, span)) for span in spans]
        copies = self._merge_copies(calls, touched) if len(calls) > 1 else ()
        for number, (span, call) in enumerate(calls, 1):
            if isinstance(call, Rejection) or not span.span_id.strip("0"):
                item = call if isinstance(call, Rejection) else call.trace()
                records.append(Record(item, f"{position} span {number}", arrived, unit="call"))
            elif (span.trace_id, span.span_id) not in copies:
                self._add_span(span, call, touched, records, position, arrived)
        for key, parts in touched.items():
            if parts.awaited and self._inherit(parts, *parts.awaited):
                parts.awaited = None
            if parts.whole:
                records.append(self._release(key, parts))
            else:
                self._hold(key, parts)
        while self.size > self._limit:
            records.append(self._give_up(next(iter(self._ended or self._running)), "memory"))
        return records

    def take(self, calls: Sequence[Trace | Run], position: str, arrived: float | None) -> list[Record]:
        """One record's calls, which have no other parts to wait for."""
        traces = [call for call in calls if isinstance(call, Trace)]
        records = [Record(trace, position, arrived) for trace in traces]
        if len(traces) < len(calls) and "call" in self.units:
            runs = self._nesting.distinct([call for call in calls if isinstance(call, Run)])
            given = (self._retrieved.given_to(run, *run.other_ids) for run in runs)
            records += [Record(run, position, arrived, unit="call") for run in given]
            traces += runs
        self.textless += sum(trace.textless for trace in traces)
        return records

    def expire(self, read_up_to: float = math.inf) -> list[Record]:
        """What has waited long enough. Input that arrived after `read_up_to` is still unread."""
        now, keys = self._clock(), []
        for held, wait in ((self._ended, WAIT_S), (self._running, WAIT_FOR_ANSWER_S)):
            for key, parts in takewhile(lambda item: item[1].since + wait <= now, held.items()):  # noqa: B023
                if (parts.arrived or 0) + wait <= read_up_to:
                    keys.append(key)
        return [self._give_up(key, "timeout") for key in keys] + self.requests.expire(read_up_to)

    def flush(self) -> list[Record]:
        """Everything that still waits, as it is."""
        return [
            self._give_up(key, "timeout") for key in [*self._ended, *self._running]
        ] + self.requests.flush()

    def earliest(self) -> dict[Hashable, int]:
        """For each partition, the first offset that has a part waiting here."""
        offsets = self.requests.offsets.earliest()
        for parts in (*self._ended.values(), *self._running.values()):
            for partition, offset in parts.origins:
                offsets[partition] = min(offset, offsets.get(partition, offset))
        return offsets

    def forget(self, partitions: Collection[Hashable]) -> None:
        """Drop the calls that came only from these partitions, which somebody else will read again."""
        self.requests.forget(partitions)
        for key, parts in (*self._ended.items(), *self._running.items()):
            if all(partition in partitions for partition, _ in parts.origins):
                self._take(key)

    def reset(self) -> None:
        """Forget every call, for a source that is about to read them again."""
        self.requests.reset()
        self._ended.clear()
        self._running.clear()
        self._awaiting.clear()
        self.size, self._nesting = 0, Nesting(REMEMBERED_CALLS)
        self._done, self._twins = Recent(REMEMBERED_CALLS), Twins(REMEMBERED_CALLS // 4)

    def spans_since(self, since: float) -> dict[str, Trace]:
        """The waiting spans of the calls that were last fed at or after `since`, by id."""
        recent = takewhile(lambda item: item[1].since >= since, reversed(self._ended.items()))
        return {key: parts.call.trace() for key, parts in recent if parts.call}

    def restore(self, key: str, span: Trace) -> None:
        """Let a span from before a restart wait again."""
        fields = {name: getattr(span, name) for name in Call.__struct_fields__ if hasattr(span, name)}
        fields.update(id=key, messages=[], finish=span.finish_reason)
        call = Call(**fields)
        self._hold(key, _Parts(f"span {key}", span.time, call=call, size=_BYTES_EACH))

    def _add_event(
        self,
        event: Event,
        name: str,
        touched: dict[str, _Parts],
        repeats: dict[Hashable, int],
        position: str,
        arrived: float | None,
    ) -> None:
        key = f"{event.trace_id}-{event.span_id}"
        if self._done.get(key):
            return
        parts = self._parts(key, touched, position, arrived)
        # A batch that is sent again adds nothing, while a message said twice in one batch stays twice.
        mark = (key, name, event.time, hash(as_text([event.body, event.attributes])))
        repeats[mark] = repeats.get(mark, 0) + 1
        if parts.events.setdefault((mark, repeats[mark]), event) is event:
            parts.size += _BYTES_EACH + _BYTES_FACTOR * event.size
        parts.answered |= name in _ENDINGS
        parts.asked |= name == DETAILS or name not in _ENDINGS

    def _merge_copies(
        self, calls: list[tuple[Span, Call | Rejection]], touched: dict[str, _Parts]
    ) -> set[tuple[str, str]]:
        """Returns the copies' ids. The span with the text keeps its own, which votes and `forget` go by."""
        merged = set()
        for span, copy, whole in textless_copies([(s, call) for s, call in calls if isinstance(call, Call)]):
            key = f"{span.trace_id}-{span.span_id}"
            if not (key in touched or key in self._ended or key in self._running):
                whole.fill(copy)
                self._done.put(key, True)
                merged.add((span.trace_id, span.span_id))
        return merged

    def _add_span(
        self,
        span: Span,
        call: Call,
        touched: dict[str, _Parts],
        records: list[Record],
        position: str,
        arrived: float | None,
    ) -> None:
        key = call.id = f"{span.trace_id}-{span.span_id}"
        self.time = call.time or self.time
        first, has_text = self._twins.first(span, call, key), call.has_text
        if first != key:
            self._done.put(key, True)
            own = touched.pop(key, None) or self._take(key)
            if first not in touched and first not in self._ended:
                return
            parts = self._parts(first, touched, position, arrived)
            if parts.call:
                parts.call.fill(call)
            if own and not parts.events:
                parts.events, parts.asked, parts.answered = own.events, own.asked, own.answered
                parts.origins += own.origins
                parts.size += own.size
        elif has_text or not self._done.get(key):
            if has_text and key in touched and not touched[key].joined:  # one id, used twice
                records.append(self._release(key, touched.pop(key)))
            parts = self._parts(key, touched, position, arrived)
            parts.size += 0 if parts.call else _BYTES_EACH + _BYTES_FACTOR * span.size
            parts.call, parts.joined, parts.alone = call, not has_text, None
            if expects_parents(span):
                parts.awaited = span.trace_id, span.parent_id
            elif self._parents.seen:
                self._inherit(parts, span.trace_id, span.parent_id)

    def _inherit(self, parts: _Parts, trace_id: str, parent_id: str) -> bool:
        attributes, complete = self._parents.of(trace_id, parent_id)
        if attributes and parts.call:
            copy = replace(parts.call, attributes=dict(parts.call.attributes))  # `trace()` changes its call
            if parts.alone is None and isinstance(alone := attempt(_trace_of, copy, []), Trace):
                parts.alone = alone
            parts.call.attributes = attributes | parts.call.attributes
        return complete

    def _parts(self, key: str, touched: dict[str, _Parts], position: str, arrived: float | None) -> _Parts:
        if key not in touched:
            parts = touched[key] = self._take(key) or _Parts(position, arrived)
            parts.arrived = arrived
            if self.origin and not (parts.origins and _covered(self.origin, parts.origins)):
                parts.origins.append(self.origin)
        return touched[key]

    def _hold(self, key: str, parts: _Parts) -> None:
        parts.since, parts.held = self._clock(), True
        (self._ended if parts.call or parts.answered else self._running)[key] = parts
        self.size += parts.size
        if parts.awaited:
            self._awaiting.setdefault(parts.awaited[0], {})[key] = None

    def _take(self, key: str) -> _Parts | None:
        parts = self._ended.pop(key, None) or self._running.pop(key, None)
        if parts:
            self.size -= parts.size
            if parts.awaited:
                keys = self._awaiting[parts.awaited[0]]
                del keys[key]
                if not keys:
                    del self._awaiting[parts.awaited[0]]
        return parts

    def _give_up(self, key: str, why: str) -> Record:
        parts = self._take(key)
        assert parts
        self.unjoined[why] += 1
        if parts.call or parts.answered:
            return self._release(key, parts)
        return Record(NO_SPAN, parts.position)

    def _release(self, key: str, parts: _Parts) -> Record:
        self._done.put(key, True)
        # A span with its own text is read alone, so that it is the same trace whenever its logs come.
        events = sorted(parts.events.values(), key=lambda e: e.time) if parts.joined else []
        item = attempt(_trace_of, parts.call or Call(id=key), events)
        if parts.joined and isinstance(item, Trace) and item.textless:
            self.textless += 1
        if self._retrieved.any and isinstance(item, Trace):
            item = self._retrieved.given_to(item, key.partition("-")[0])
        return Record(item, parts.position, parts.arrived, parts.joined, parts.held, parts.alone, unit="call")


def _covered(origin: Origin, origins: list[Origin]) -> bool:
    return any(partition == origin[0] and offset <= origin[1] for partition, offset in origins)


def _inner_first(span: Span) -> tuple[int, int]:
    return span.end, -span.start


def _trace_of(call: Call | None, events: list[Event]) -> Trace:
    call = call or Call()
    if events:
        call.fill(from_events(events))
    return call.trace()
