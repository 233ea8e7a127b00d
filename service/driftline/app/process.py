"""What every role has: background threads, and things to close in order."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Self

from driftline.clock import Clock
from driftline.config import Config
from driftline.workers import Worker


class Process:
    def __init__(self, config: Config, clock: Clock, environ: Mapping[str, str]) -> None:
        self.config, self.clock, self.environ = config, clock, environ
        self.workers: list[Worker] = []
        self._closing = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing.close()

    def run(self, worker: Worker, then: Callable[[], None] = lambda: None) -> Worker:
        """Start a worker. On close they stop in reverse order, each followed by its `then`."""
        self.workers.append(worker)
        self._closing.callback(lambda: then() if worker.stop() else None)
        worker.start()
        return worker

    def dead_workers(self) -> list[str]:
        return [f"the {worker.name} worker died" for worker in self.workers if worker.failed]

    def unready(self) -> list[str]:
        """A broker that is down is not among these: the API must stay reachable to say so."""
        return self.dead_workers()
