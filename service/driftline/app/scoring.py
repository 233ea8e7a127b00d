"""All that calls a model: judges and controls, runs on eval sets, and the pins' probes."""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress

from driftline.app.process import Process
from driftline.app.storage import Storage
from driftline.config import Config
from driftline.drift import Health
from driftline.drift.condition import Concern
from driftline.errors import StoreError
from driftline.evalsets import Runner
from driftline.models import Endpoints
from driftline.reports import words
from driftline.reports.reasons import next_step
from driftline.scoring import Graders, Scorer
from driftline.scoring.pins import Pins
from driftline.scoring.spending import StoredSpending
from driftline.workers import Worker

_CALLS_AWAITED_S = 1.0


class _Caller:
    """A worker that calls models. It outlives `current`, which is made for one config."""

    def __init__(self, name: str, make: Callable[[], Scorer | Runner], rest: float) -> None:
        self._make = make
        self.worker = Worker(name, lambda: self.current.step(), every=0.5, rest=rest)
        self.renew()

    def renew(self) -> None:
        self.current = self._make()
        self.current.on_done = self.worker.wake


class Scoring:
    """Make `endpoints` before `storage`, so that a missing API key is found before any file is touched."""

    def __init__(self, process: Process, storage: Storage, endpoints: Endpoints) -> None:
        self._process, self._storage, self.endpoints = process, storage, endpoints
        self._spending = StoredSpending(storage.store)
        endpoints.keep_budgets_in(self._spending)
        process.on_close(lambda: self.endpoints.close())  # writes the budgets while the store is open
        self._callers: dict[str, _Caller] = {}
        self.pins = Pins(storage.store, storage.config, endpoints, storage.clock)
        self.health = Health(self._is_down, self.pins.changed_at, self._calls_until)

    def start(self) -> None:
        self.start_samples(patient=True)
        self.start_runs()
        self._process.run(Worker("pins", self.pins.step, every=0.5), then=self.pins.close)

    def start_samples(self, *, patient: bool) -> None:
        """Work off the samples' jobs. A `patient` scorer waits for an endpoint that is away."""
        storage = self._storage
        self._drive(
            "scorer",
            lambda: Scorer(storage.store, storage.ledger, storage.config, self.endpoints, patient=patient),
            storage.ledger.listeners,
            rest=0.02,
        )

    def start_runs(self, only: Container[int] | None = None) -> None:
        """Work off the runs on eval sets, or `only` those that a command asked for. The first call holds."""
        if "runs" in self._callers:
            return
        storage = self._storage
        self._drive(
            "runs",
            lambda: Runner(storage.runs, storage.versions, storage.config, self.endpoints, only=only),
            storage.runs.listeners,
        )

    @contextmanager
    def changing_to(self, config: Config) -> Iterator[None]:
        """Inside it the workers stand still, for the caller to configure the storage and what feeds it.

        All that can refuse the config is tried first. If the caller raises, the old one goes on.
        """
        storage, old = self._storage, self.endpoints
        new = old if config.models == storage.config.models else old.like(config.models)
        try:
            Graders(config, new)
            with self._process.pause.held():
                try:
                    for caller in self._callers.values():
                        caller.current.close(_CALLS_AWAITED_S)
                    storage.monitor.save()
                    pins = self.pins.stored()
                    if new is not old:
                        new.keep_budgets_in(self._spending)
                    yield
                    self._take_up(new)
                    self.pins.configure(config, new, pins)
                finally:
                    for caller in self._callers.values():
                        caller.renew()
        finally:
            if new is not self.endpoints:
                new.close()

    def problems(self) -> list[Concern]:
        found = []
        for name, endpoint in self.endpoints.items():
            reason, silent_s = endpoint.last_failure, endpoint.silent_s
            if not endpoint.up:
                found.append((name, f"is down: {reason}", next_step(reason)))
            # It takes several timeouts to count as down, and those can be many minutes.
            elif silent_s > endpoint.config.timeout / 2:
                found.append((name, f"has not answered for {words.duration(silent_s)}", next_step("timeout")))
            if endpoint.budget.is_spent:
                found.append((name, "has spent its daily budget", next_step("budget_spent")))
        for name, reason in self.pins.broken.items():
            found.append((name, f"broke its pin: {reason}", "`driftline pins` says what changed."))
        return [Concern(f"model {name} {text}", action, "blind", name) for name, text, action in found]

    def _is_down(self, model: str) -> bool:
        return not self.endpoints[model].up or self.endpoints[model].budget.is_spent

    def _calls_until(self, model: str, share: float) -> float:
        return self.endpoints[model].budget.calls_until(share)

    def _take_up(self, endpoints: Endpoints) -> None:
        if endpoints is not self.endpoints:
            self.endpoints.close()
            self.endpoints = endpoints
            with suppress(StoreError):  # they have what was written ahead, and closing wrote the exact sums
                endpoints.keep_budgets_in(self._spending)

    def _drive(
        self,
        name: str,
        make: Callable[[], Scorer | Runner],
        news: list[Callable[[], None]],
        rest: float = 0.0,
    ) -> None:
        caller = self._callers[name] = _Caller(name, make, rest)
        news.append(caller.worker.wake)

        def finish() -> None:
            self.endpoints.close()
            with suppress(StoreError):
                caller.current.close()

        self._process.run(caller.worker, then=finish)
