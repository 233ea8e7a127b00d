"""Traces that could be read, but not as a benchmark needs them, and what to do about it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from driftline.traces import Trace
from driftline.traces.envelopes import unknown_envelope
from driftline_evaluators import Part

_CUT = Part("truncated")


class _Kind(NamedTuple):
    """A flaw is told of once more than `share` of the traces have it."""

    share: float
    what: str
    fix: str


FLAWS = {
    "no_text": _Kind(
        0.5,
        "have no text, neither prompt nor answer, so only errors, cut-offs, tokens and latency are watched",
        "switch on the emitter's capture of content; docs/reference/traces.md has each one's setting",
    ),
    "no_answer": _Kind(
        0.5,
        "have a prompt and no answer, so little can be scored",
        "record the answers too; in a native trace that isn't in a file, the field must be called `output`",
    ),
    "envelope": _Kind(
        0.005,
        "have a prompt or an answer that looks like an unknown envelope, which is scored as if it were text",
        "see it with `driftline convert FILE`; send the text itself, or point --map output=COLUMN.KEY at it",
    ),
    "truncated": _Kind(
        0.5,
        "were cut by their emitter or lack their history, so they can't be replayed, or scored, in full",
        "raise the emitter's limit on length, and record the whole conversation with each call",
    ),
}


def flaw_of(trace: Trace) -> str | None:
    if trace.output is None and trace.textless:
        return "no_text"
    if unknown_envelope(trace):
        return "envelope"
    for message in trace.messages:
        if type(message.content) is tuple and _CUT in message.content:
            return "truncated"
    if trace.output_truncated:
        return "truncated"
    if trace.output is None and not (trace.tool_calls or trace.error or trace.steps or trace.incomplete):
        return "no_answer"
    return None


@dataclass(slots=True)
class Flaws:
    """Of a benchmark's `traces`: how many have each flaw, and how many lack each slice's attribute."""

    traces: int = 0
    found: Counter[str] = field(default_factory=Counter)
    unsliced: Counter[str] = field(default_factory=Counter)

    def add(self, flaws: Iterable[str | None], traces: Sequence[Trace], slices: Sequence[str]) -> None:
        self.traces += len(traces)
        self.found.update(filter(None, flaws))
        for name in slices:
            if lacking := [trace for trace in traces if trace.get(name) in (None, "")]:
                self.unsliced[name] += len(lacking)

    def absorb(self, other: "Flaws") -> None:
        self.traces += other.traces
        self.found.update(dict(other.found))  # a copy, since the status is read from another thread
        self.unsliced.update(dict(other.unsliced))

    def common(self) -> Iterator[tuple[str, str, str]]:
        """Each flaw that enough traces have: its name, what it means, and what to do."""
        for name, kind in FLAWS.items():
            if (count := self.found[name]) > kind.share * self.traces:
                yield name, f"{count:,} of {self.traces:,} traces {kind.what}", kind.fix

    def missing(self) -> Iterator[tuple[str, str]]:
        """For each slice's attribute that no trace has: what it means, and what to do."""
        for name, count in dict(self.unsliced).items():
            if count == self.traces:
                yield (
                    f"none of its {count:,} traces has the attribute {name!r}, so that slice is not watched",
                    "send it, or correct its name under `slices`; `driftline convert` shows the names",
                )


class RecentFlaws:
    """Those of the last one or two `periods` that had traces, so that a warning ends after its cause."""

    def __init__(self, period: float) -> None:
        self._period, self._until = period, 0.0
        self._earlier, self._latest = Flaws(), Flaws()

    def absorb(self, flaws: Flaws, now: float) -> None:
        if now >= self._until:
            self._earlier, self._latest, self._until = self._latest, Flaws(), now + self._period
        self._latest.absorb(flaws)

    def total(self) -> Flaws:
        total = Flaws()
        total.absorb(self._earlier)
        total.absorb(self._latest)
        return total
