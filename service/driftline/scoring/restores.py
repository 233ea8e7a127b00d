"""A restore gives out again the numbers of the samples and votes that came after its backup.

So a store has a name. One that was restored gets a new one, and knows up to which numbers its past is shared.
"""

import secrets

from msgspec import Struct

from driftline.store import Store
from driftline.store.database import RESTORED
from driftline.store.documents import Documents


class Restore(Struct, frozen=True):
    """The numbers are the last that the store had when it got its `name`."""

    name: int = 0
    samples: int = 0
    revised: int = 0
    votes: int = 0


_RESTORES = Documents("restore", Restore)


def note_restore(store: Store, samples: int, revised: int, votes: int) -> None:
    """Call on opening, before anything is added."""
    if store.folder is None:
        return
    if (sign := store.folder / RESTORED).exists() or not (samples or _RESTORES.get(store)):
        _RESTORES.put(store, {"": Restore(1 + secrets.randbelow(10**9), samples, revised, votes)})
        sign.unlink(missing_ok=True)


def last_restore(store: Store) -> Restore:
    return _RESTORES.get(store) or Restore()
