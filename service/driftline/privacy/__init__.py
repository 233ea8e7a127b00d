"""Where raw text stops: redaction, and the keyed hash that replaces identifiers."""

from driftline.privacy.hashing import Hasher, load_key
from driftline.privacy.redactor import Redactor

__all__ = ["Hasher", "Redactor", "load_key"]
