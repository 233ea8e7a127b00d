"""One use of the command, from the forecast to the files."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from driftline.cli.comparing.follow import post, run_to_end
from driftline.cli.comparing.junit import to_junit, undecided
from driftline.cli.comparing.show import print_forecast
from driftline.cli.terminal import console
from driftline.config import Config
from driftline.config.base import nearest
from driftline.errors import DriftlineError, InputError
from driftline.evalsets.compare import mera
from driftline.evalsets.compare.composite import combine
from driftline.evalsets.compare.facade import configured
from driftline.evalsets.compare.layout import chapters
from driftline.evalsets.compare.leaderboard import hold_against
from driftline.evalsets.compare.results import Comparison, Plan, Report, Request
from driftline.evalsets.compare.verdict import broken_by, gaps_of
from driftline.library.connection import Connection, path
from driftline.library.output import write_result
from driftline.reports import documents
from driftline.reports.tables import Chapter

_UNDECIDED = "The gate could not decide."


@dataclass(frozen=True)
class Files:
    html: Path | None
    markdown: Path | None
    answers: Path | None
    submission: Path | None
    task: str | None
    junit: Path | None

    def check(self, benchmarks: Sequence[str], request: Request) -> None:
        for file in filter(None, (self.html, self.markdown, self.answers, self.submission, self.junit)):
            if file.is_dir() or not file.parent.is_dir():
                raise InputError(f"{file}: expected the name of a file, in a folder that exists")
        if self.submission and (len(benchmarks) > 1 or len(request.models) + len(request.runs) > 1):
            raise InputError("--submission is for one model on one benchmark")
        if self.task and not re.fullmatch(r"\w[\w.-]*", self.task):
            raise InputError("--task is the name of a MERA task, such as MaMuRAMu")

    @contextmanager
    def reporting_failure(self, benchmarks: Sequence[str], gate: bool) -> Iterator[None]:
        """A pipeline must find why its gate couldn't decide, and never the files of an earlier run."""
        try:
            yield
        except DriftlineError as error:
            if self.junit:
                _write(self.junit, [undecided(benchmarks, str(error))])
            if gate and self.markdown:
                chapter = Chapter(", ".join(benchmarks), _UNDECIDED, str(error), [], [], [])
                _write(self.markdown, [documents.markdown([chapter]).encode()])
            raise

    def write(self, client: Connection, report: Report) -> None:
        runs = [(c.benchmark, model.run) for c in report.benchmarks for model in c.models]
        if self.html:
            _write(self.html, [documents.html(chapters(report)).encode()])
        if self.markdown:
            _write(self.markdown, [documents.markdown(chapters(report)).encode()])
        if self.junit:
            _write(self.junit, [to_junit(report)])
        if self.answers:
            lines = (client.raw("GET", path(benchmark, f"runs/{run}/answers")) for benchmark, run in runs)
            _write(self.answers, lines, 0o600)
        if self.submission:
            benchmark, run = runs[0]
            outputs = client.call(list[tuple[int | str, str]], "GET", path(benchmark, f"runs/{run}/outputs"))
            _write(self.submission, [mera.submission(self.task or mera.task_name(benchmark), outputs)])


def _write(file: Path, content: Iterable[bytes], mode: int = 0o666) -> None:
    if file == Path("-"):
        write_result(content, None)
    else:
        write_result(content, file, mode)
        console(stderr=True).print(f"wrote {file}")


def parse_weights(given: Sequence[str], benchmarks: Sequence[str]) -> dict[str, float]:
    weights = {}
    for text in given:
        name, _, number = text.rpartition("=")
        try:
            weights[name] = float(number)
        except ValueError:
            weights[name] = math.nan
        if not name or not 0 <= weights[name] < 1e100:
            raise InputError(f"--weight {text}: expected BENCHMARK=NUMBER, with a number from 0 up")
        if name not in benchmarks:
            raise InputError(f"--weight {text}: that benchmark isn't compared; {nearest(name, benchmarks)}")
    if not any(weights.get(name, 1.0) for name in benchmarks):
        raise InputError("--weight: at least one must be above 0")
    return weights


def make_plans(client: Connection, config: Config, benchmarks: Sequence[str], request: Request) -> list[Plan]:
    plans = [post(client, Plan, benchmark, "runs/plan", request) for benchmark in benchmarks]
    stale = (
        "the service's config differs from this one, and is the one that holds; reload it to read a change"
    )
    return [
        replace(plan, warnings=[*plan.warnings, stale])
        if plan.benchmark in config.benchmarks
        and plan.configured != configured(config, plan.benchmark, request.models)
        else plan
        for plan in plans
    ]


def compare(
    client: Connection, plans: Sequence[Plan], benchmarks: Sequence[str], request: Request
) -> list[Comparison]:
    for plan in plans:
        print_forecast(console(stderr=True), plan)
    made = run_to_end(client, benchmarks, request) if request.models else {}
    query = {"evaluator": request.evaluator or "", "allow_mismatch": request.allow_mismatch}
    return [
        client.call(
            Comparison,
            "GET",
            path(name, "comparison"),
            params=query | {"run": request.runs + made.get(name, [])},
        )
        for name in benchmarks
    ]


def assemble(
    comparisons: Sequence[Comparison],
    weights: Mapping[str, float],
    public: Mapping[str, float] | None,
    config: Config,
) -> Report:
    """A leaderboard is held against the composite, where there is one."""
    composite = combine(comparisons, weights) if len(comparisons) > 1 else None
    if public is None:
        return Report(list(comparisons), composite)
    aliases = {
        m.model: [m.model, *([config.models[m.model].model] if m.model in config.models else []), *m.names]
        for m in comparisons[0].models
    }
    if composite:
        return Report(
            list(comparisons), replace(composite, leaderboard=hold_against(public, aliases, composite.pairs))
        )
    return Report([replace(c, leaderboard=hold_against(public, aliases, c.pairs)) for c in comparisons])


def for_people(report: Report, gate: bool) -> Report:
    """Without a gate, the first model is no baseline. One that can't decide says so before any winner."""

    def shown(c: Comparison) -> Comparison:
        if gate and not c.regressions and any(map(gaps_of, c.models)):
            return replace(c, verdict=f"{_UNDECIDED} {c.verdict}")
        return c if gate else replace(c, regressions=[])

    return replace(report, benchmarks=list(map(shown, report.benchmarks)))


def require_scores(report: Report) -> None:
    for comparison in report.benchmarks:
        for model in comparison.models:
            if reasons := broken_by(model):
                raise DriftlineError(
                    f"{model.model} has no score on {comparison.benchmark} ({', '.join(reasons)}); "
                    "`driftline check` tests the endpoints, and the same command tries again"
                )


def require_decision(report: Report) -> None:
    """For a gate that found no regression: one may hide among the answers without a score."""
    for comparison in report.benchmarks:
        if gaps := [gap for model in comparison.models for gap in gaps_of(model)]:
            raise DriftlineError(
                f"the gate could not decide on {comparison.benchmark}: {'; '.join(gaps)}; "
                "`driftline check` tests the endpoints, and the same command tries again"
            )
