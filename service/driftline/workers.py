"""The one kind of background thread."""

import logging
import threading
from collections.abc import Callable

from driftline.errors import StoreError
from driftline.pause import Pause

log = logging.getLogger(__name__)

STORE_RETRY_S = 2.0


class Worker:
    """Calls `step` until stopped. A step returns True when it has more to do at once.

    Otherwise the worker sleeps until `wake`, or for `every` seconds, and never less than `rest`, which
    lets work gather into batches. A StoreError is retried. Any other error ends the thread, which fails
    the health check: its state may be half updated, and a restart rebuilds it from the store.
    No step runs while `pause` is held.
    """

    def __init__(self, name: str, step: Callable[[], bool], *, every: float, rest: float = 0.0) -> None:
        self.name = name
        self.failed = False
        self.pause = Pause()
        self._step, self.every, self.rest = step, every, rest
        self._woken = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self, timeout: float = 10.0) -> bool:
        """Return whether the thread has ended."""
        self._stopping.set()
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join(timeout)
        return not self._thread.is_alive()

    def _run(self) -> None:
        last_error = None
        while True:
            self._woken.clear()
            if self._stopping.is_set():
                return
            try:
                with self.pause.working():
                    more, last_error = self._step(), None
                if not more:
                    self._stopping.wait(self.rest)
                    self._woken.wait(self.every)
            except StoreError as error:
                if str(error) != last_error:  # the log may be on the disk that is full
                    log.error("%s: %s; trying again until it works", self.name, error)
                last_error = str(error)
                self._stopping.wait(STORE_RETRY_S)
            except BaseException:
                self.failed = True
                log.exception("the %s worker died; the service needs a restart", self.name)
                return
