"""Makes a data folder of a backup."""

import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from driftline.backups.manifest import Manifest, verified
from driftline.errors import ConfigError, ConflictError, InputError
from driftline.privacy import Hasher
from driftline.privacy.hashing import KEY_FILE, KEY_VARIABLE
from driftline.store import disk
from driftline.store.database import FILE, RESTORED
from driftline.store.migrations import shipped
from driftline.store.owner import Owner


def restore(backup: Path, data_dir: Path, environ: Mapping[str, str]) -> Manifest:
    """Nothing is written unless the backup is whole, and no store is ever replaced."""
    manifest = verified(backup)
    if manifest.format > max(shipped()):
        raise InputError(
            f"the backup has format {manifest.format}, and this Driftline reads up to {max(shipped())}; "
            "upgrade Driftline"
        )
    key = environ.get(KEY_VARIABLE, "").strip()
    if key and manifest.key not in (None, Hasher(key.encode()).fingerprint):
        mend = "unset it" if KEY_FILE in manifest.files else "set it as the service had it"
        raise ConfigError(f"{KEY_VARIABLE} is not the key that this store was written with; {mend}")
    data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    with ExitStack() as stack:
        stack.callback(Owner(data_dir).release)
        if (data_dir / FILE).exists() or disk.log_of(data_dir / FILE).exists():
            raise ConflictError(f"{data_dir} holds a store already; move it away, or name another --data-dir")
        disk.need_room(data_dir, manifest.bytes)
        (data_dir / RESTORED).touch()
        # The key goes first: a store without one would be given a new one.
        for name in (KEY_FILE, FILE) if KEY_FILE in manifest.files else (FILE,):
            _copy(backup / name, data_dir / name)
    return manifest


def _copy(source: Path, target: Path) -> None:
    draft = target.with_name(f"{target.name}.new")
    try:
        draft.touch(0o600)
        shutil.copyfile(source, draft)
        disk.move(draft, target)
    finally:
        draft.unlink(missing_ok=True)
