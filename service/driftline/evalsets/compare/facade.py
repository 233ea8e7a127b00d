"""All that the API, and so the command, can ask about comparisons."""

import threading
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from operator import is_
from typing import Any

from driftline.clock import Clock
from driftline.config import Config
from driftline.config.base import fingerprint, nearest
from driftline.errors import ConflictError, InputError, NotFoundError
from driftline.evalsets.compare import caveats, mera
from driftline.evalsets.compare.analysis import analyse
from driftline.evalsets.compare.contents import Contents
from driftline.evalsets.compare.forecast import forecast
from driftline.evalsets.compare.latest import Latest
from driftline.evalsets.compare.launcher import Launcher, Setup
from driftline.evalsets.compare.measures import Entry
from driftline.evalsets.compare.protocol import Protocol, differences
from driftline.evalsets.compare.results import Comparison, Plan, Request, RunView
from driftline.evalsets.compare.scores import clean
from driftline.evalsets.compare.watch import NewModels
from driftline.evalsets.letters import NO_LETTER
from driftline.evalsets.retries import failure_of
from driftline.evalsets.runs import Run, Runs
from driftline.evalsets.versions import Version, Versions
from driftline.reports import words
from driftline.store import Store
from driftline_evaluators import extract_choice


def configured(config: Config, benchmark: str, models: Sequence[str]) -> str:
    """Tells a command whether the service that it reaches has read the same config."""
    settings = config.benchmark(benchmark)
    evaluators = [(name, spec.identity()) for name, spec in settings.evaluators.items()]
    known = [config.models[model].identity() for model in models if model in config.models]
    return fingerprint([settings.protocol.model_dump(), evaluators, known])


class Comparisons:
    """Thread safe. Every method raises a DriftlineError for a request that doesn't fit.

    `need_runner` is called when work is started, with the numbers of the runs asked for here. Outside a
    service those alone are worked on, so that a command spends no more than it forecast.
    """

    def __init__(
        self,
        store: Store,
        versions: Versions,
        runs: Runs,
        config: Config,
        clock: Clock,
        need_runner: Callable[[Container[int]], None],
    ) -> None:
        self._store, self._versions, self._runs, self._clock = store, versions, runs, clock
        self._need_runner = need_runner
        self._asked_for: set[int] = set()
        self._counted: dict[int, tuple[object, dict[str, int]]] = {}
        self._lock = threading.Lock()
        self.latest = Latest(runs)
        self.configure(config)

    def configure(self, config: Config) -> None:
        self._config, self.launcher = config, Launcher(self._store, self._versions, self._runs, config)
        self._new_models = NewModels(self._store, self._versions, self.launcher, config, self._clock)

    def step(self) -> bool:
        """A service's upkeep. Made for a Worker."""
        return self._new_models.step() or self.latest.step()

    def plan(self, benchmark: str, request: Request) -> Plan:
        """Calls no model and stores nothing."""
        setup, forecasts = self._checked(benchmark, request), []
        for model in request.models:
            earlier = None if request.fresh else self.launcher.earlier(setup, model)
            cells, note = self.launcher.work(setup, earlier), self._history(setup, model, earlier)
            forecasts.append(forecast(self._config, setup, model, cells, note))
        first, protocol = setup.cells[0], setup.protocol
        return Plan(
            benchmark,
            setup.version.number,
            len(setup.items),
            protocol.hash,
            protocol.settings(),
            configured(self._config, benchmark, request.models),
            forecasts,
            (first.case or setup.items[first.position]).messages,
            all(map(mera.row_of, setup.items.values())),
            [
                *caveats.of_setup(self._config, setup),
                *caveats.unlike_params(self._config, protocol, request.models),
            ],
        )

    def start(self, benchmark: str, request: Request) -> list[RunView]:
        setup = self._checked(benchmark, request)
        with self._lock:
            runs = [self.launcher.launch(setup, m, "compare", fresh=request.fresh) for m in request.models]
            self._asked_for.update(run.number for run in runs)
            self._need_runner(self._asked_for)
        return [self._view(run) for run in runs]

    def runs(self, benchmark: str | None = None, only: Container[int] = ()) -> list[RunView]:
        return [self._view(run) for run in self.launcher.stored(benchmark) if not only or run.number in only]

    def stop(self, benchmark: str, number: int) -> RunView:
        """Its answers are kept, and asking for the same comparison takes it up again."""
        if (run := self._run(benchmark, number)).finished_at is None:
            self._runs.abandon(run)
        return self._view(self._run(benchmark, number))

    def compare(
        self,
        benchmark: str,
        numbers: Sequence[int],
        evaluator: str | None = None,
        allow_mismatch: bool = False,
    ) -> Comparison:
        """Of finished runs. The first is the baseline."""
        if not numbers or len(set(numbers)) < len(numbers):
            raise InputError("name one or more runs, each once")
        runs = named = [self._finished(benchmark, number) for number in numbers]
        copies = [self._corrected(run) for run in named]
        # Old runs among themselves keep their figures.
        if (
            not allow_mismatch
            and any(map(is_, named, copies))
            and len({r.number for r in copies}) == len(named)
        ):
            runs = copies
        names = Counter(run.model for run in runs)
        entries = [
            self._entry(r, r.model if names[r.model] == 1 else f"{r.model} (run {r.number})") for r in runs
        ]
        sides = {entry.label: (entry.run.version, entry.protocol) for entry in entries}
        unlike = self._mismatches(sides, allow_mismatch)
        evaluator = _headline([entry.protocol for entry in entries], evaluator)
        current = [run.model for run in runs if self._runs.fits_config(run)]
        warnings = list(caveats.unlike_params(self._config, entries[-1].protocol, current))
        warnings += [
            f"run {run.number} stands for run {old.number}: the same answers, scored by a corrected rule"
            for old, run in zip(named, runs, strict=True)
            if run is not old
        ]
        return analyse(entries, evaluator, self._config.benchmark(benchmark), unlike, warnings)

    def answers(self, benchmark: str, number: int) -> Iterator[dict[str, Any]]:
        entry = self._entry(run := self._run(benchmark, number), run.model)
        for cell in entry.cells:
            case = cell.case or entry.items[cell.position].case()
            yield {
                "benchmark": benchmark,
                "model": run.model,
                "run": number,
                "id": entry.items[cell.position].id,
                "variant": cell.variant,
                "repeat": cell.repeat,
                "messages": case.messages,
                "reference": case.reference,
                "output": cell.answer and cell.answer.text,
                "tool_calls": cell.answer.tool_calls if cell.answer else (),
                "error": cell.failure,
                "scores": {name: score.value for name, score in cell.scores.items()},
            }

    def outputs(self, benchmark: str, number: int) -> list[tuple[int | str, str]]:
        """For MERA's submission: each item's id and its first answer, which is "" if it has no letter."""
        entry = self._entry(run := self._finished(benchmark, number), run.model)
        first = {cell.position: cell for cell in reversed(clean(entry.cells))}
        if failed := sum(cell.answer is None for cell in first.values()):
            raise ConflictError(f"{failed} of {run.model}'s calls failed; run the command again to make them")
        found = []
        for position, item in entry.items.items():
            if (row := mera.row_of(item)) is None:
                raise ConflictError(f"a submission needs MERA's items, and {benchmark} has others")
            text = ((answer := run.as_scored(first[position])) and answer.text) or ""
            if row.letters and not run.letters:
                text = extract_choice(text, row.letters) or ""
            found.append((row.id, "" if text == NO_LETTER else text.strip()))
        return found

    def _checked(self, benchmark: str, request: Request) -> Setup:
        if not request.models or len(set(request.models)) < len(request.models):
            raise InputError("name one or more models, each once")
        setup = self.launcher.setup(self._version(benchmark, request.version))
        stored = [self._finished(benchmark, number) for number in request.runs]
        stored = stored if request.allow_mismatch else list(map(self._corrected, stored))
        for model in request.models:
            self._runs.check(setup.version, model)
            earlier = None if request.fresh else self.launcher.earlier(setup, model)
            if earlier in stored and earlier and self.launcher.continues(earlier, setup):
                raise ConflictError(f"run {earlier.number} is {model}'s latest; add --fresh to ask it again")
        sides = {f"run {run.number}": (run.version, self.launcher.protocol_of(run)) for run in stored}
        sides["now"] = setup.version, setup.protocol
        self._mismatches(sides, request.allow_mismatch)
        _headline([protocol for _, protocol in sides.values()], request.evaluator)
        return setup

    def _version(self, benchmark: str, number: int | None) -> Version:
        if not self._versions.latest(benchmark, "private"):
            if (known := self._config.benchmarks) and benchmark not in known:
                raise NotFoundError(f"'{benchmark}' is not under benchmarks; {nearest(benchmark, known)}")
            raise NotFoundError(
                f"{benchmark} has no eval set; make one with `driftline set import {benchmark} FILE`"
            )
        return self._versions.get(benchmark, "private", number)

    def _mismatches(self, sides: dict[str, tuple[Version, Protocol]], allowed: bool) -> list[str]:
        found = caveats.mismatches(self._versions, sides)
        if found and not allowed:
            lines = ["these runs differ in more than the model:", *(f"  {text}" for text in found)]
            raise ConflictError(
                "\n".join([*lines, "To compare them on their common items, add --allow-mismatch."])
            )
        return found

    def _history(self, setup: Setup, model: str, earlier: Run | None) -> str | None:
        if earlier:
            day = words.moment(earlier.started_at)
            return f"takes up the answers of run {earlier.number}, of {day}; --fresh asks again"
        past = [run for run in self.launcher.stored(setup.version.benchmark) if run.model == model]
        if not past:
            return None
        changed = differences(
            self.launcher.protocol_of(last := past[-1]).settings(), setup.protocol.settings()
        )
        if last.version.number != setup.version.number:
            changed.insert(0, f"set version: {last.version.number} → {setup.version.number}")
        if last.answers != self._runs.answers_of(model):
            changed.append(f"the model or params of models.{model}")
        return (
            f"can't be held against its run {last.number}, which differs in {'; '.join(changed)}"
            if changed
            else None
        )

    def _run(self, benchmark: str, number: int) -> Run:
        for run in self.launcher.stored(benchmark):
            if run.number == number:
                return run
        raise NotFoundError(
            f"{benchmark} has no run {number}; `driftline compare {benchmark} --list` shows its runs"
        )

    def _finished(self, benchmark: str, number: int) -> Run:
        if (run := self._run(benchmark, number)).finished_at is None or run.abandoned:
            raise ConflictError(f"run {number} is not finished; take it up with --model {run.model}")
        return run

    def _corrected(self, run: Run) -> Run:
        """Its newest copy, or itself if no correction of a rule has changed its scores."""
        copy = next((other for other in self._runs.all.values() if other.corrects == run.number), None)
        return self._corrected(copy) if copy else run

    def _entry(self, run: Run, label: str) -> Entry:
        items = Contents(self._versions, run.version)
        cells = [cell for cell in self._runs.cells(run) if cell.position in items]
        return Entry(
            label, run, self.launcher.protocol_of(run), cells, items, self._versions.digests(run.version)
        )

    def _view(self, run: Run) -> RunView:
        waits_for = self._runs.stalled.get(run.number) if run.finished_at is None else None
        return RunView(
            run.number,
            run.version.benchmark,
            run.model,
            run.version.number,
            run.protocol,
            run.purpose,
            run.reason,
            "stopped"
            if run.abandoned
            else "finished"
            if run.finished_at is not None
            else "stalled"
            if waits_for
            else "running",
            run.size,
            self._runs.left.get(run.number, 0),
            waits_for,
            run.started_at,
            run.finished_at,
            None if run.finished_at is None else self._failures(run),
        )

    def _failures(self, run: Run) -> dict[str, int]:
        """Remembered, since a command that waits for another run asks twice a second."""
        state, known = (run.finished_at, self._runs.edits), self._counted.get(run.number)
        if known is None or known[0] != state:
            reasons = Counter(filter(None, (failure_of(c, run.evaluators) for c in self._runs.cells(run))))
            known = self._counted[run.number] = state, dict(reasons.most_common())
        return known[1]


def _headline(protocols: Sequence[Protocol], wanted: str | None) -> str:
    names = [[grader.name for grader in protocol.evaluators] for protocol in protocols]
    common = [name for name in names[-1] if all(name in others for others in names)]
    if wanted and wanted not in common:
        raise NotFoundError(f"'{wanted}' is not an evaluator of these runs; {nearest(wanted, common)}")
    if not common:
        raise ConflictError("these runs have no evaluator in common")
    return wanted or common[0]
