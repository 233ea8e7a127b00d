"""An entry of the `benchmarks` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, field_validator, model_validator

from driftline.config.base import Count, Duration, Name, OneOrMany, Section, nearest, problem
from driftline.config.evalsets import EvalSetConfig
from driftline.config.evaluators import JudgeSpec, PairwiseSpec, RuleSpec, default_evaluators
from driftline.config.feedback import AnySpec, FeedbackConfig, FeedbackSpec
from driftline.config.protocol import ProtocolConfig
from driftline_evaluators import Role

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
    """Samples to aim for in each hour of the traces' own time, or `all`."""
    window: Count = Field(200, le=100_000)
    """How many of the newest make the mean that is shown, up to 100,000. The detectors don't use it."""


DEFAULT_POOL = 3000


class AnchorsConfig(Section):
    size: Count = 200
    """The first anchors, which the served model and each control answer."""
    repeats: Count = 3
    """How often those are answered, at first and for a diagnosis."""
    every: Duration = 86400.0
    """The time between two passes over them, and the longest between two tests of the pool."""
    pool: Count | None = Field(None, le=100_000)
    """How many anchors there are in the end: 3,000, or `size` where that is given."""

    @property
    def most(self) -> int:
        return self.pool or (self.size if "size" in self.model_fields_set else DEFAULT_POOL)

    @model_validator(mode="after")
    def _pool_holds_the_first(self) -> Self:
        if self.most < self.size:
            raise problem(f"must be at least anchors.size, which is {self.size}", "pool")
        return self


class DriftConfig(Section):
    margin: float = Field(0.01, ge=0, le=0.5)
    """The fall that the detector ignores, or a tenth of the failure rate if that is less."""


class BenchmarkConfig(Section):
    """With no `benchmarks`, each of the first 50 tasks gets one with the defaults."""

    match: dict[str, OneOrMany[Annotated[Any, BeforeValidator(_plain)]]] | None = None
    """A trace must fit every key, and joins every benchmark that it fits. `{}` takes all traces; without
    `match` the benchmark takes none. A key is `id`, `task`, `model`, `conversation`, `user`,
    `finish_reason` or an attribute, with a value or a list of them; `null` fits a trace without the
    attribute. Values are compared as text, before redaction. `prompt.has_all` and `prompt.has_none` take
    phrases, which are looked for in the system messages and the first and last user message."""
    unit: Literal["call", "request"] = Field(
        "call", description="What is scored: each model call, or each whole request with its steps."
    )
    slices: OneOrMany[Name] = Field([], max_length=MAX_SLICE_ATTRIBUTES)
    """Up to 8 fields or attributes. Each value, like `plan=pro`, has a mean and a detector of its own. Up to
    25 of each keep their names, redacted and cut to 64 characters."""
    sample: SampleConfig = SampleConfig()
    served: str | None = None
    """The entry of `models` that production calls. It turns the anchors on."""
    controls: OneOrMany[str] = []
    """Entries of `models` that never change. Each answers every sample too."""
    anchors: AnchorsConfig = AnchorsConfig()
    drift: DriftConfig = DriftConfig()
    eval_set: EvalSetConfig = EvalSetConfig()
    protocol: ProtocolConfig = ProtocolConfig()
    feedback: FeedbackConfig = FeedbackConfig()
    evaluators: dict[Name, AnySpec] = Field(default_factory=default_evaluators)
    """By name, each with a `type` and its keys. By default `no_error`, `no_refusal` and `complete`; of a
    request, also `finished`, `no_loop` and `tools_succeeded`."""

    @model_validator(mode="before")
    @classmethod
    def _defaults_when_empty(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("evaluators") in (None, {}):
            return given | {"evaluators": default_evaluators(given.get("unit", "call"))}
        return given

    @field_validator("slices", "controls")
    @classmethod
    def _distinct(cls, names: list[str]) -> list[str]:
        return list(dict.fromkeys(names))

    @model_validator(mode="after")
    def _rivals_exist(self) -> Self:
        for name, spec in self.pairwise.items():
            if spec.against is None and len(self.controls) != 1:
                message = "name one of the controls in 'against'" if self.controls else "needs a control"
                raise problem(message, "evaluators", name)
            if spec.against is not None and spec.against not in self.controls:
                message = f"'{spec.against}' is not under controls; {nearest(spec.against, self.controls)}"
                raise problem(message, "evaluators", name, "against")
        return self

    @property
    def rules(self) -> dict[str, RuleSpec]:
        return {name: spec for name, spec in self.evaluators.items() if isinstance(spec, RuleSpec)}

    @property
    def judges(self) -> dict[str, JudgeSpec]:
        return {name: spec for name, spec in self.evaluators.items() if isinstance(spec, JudgeSpec)}

    @property
    def pairwise(self) -> dict[str, PairwiseSpec]:
        """These need two answers, so they are among neither the rules nor the judges."""
        return {name: spec for name, spec in self.evaluators.items() if isinstance(spec, PairwiseSpec)}

    @property
    def votes(self) -> dict[str, FeedbackSpec]:
        """These take their scores from feedback, so they have no series among the samples' scores."""
        return {name: spec for name, spec in self.evaluators.items() if isinstance(spec, FeedbackSpec)}

    @property
    def judges_need_references(self) -> bool:
        """Whether one may. What a user's own class reads can't be told."""
        return any(spec.type in ("reference_judge", "python_judge") for spec in self.judges.values())

    @property
    def rivals(self) -> dict[str, str]:
        """For each pairwise judge, the control that it holds the served model against."""
        return {name: spec.against or self.controls[0] for name, spec in self.pairwise.items()}

    @property
    def judge_models(self) -> dict[str, str]:
        """For each evaluator that asks a model, which one."""
        return {name: spec.model for name, spec in (self.judges | self.pairwise).items()}

    @property
    def run_judges(self) -> dict[str, JudgeSpec]:
        """Those that score the answers to anchors and to an eval set."""
        return {name: spec for name, spec in self.judges.items() if self.scores_runs(name)}

    @property
    def anchored(self) -> str | None:
        """The served model, if it has anchors. They would only cost calls where nothing scores them."""
        return self.served if any(map(self.scores_runs, self.evaluators)) else None

    def scores_controls(self, evaluator: str) -> bool:
        """Whether it has a series for each control. One that reads a request's steps has none."""
        return self.scores_runs(evaluator) and self.evaluators[evaluator].replays != "runs"

    def scores_runs(self, evaluator: str) -> bool:
        """Whether it scores the answers to anchors and to an eval set."""
        spec = self.evaluators.get(evaluator)
        if spec is None or isinstance(spec, PairwiseSpec):
            return False
        return self.unit == "call" if spec.replays == "of_calls" else spec.replays != "none"

    @property
    def roles(self) -> dict[str, Role]:
        return {name: spec.counts_as for name, spec in self.evaluators.items()}
