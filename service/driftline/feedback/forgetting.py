"""Removes the comments and references of users, conversations and traces. Their scores stay."""

from collections.abc import Iterable, Sequence

from driftline.batches import batched
from driftline.feedback.joining import read_waiting
from driftline.feedback.notes import Keys, Remark
from driftline.privacy import Hasher
from driftline.store import Store, feedback
from driftline.store.documents import to_json

_PAGE = 200


def feedback_marks(hasher: Hasher, ids: Iterable[tuple[str, str]]) -> set[str]:
    """By which the stubs with these kinds and ids are known as forgotten, now and later."""
    keys = Keys(hasher)
    return {feedback.mark_of(kind, keys.of(id)) for kind, id in ids}


def erase_feedback(store: Store, samples: list[int], *, only_forgotten: bool = False) -> None:
    """Call once the marks are stored, with the samples that lost their text.

    Whose trace the waiting feedback is for can't always be told, so by default all of it loses its text.
    """
    feedback.erase_comments(store, samples)
    numbers = feedback.waiting_with_text(store, only_forgotten=only_forgotten)
    for page in batched(numbers, _PAGE):
        bare = [(n, to_json(r.bare()) if r else "") for n, _, r in read_waiting(store, page)]
        feedback.replace_waiting(store, bare)


def screened(store: Store, remarks: Sequence[Remark]) -> list[Remark]:
    """The remarks, with no text in those that are known to be about someone forgotten."""
    gone = feedback.forgotten_among(
        store, {key for r in remarks if r.comment or r.reference for key in r.keys}
    )
    return [remark if gone.isdisjoint(remark.keys) else remark.bare() for remark in remarks]
