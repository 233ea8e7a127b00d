"""An entry of a benchmark's `evaluators`: its keys, and the evaluator that they describe."""

import difflib
import sys
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn, Self

from pydantic import AfterValidator, Field, model_validator

import driftline_evaluators as library
from driftline.config.base import Count, Duration, OneOrMany, Section, Share, nearest, problem
from driftline_evaluators import Answer, ChatModel, Evaluator, Message, ModelError, PiiFinder, Role
from driftline_evaluators.custom import Custom, load_class
from driftline_evaluators.judges.prompt import PASS_OR_FAIL
from driftline_evaluators.judges.rubrics import SAME_AS_REFERENCE
from driftline_evaluators.rules import choice, pattern


def _compiles(source: str) -> str:
    pattern.Pattern(source)
    return source


def _no_typo(rubric: str) -> str:
    """A misspelt name would otherwise be sent to the judge as the whole rubric."""
    if (
        rubric not in library.RUBRICS
        and " " not in rubric
        and difflib.get_close_matches(rubric, library.RUBRICS, 1, 0.8)
    ):
        raise problem(f"no such rubric; {nearest(rubric, library.RUBRICS)}")
    return rubric


Pattern = Annotated[str, AfterValidator(_compiles)]
Text = Annotated[str, Field(min_length=1)]
Rubric = Annotated[Text, AfterValidator(_no_typo)]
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


class _NoModel:
    """Stands in while a judge is built only to be checked."""

    def ask(self, messages: Sequence[Message], *, schema: dict[str, Any] | None = None) -> Answer:
        raise ModelError("no_model")


class Spec(Section):
    type: str
    role: Role | None = None

    @property
    def counts_as(self) -> Role:
        """What its failures mean for the share of silent failures."""
        return self.role or (_RULES[self.type][1] if self.type in _RULES else "correctness")

    def identity(self) -> object:
        """What decides the scores. Defaults are left out, so that a new key restarts no series."""
        return self.model_dump(exclude_defaults=True, exclude={"role"})

    def _arguments(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude={"type", "role", "model", "against"})


class RuleSpec(Spec):
    """An evaluator that calls no model, and so runs on all traffic. Its keys are its class's arguments."""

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
