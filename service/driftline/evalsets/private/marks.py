"""Remembers who has been forgotten, without remembering who they were."""

import re
from collections.abc import Iterable, Sequence
from itertools import product

import msgspec
from msgspec.structs import replace

from driftline.evalsets.items import Item, Origin
from driftline.privacy import Hasher
from driftline.store import Store, forgetting
from driftline.traces import Sample, Trace
from driftline_evaluators import Score

_HASHED = re.compile(r'"([0-9a-f]{32})"')


class Marks:
    """Ids are as the store holds them. Call inside a transaction, so that no forgetting comes between."""

    def __init__(self, store: Store, hasher: Hasher) -> None:
        self._store, self._hasher = store, hasher
        self._marks = forgetting.marks_of(store)

    def of_id(self, kind: str, stored: str) -> str:
        return self._hasher.mark(kind, stored)

    def of_owners(self, origin: Origin | None, attributes: object) -> set[str]:
        """Some emitters name the user or the conversation only among the attributes, hashed there too."""
        origin = origin or Origin("")
        ids = [("trace", origin.trace_id), ("user", origin.user), ("conversation", origin.conversation)]
        ids += product(("user", "conversation"), _HASHED.findall(msgspec.json.encode(attributes).decode()))
        return {self.of_id(kind, stored) for kind, stored in ids if stored}

    def of_item(self, item: Item) -> str:
        """An export holds no origin, so its rows are known by their id and text."""
        return self.of_id("item", msgspec.json.encode([item.id, item.messages]).decode())

    def add(self, marks: Iterable[str]) -> None:
        fresh = set(marks) - self._marks
        forgetting.add_marks(self._store, fresh)
        self._store.after_commit(lambda: setattr(self, "_marks", self._marks | fresh))

    def has_any(self, marks: Iterable[str]) -> bool:
        return not self._marks.isdisjoint(marks)

    def of_all(self, item: Item) -> set[str]:
        """Any of these bars it."""
        return {self.of_item(item), *self.of_owners(item.origin, item.attributes)}

    def bars(self, item: Item) -> bool:
        return bool(self._marks) and self.has_any(self.of_all(item))

    def screen(self, samples: Sequence[Sample]) -> Sequence[Sample]:
        """The samples, those of the forgotten with their scores only."""
        return (
            [_bare(sample) if self._covers(sample) else sample for sample in samples]
            if self._marks
            else samples
        )

    def _covers(self, sample: Sample) -> bool:
        facts, trace = sample.facts, sample.trace or Trace(())
        origin = Origin(facts.trace_id, trace.user, facts.conversation)
        owners = self.of_owners(origin, [trace.attributes, trace.steps])
        return self.has_any(owners.union(sample.earlier_marks))


def _bare(sample: Sample) -> Sample:
    scores = {name: s if s.value is None else Score(s.value) for name, s in sample.scores.items()}
    return replace(sample, trace=None, scores=scores)
