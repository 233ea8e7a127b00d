"""One process owns a data folder. The lock file says which, and where it listens."""

import fcntl
import json
import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

from driftline.errors import StoreError

LOCK_FILE = "owner.lock"


class FolderInUseError(StoreError):
    """`url` is where the owner serves, if it does and is on this machine."""

    def __init__(self, folder: Path, owner: dict[str, Any]) -> None:
        self.url: str | None = owner.get("url") if owner.get("host") == socket.gethostname() else None
        serving = f", serving {owner['url']}" if owner.get("url") else ""
        super().__init__(
            f"{folder} is in use by process {owner.get('pid', '?')} on {owner.get('host', '?')}{serving}; "
            "stop it, reach it with --url, or choose another --data-dir"
        )


class Owner:
    """The operating system drops the lock when the process dies, however it dies."""

    def __init__(self, folder: Path) -> None:
        self._file = (folder / LOCK_FILE).open("a+b", buffering=0)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            with self._file:
                self._file.seek(0)
                try:
                    owner = json.loads(self._file.read())
                except ValueError:
                    owner = {}
            raise FolderInUseError(folder, owner) from None
        self.announce(None)

    def announce(self, url: str | None) -> None:
        owner = {"pid": os.getpid(), "host": socket.gethostname(), "url": url}
        with suppress(OSError):  # on a full disk the lock still holds
            self._file.truncate(0)
            self._file.write(json.dumps(owner).encode())

    def release(self) -> None:
        self._file.close()


def serving_at(folder: Path) -> str | None:
    """The address of the service on this machine that owns the folder."""
    try:
        with suppress(OSError):
            Owner(folder).release()
    except FolderInUseError as error:
        return error.url
    return None
