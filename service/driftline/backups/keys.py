"""Which hash key goes into a backup."""

from pathlib import Path

from driftline.privacy import Hasher
from driftline.privacy.hashing import KEY_FILE


def own_key(folder: Path, fingerprint: str | None) -> bytes | None:
    """The folder's key, if that is the one in use. A key from the environment is never written anywhere."""
    file = folder / KEY_FILE
    key = file.read_bytes().strip() if file.exists() else None
    return key if key and fingerprint in (None, Hasher(key).fingerprint) else None
