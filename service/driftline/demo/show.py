"""Plays the story: healthy traffic, a silent model change, harder traffic, and then an easy pace."""

import json
import random
import time
from collections.abc import Callable, Iterator
from typing import Protocol

from driftline.app import App
from driftline.clock import HOUR
from driftline.demo.world import World
from driftline.drift.views import BenchmarkView
from driftline.traces import decode

PER_HOUR = 110
STEP_S = HOUR / 2
HISTORY_STEPS = 20
LONGEST_ACT_STEPS = 24


class Narrator(Protocol):
    def say(self, text: str) -> None: ...

    def show(self, name: str, view: BenchmarkView) -> None: ...

    def progress(self, what: str, share: float) -> None:
        """A share of 1 ends it."""


class FastClock:
    """Moves only when the show moves it."""

    def __init__(self) -> None:
        self.now = time.time() - (HISTORY_STEPS + 6) * STEP_S

    def __call__(self) -> float:
        return self.now


def new_world() -> World:
    return World(random.Random(1))


class Show:
    def __init__(self, app: App, world: World, clock: FastClock, narrator: Narrator, url: str) -> None:
        self._app, self._world, self._clock, self._narrator, self._url = app, world, clock, narrator, url
        self._script = self._play()

    def step(self) -> bool:
        """Go on once the service has worked off what it was sent. Made for a Worker."""
        if not self._app.status().pending:
            next(self._script)
        return False

    def _play(self) -> Iterator[None]:
        narrator, world = self._narrator, self._world
        narrator.say(f"Driftline is serving on {self._url}. The shop assistant and its models are simulated.")
        yield from self._act("10 hours of normal traffic", HISTORY_STEPS, lambda: False)
        self._show("totals", "refunds")
        narrator.say(
            "Now the provider silently makes the served model worse at totals. Its name stays the same."
        )
        world.degraded = "totals"
        yield from self._act("watching", LONGEST_ACT_STEPS, lambda: self._severity("totals") == "page")
        self._show("totals")
        narrator.say("Now customers start to ask harder questions about refunds. No model changes.")
        world.harder = "refunds"
        yield from self._act("watching", LONGEST_ACT_STEPS, lambda: self._severity("refunds") != "none")
        self._show("refunds")
        narrator.say("Both scores fell. The model that broke is a page; the harder traffic is a ticket.")
        narrator.say(
            f"Where to look, until you press Ctrl-C:\n"
            f"  {self._url} in a browser\n"
            f"  curl -s {self._url}/metrics | grep driftline_incident\n"
            f"  driftline status --url {self._url}\n"
            f"  driftline accept i1 --url {self._url}"
        )
        while True:
            resume_at = time.monotonic() + 1
            self._send(HOUR / PER_HOUR)
            while time.monotonic() < resume_at:
                yield

    def _act(self, what: str, steps: int, done: Callable[[], bool]) -> Iterator[None]:
        for step in range(steps):
            if done():
                break
            self._narrator.progress(what, step / steps)
            self._send(STEP_S)
            yield
        self._narrator.progress(what, 1)

    def _show(self, *benchmarks: str) -> None:
        for name in benchmarks:
            self._narrator.show(name, self._app.status().benchmarks[name])

    def _severity(self, benchmark: str) -> str:
        incident = self._app.status().benchmarks[benchmark].gravest()
        return incident.severity if incident and incident.causes else "none"

    def _send(self, seconds: float) -> None:
        start, count = self._clock.now, round(seconds / HOUR * PER_HOUR)
        times = [start + seconds * i / count for i in range(count)]
        traces = [self._world.trace(task, at) for at in times for task in self._world.tasks]
        self._clock.now += seconds
        self._app.ingestor.ingest(decode(json.dumps(traces).encode(), "demo"))
