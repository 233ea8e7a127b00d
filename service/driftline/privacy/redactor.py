"""Replaces personal data in every text field of a trace."""

from collections import Counter
from functools import lru_cache
from typing import Any

import msgspec

from driftline.config import PrivacyConfig
from driftline.privacy.finder import Finder
from driftline.privacy.hashing import Hasher
from driftline.traces import Trace

_LONGEST_LABEL = 1000


class Redactor:
    """Not thread safe. `findings` counts by entity, and `dropped` counts traces by reason."""

    def __init__(self, config: PrivacyConfig, hasher: Hasher) -> None:
        self._config, self._hasher = config, hasher
        self._finder = Finder()
        self.findings = Counter(dict.fromkeys(self._finder.entities, 0))
        self.dropped = Counter({"policy": 0, "failed": 0})
        self._label = lru_cache(maxsize=4096)(self._redact_label)

    def trace(self, trace: Trace) -> Trace | None:
        """The trace with stand-ins for personal data, or None when its text must be dropped."""
        stand_ins: dict[str, tuple[str, str]] = {}
        try:
            plain = msgspec.to_builtins(msgspec.structs.replace(trace, user=None, conversation=None))
            redacted = msgspec.convert(self._walk(plain, stand_ins), Trace)
        except Exception:  # whatever went wrong, the text may still hold personal data
            self.dropped["failed"] += 1
            return None
        self.findings.update(entity for entity, _ in stand_ins.values())
        if stand_ins and self._config.action == "drop":
            self.dropped["policy"] += 1
            return None
        return msgspec.structs.replace(
            redacted,
            user=trace.user and self._hasher("user", trace.user),
            conversation=trace.conversation and self._hasher("conversation", trace.conversation),
        )

    def label(self, text: str, limit: int = 64) -> str:
        """A short, printable, redacted form of `text`, fit for a metric label or a table."""
        # The cut before redaction is far past `limit`, so what it splits in two is never shown.
        return self._label(text[: limit + _LONGEST_LABEL])[:limit]

    def _redact_label(self, text: str) -> str:
        try:
            return "".join(c if c.isprintable() else " " for c in self._text(text, {}))
        except Exception:
            return "<REDACTED>"

    def _walk(self, value: Any, stand_ins: dict[str, tuple[str, str]]) -> Any:
        if isinstance(value, str):
            return self._text(value, stand_ins)
        if isinstance(value, dict):
            return {self._text(key, stand_ins): self._walk(item, stand_ins) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._walk(item, stand_ins) for item in value]
        if isinstance(value, int) and value >= 10**12:  # a card sent as a number
            text = self._text(str(value), stand_ins)
            return value if text == str(value) else text
        return value

    def _text(self, text: str, stand_ins: dict[str, tuple[str, str]]) -> str:
        pieces, position = [], 0
        for finding in self._finder.find(text):
            fresh = finding.entity, f"<{finding.entity}_{len(stand_ins) + 1}>"
            _, stand_in = stand_ins.setdefault(text[finding.start : finding.end], fresh)
            pieces += [text[position : finding.start], stand_in]
            position = finding.end
        return "".join(pieces) + text[position:]
