"""Ties the hash key to a store. Under another key, ids match nothing stored, and nothing would say so."""

import logging
from collections.abc import Mapping

from driftline.errors import ConfigError
from driftline.privacy import Hasher, load_key
from driftline.privacy.hashing import KEY_FILE, KEY_VARIABLE
from driftline.store import Store
from driftline.store.keys import FINGERPRINT, change_key

log = logging.getLogger(__name__)

_CHANGED = (
    "the hash key changed at this start, so earlier samples, users and requests to forget are not "
    f"recognised; if that is a mistake, put {KEY_VARIABLE} or {KEY_FILE} back and restart"
)
_BACK = (
    "the hash key is an earlier one again, so the samples and requests to forget that came under another "
    "are not recognised; repeat those requests"
)


class StoreKey(Hasher):
    """Refuses to hash with a key that is not the store's, so that only work that needs the key fails.

    `is_empty` says that the store holds nothing made with a key. Only then is one made on opening.
    """

    def __init__(self, store: Store, environ: Mapping[str, str], *, is_empty: bool) -> None:
        self._store, self._environ = store, environ
        self._refusal: str | None = None
        self.problem: str | None = None
        folder, known = store.folder, FINGERPRINT.get(store)
        is_new, is_set = is_empty and known is None, environ.get(KEY_VARIABLE, "").strip()
        if not (is_new or is_set or folder is None or (folder / KEY_FILE).exists()):
            self._refusal = f"the store in {folder} was written with a hash key that is not here"
            return
        super().__init__(load_key(environ, folder))
        if is_new:
            change_key(store, self.fingerprint)
        elif known not in (None, self.fingerprint):
            source = KEY_VARIABLE if is_set else KEY_FILE
            self._refusal = f"{source} is not the hash key that the store in {folder} was written with"

    def __call__(self, *parts: str) -> str:
        self.require()
        return super().__call__(*parts)

    def require(self) -> None:
        if self._refusal:
            raise ConfigError(
                f"{self._refusal}; set {KEY_VARIABLE} as the service has it, or if it has none, unset it "
                f"and put {KEY_FILE} back. To change the key, start `driftline serve` with the new one"
            )

    def adopt(self) -> None:
        """Make the key at hand the store's, or a new one if there is none."""
        store, known = self._store, FINGERPRINT.all(self._store)
        if self._refusal:
            super().__init__(load_key(self._environ, store.folder))
            self._refusal = None
            self.problem = _BACK if self.fingerprint in known.values() else _CHANGED
        if (last := known.get("")) == self.fingerprint:
            return
        change_key(store, self.fingerprint)
        if last:
            log.warning("the hash key has changed from %s to %s: %s", last, self.fingerprint, self.problem)
