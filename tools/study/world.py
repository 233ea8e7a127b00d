"""Simulated questions, models and a judge.

An answer is right when the model's skill beats the question's difficulty plus luck. Half of the variance
is the question's, and so shared by all models. The rest is the model's own luck with that question, of
which a part is drawn anew at each call.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from driftline.config import SERVED
from driftline.drift.anchors.state import Inquiry
from driftline.drift.diagnosis.inquiry import anchor_tests
from tools.study.rig import CONTROL

JUDGE_SLIPS = 0.02
_probit = NormalDist().inv_cdf


def skill(score):
    """The skill at which the judged score is `score`."""
    return _probit((score - JUDGE_SLIPS) / (1 - 2 * JUDGE_SLIPS))


@dataclass(frozen=True)
class State:
    """`swapped` models have other luck with each question. `harder` and `uncovered` spare the anchors."""

    served: float = skill(0.85)
    control: float = skill(0.88)
    harder: float = 0.0
    uncovered: float = 0.0
    harshness: float = 0.0
    swapped: frozenset = frozenset()

    def after(self, causes, swap):
        """Each cause alone takes ten points from the series that it hits."""
        step = skill(0.85) - skill(0.75)
        changes = {
            "served": {"served": self.served - step},
            "control": {"control": skill(0.78)},
            "traffic": {"harder": step},
            "judge": {"harshness": 0.1 / 0.85},
            "release": {"uncovered": step},
            "unexplained": {"uncovered": step},
        }
        swapped = frozenset(causes) & {SERVED, CONTROL} if swap else frozenset()
        return replace(self, swapped=swapped, **{k: v for cause in causes for k, v in changes[cause].items()})


class World:
    """`varies` is the share of the variance that is drawn anew at each call: 0 at temperature 0."""

    def __init__(self, rng, varies, anchors=200, repeats=3):
        self.rng, self.varies, self.repeats = rng, varies, repeats
        self.difficulty = rng.normal(0, 0.5**0.5, (anchors, 1))
        self.luck = {
            (model, swapped): rng.normal(0, (0.5 - varies) ** 0.5, (anchors, 1))
            for model in (SERVED, CONTROL)
            for swapped in (False, True)
        }
        self.answers = {model: self._answer(model, State()) for model in (SERVED, CONTROL)}
        self.stored = {model: self._by_anchor(answers, State()) for model, answers in self.answers.items()}

    def traffic(self, state, size, shift=0.0):
        """Production's scores, by model. `shift` adds to each question's difficulty."""
        difficulty = self.rng.normal(state.harder, 0.5**0.5, size) + shift
        skills = {SERVED: state.served - state.uncovered, CONTROL: state.control}
        right = {model: self.rng.normal(s, 0.5**0.5, size) > difficulty for model, s in skills.items()}
        return {model: self._judge(answers, state).tolist() for model, answers in right.items()}

    def inquire(self, state, sample):
        rejudged = {model: self._by_anchor(answers, state) for model, answers in self.answers.items()}
        fresh = {model: self._by_anchor(self._answer(model, state), state) for model in self.answers}
        return Inquiry(sample, sample, {}, {}, {SERVED: 1}), anchor_tests(
            self.stored, rejudged, fresh, judged=True
        )

    def _answer(self, model, state):
        each_call = self.rng.normal(0, self.varies**0.5, (len(self.difficulty), self.repeats))
        return getattr(state, model) + self.luck[model, model in state.swapped] + each_call > self.difficulty

    def _judge(self, right, state):
        passed = right ^ (self.rng.random(right.shape) < JUDGE_SLIPS)
        return (passed & (self.rng.random(right.shape) >= state.harshness)).astype(np.float64)

    def _by_anchor(self, right, state):
        return dict(enumerate(self._judge(right, state).tolist()))
