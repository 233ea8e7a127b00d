"""Brings stored runs up to the rules that an upgrade has corrected. No model is asked again."""

import logging
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from driftline.config import Config
from driftline.evalsets.compare.protocol import PROTOCOLS
from driftline.evalsets.paging import pages
from driftline.evalsets.runs import IMPLIED, Cell, Run, Runs
from driftline.evalsets.versions import Versions
from driftline.rules import Rules
from driftline.store import Store
from driftline_evaluators import Score, evaluate

log = logging.getLogger(__name__)

_Rescored = dict[int, dict[str, Score]]
"""The scores that differ from the stored ones, by a cell's number and the evaluator."""


def regrade(store: Store, config: Config, versions: Versions, runs: Runs) -> None:
    """Runs whose scores stand are taken as today's. Otherwise a finished run stays as it is, as history.

    Its successor is a copy, scored again. The anchors make their own, as after a change of the config.
    """
    groups: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs.all.values():
        if runs.corrected_since(run):
            groups[run.version.benchmark, run.version.kind].append(run)
    for (benchmark, kind), group in groups.items():
        with store.transaction():
            rescored = _rescored(config, versions, runs, group)
            # All of them or none, so that runs which could be compared still can.
            if differ := any(rescored.values()):
                log.warning("the %s runs of %s are scored again, by a corrected rule", kind, benchmark)
            for run in group:
                current = replace(run, evaluators=run.evaluators | runs.corrected_since(run))
                cells = _with_scores(runs, run, rescored[run.number])
                if differ and run.finished_at is not None:
                    runs.rewrite(_as_history(store, runs, run))
                    if kind == "private":
                        runs.copy(current, cells)
                else:
                    for n, cell in cells if differ else ():
                        if n in rescored[run.number]:
                            runs.save({run.number: {n: cell}})
                    runs.rewrite(current)


def _rescored(config: Config, versions: Versions, runs: Runs, group: list[Run]) -> dict[int, _Rescored]:
    """By run. Each item is read once for all the runs on its version."""
    builder = Rules(config)
    rules = builder.build(IMPLIED) | builder[group[0].version.benchmark]
    names = {run.number: list(runs.corrected_since(run)) for run in group}
    found: dict[int, _Rescored] = {run.number: {} for run in group}
    for version in {run.version for run in group}:
        for page in pages(range(versions.size(version))):
            items = versions.items(version, page)
            for run in (run for run in group if run.version == version):
                for n, cell in runs.numbered(run, list(items)).items():
                    case, answer = cell.case or items[cell.position].case(), run.as_scored(cell)
                    for name in names[run.number]:
                        if answer and name in cell.scores:
                            score = evaluate(rules[name], case, answer)
                            if score.value != cell.scores[name].value:
                                found[run.number].setdefault(n, {})[name] = score
    return found


def _with_scores(runs: Runs, run: Run, scores: _Rescored) -> Iterator[tuple[int, Cell]]:
    for page in pages(sorted(runs.positions(run))):
        for n, cell in runs.numbered(run, page).items():
            yield n, replace(cell, scores=cell.scores | scores.get(n, {}))


def _as_history(store: Store, runs: Runs, run: Run) -> Run:
    """Marked, so that no later run is held against it without a warning."""
    names = runs.corrected_since(run)
    if protocol := PROTOCOLS.get(store, run.protocol):
        graders = (
            replace(g, settings=g.settings | {"rule": "before its correction"}) if g.name in names else g
            for g in protocol.evaluators
        )
        protocol = replace(protocol, evaluators=tuple(graders))
        PROTOCOLS.put(store, {protocol.hash: protocol})
        run = replace(run, protocol=protocol.hash)
    return replace(run, evaluators=run.evaluators | {name: f"before {names[name]}" for name in names})
