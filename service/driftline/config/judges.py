"""The entries of `evaluators` that ask a model."""

import difflib
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

import driftline_evaluators as library
from driftline.config.base import Share, nearest, problem
from driftline.config.spec import Spec, Text
from driftline_evaluators import Answer, ChatModel, Evaluator, Message, ModelError
from driftline_evaluators.judges.prompt import PASS_OR_FAIL
from driftline_evaluators.judges.rubrics import SAME_AS_REFERENCE


def _no_typo(rubric: str) -> str:
    """A misspelt name would otherwise be sent to the judge as the whole rubric."""
    if (
        rubric not in library.RUBRICS
        and " " not in rubric
        and difflib.get_close_matches(rubric, library.RUBRICS, 1, 0.8)
    ):
        raise problem(f"no such rubric; {nearest(rubric, library.RUBRICS)}")
    return rubric


Rubric = Annotated[Text, AfterValidator(_no_typo)]


class _NoModel:
    """Stands in while a judge is built only to be checked."""

    def ask(self, messages: Sequence[Message], *, schema: dict[str, Any] | None = None) -> Answer:
        raise ModelError("no_model")


class JudgeSpec(Spec):
    """An evaluator that asks `model` about one answer, and so runs on the redacted sample."""

    model: str

    @abstractmethod
    def build(self, models: Mapping[str, ChatModel]) -> Evaluator: ...

    @model_validator(mode="after")
    def _builds(self) -> Self:
        self.build({self.model: _NoModel()})
        return self


_Judge = library.Judge | library.ReferenceJudge | library.GroundedJudge
_JUDGES: dict[str, Callable[..., _Judge]] = {
    "judge": library.Judge,
    "reference_judge": library.ReferenceJudge,
    "grounded": library.GroundedJudge,
}


class _RubricSpec(JudgeSpec):
    choices: dict[str, Share] = Field(PASS_OR_FAIL, min_length=2)

    def build(self, models: Mapping[str, ChatModel]) -> _Judge:
        return _JUDGES[self.type](models[self.model], **self._arguments())

    def identity(self) -> object:
        return [super().identity(), self.build({self.model: _NoModel()}).question.instructions]


class RubricJudgeSpec(_RubricSpec):
    type: Literal["judge"]
    rubric: Rubric


class ReferenceJudgeSpec(_RubricSpec):
    type: Literal["reference_judge"]
    rubric: Rubric = SAME_AS_REFERENCE


class GroundedSpec(_RubricSpec):
    type: Literal["grounded"]
    rubric: Rubric = "groundedness"
    context: Text | None = None


class PairwiseSpec(Spec):
    """Asks `model` whether the served answer beats that of the control `against`."""

    type: Literal["pairwise"]
    role: Literal["other"] = "other"
    model: str
    against: str | None = None
    rubric: Rubric = "helpfulness"

    def build(self, models: Mapping[str, ChatModel]) -> library.PairwiseJudge:
        return library.PairwiseJudge(models[self.model], self.rubric)

    def identity(self) -> object:
        return [self.type, self.build({self.model: _NoModel()}).question.instructions]
