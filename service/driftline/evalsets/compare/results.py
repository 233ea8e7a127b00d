"""What `compare --json` and the API give. Scores and differences are shares of 1, and money is US dollars."""

from typing import Any, Literal

from msgspec import Struct

from driftline.stats.intervals import Estimate
from driftline_evaluators import Message


class Request(Struct, frozen=True, forbid_unknown_fields=True):
    """`runs` are stored ones to hold the models against. `version` is the latest unless given."""

    models: list[str] = []
    runs: list[int] = []
    version: int | None = None
    fresh: bool = False
    evaluator: str | None = None
    allow_mismatch: bool = False


class Forecast(Struct, frozen=True):
    """One model's work: `calls` to it and `judge_calls` are still to be made. Unknown prices give None."""

    model: str
    answered: int
    calls: int
    judge_calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    note: str | None


class Plan(Struct, frozen=True):
    """`configured` is a fingerprint of the config behind it. `first_prompt` is the first call's messages."""

    benchmark: str
    set_version: int
    items: int
    protocol: str
    settings: dict[str, Any]
    configured: str
    models: list[Forecast]
    first_prompt: tuple[Message, ...]
    from_mera: bool
    warnings: list[str]


class RunView(Struct, frozen=True):
    """`waits_for` is the endpoint that a stalled run needs, and what is wrong with it.

    `finished` says only that no call is left to make. Once a run has ended, `failures` counts by reason the
    answers whose call or judgement failed.
    """

    run: int
    benchmark: str
    model: str
    set_version: int
    protocol: str
    purpose: str
    reason: str
    state: Literal["running", "stalled", "finished", "stopped"]
    size: int
    left: int
    waits_for: str | None
    started_at: float
    finished_at: float | None
    failures: dict[str, int] | None = None


class Robustness(Struct, frozen=True):
    """The score with one kind of noise, and its paired change from the same `n` items without."""

    n: int
    mean: float
    difference: float
    lower: float
    upper: float
    p: float


class ModelResult(Struct, frozen=True, kw_only=True):
    """`scored` and `unscored` count items, and `failures` the answers without a score, by reason.

    A `partial` model failed on over a tenth of its calls, or has a tenth fewer scores than another that it
    might trail. It beats no other, and is never `pareto`. `partial_on` has each evaluator that so many failed
    on, with the reasons.
    """

    model: str
    scored: int
    unscored: int
    total: float
    mean: float | None
    lower: float | None
    upper: float | None
    run: int
    started_at: float
    names: list[str]
    evaluators: dict[str, Estimate]
    slices: dict[str, Estimate]
    answers: int
    failures: dict[str, int]
    latency_median_s: float | None
    latency_p95_s: float | None
    cost: float | None
    cost_per_1000: float | None
    silent_failure_rate: float | None
    noise: dict[str, Robustness]
    prompts: list[float | None]
    prompt_range: float | None
    consistency: float | None
    same_answer: float | None
    pareto: bool = False
    partial: bool = False
    partial_on: dict[str, list[str]] = {}


class Pair(Struct, frozen=True):
    """b less a. `p` is corrected for the number of pairs; `p_raw` and the interval are not.

    Without a detectable difference, `items_needed` would find one of the size `to_detect`.
    """

    a: str
    b: str
    n: int
    difference: float | None = None
    lower: float | None = None
    upper: float | None = None
    p: float | None = None
    p_raw: float | None = None
    better: str | None = None
    verdict: str = "no item has a score from both"
    items_needed: int | None = None
    to_detect: float | None = None


class Reversal(Struct, frozen=True):
    """A leaderboard puts `theirs` above `ours`, and we the other way round."""

    theirs: str
    ours: str
    detectable: bool


class Leaderboard(Struct, frozen=True):
    scores: dict[str, float]
    missing: list[str]
    reversals: list[Reversal]


class Comparison(Struct, frozen=True, kw_only=True):
    """`mismatches` are what differs between the runs' protocols and sets; the top keys are the last run's.

    `regressions` are against the first model. `ranking_changes` is None with fewer than two prompts.
    """

    benchmark: str
    set_version: int
    set_hash: str
    items: int
    protocol: str
    settings: dict[str, Any]
    evaluator: str
    models: list[ModelResult]
    pairs: list[Pair]
    ranking_changes: bool | None
    regressions: list[str]
    mismatches: list[str]
    warnings: list[str]
    human: float | None
    leaderboard: Leaderboard | None = None
    verdict: str = ""


class Composite(Struct, frozen=True):
    """A weighted mean over benchmarks. The weights add up to 1."""

    weights: dict[str, float]
    models: dict[str, Estimate]
    pairs: list[Pair]
    leaderboard: Leaderboard | None = None
    verdict: str = ""
    partial: list[str] = []


class Report(Struct, frozen=True):
    benchmarks: list[Comparison]
    composite: Composite | None = None
