"""Where samples go."""

from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from driftline.feedback.notes import Notes
from driftline.traces import Sample


@dataclass(frozen=True)
class Batch:
    """Samples, with the sampler's own state that changed in choosing them.

    `stretches` is by scope and index, and `slices` holds the slices that each benchmark has named.
    `draws` has each sample's draw and time, by identity, when a scorer is to thin them. `notes` are
    for feedback. `last_seen` says when each benchmark's slices last had a trace.
    """

    samples: list[Sample]
    stretches: dict[tuple[str, int], str]
    slices: dict[str, list[str]]
    draws: dict[str, tuple[int, float]] = field(default_factory=dict)
    notes: Notes | None = None
    last_seen: dict[str, dict[str, int]] = field(default_factory=dict)


class Sink(Protocol):
    def write(self, batch: Batch) -> int:
        """Make all of the batch durable or none of it; return how many samples were there already.

        Raises StoreError, after which the same traces may be offered again.
        """

    def stretches(self, scope: str, first: int, last: int) -> dict[int, str]:
        """The stretches of `scope` that were written, from `first` to `last` inclusive."""

    def slices(self) -> dict[str, list[str]]:
        """The slices that were written, for every benchmark."""

    def needs_text(self, benchmark: str) -> bool:
        """Whether anything will read this benchmark's text. If not, it is neither redacted nor kept."""


@runtime_checkable
class RemembersSamples(Protocol):
    """A Sink may be this too, which spares a duplicate its redaction."""

    def known(self, identities: list[str]) -> set[str]:
        """Those of the identities whose samples were written. Raises StoreError."""


@runtime_checkable
class RemembersDays(Protocol):
    """A Sink may be this too. Otherwise every slice counts as seen at each start."""

    def last_seen(self) -> dict[str, dict[str, int]]:
        """What was written as that, for every benchmark."""
