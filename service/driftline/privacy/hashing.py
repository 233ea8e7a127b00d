"""The keyed hash. Without the key, a stored hash can't confirm a guess of what it stands for."""

import hmac
import os
import re
import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from driftline.errors import StoreError
from driftline.traces.values import NESTED, as_text

KEY_VARIABLE = "DRIFTLINE_HASH_KEY"
KEY_FILE = "hash.key"

_ENDING = 40  # of a key
_ID_KEY = re.compile(
    r"(?i)(?:^|\.)(?:(user)|conversation)$"
    r"|(?:^|[._-])(?:((?:end_?)?user[._-]?(?:id|name))|(?:conversation|session|thread)[._-]?id)$"
)


def id_kind(key: str) -> str | None:
    """Whether an attribute of this name holds the id of a `user` or of a `conversation`."""
    return _kind_by_ending(key[-_ENDING:])


@lru_cache(maxsize=4096)
def _kind_by_ending(ending: str) -> str | None:
    match = _ID_KEY.search(ending)
    return match and ("user" if match.lastindex else "conversation")


def ids_in(value: Any) -> Iterator[tuple[str, str]]:
    """The kind and the text of each id that redaction would hash in it, the outer ones first.

    It is read a column at a time, since the rows of a tool's output repeat their keys.
    """
    level = {"": [value]}
    while level:
        below: defaultdict[str, list[Any]] = defaultdict(list)
        for path, items in level.items():
            kind, objects = id_kind(path), []
            for item in items:
                if isinstance(item, dict):
                    objects.append(item)
                elif isinstance(item, list):
                    below[path] += item
                elif kind and not isinstance(item, bool) and (id := as_text(item)):
                    yield kind, id
            if objects:
                of_ids = {name for name in set[str]().union(*objects) if id_kind(f"{path}.{name}")}
                for name, item in chain.from_iterable(map(dict.items, objects)):
                    if type(item) in NESTED or name in of_ids:
                        below[f"{path}.{name}"[-_ENDING:]].append(item)
        level = below


class Hasher:
    def __init__(self, key: bytes) -> None:
        self._keyed = hmac.new(key, digestmod="sha256")

    def __call__(self, *parts: str) -> str:
        """128 bits, in hexadecimal."""
        mac = self._keyed.copy()  # `hmac.digest` would let go of the GIL, and wait to get it back
        mac.update("\x1f".join(parts).encode())
        return mac.hexdigest()[:32]

    def mark(self, kind: str, stored: str) -> str:
        """What `forget` keeps of an id, to know it again."""
        return self("forgotten", kind, stored)

    @property
    def fingerprint(self) -> str:
        """Tells two keys apart without giving either away."""
        return self("fingerprint")[:12]


def load_key(environ: Mapping[str, str], folder: Path | None) -> bytes:
    """The key from the environment, else the data folder's own, which is made on first use."""
    if key := environ.get(KEY_VARIABLE, "").strip():
        return key.encode()
    fresh = secrets.token_hex(32).encode()
    if folder is None:
        return fresh
    path = folder / KEY_FILE
    try:
        if not path.exists():
            draft = path.with_suffix(".new")
            with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(fresh)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        return path.read_bytes().strip()
    except OSError as error:
        raise StoreError(f"{path}: {error.strerror}") from None
