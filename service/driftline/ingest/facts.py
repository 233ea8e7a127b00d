"""Draws from a raw trace what the detectors need, with nothing readable left in it."""

from collections.abc import Callable
from functools import lru_cache

import msgspec

from driftline.ingest.arms import arm_of
from driftline.ingest.planners import helpers_of, is_cut_short
from driftline.privacy import Hasher, Redactor
from driftline.topics.dates import without_dates
from driftline.topics.prompts import text_of
from driftline.topics.signals import inputs_of
from driftline.traces import Counts, SampleFacts, Trace
from driftline.traces.errors import kind_of_error
from driftline.traces.sample import RELEASE_KEYS, SETTINGS, Inputs, request_in
from driftline.traces.trace import RunIds
from driftline.traces.values import NULLS, as_text
from driftline_evaluators.declarations import functions
from driftline_evaluators.silent import signal_of

_LONGEST_NAMES, _QUICK_TO_REDACT = 120, 8000  # characters
_RETRY_S = 30  # as often as the default budget samples


@lru_cache(maxsize=8)
def mask(prompt: str) -> str:
    """A prompt without its numbers and dates, so that "Today is Monday 3 May" is no new release."""
    return without_dates(prompt)


def release_of(trace: Trace) -> str:
    for key in RELEASE_KEYS:
        if key in trace.attributes and (release := as_text(trace.attributes[key])):
            return release
    return ""


def facets_of(trace: Trace, redactor: Redactor, hasher: Hasher) -> dict[str, str]:
    """What a release changes."""
    facets = {}
    if trace.model:
        facets["model"] = redactor.label(trace.model, key="model")
    if release := release_of(trace):
        facets["release"] = redactor.label(release, key="release")
    if system := "\n".join(message.text for message in trace.prompt if message.role == "system"):
        facets["system_prompt"] = "#" + hasher("system", mask(system))[:8]
    return facets


def _settings_of(trace: Trace, redactor: Redactor, hasher: Hasher) -> dict[str, str]:
    """The rest of what a release changes. Tools are known by their names and descriptions, in any order."""
    params = {"max_tokens": trace.params.get("max_completion_tokens"), **trace.params}
    settings = {name: redactor.label(str(params[name])) for name in SETTINGS if params.get(name) is not None}
    if tools := {tool["name"]: str(tool.get("description", "")) for tool in functions(trace.tools)}:
        names = ", ".join(sorted(tools))
        digest = hasher("tools", names + mask("\n".join(tools[name] for name in sorted(tools))))
        shown = redactor.label(names, _LONGEST_NAMES) if len(names) <= _LONGEST_NAMES else len(tools)
        settings["tools"] = f"{shown} (#{digest[:8]})"
    return settings


def arm_labeller(redactor: Redactor) -> Callable[[Trace], tuple[str, str]]:
    """From a trace to its model's label and its arm. It is asked for every trace."""

    def label(release: str, model: str) -> tuple[str, str]:
        name = redactor.label(model)
        return name, arm_of(redactor.label(release, key="release"), name)

    remembered = lru_cache(maxsize=64)(label)

    def of_trace(trace: Trace) -> tuple[str, str]:
        release, model = release_of(trace), trace.model or "unknown"
        return remembered(release, model) if len(release) + len(model) <= 400 else label(release, model)

    return of_trace


def shows_template(trace: Trace, draw: int) -> bool:
    """Whether to keep a sample's text where no model reads it. A quarter is enough to find an edit."""
    if draw % 4 or trace.textless:
        return False
    return sum(len(message.text) for message in trace.messages) <= _QUICK_TO_REDACT or bool(text_of(trace))


def facts_of(trace: Trace, redactor: Redactor, hasher: Hasher) -> SampleFacts:
    """Those that are the same in every benchmark. `for_sample` adds the rest."""
    size = sum(len(message.text) for message in trace.messages)
    conversation = None if trace.conversation in NULLS else trace.conversation
    symptom = signal_of(trace.answer()) if trace.error is None else kind_of_error(trace.error)
    trace_id = redactor.stored_id("trace", trace.id) if trace.id else ""
    request = None if request_in(trace_id) else _request_of(trace)
    inputs = inputs_of(trace, redactor.label)
    return SampleFacts(
        trace_id=trace_id,
        request_id=request and redactor.stored_id("trace", request),
        facets=facets_of(trace, redactor, hasher) | _settings_of(trace, redactor, hasher),
        conversation=conversation and hasher("conversation", conversation),
        prompt=_prompt_of(trace, hasher) if size else None,
        latency_s=None if trace.incomplete else trace.latency_s,
        input_chars=size,
        context_chars=trace.context_chars,
        input_tokens=None if trace.incomplete else trace.input_tokens,
        output_tokens=None if trace.incomplete else trace.output_tokens,
        calls=() if trace.incomplete else _calls(trace, redactor),
        unanswered=trace.error is not None or (bool(trace.steps) and not trace.output),
        signalled=symptom is not None,
        symptom=symptom,
        inputs=inputs,
        helpers=tuple(redactor.label(name, key="model") for name in helpers_of(trace)),
        cut_short=is_cut_short(trace, inputs or Inputs()),
    )


def _request_of(trace: Trace) -> str | None:
    listed = trace.other_ids[-1] if isinstance(trace.other_ids, RunIds) else None
    return request_in(trace.id or "") or listed


def _prompt_of(trace: Trace, hasher: Hasher) -> str | None:
    """What tells a repeat. Media or cut text may be all that differs, so then only a quick retry is one."""
    given: object = trace.messages
    if trace.documents:
        given = given, [each.text for each in trace.documents]
    if not all(message.is_whole for message in trace.messages):
        if trace.time is None:
            return None
        given = given, trace.user, trace.reference, trace.input_tokens, trace.time // _RETRY_S
    return hasher("prompt", msgspec.json.encode(given).decode())[:16]


def _calls(trace: Trace, redactor: Redactor) -> tuple[tuple[str, int, int], ...]:
    calls = tuple(
        (redactor.label(step.name, key="model"), step.input_tokens, step.output_tokens)
        for step in trace.steps
        if step.kind == "model" and step.input_tokens is not None and step.output_tokens is not None
    )
    return calls if len(calls) > 1 else ()


def for_sample(
    facts: SampleFacts,
    identity: str,
    time: float | None,
    probability: float,
    slices: tuple[str, ...],
    unsampled: Counts,
    extra: bool,
) -> SampleFacts:
    return msgspec.structs.replace(
        facts,
        trace_id=facts.trace_id or identity[:12],
        probability=probability,
        time=time,
        slices=slices,
        unsampled=unsampled,
        extra=extra,
        rank=int(identity[:8], 16),
    )
