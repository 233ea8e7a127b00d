"""The rig with the product's anchors: its pool, screen and tests. Dicts stand in for their tables."""

import math
import random
from collections import Counter
from contextlib import nullcontext
from copy import copy
from types import SimpleNamespace

from msgspec.structs import replace

from driftline.config import SERVED, BenchmarkConfig
from driftline.drift.anchors.pool import Pool, sweep
from driftline.drift.anchors.replays import Replays
from driftline.drift.anchors.state import AnchorState
from driftline.drift.diagnosis.diagnoser import Diagnoser, Health
from driftline.drift.incidents.verdicts import step_anchors
from driftline.evalsets import Cell, Run, Version
from driftline.traces import Trace
from driftline_evaluators import Answer, Message, Score
from tools.study.rig import CONTROL, Rig

JUDGE = "judge"
_ANSWERS = Answer("wrong"), Answer("right")
_SCORES = {"e": Score(0.0)}, {"e": Score(1.0)}


class _Versions:
    def __init__(self):
        self.members, self.now = {}, 0.0

    def create(self, benchmark, kind, members):
        version = Version(benchmark, kind, len(self.members) + 1, "", 0, self.now)
        self.members[version.number] = ()
        return self.extend(version, members)

    def extend(self, version, members):
        self.members[version.number] += tuple(members)
        return replace(version, size=self.size(version))

    def size(self, version):
        return len(self.members[version.number])

    def items(self, version, positions):
        return {at: self.members[version.number][at] for at in positions}

    def each(self, version, positions):
        return self.items(version, positions).items()

    def all(self, benchmark, kind):
        return []

    def __deepcopy__(self, memo):
        other = _Versions()
        other.members, other.now = dict(self.members), self.now
        return other


class _Runs:
    """A run ends as it starts. `chances` has each model's chance of a right answer to each question, and the
    judge fails the share `harshness` of those."""

    def __init__(self, versions, chances, seed):
        self.versions, self.chances, self.harshness, self.random = versions, chances, 0.0, random.Random(seed)
        self.all, self.left, self.stalled, self.rows = {}, {}, {}, {}
        self.calls, self.revision, self.now = Counter(), 0, 0.0

    def answers_of(self, model):
        return model

    def evaluators_of(self, benchmark):
        return {"e": "e"}

    def fits_config(self, run):
        return True

    def start(self, purpose, version, model, work, *, scored_by=None, reason=""):
        number, evaluators = self.revision + 1, self.evaluators_of("") if scored_by is None else {}
        run = Run(
            number, purpose, version, model, model, evaluators, "", {}, 0, self.now, self.now, reason=reason
        )
        self.all[number], self.rows[number] = run, {}
        self.extend(run, work)
        return self.all[number]

    def extend(self, run, work):
        rows, items, size = self.rows[run.number], self.versions.members[run.version.number], run.size
        chances, draw = self.chances[run.model], self.random.random
        for cell in work:
            at, size = cell.position, size + 1
            answer = cell.answer or _ANSWERS[draw() < chances[int(items[at].messages[0].content)]]
            self.calls[run.model] += cell.answer is None
            self.calls[JUDGE] += len(run.evaluators)
            scores = _SCORES[answer.text == "right" and draw() >= self.harshness] if run.evaluators else {}
            rows[at] = (*rows.get(at, ()), Cell(at, cell.variant, cell.repeat, answer=answer, scores=scores))
        self.all[run.number], self.revision = replace(run, size=size), self.revision + 1

    def positions(self, run, *, answered=False):
        return set(self.rows[run.number])

    def cells(self, run, positions=None):
        rows = self.rows[run.number]
        return [cell for at in (rows if positions is None else positions) for cell in rows.get(at, ())]

    def drop_cells(self, run, positions):
        for at in positions:
            del self.rows[run.number][at]

    def delete(self, run):
        self.all = {number: other for number, other in self.all.items() if number != run.number}
        del self.rows[run.number]

    def __deepcopy__(self, memo):
        other = copy(self)
        other.versions = memo.setdefault(id(self.versions), self.versions.__deepcopy__(memo))
        other.all, other.rows = dict(self.all), {number: dict(rows) for number, rows in self.rows.items()}
        other.chances, other.calls, other.random = dict(self.chances), Counter(self.calls), copy(self.random)
        return other


class _Replays(Replays):
    """`facts` are of the stream's samples, of which `n` have come. A text is its question's number."""

    facts, questions, n = (), (), 0

    def samples(self, limit, *, newest_first=False, after=0):
        for seq in (range(self.n, after, -1) if newest_first else range(after + 1, self.n + 1))[:limit]:
            yield seq, self.facts[seq - 1], Trace(messages=(Message("user", str(self.questions[seq - 1])),))

    def before_newest(self, count):
        return max(0, self.n - count)

    def recent_facets(self, last_seq, count):
        return [facts.facets for facts in self.facts[max(0, last_seq - count) : last_seq]]


class _Shared(tuple):
    def __deepcopy__(self, memo):
        return self


class AnchoredRig(Rig):
    """At the default `anchors`, on the traces' clock. Change `runs.chances` to change a model."""

    def __init__(self, facts, questions, chances, seed):
        controls = [model for model in chances if model != SERVED]
        super().__init__(control=CONTROL in controls)
        judged = {"e": {"type": "judge", "model": JUDGE, "rubric": "It is right."}}
        config = BenchmarkConfig(served=SERVED, controls=controls, evaluators=judged)
        versions = _Versions()
        self.runs = _Runs(versions, chances, seed)
        store = SimpleNamespace(transaction=nullcontext)
        self.replays = _Replays("b", config, store, versions, self.runs, self._now)
        self.replays.facts, self.replays.questions = _Shared(facts), _Shared(questions)
        self.pool = Pool(self.replays, AnchorState(), {}, lambda: math.inf)
        self.diagnoser = Diagnoser(
            config, self.pool, self.series, Health(lambda model: False, dict), self._now
        )
        self.journal.diagnosable = True

    def _now(self):
        return self.runs.now

    def _diagnose(self):
        served, replays, runs = self.series[SERVED], self.replays, self.runs
        self.pool.screen(served.series, served.scores(replays.n + 1, self.n, self.n))
        replays.n, runs.now = self.n, replays.facts[self.n - 1].time
        replays.versions.now = runs.now
        first, seen = runs.revision, None
        while seen != runs.revision:
            seen = runs.revision
            step_anchors(
                self.journal, self.pool, [one.series for one in self.series.values()], self.n, self.n
            )
            super()._diagnose()
        if seen != first:
            evidence = [run for incident in self.journal.open.values() for run in incident.diagnosis.runs]
            sweep("b", self.pool.state, evidence, replays.versions, runs)
