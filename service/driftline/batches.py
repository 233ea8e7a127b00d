"""Takes items a few at a time, so that the memory needed doesn't grow with their number."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def batched(items: Iterable[T], most: int) -> Iterator[list[T]]:
    """As Python 3.12's `itertools.batched`, in lists."""
    rest = iter(items)
    while batch := list(islice(rest, most)):
        yield batch


def batched_by_size(
    items: Iterable[T], size_of: Callable[[T], int], full_at: int, most: int | None = None
) -> Iterator[list[T]]:
    """A batch ends with the item that brings its size to `full_at`, or its length to `most`."""
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= full_at or len(batch) == most:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
