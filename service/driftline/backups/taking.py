"""Takes a backup: straight into a folder, or as a tar archive that a service sends."""

import hashlib
import io
import os
import shutil
import tarfile
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec

from driftline.backups.keys import own_key
from driftline.backups.manifest import MANIFEST, NAMES, Manifest, digest_of, verified
from driftline.clock import iso
from driftline.errors import ConflictError, InputError, StoreError
from driftline.privacy.hashing import KEY_FILE
from driftline.store import Store, disk
from driftline.store.database import FILE
from driftline.store.keys import FINGERPRINT

_CHUNK = 2**20


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` if all goes well. Nothing is overwritten."""
    for name in NAMES:
        if (folder / name).exists():
            raise ConflictError(f"{folder} holds {name} already; name a new folder")
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as scratch:
        yield Path(scratch)
        for name in NAMES:
            if (draft := Path(scratch, name)).exists():
                draft.chmod(0o600)
                disk.move(draft, folder / name)


def write(store: Store, folder: Path) -> None:
    now = time.time()
    store.copy_to(folder / FILE)
    for name, content in _beside(store, folder / FILE, now).items():
        (folder / name).write_bytes(content)


def pack(store: Store) -> Iterator[bytes]:
    """The copy is made before this returns, and has no name on disk while it is read."""
    if store.folder is None:
        raise ConflictError("this service has no data folder, so there is nothing to back up")
    now = time.time()
    try:
        with store.scratch_copy() as copy:
            small = _beside(store, copy, now)
            return _archive({FILE: copy.open("rb")} | {n: io.BytesIO(c) for n, c in small.items()}, now)
    except OSError as error:
        raise StoreError(f"can't read {error.filename}: {error.strerror}") from None


def unpack(archive: IO[bytes], folder: Path) -> Manifest:
    try:
        with tarfile.open(fileobj=archive, mode="r:") as tar:
            for member in tar:
                if member.name in NAMES and member.isfile() and (content := tar.extractfile(member)):
                    with (folder / member.name).open("wb") as file:
                        shutil.copyfileobj(content, file, _CHUNK)
        return verified(folder)
    except (tarfile.TarError, InputError):
        raise InputError("what the service sent is no whole backup; nothing was kept") from None


def _beside(store: Store, copy: Path, now: float) -> dict[str, bytes]:
    assert store.folder is not None
    fingerprint = FINGERPRINT.get(store)
    small = {KEY_FILE: key} if (key := own_key(store.folder, fingerprint)) else {}
    files = {FILE: digest_of(copy)} | {name: hashlib.sha256(c).hexdigest() for name, c in small.items()}
    manifest = Manifest(store.version, iso(round(now)), copy.stat().st_size, fingerprint, files)
    return small | {MANIFEST: msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"}


def _archive(files: dict[str, IO[bytes]], now: float) -> Iterator[bytes]:
    """Through a pipe, since an archive on disk would take the room of a second copy."""
    outlet, inlet = os.pipe()

    def write_all() -> None:
        with suppress(OSError), os.fdopen(inlet, "wb") as pipe, tarfile.open(fileobj=pipe, mode="w|") as tar:
            for name, file in files.items():
                member = tarfile.TarInfo(name)
                member.size, member.mode, member.mtime = file.seek(0, io.SEEK_END), 0o600, int(now)
                file.seek(0)
                with file:
                    tar.addfile(member, file)

    threading.Thread(target=write_all, name="backup", daemon=True).start()
    with os.fdopen(outlet, "rb") as pipe:
        yield from iter(lambda: pipe.read(_CHUNK), b"")
