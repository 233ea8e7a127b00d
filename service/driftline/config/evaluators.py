"""An entry of a benchmark's `evaluators`: its keys, and the evaluator that they describe."""

import sys
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn, Self

from pydantic import AfterValidator, Field, model_validator

import driftline_evaluators as library
from driftline.config.base import Count, Duration, OneOrMany, Share, problem
from driftline.config.judges import GroundedSpec, JudgeSpec, PairwiseSpec, ReferenceJudgeSpec, RubricJudgeSpec
from driftline.config.spec import Spec as Spec
from driftline.config.spec import Text
from driftline_evaluators import ChatModel, Evaluator, ModelError, PiiFinder, Role
from driftline_evaluators.custom import Custom, load_class
from driftline_evaluators.rules import choice, pattern


def _compiles(source: str) -> str:
    pattern.Pattern(source)
    return source


Pattern = Annotated[str, AfterValidator(_compiles)]
Repeats = Annotated[int, Field(ge=2, le=1000, strict=True)]

_RULES: dict[str, tuple[Callable[..., Evaluator], Role]] = {
    "no_error": (library.NoError, "other"),
    "no_refusal": (library.NoRefusal, "other"),
    "complete": (library.Complete, "other"),
    "latency": (library.Latency, "other"),
    "length": (library.Length, "other"),
    "no_repetition": (library.NoRepetition, "other"),
    "same_language": (library.SameLanguage, "other"),
    "no_pii": (library.NoPii, "other"),
    "regex": (library.Regex, "format"),
    "json_schema": (library.JsonSchema, "format"),
    "tool_valid": (library.ToolValid, "format"),
    "match": (library.Match, "correctness"),
    "choice": (library.Choice, "correctness"),
    "contains": (library.Contains, "correctness"),
    "number": (library.Number, "correctness"),
    "fuzzy": (library.Fuzzy, "correctness"),
    "token_f1": (library.TokenF1, "correctness"),
    "json_match": (library.JsonMatch, "correctness"),
    "tool_match": (library.ToolMatch, "correctness"),
    "tool_chain": (library.ToolChain, "correctness"),
}


def _no_finder(text: str) -> NoReturn:
    raise ModelError("no_finder")


class RuleSpec(Spec):
    """An evaluator that calls no model, and so runs on all traffic. Its keys are its class's arguments."""

    @property
    def counts_as(self) -> Role:
        return self.role or (_RULES[self.type][1] if self.type in _RULES else super().counts_as)

    def build(self, find_pii: PiiFinder = _no_finder) -> Evaluator:
        return _RULES[self.type][0](**self._arguments())

    @model_validator(mode="after")
    def _builds(self) -> Self:
        self.build()
        return self


class PlainSpec(RuleSpec):
    type: Literal["no_error", "no_refusal", "complete", "same_language", "tool_valid"]


class LatencySpec(RuleSpec):
    type: Literal["latency"]
    max: Duration

    def _arguments(self) -> dict[str, Any]:
        return {"max_s": self.max}


class LengthSpec(RuleSpec):
    type: Literal["length"]
    min: int = Field(0, ge=0, le=10**9, strict=True)
    max: Count | None = Field(None, le=10**9)
    unit: Literal["chars", "words"] = "chars"


class RepetitionSpec(RuleSpec):
    type: Literal["no_repetition"]
    repeats: Repeats = 4


class PiiSpec(RuleSpec):
    type: Literal["no_pii"]
    allow: OneOrMany[str] = []

    def build(self, find_pii: PiiFinder = _no_finder) -> Evaluator:
        return library.NoPii(find_pii, self.allow)


class RegexSpec(RuleSpec):
    type: Literal["regex"]
    pattern: Pattern
    absent: bool = False

    @property
    def counts_as(self) -> Role:
        return self.role or ("other" if self.absent else "format")


class JsonSchemaSpec(RuleSpec):
    type: Literal["json_schema"]
    json_schema: dict[str, Any] = Field(alias="schema")


class MatchSpec(RuleSpec):
    type: Literal["match"]
    extract: OneOrMany[Pattern] = []


class ChoiceSpec(RuleSpec):
    type: Literal["choice"]
    letters: str = choice.LETTERS
    strict: bool = False


class ContainsSpec(RuleSpec):
    type: Literal["contains"]
    values: OneOrMany[Text] = []
    any_of: bool = False


class NumberSpec(RuleSpec):
    type: Literal["number"]
    tolerance: float = Field(0.0, ge=0)
    relative: float = Field(0.0, ge=0)
    decimal: Literal[".", ","] = "."
    extract: OneOrMany[Pattern] = []


class SimilaritySpec(RuleSpec):
    type: Literal["fuzzy", "token_f1"]
    threshold: Share | None = None


class JsonMatchSpec(RuleSpec):
    type: Literal["json_match"]
    ignore: OneOrMany[Text] = []
    allow_extra: bool = False


class ToolMatchSpec(RuleSpec):
    type: Literal["tool_match"]
    ordered: bool = False


class ToolChainSpec(RuleSpec):
    type: Literal["tool_chain"]
    repeats: Repeats = 3


class _OwnSpec(Spec):
    """A user's own class. Changing its `version` attribute starts its series anew."""

    class_name: Text = Field(alias="class")
    args: dict[str, Any] = {}

    def identity(self) -> object:
        return [super().identity(), getattr(self._load(), "version", None)]

    def _load(self) -> Callable[..., Any]:
        if (here := str(Path.cwd())) not in sys.path:
            sys.path.append(here)  # last, so that a file there can't stand in for a library
        try:
            return load_class(self.class_name)
        except ValueError as error:
            raise problem(str(error), "class") from None

    def _make(self, *model: ChatModel) -> Evaluator:
        own = self._load()
        try:
            return Custom(own(*model, **self.args))
        except Exception as error:
            raise problem(f"can't make {self.class_name}: {type(error).__name__}: {error}", "args") from None


class OwnRuleSpec(_OwnSpec, RuleSpec):
    type: Literal["python"]

    def build(self, find_pii: PiiFinder = _no_finder) -> Evaluator:
        return self._made

    @cached_property
    def _made(self) -> Evaluator:
        return self._make()


class OwnJudgeSpec(_OwnSpec, JudgeSpec):
    type: Literal["python_judge"]

    def build(self, models: Mapping[str, ChatModel]) -> Evaluator:
        return self._make(models[self.model])


EvaluatorSpec = Annotated[
    PlainSpec
    | LatencySpec
    | LengthSpec
    | RepetitionSpec
    | PiiSpec
    | RegexSpec
    | JsonSchemaSpec
    | MatchSpec
    | ChoiceSpec
    | ContainsSpec
    | NumberSpec
    | SimilaritySpec
    | JsonMatchSpec
    | ToolMatchSpec
    | ToolChainSpec
    | RubricJudgeSpec
    | ReferenceJudgeSpec
    | GroundedSpec
    | PairwiseSpec
    | OwnRuleSpec
    | OwnJudgeSpec,
    Field(discriminator="type"),
]


def default_evaluators() -> dict[str, EvaluatorSpec]:
    return {
        "no_error": PlainSpec(type="no_error"),
        "no_refusal": PlainSpec(type="no_refusal"),
        "complete": PlainSpec(type="complete"),
    }
