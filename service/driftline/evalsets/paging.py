"""A text can be a megabyte, so stored ones are read a few at a time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from driftline.batches import batched, batched_by_size
from driftline.traces import SampleFacts

T = TypeVar("T")

FEW = 8
_MOST_SAMPLES, _MOST_CHARS = 100, 2**21


def pages(keys: Sequence[T], size: int = FEW) -> Iterator[list[T]]:
    return batched(keys, size)


def sample_pages(facts: Mapping[int, SampleFacts]) -> Iterator[list[int]]:
    """These samples in their order. Their lengths are known, so short ones come many at a time."""
    chars = {seq: sample.input_chars + sample.context_chars for seq, sample in facts.items()}
    return batched_by_size(chars, chars.__getitem__, _MOST_CHARS, _MOST_SAMPLES)
