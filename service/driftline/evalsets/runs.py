"""A run is one model's answers and scores on one version. This keeps them; the Runner fills them in."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from driftline.clock import Clock, Time
from driftline.config import SERVED, BenchmarkConfig, Config
from driftline.config.base import fingerprint, nearest
from driftline.config.evaluators import RuleSpec, default_evaluators, plain_rules
from driftline.errors import ConflictError, NotFoundError
from driftline.evalsets.letters import as_letter
from driftline.evalsets.versions import Version
from driftline.store import Store, cells, unreadable
from driftline.store.documents import Documents, to_json
from driftline_evaluators import Answer, Case, Score

Purpose = Literal["diagnosis", "anchors", "refresh", "compare"]
PURPOSES: tuple[Purpose, ...] = ("diagnosis", "anchors", "refresh", "compare")
"""In the order in which they get their turn at an endpoint."""

IMPLIED: dict[str, RuleSpec] = plain_rules("choice", "match")
"""Evaluators that a set's format can bring to a benchmark that names none."""


class Cell(Struct, frozen=True, omit_defaults=True):
    """One answer to one item.

    `case` is what to ask when that isn't the item as it stands. A cell that starts with an `answer` is
    only scored. `failure` is why there is no answer; every score is then unscored for that reason.
    `likeliest` is the option letter by log-probabilities, and `model` the name that the endpoint reported.
    """

    position: Annotated[int, Meta(ge=0, lt=2**31)]
    variant: str = ""
    repeat: int = 0
    case: Case | None = None
    answer: Answer | None = None
    failure: str | None = None
    scores: dict[str, Score] = {}
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    likeliest: str | None = None
    model: str | None = None

    def __post_init__(self) -> None:
        if not all(0 <= (score.value or 0) <= 1 for score in self.scores.values()):
            raise ValueError("a score is outside [0, 1]")


class Run(Struct, frozen=True):
    """`answers` and `evaluators` are fingerprints of what decides the answers and each one's scores.

    A run is `abandoned` when the config stops matching them before it is done. With `letters`, the
    evaluators see only the option letter that an answer gives. `reason` is why a run began by itself.
    It `corrects` the run whose answers it has, scored by a corrected rule.
    """

    number: int
    purpose: Purpose
    version: Version
    model: str
    answers: str
    evaluators: dict[str, str]
    protocol: str
    params: dict[str, Any]
    size: int
    started_at: Time
    finished_at: Time | None = None
    abandoned: bool = False
    letters: str = ""
    reason: str = ""
    corrects: int | None = None

    def as_scored(self, cell: Cell) -> Answer | None:
        if cell.answer and self.letters:
            return as_letter(cell.answer, self.letters, cell.likeliest)
        return cell.answer


class Sighting(Struct, frozen=True):
    """An endpoint that was sent a private version's items, and when first."""

    name: str
    base_url: str
    model: str
    at: Time


_RUNS = Documents("run", Run)
_LAST_NUMBER = Documents("last_run", int)
_SEEN = Documents("seen", list[Sighting])


class Runs:
    """Thread safe. The attributes are replaced whole, so they can be read without the store.

    `left` counts each unfinished run's cells. `stalled` are those that have waited long for an endpoint,
    with the reason. `revision` rises when a run starts, ends or stalls, and `edits` when cells were changed
    behind the Runner.
    """

    def __init__(self, store: Store, config: Config, clock: Clock) -> None:
        self._store, self._config, self._clock = store, config, clock
        self.listeners: list[Callable[[], None]] = []
        self.all = _stored_runs(store)
        self.left = {
            n: cells.count_unfinished(store, n) for n, r in self.all.items() if r.finished_at is None
        }
        self.stalled: dict[int, str] = {}
        self.revision = self.edits = 0
        for number in [n for n, left in self.left.items() if not left]:  # nothing else would finish it
            self.rewrite(self.all[number])

    def configure(self, config: Config) -> None:
        self._config = config

    @property
    def pending(self) -> int:
        """The cells that are due. A stalled run's aren't, until its endpoint is back."""
        stalled = self.stalled
        return sum(max(1, left) for number, left in self.left.items() if number not in stalled)

    def answers_of(self, model: str) -> str:
        return fingerprint(self._config.models[model].identity())

    def evaluators_of(self, benchmark: str) -> dict[str, str]:
        """Those of the benchmark's evaluators that score a replayed answer by itself."""
        plan, settings = self._config.plan(benchmark), self._config.benchmark(benchmark)
        alone = {  # a judge's version is about prompts that can't be replayed, and so are in no run
            s.evaluator: s.key if s.evaluator in settings.judges else _versioned(s.key, s.version)
            for s in plan.series
            if s.model == SERVED
        }
        return {name: key for name, key in alone.items() if settings.scores_runs(name)}

    def _on_offer(self, benchmark: str) -> dict[str, str]:
        implied = IMPLIED if leaves_evaluators_open(self._config.benchmark(benchmark)) else {}
        return self.evaluators_of(benchmark) | {
            name: _versioned(fingerprint(s.identity()), s.entry.version) for name, s in implied.items()
        }

    def corrected_since(self, run: Run) -> dict[str, str]:
        """Today's fingerprints of those of its evaluators that differ from then only in their version."""
        return {
            name: today
            for name, today in self._on_offer(run.version.benchmark).items()
            if (then := run.evaluators.get(name, today)) != today
            and then.split("v")[0] == today.split("v")[0]
        }

    def fits_config(self, run: Run) -> bool:
        return (
            run.model in self._config.models
            and self.answers_of(run.model) == run.answers
            and run.evaluators.items() <= self._on_offer(run.version.benchmark).items()
        )

    def check(self, version: Version, model: str) -> None:
        """Raises a DriftlineError for a model that is unknown, or that may not see the items."""
        if model not in self._config.models:
            raise NotFoundError(f"'{model}' is not under models; {nearest(model, self._config.models)}")
        for name in self._readers(version, model) if version.kind == "private" else ():
            if not self._config.models[name].private_items:
                raise ConflictError(f"{name} may not see the eval set: models.{name}.private_items is false")

    def start(
        self,
        purpose: Purpose,
        version: Version,
        model: str,
        work: Iterable[Cell],
        *,
        protocol: str = "",
        params: Mapping[str, Any] | None = None,
        scored_by: Iterable[str] | None = None,
        letters: str = "",
        reason: str = "",
    ) -> Run:
        """Raises as `check` does. `scored_by` names evaluators to use in place of the benchmark's."""
        self.check(version, model)
        evaluators, store = self.evaluators_of(version.benchmark), self._store
        if scored_by is not None:
            on_offer = self._on_offer(version.benchmark)
            evaluators = {name: on_offer[name] for name in scored_by}
        # One at a time, since each cell may hold a long prompt of its own.
        numbers = count()
        rows = ((next(numbers), c.position, is_done(c, evaluators), to_json(c)) for c in work)
        with store.transaction():
            if version.kind == "private":
                self._let_see(version, model)
            number = self._next_number()
            cells.add_cells(store, number, rows)
            answers, now = self.answers_of(model), self._clock()
            run = Run(
                number,
                purpose,
                version,
                model,
                answers,
                evaluators,
                protocol,
                dict(params or {}),
                next(numbers),
                now,
                letters=letters,
                reason=reason,
            )
            self._write(run)
        return run

    def extend(self, run: Run, work: Iterable[Cell]) -> None:
        """Give a run more cells, which takes it up again if it had finished."""
        with self._store.transaction():
            run = self.all[run.number]
            numbers = count(run.size)
            rows = ((next(numbers), c.position, is_done(c, run.evaluators), to_json(c)) for c in work)
            cells.add_cells(self._store, run.number, rows)
            self._write(replace(run, size=next(numbers), finished_at=None))

    def positions(self, run: Run, *, answered: bool = False) -> set[int]:
        """Of the items that it has a cell for, or an answer to. No text is read."""
        return cells.positions_of(self._store, run.number, answered=answered)

    def cells(self, run: Run, positions: Sequence[int] | None = None) -> list[Cell]:
        return list(self.numbered(run, positions).values())

    def numbered(self, run: Run, positions: Sequence[int] | None = None) -> dict[int, Cell]:
        return self._decoded(run, cells.cells_of(self._store, run.number, positions))

    def unfinished(self, run: Run, after: int, limit: int) -> dict[int, Cell]:
        while bodies := cells.unfinished_cells(self._store, run.number, after, limit):
            if found := self._decoded(run, bodies):
                return found
        return {}

    def save(self, results: Mapping[int, Mapping[int, Cell]]) -> None:
        """Store cells, by run and number."""
        with self._store.transaction():
            for number, changed in results.items():
                if (run := self.all.get(number)) and number in self.left:
                    rows = [(n, is_done(c, run.evaluators), to_json(c)) for n, c in changed.items()]
                    cells.update_cells(self._store, number, rows)
                    self._write(run, announce=False)

    def retry(self, run: Run) -> Run:
        """Take up again the cells whose answer or judgement failed. What succeeded is kept."""
        with self._store.transaction():
            run, rows = self.all.get(run.number, run), []
            if run.version.kind == "private" and run.model in self._config.models:
                self.check(run.version, run.model)
                self._let_see(run.version, run.model)  # its address may have changed
            for n, cell in self._decoded(run, cells.cells_of(self._store, run.number)).items():
                kept = {name: score for name, score in cell.scores.items() if score.value is not None}
                if len(kept) < len(run.evaluators):
                    rows.append((n, False, to_json(replace(cell, failure=None, scores=kept))))
            if rows:
                cells.update_cells(self._store, run.number, rows)
                run = self._write(replace(run, finished_at=None, abandoned=False), edited=True)
        return run

    def rewrite(self, run: Run) -> None:
        with self._store.transaction():
            self._write(run)

    def copy(self, run: Run, work: Iterable[tuple[int, Cell]]) -> None:
        """Store a finished run again under the next number, with these cells."""
        with self._store.transaction():
            number = self._next_number()
            rows = ((n, c.position, is_done(c, run.evaluators), to_json(c)) for n, c in work)
            cells.add_cells(self._store, number, rows)
            reason = f"run {run.number}, scored by a corrected rule"
            self._write(replace(run, number=number, reason=reason, corrects=run.number))

    def abandon(self, run: Run) -> None:
        with self._store.transaction():
            self._write(replace(run, finished_at=self._clock(), abandoned=True))

    def drop_items(self, version: Version, positions: Sequence[int]) -> None:
        """Delete every answer to these items."""
        with self._store.transaction():
            for run in self.all.values():
                if run.version.key == version.key:
                    self.drop_cells(run, positions)

    def drop_cells(self, run: Run, positions: Sequence[int]) -> None:
        with self._store.transaction():
            cells.delete_cells(self._store, run.number, positions)
            self._write(self.all[run.number], edited=True)

    def delete(self, run: Run) -> None:
        def publish() -> None:
            self.all = {n: other for n, other in self.all.items() if n != run.number}
            self.left = {n: left for n, left in self.left.items() if n != run.number}

        with self._store.transaction():
            _RUNS.delete(self._store, str(run.number))
            cells.delete_cells(self._store, run.number)
            self._store.after_commit(publish)

    def set_stalled(self, stalled: dict[int, str]) -> None:
        if stalled != self.stalled:
            with self._store.transaction():  # for its lock, which orders the revisions
                self._announce()
                self.stalled = stalled

    def seen_by(self, version: Version) -> list[Sighting]:
        return _SEEN.get(self._store, version.key) or []

    def _next_number(self) -> int:
        last = _LAST_NUMBER.get(self._store) or 0
        number = max(last if last < 2**30 else 0, *self.all, 0) + 1
        _LAST_NUMBER.put(self._store, {"": number})
        return number

    def _decoded(self, run: Run, bodies: Mapping[int, str]) -> dict[int, Cell]:
        """A cell that can't be read is set aside, and leaves the run as a forgotten item's do."""
        found = {}
        for n, body in bodies.items():
            if cell := unreadable.decode(self._store, "cell", f"{run.number} {n}", body, Cell):
                found[n] = cell
                continue
            with self._store.transaction():
                cells.delete_cell(self._store, run.number, n)
                if run.number in self.left:
                    self._write(self.all[run.number], announce=False)
        return found

    def _readers(self, version: Version, model: str) -> list[str]:
        judges = self._config.benchmark(version.benchmark).run_judges
        return list(dict.fromkeys([model, *(judge.model for judge in judges.values())]))

    def _let_see(self, version: Version, model: str) -> None:
        seen = self.seen_by(version)
        for name in self._readers(version, model):
            config = self._config.models[name]
            if not any((s.base_url, s.model) == (config.base_url, config.model) for s in seen):
                seen.append(Sighting(name, config.base_url, config.model, self._clock()))
        _SEEN.put(self._store, {version.key: seen})

    def _write(self, run: Run, *, announce: bool = True, edited: bool = False) -> Run:
        """Call inside a transaction. It finishes a run that has no cell left."""
        left = cells.count_unfinished(self._store, run.number) if run.finished_at is None else 0
        if not left and run.finished_at is None:
            run, announce = replace(run, finished_at=self._clock()), True
        if announce:
            _RUNS.put(self._store, {str(run.number): run})

        def publish() -> None:
            self.all = self.all | {run.number: run}
            self.edits += edited
            if left:
                self.left = self.left | {run.number: left}
            if announce:
                self._announce()
            if not left:  # last, so that nobody sees no work left and no news either
                self.left = {n: size for n, size in self.left.items() if n != run.number}

        self._store.after_commit(publish)
        return run

    def _announce(self) -> None:
        self.revision += 1
        for listener in self.listeners:
            listener()


def finished_private(runs: Runs) -> list[Run]:
    """Those that came to their end on a private set, oldest version first."""
    private = (run for run in runs.all.values() if run.version.kind == "private")
    whole = (run for run in private if run.finished_at is not None and not run.abandoned)
    return sorted(whole, key=lambda run: (run.version.number, run.number))


def _stored_runs(store: Store) -> dict[int, Run]:
    """The cells of a run that was set aside go with it, since `forget` could not find them."""
    found = {}
    for key, run in _RUNS.all(store).items():
        if key == str(run.number):
            found[run.number] = run
        else:
            _RUNS.set_aside(store, key)
    cells.keep_runs(store, list(found))
    return dict(sorted(found.items()))


def _versioned(key: str, version: int) -> str:
    return key if version == 1 else f"{key}v{version}"


def is_done(cell: Cell, evaluators: Mapping[str, str]) -> bool:
    answered = cell.answer is not None or cell.failure is not None
    return answered and evaluators.keys() <= cell.scores.keys()


def leaves_evaluators_open(benchmark: BenchmarkConfig) -> bool:
    return benchmark.evaluators == default_evaluators(benchmark.unit)
