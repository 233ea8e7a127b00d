"""A restore gives out again the numbers of the samples and votes that came after its backup.

So a store that was restored has a new name, and knows up to which numbers its past is shared.
"""

import secrets

from msgspec import Struct

from driftline.store import Store
from driftline.store.database import RESTORED
from driftline.store.documents import Documents


class Restore(Struct, frozen=True):
    """`name` is 0 for a store that never was. The rest are the last numbers that its backup held."""

    name: int = 0
    samples: int = 0
    revised: int = 0
    votes: int = 0


_RESTORES = Documents("restore", Restore)


def note_restore(store: Store, samples: int, revised: int, votes: int) -> None:
    """Call on opening, before anything is added."""
    if store.folder and (sign := store.folder / RESTORED).exists():
        _RESTORES.put(store, {"": Restore(1 + secrets.randbelow(10**9), samples, revised, votes)})
        sign.unlink()


def last_restore(store: Store) -> Restore:
    return _RESTORES.get(store) or Restore()
