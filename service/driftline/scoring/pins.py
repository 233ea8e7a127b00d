"""Checks that each control and judge is still the model that it was."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from driftline.clock import Clock, iso
from driftline.config import Config
from driftline.config.base import fingerprint, nearest
from driftline.config.models import PinConfig
from driftline.errors import NotFoundError
from driftline.models import STOPPED, Endpoint, probes
from driftline.models.activity import RECENT_NAMES
from driftline.models.advice import fixed_points
from driftline.models.dispatch import Failed, Kind, Tasks
from driftline.models.failures import UNREACHABLE
from driftline.scoring import probing
from driftline.store import Store
from driftline.store.documents import Documents

log = logging.getLogger(__name__)

FIRST_PROBES_S = 30.0
"""After a start, so that a service that keeps crashing doesn't keep paying for probes."""
RETRY_S = 600.0
_FINGERPRINTS_KEPT = 32

State = Literal["waiting", "held", "broken"]


class Pin(Struct, frozen=True):
    """`renamed` and `moved` say how it is broken: the name now reported, and the probes that changed."""

    identity: str
    names: list[str] = []
    fingerprints: list[str] = []
    recorded: probing.Recorded | None = None
    taken_at: float | None = None
    checked_at: float | None = None
    broken_at: float | None = None
    renamed: str | None = None
    moved: int = 0
    renamed_at: float | None = None

    @property
    def reason(self) -> str | None:
        found = [f"it reports '{self.renamed}', not '{self.names[0]}'"] if self.renamed else []
        if self.moved:
            found.append(f"it answers {self.moved} of {len(probes.QUESTIONS)} probes differently")
        return "; ".join(found) or None


class PinView(Struct, frozen=True):
    model: str
    state: State
    reason: str | None
    names: list[str]
    taken_at: str | None
    checked_at: str | None
    broken_at: str | None
    notes: list[str]


_PINS = Documents("pin", Pin)


@dataclass
class _Watch:
    """`round` numbers the probes that are wanted: a reset makes those under way count for nothing."""

    name: str
    settings: PinConfig
    pin: Pin
    due: float
    round: int = 0
    failure: str | None = None


class Pins:
    """Names and fingerprints are read from the calls that are made anyway. `timer` sets the schedule of the
    probes, since a faster `clock` is no reason to pay for more calls. Without its endpoint, a pin can be
    shown and reset, and is not checked."""

    def __init__(
        self,
        store: Store,
        config: Config,
        endpoints: Mapping[str, Endpoint],
        clock: Clock,
        timer: Callable[[], float] = time.monotonic,
    ) -> None:
        self._store, self._clock, self._timer = store, clock, timer
        self._lock = threading.Lock()
        self._watches: dict[str, _Watch] = {}
        self._rounds: dict[str, Tasks[int, probing.Recorded | int]] = {}
        self.configure(config, endpoints, self.stored())

    def configure(self, config: Config, endpoints: Mapping[str, Endpoint], stored: Mapping[str, Pin]) -> None:
        """A pin that is as it was keeps its turn, so that a reload costs no probes."""
        watches = {}
        for name in fixed_points(config):
            model = config.models[name]
            if model.pin:
                new = Pin(fingerprint([model.identity(), probes.QUESTIONS]))
                pin = stored[name] if name in stored and stored[name].identity == new.identity else new
                watches[name] = _Watch(
                    name, model.pin, pin, self._timer() + min(FIRST_PROBES_S, model.pin.every)
                )
                if (old := self._watches.get(name)) and (old.settings, old.pin) == (model.pin, pin):
                    watches[name].due = old.due
        with self._lock:
            for rounds in self._rounds.values():
                rounds.close(0)
            self._endpoints, self._watches = endpoints, watches
            self._rounds = {
                name: Tasks(endpoints[name].queue, Kind.PIN) for name in watches if name in endpoints
            }

    def stored(self) -> dict[str, Pin]:
        return _PINS.all(self._store)

    @property
    def pins(self) -> dict[str, Pin]:
        return {name: watch.pin for name, watch in self._watches.items()}

    def changed_at(self) -> dict[str, float]:
        """When each broken one broke, or took yet another name."""
        return {name: max(p.broken_at or 0, p.renamed_at or 0) for name, p in self.pins.items() if p.reason}

    @property
    def broken(self) -> dict[str, str]:
        """Why, by the model's name in the config."""
        return {name: reason for name, pin in self.pins.items() if (reason := pin.reason)}

    @property
    def is_probing(self) -> bool:
        return any(rounds.sizes for rounds in self._rounds.values())

    def views(self) -> list[PinView]:
        return [_view(watch) for watch in self._watches.values()]

    def step(self) -> bool:
        """Never waits for a model."""
        with self._lock:
            for name, rounds in self._rounds.items():
                self._listen(watch := self._watches[name])
                results = rounds.finished()
                if watch.round in results:
                    self._collect(watch, results[watch.round])
                rounds.release(results)
                if watch.settings.probes and not rounds.sizes and self._timer() >= watch.due:
                    rounds.submit(watch.round, partial(_round, self._endpoints[name], watch.pin))
        return False

    def reset(self, model: str) -> PinView:
        """Take what now answers as the right model."""
        if not (watch := self._watches.get(model)):
            raise NotFoundError(
                f"no pinned control or judge is called '{model}'; {nearest(model, self._watches)}"
            )
        with self._lock:
            pin = Pin(watch.pin.identity)
            _PINS.put(self._store, {model: pin})
            if endpoint := self._endpoints.get(model):
                endpoint.forget_names()
            watch.pin, watch.round, watch.failure, watch.due = pin, watch.round + 1, None, self._timer()
        log.info("model %s: its pin was reset", model)
        return _view(watch)

    def close(self) -> None:
        """Probes in flight end when the endpoints are closed."""
        for rounds in self._rounds.values():
            rounds.withdraw(list(rounds.sizes))

    def _listen(self, watch: _Watch) -> None:
        pin, (names, seen) = watch.pin, self._endpoints[watch.name].reported()
        # Several replies must agree, so that a gateway's one fallback to another model breaks nothing.
        if len(names) == RECENT_NAMES:
            if not pin.names:
                pin = replace(pin, names=sorted(set(names)), taken_at=pin.taken_at or self._clock())
            elif set(names).isdisjoint(pin.names):
                pin = replace(pin, renamed=pin.renamed if pin.renamed in names else names[-1])
            elif set(names).issubset(pin.names):
                pin = replace(pin, renamed=None)
        if seen and seen not in pin.fingerprints:
            pin = replace(pin, fingerprints=[*pin.fingerprints, seen][-_FINGERPRINTS_KEPT:])
        self._keep(watch, pin)

    def _collect(self, watch: _Watch, result: probing.Recorded | int | Failed) -> None:
        pin, now, wait = watch.pin, self._clock(), watch.settings.every
        if isinstance(result, Failed):
            if result.reason not in (STOPPED, watch.failure):
                log.warning("model %s could not be probed (%s)", watch.name, result.reason)
            # A round that fails late has been paid for, so it is soon tried again only once.
            if watch.failure is None or result.reason == UNREACHABLE:
                wait = min(wait, RETRY_S)
            watch.failure = result.reason
        else:
            if isinstance(result, int):
                pin = replace(pin, moved=result, checked_at=now)
            else:
                pin = replace(pin, recorded=result, taken_at=pin.taken_at or now, checked_at=now)
            self._keep(watch, pin)
            watch.failure = None
        watch.due = self._timer() + wait

    def _keep(self, watch: _Watch, pin: Pin) -> None:
        old, name = watch.pin, watch.name
        if pin == old:
            return
        pin = replace(pin, broken_at=(old.broken_at or self._clock()) if pin.reason else None)
        if pin.renamed != old.renamed:
            pin = replace(pin, renamed_at=self._clock())
        _PINS.put(self._store, {name: pin})
        watch.pin = pin
        if pin.reason and not old.reason:
            log.warning("model %s broke its pin: %s", name, pin.reason)
        elif old.reason and not pin.reason:
            log.info("model %s fits its pin again", name)


def _round(endpoint: Endpoint, pin: Pin) -> probing.Recorded | int:
    if pin.recorded is None:
        return probing.record(endpoint)
    return probing.check(endpoint, pin.recorded, broken=pin.moved)


def _view(watch: _Watch) -> PinView:
    pin, notes = watch.pin, []
    if len(pin.fingerprints) > 1:
        notes.append(f"system_fingerprint went from {pin.fingerprints[-2]} to {pin.fingerprints[-1]}")
    if not watch.settings.probes:
        notes.append("probes are off, so only the name is checked")
    elif watch.failure:
        notes.append(f"the last probes could not be made: {watch.failure}")
    if pin.recorded and not probes.is_telling(pin.recorded.answers):
        notes.append("its answers vary too much for probes to show a small change")
    taken, checked, broken = (
        None if t is None else iso(t) for t in (pin.taken_at, pin.checked_at, pin.broken_at)
    )
    state: State = "broken" if pin.reason else "held" if taken else "waiting"
    return PinView(watch.name, state, pin.reason, pin.names, taken, checked, broken, notes)
