"""A trace that a benchmark kept. Everything in it has been redacted or hashed."""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from driftline.traces.trace import Trace
from driftline_evaluators import Score

SPAN_CALL = "([0-9a-f]{32}|[0-9a-f]{16})-(?:[0-9a-f]{32}|[0-9a-f]{16})"
"""The id of a call that was read from a span. It begins with its request's."""


def request_in(id: str) -> str | None:
    return found[1] if (found := re.fullmatch(SPAN_CALL, id)) else None


class ToolUse(Struct, frozen=True, array_like=True):
    """The worst that a tool's calls came to. The rest is of their results, as in `Inputs`."""

    outcome: Literal["ok", "empty", "failed"]
    overlap: float | None = None
    digest: int = 0


class Inputs(Struct, frozen=True, omit_defaults=True):
    """What the application gave the model beside the user's words.

    `added` is the size of the system prompt, template and documents, and `digest` 16 bits that tell one such
    text from another. `documents` is None where none were looked for. `overlap` is the share of the
    question's words that are in the documents, or else in the added text. `history` is the number of the
    user's turns in the prompt before the last.
    """

    added: int = 0
    digest: int = 0
    documents: int | None = None
    search_failed: bool = False
    top_score: float | None = None
    overlap: float | None = None
    tools: dict[str, ToolUse] = {}
    history: int = 0


RELEASE_KEYS = ("release", "service.version")
"""The attributes that name a release. The first that a trace has counts."""
SETTINGS = ("temperature", "top_p", "max_tokens", "reasoning_effort", "tools")
"""The facets that say how the model was called."""

Counts = dict[str, tuple[int, float]]
"""For each rule, how many traces it scored, and the total of their scores."""


class SampleFacts(Struct, frozen=True, omit_defaults=True):
    """What the detectors need to know of a sample. It outlives the text.

    `facets` are what a release changes: `model`, `release`, `system_prompt` and the `SETTINGS`.
    `conversation` and `prompt` are keyed hashes, and `rank` is a random number that picks one sample of a
    conversation.
    `signalled` is whether the served answer showed trouble by itself, so that a failure wasn't silent.
    `topic` is given when the sample is stored, and `topic_parent` is the one that it was split from.
    `unsampled` is of the traces that came since the sample before.
    """

    trace_id: str
    probability: float = 1.0
    time: float | None = None
    slices: tuple[str, ...] = ()
    facets: dict[str, str] = {}
    conversation: str | None = None
    prompt: str | None = None
    rank: int = 0
    latency_s: float | None = None
    input_chars: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    signalled: bool = False
    topic: int | None = None
    topic_parent: int | None = None
    inputs: Inputs | None = None
    context_chars: int = 0
    """The size of a request's steps and documents."""
    unsampled: Counts = {}
    extra: bool = False
    """It was kept only to compare a canary. Without these, the samples have the traffic's mix of versions."""
    calls: tuple[tuple[str, int, int], ...] = ()
    """The model and the tokens in and out of each call of a request, where several have their counts."""
    unanswered: bool = False
    """It failed or never ended, so its `model` may be only an alias that was asked for, or a planner."""
    symptom: str | None = None
    """What was `signalled`: the kind of its error, or a code such as `cut_off`."""
    request_id: str | None = None
    """Of the request that a call is part of, where `request_in` can't tell it from `trace_id`."""
    helpers: tuple[str, ...] = ()
    """The other models that worked on a request before its `model` did, as a planner does."""
    cut_short: bool = False
    """The request may have ended before the model that usually answers was asked."""
    planned_only: bool = False
    """It is taken to have, so its model and prompt are a planner's. A series finds that out as it reads."""

    @property
    def may_have_calls(self) -> bool:
        return self.context_chars > 0

    @property
    def counts_add_up(self) -> bool:
        return all(0 <= total <= n < 2**40 for n, total in self.unsampled.values())


class Sample(Struct, frozen=True):
    """`scores` are the rules' scores of the served answer. `trace` is None when the text was dropped."""

    benchmark: str
    identity: str
    facts: SampleFacts
    scores: dict[str, Score]
    trace: Trace | None
    earlier_marks: tuple[str, ...] = ()
    """What `forget` may have stored for its id under an earlier release, which redacted ids differently."""


def without_text(sample: Sample) -> Sample:
    scores = {name: without_quotes(score) for name, score in sample.scores.items()}
    return replace(sample, trace=None, scores=scores)


def without_quotes(score: Score) -> Score:
    """A score's reason may quote the text, while an unscored reason is only a code."""
    return score if score.value is None else Score(score.value)
