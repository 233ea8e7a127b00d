"""An entry of a benchmark's `evaluators`. Its keys are read off the constructor of its class."""

import inspect
import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NoReturn, Self, cast

from pydantic import Field, create_model, model_validator
from pydantic.fields import FieldInfo

from driftline.config.base import Section, problem
from driftline_evaluators import ChatModel, Evaluator, Message, ModelError, PairwiseJudge, PiiFinder, Role
from driftline_evaluators.custom import Custom, load_class
from driftline_evaluators.registry import Entry, Replays, registered
from driftline_evaluators.settings import Text

_signature_of = lru_cache(maxsize=256)(inspect.signature)

_RESERVED = {"schema": "json_schema"}  # pydantic has a method of that name


class NoModel:
    """Stands in while a judge is built only to be checked, or to see what it settles unasked."""

    def ask(self, messages: Sequence[Message], *, schema: dict[str, Any] | None = None) -> NoReturn:
        raise ModelError("no_model")


def _no_finder(text: str) -> NoReturn:
    raise ModelError("no_finder")


class Spec(Section):
    """`fields` names the field that holds each argument of the `entry`'s class."""

    entry: ClassVar[Entry] = Entry(Custom, "correctness", 1)
    fields: ClassVar[dict[str, str]] = {}

    type: str
    role: Role | None = None

    @property
    def counts_as(self) -> Role:
        """What its failures mean for the share of silent failures."""
        usual = self.entry.role
        return self.role or (usual(self._arguments()) if callable(usual) else usual)

    @property
    def replays(self) -> Replays:
        return self.entry.replays

    def identity(self) -> object:
        """What decides the scores. Defaults are left out, so that a new key restarts no series."""
        return self.model_dump(exclude_defaults=True, exclude={"role"})

    def _arguments(self) -> dict[str, Any]:
        return {argument: getattr(self, field) for argument, field in self.fields.items()}

    def _make(self, model: ChatModel | None = None, find: PiiFinder = _no_finder) -> Any:
        wanted = _signature_of(self.entry.cls).parameters
        given = {name: value for name, value in {"model": model, "find": find}.items() if name in wanted}
        return self.entry.cls(**given, **self._arguments())

    @model_validator(mode="after")
    def _builds(self) -> Self:
        self._make(NoModel())
        return self


class RuleSpec(Spec):
    """An evaluator that calls no model, and so runs on all traffic."""

    def build(self, find_pii: PiiFinder = _no_finder) -> Evaluator:
        return cast(Evaluator, self._make(find=find_pii))


class JudgeSpec(Spec):
    """An evaluator that asks `model` about one answer, and so runs on the redacted sample."""

    model: str

    def build(self, models: Mapping[str, ChatModel]) -> Evaluator:
        return cast(Evaluator, self._make(models[self.model]))

    def identity(self) -> object:
        return [super().identity(), self._make(NoModel()).question.instructions]


class PairwiseSpec(Spec):
    """Asks `model` whether the served answer beats that of the control `against`."""

    role: Literal["other"] = "other"
    model: str
    against: str | None = None

    def build(self, models: Mapping[str, ChatModel]) -> PairwiseJudge:
        return cast(PairwiseJudge, self._make(models[self.model]))

    def identity(self) -> object:
        return [self.type, self._make(NoModel()).question.instructions]


class _OwnSpec(Spec):
    """A user's own class. Changing its `version` attribute starts its series anew."""

    class_name: Text = Field(alias="class")
    args: dict[str, Any] = {}

    @cached_property
    def replays(self) -> Replays:
        return "none" if getattr(self._load(), "reads_steps", False) else "all"

    def identity(self) -> object:
        return [Spec.identity(self), getattr(self._load(), "version", None)]

    def _load(self) -> Callable[..., Any]:
        if (here := str(Path.cwd())) not in sys.path:
            sys.path.append(here)  # last, so that a file there can't stand in for a library
        try:
            return load_class(self.class_name)
        except ValueError as error:
            raise problem(str(error), "class") from None

    def _make(self, model: ChatModel | None = None, find: PiiFinder = _no_finder) -> Evaluator:
        own, first = self._load(), [model] if "model" in type(self).model_fields else []
        try:
            return Custom(own(*first, **self.args))
        except Exception as error:
            raise problem(f"can't make {self.class_name}: {type(error).__name__}: {error}", "args") from None


class OwnRuleSpec(_OwnSpec, RuleSpec):
    """Your own class. `class` is `module:Class`, among the installed packages or in the working folder, or
    the name of an entry point in the group `driftline.evaluators`. `args` go to its constructor."""

    entry: ClassVar[Entry] = Entry(Custom, "correctness", 1, sees_redaction=True)

    type: Literal["python"]

    def _make(self, model: ChatModel | None = None, find: PiiFinder = _no_finder) -> Evaluator:
        return self._made

    @cached_property
    def _made(self) -> Evaluator:
        return super()._make()


class OwnJudgeSpec(_OwnSpec, JudgeSpec):
    """Likewise, but its constructor is first given `model`, on which it can call `ask(messages)`."""

    type: Literal["python_judge"]


def _spec_of(name: str, entry: Entry) -> Any:
    arguments = inspect.signature(entry.cls).parameters
    definitions: dict[str, Any] = {"type": Literal[name]}
    fields = {}
    for argument in (a for a in arguments.values() if a.name not in ("model", "find")):
        key = FieldInfo.from_annotation(argument.annotation).alias or argument.name
        field = fields[argument.name] = _RESERVED.get(key, key)
        default = ... if argument.default is argument.empty else argument.default
        # A config gives a list, and an empty one must count as the default.
        definitions[field] = argument.annotation, Field([] if default == () else default, alias=key)
    base = PairwiseSpec if hasattr(entry.cls, "compare") else JudgeSpec if "model" in arguments else RuleSpec
    spec = cast(Any, create_model(f"{name}_spec", __base__=base, __module__=__name__, **definitions))
    spec.entry, spec.fields = entry, fields
    globals()[spec.__name__] = spec  # where pickle looks for it
    return spec


_SPECS = {name: _spec_of(name, entry) for name, entry in registered().items()}

if TYPE_CHECKING:
    EvaluatorSpec = Spec
else:
    OF_ANSWERS = reduce(operator.or_, _SPECS.values()) | OwnRuleSpec | OwnJudgeSpec
    EvaluatorSpec = Annotated[OF_ANSWERS, Field(discriminator="type")]


def plain_rules(*names: str) -> dict[str, RuleSpec]:
    """These rules with their default keys, each named after its type."""
    return {name: _SPECS[name](type=name) for name in names}


def default_evaluators(unit: str = "call") -> dict[str, EvaluatorSpec]:
    of_steps = ("finished", "no_loop", "tools_succeeded") if unit == "request" else ()
    return {**plain_rules("no_error", "no_refusal", "complete", *of_steps)}
