"""Deletes what is older than the retention period."""

from driftline.store.database import Store


def expire(store: Store, before: float, *, keep: int, read_up_to: int) -> int:
    """Delete the text of samples stored before `before`, and return how many lost theirs.

    Their scores go too, except for each benchmark's newest `keep`, which a quiet benchmark's window
    and detectors still need, and those past `read_up_to`, which a detector has yet to read.
    """
    with store.transaction():
        store.rows("DELETE FROM stretches WHERE stored_at < ?", before)
        (last,) = store.rows("SELECT max(seq) FROM samples WHERE stored_at < ?", before)[0]
        if last is None:
            return 0
        (expired,) = store.rows("DELETE FROM texts WHERE seq <= ?", last)[0]
        store.rows("DELETE FROM answers WHERE seq <= ?", last)
        # A judge's reason may quote the text. An unscored reason is only a code.
        store.rows(
            "UPDATE scores SET reason = '' WHERE seq <= ? AND value IS NOT NULL AND reason <> ''", last
        )
        store.rows(
            """DELETE FROM samples USING (
                   SELECT benchmark AS name, max(seq, $1)[$1] AS oldest_kept FROM samples GROUP BY benchmark)
               WHERE benchmark = name AND seq < oldest_kept AND seq <= $2""",
            keep,
            min(last, read_up_to),
        )
        store.rows("DELETE FROM scores WHERE seq <= ? AND seq NOT IN (SELECT seq FROM samples)", last)
        return int(expired)
