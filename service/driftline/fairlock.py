"""A lock for work that a background thread takes up again and again, while people wait for it too."""

import threading


class FairLock:
    """Reentrant. A thread that waits goes before the one that lets go.

    With Python's own locks, the thread that lets go still has the GIL, and so takes the lock straight back.
    """

    def __init__(self) -> None:
        self._lock, self._next_in_line = threading.Lock(), threading.Lock()
        self._owner: int | None = None
        self._depth = 0

    def __enter__(self) -> None:
        if self._owner != threading.get_ident():
            with self._next_in_line:
                self._lock.acquire()
            self._owner = threading.get_ident()
        self._depth += 1

    def __exit__(self, *exception: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._owner = None
            self._lock.release()
