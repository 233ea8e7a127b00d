"""Tombstones: records with a key and no value, which delete that key from a compacted topic."""

import logging
from collections import Counter
from typing import Any

log = logging.getLogger(__name__)

_SUSPICIOUS_RUN = 100


def is_tombstone(message: Any) -> bool:
    """Without a key it deletes nothing, and is its producer's mistake."""
    return message.value is None and message.key is not None


class Tombstones:
    """They are no fault, but a serializer that fails may write nothing else. `counts` are by topic."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._in_a_row: Counter[str] = Counter()

    def sift(self, topic: str, messages: list[Any]) -> list[Any]:
        """Count those among the messages, and return the rest."""
        kept = [message for message in messages if not is_tombstone(message)]
        before, passed = self.counts[topic], len(messages) - len(kept)
        self.counts[topic] += passed
        self._in_a_row[topic] = 0 if kept else self._in_a_row[topic] + passed
        if self.counts[topic].bit_length() > before.bit_length():  # each time that the count doubles
            log.info(
                "passed over %d tombstones of %s; they delete no sample, which takes `driftline forget`",
                *(self.counts[topic], topic),
            )
        return kept

    def problems(self) -> list[str]:
        return [
            f"the last {count} records of {topic} are tombstones; unless keys are being deleted, "
            "check its producer's serializer"
            for topic, count in dict(self._in_a_row).items()
            if count >= _SUSPICIOUS_RUN
        ]
