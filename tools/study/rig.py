"""The product's series, journal and diagnoser, with lists in place of the store and the endpoints."""

import logging
from bisect import bisect_left, bisect_right
from copy import copy, deepcopy
from itertools import repeat

from driftline.config import SERVED, BenchmarkConfig, Plan, Series
from driftline.drift.detection.controls import pair_with_controls
from driftline.drift.detection.series import SeriesState, WatchedSeries
from driftline.drift.diagnosis.diagnoser import Diagnoser, Health
from driftline.drift.incidents.journal import Journal
from driftline.store.samples import Scored
from driftline.store.series import Page
from driftline.traces import SampleFacts
from tools.study.topics import topics_of

CONTROL = "control"
_KEPT = 8000

logging.getLogger("driftline").setLevel(logging.WARNING)


class _Series(WatchedSeries):
    def _stored(self, first, last, limit, in_slice):
        start = bisect_left(self.kept, first, key=lambda scored: scored.seq)
        end = bisect_right(self.kept, last, key=lambda scored: scored.seq)
        if in_slice:
            return [scored for scored in self.kept[start:end] if in_slice in scored.facts.slices][-limit:]
        return self.kept[max(start, end - limit) : end]

    def keep(self, scores):
        self.kept += scores
        if len(self.kept) > 2 * _KEPT:
            del self.kept[:-_KEPT]


class _Inquirer:
    """`answer(sample)` gives an inquiry, and the anchors' tests as they would come out at that sample."""

    def __init__(self, answer):
        self.answer, self.asked = answer, None

    def ask(self, subject, diagnosis, sampled, last_seq):
        if self.asked is None or not diagnosis.can_use(self.asked[0], sampled):
            self.asked = self.answer(last_seq)
        (diagnosis.inquiry, diagnosis.tests), diagnosis.phase = self.asked, "tested"


def facts_of(stream, more=None):
    """The facts of a stream's samples. `more(at)` gives further fields of the one at that place."""
    texts = [stream.corpus.texts[number] for number in stream.questions.tolist()]
    calls = zip(stream.times.tolist(), texts, topics_of(texts), strict=True)
    return [
        SampleFacts("", time=time, prompt=text, topic=topic, topic_parent=parent, **more(at) if more else {})
        for at, (time, text, (topic, parent)) in enumerate(calls)
    ]


class Rig:
    """One benchmark and evaluator, at the default budget. `n` samples have been played.

    `tickets` and `pages` hold the sample at which each incident came to that severity, or a graver one.
    """

    def __init__(self, *, margin=0.01, control=False, ask=None):
        models = [SERVED, CONTROL] if control else [SERVED]
        series = tuple(Series(model, "b", "e", model) for model in models)
        plan = Plan("b", series, (), 200, margin, 120, False)
        self.journal, self.n = Journal([], self._next_number, lambda: 0.0), 0
        self.journal.diagnosable = control or ask is not None
        self.series = {s.model: _Series(s, plan, SeriesState(), None) for s in series}
        for one in self.series.values():
            one.kept = []
        pair_with_controls(self.series.values())
        config, health = BenchmarkConfig(controls=models[1:]), Health(lambda model: False, dict)
        self.diagnoser = Diagnoser(config, None, self.series, health, lambda: 1.0)
        if ask:
            self.diagnoser.inquirer = _Inquirer(ask)
        self.tickets, self.pages = {}, {}

    def play(self, scores, facts, stop=None, *, step=120, until=lambda: False):
        """Go on from sample `n` to `stop`, and diagnose after each `step`.

        `scores`, by model, and `facts` are of the whole stream. Return `n` if `until` came true, or None.
        """
        stop = min(len(facts), len(facts) if stop is None else stop)
        while self.n < stop:
            start, self.n = self.n, min(stop, self.n + step)
            page, seqs, own = Page(self.n, [], {}), range(start + 1, self.n + 1), facts[start : self.n]
            for model, series in self.series.items():
                values = scores[model][start : self.n].tolist()
                page.scores[model] = list(map(Scored, seqs, values, repeat(""), own, repeat(0.0)))
                series.keep(page.scores[model])
            for series in self.series.values():
                self.journal.take(series, series.read(page))
            self._diagnose()
            if until():
                return self.n
        return None

    def copy(self):
        """One that goes on by itself from here, so that several changes can share a history."""
        return deepcopy(self, {id(one.kept): copy(one.kept) for one in self.series.values()})

    def _next_number(self):
        return len(self.journal.all) + 1

    def _diagnose(self):
        for incident in self.journal.open.values():
            found = self.diagnoser.diagnose(incident.subject(), incident.diagnosis, self.n, self.n, False)
            self.journal.diagnosed(incident, *found)
        for name, incident in self.journal.unsaved.items():
            if incident.severity != "none":
                self.tickets.setdefault(name, self.n)
            if incident.severity == "page":
                self.pages.setdefault(name, self.n)
        self.journal.unsaved = {}

    @property
    def served(self):
        """The served series' open incident."""
        return self.journal.in_traffic(SERVED).get(None)
