"""An entry of the `benchmarks` section."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainValidator, field_validator

from driftline.config.base import Count, Duration, Name, OneOrMany, Section, problem
from driftline.config.evalsets import EvalSetConfig
from driftline.config.evaluators import EvaluatorSpec, JudgeSpec, RuleSpec, default_evaluators
from driftline.config.protocol import ProtocolConfig

SERVED = "served"
MAX_SLICE_ATTRIBUTES = 8


def _budget(value: Any) -> Any:
    if value == "all" or (isinstance(value, int) and not isinstance(value, bool) and value > 0):
        return value
    raise problem("expected a whole number above 0, or 'all'")


def _plain(value: object) -> object:
    if value is None or isinstance(value, str | int | float):
        return value
    raise problem("expected a value, or a list of values")


class SampleConfig(Section):
    per_hour: Annotated[int | Literal["all"], PlainValidator(_budget)] = 120
    window: Count = Field(200, le=100_000)


class AnchorsConfig(Section):
    size: Count = 200
    repeats: Count = 3
    every: Duration = 86400.0


class DriftConfig(Section):
    margin: float = Field(0.01, ge=0, le=0.5)


class BenchmarkConfig(Section):
    match: dict[str, OneOrMany[Annotated[Any, BeforeValidator(_plain)]]] | None = None
    slices: OneOrMany[Name] = Field([], max_length=MAX_SLICE_ATTRIBUTES)
    sample: SampleConfig = SampleConfig()
    served: str | None = None
    controls: OneOrMany[str] = []
    anchors: AnchorsConfig = AnchorsConfig()
    drift: DriftConfig = DriftConfig()
    eval_set: EvalSetConfig = EvalSetConfig()
    protocol: ProtocolConfig = ProtocolConfig()
    evaluators: dict[Name, EvaluatorSpec] = Field(default_factory=default_evaluators)

    @field_validator("evaluators", mode="before")
    @classmethod
    def _defaults_when_empty(cls, value: object) -> object:
        return default_evaluators() if value in (None, {}) else value

    @field_validator("slices", "controls")
    @classmethod
    def _distinct(cls, names: list[str]) -> list[str]:
        return list(dict.fromkeys(names))

    @property
    def rules(self) -> dict[str, RuleSpec]:
        return {name: spec for name, spec in self.evaluators.items() if isinstance(spec, RuleSpec)}

    @property
    def judges(self) -> dict[str, JudgeSpec]:
        return {name: spec for name, spec in self.evaluators.items() if isinstance(spec, JudgeSpec)}
