"""A store remembers which hash keys it was written with, by their fingerprints."""

from driftline.store.database import Store
from driftline.store.documents import Documents

FINGERPRINT = Documents("hash_key", str)
"""The present key's has no name. An earlier one's is under the number of its last sample."""


def change_key(store: Store, fingerprint: str) -> None:
    with store.transaction():
        known = FINGERPRINT.all(store)
        ((last,),) = store.rows("SELECT max(seq)::VARCHAR FROM samples")
        wrote = {last: known[""]} if last and "" in known and last not in known else {}
        FINGERPRINT.put(store, wrote | {"": fingerprint})


def texts_under_other_keys(store: Store) -> int:
    """How many samples still have their text, and ids that the present key doesn't match."""
    known, count, first = FINGERPRINT.all(store), 0, 0
    for last in sorted(map(int, filter(str.isdecimal, known))):
        if known[str(last)] != known.get(""):
            count += store.rows("SELECT count(*) FROM texts WHERE seq > ? AND seq <= ?", first, last)[0][0]
        first = last
    return count
