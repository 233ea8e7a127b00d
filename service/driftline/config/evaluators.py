"""An entry of a benchmark's `evaluators`: its keys, and the evaluator that they describe."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

import driftline_evaluators as library
from driftline.config.base import OneOrMany, Section, Share
from driftline_evaluators import ChatModel, Evaluator
from driftline_evaluators.judges.rubric import PROMPT
from driftline_evaluators.rules.text import compile_pattern

Pattern = Annotated[str, AfterValidator(lambda pattern: compile_pattern(pattern).pattern)]


class Spec(Section):
    def identity(self) -> object:
        """What decides the scores. Defaults are left out, so that a new key restarts no series."""
        return self.model_dump(exclude_defaults=True)


class RuleSpec(Spec):
    """An evaluator that calls no model, and so runs on all traffic."""

    @abstractmethod
    def build(self) -> Evaluator: ...

    @model_validator(mode="after")
    def _builds(self) -> Self:
        self.build()
        return self


class HealthSpec(RuleSpec):
    type: Literal["no_error", "no_refusal", "complete"]

    def build(self) -> Evaluator:
        rules: dict[str, Evaluator] = {
            "no_error": library.NoError(),
            "no_refusal": library.NoRefusal(),
            "complete": library.Complete(),
        }
        return rules[self.type]


class MatchSpec(RuleSpec):
    type: Literal["match"]
    extract: OneOrMany[Pattern] = []

    def build(self) -> Evaluator:
        return library.Match(self.extract)


class RegexSpec(RuleSpec):
    type: Literal["regex"]
    pattern: Pattern
    absent: bool = False

    def build(self) -> Evaluator:
        return library.Regex(self.pattern, self.absent)


class JsonSchemaSpec(RuleSpec):
    type: Literal["json_schema"]
    json_schema: dict[str, Any] = Field(alias="schema")

    def build(self) -> Evaluator:
        return library.JsonSchema(self.json_schema)


class JudgeSpec(Spec):
    """An evaluator that asks `model`, and so runs on the redacted sample."""

    type: Literal["judge"]
    model: str
    rubric: str = Field(min_length=1)
    choices: dict[str, Share] = Field({"pass": 1.0, "fail": 0.0}, min_length=2)

    def build(self, models: Mapping[str, ChatModel]) -> Evaluator:
        return library.Judge(models[self.model], self.rubric, self.choices)

    def identity(self) -> object:
        return [super().identity(), PROMPT]


EvaluatorSpec = Annotated[
    HealthSpec | MatchSpec | RegexSpec | JsonSchemaSpec | JudgeSpec, Field(discriminator="type")
]


def default_evaluators() -> dict[str, EvaluatorSpec]:
    return {
        "no_error": HealthSpec(type="no_error"),
        "no_refusal": HealthSpec(type="no_refusal"),
        "complete": HealthSpec(type="complete"),
    }
