"""What a task's traces look like, counted in bounded memory."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from driftline.errors import UnreadableError
from driftline.traces import Record, Trace, Unit, as_request
from driftline.traces.jsontext import parse_json
from driftline.traces.values import as_text
from driftline_evaluators.declarations import declarations, function_of

MOST_VALUES = 25
_MOST_TASKS, _MOST_ATTRIBUTES, _LONGEST_VALUE = 1000, 200, 64
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


@dataclass(slots=True)
class Survey:
    """The counters of values stop taking new ones just past MOST_VALUES. They hold raw text."""

    unit: Unit = "call"
    traces: int = 0
    seen: Counter[str] = field(default_factory=Counter)
    models: Counter[str] = field(default_factory=Counter)
    references: Counter[str] = field(default_factory=Counter)
    attributes: dict[str, Counter[str]] = field(default_factory=dict)

    def add(self, trace: Trace) -> None:
        self.traces += 1
        self.seen.update(kind for kind, holds in _kinds(trace).items() if holds)
        _count(self.models, trace.model)
        _count(self.references, trace.reference and trace.reference.strip().lower())
        for name, value in trace.attributes.items():
            room = name in self.attributes or len(self.attributes) < _MOST_ATTRIBUTES
            if room and not isinstance(value, dict | list):
                _count(self.attributes.setdefault(name, Counter()), as_text(value))

    @property
    def is_of_requests(self) -> bool:
        """Whether many take steps besides a model's. In a log of an agent's calls, many ask for a tool."""
        return 5 * self.seen["steps"] >= self.traces and 5 * self.seen["asks"] <= self.seen["steps"]

    def most(self, kind: str, of: str) -> bool:
        """Whether nine in ten of the traces of one kind are of another too."""
        return self.seen[kind] >= 0.9 * self.seen[of] > 0


def survey_tasks(records: Iterable[Record]) -> dict[str, Survey]:
    """By task, the busiest first. `records` may hold the same spans as calls and as requests."""
    calls: dict[str, Survey] = {}
    requests: dict[str, Survey] = {}
    for record in records:
        if not isinstance(trace := record.item, Trace):
            continue
        if record.unit != "request":
            _add(calls, "call", trace)
        if record.unit != "call":
            _add(requests, "request", trace if record.unit else as_request(trace))
    tasks = calls | {task: survey for task, survey in requests.items() if survey.is_of_requests}
    return dict(sorted(tasks.items(), key=lambda pair: -pair[1].traces))


def _add(tasks: dict[str, Survey], unit: Unit, trace: Trace) -> None:
    if trace.task in tasks or len(tasks) < _MOST_TASKS:
        tasks.setdefault(trace.task, Survey(unit)).add(trace)


def _count(values: Counter[str], value: str | None) -> None:
    if value and ((value := value[: _LONGEST_VALUE + 1]) in values or len(values) <= MOST_VALUES):
        values[value] += 1


def _kinds(trace: Trace) -> dict[str, object]:
    output, reference = (trace.output or "").strip(), (trace.reference or "").strip()
    return {
        "output": output,
        "json_output": _is_json(output),
        "tools": trace.tools and trace.tool_calls,
        "asks": trace.tool_calls and not trace.error and trace.steps and trace.steps[-1].kind == "model",
        "steps": not trace.incomplete and any(step.kind not in ("model", "other") for step in trace.steps),
        "tool_steps": any(step.kind == "tool" for step in trace.steps),
        "documents": trace.documents,
        "reference": reference,
        "letter": re.fullmatch("[A-J]", reference),
        "number": _NUMBER.fullmatch(reference),
        "json_reference": _is_json(reference),
        "call_reference": (trace.tools or trace.tool_calls) and _names_a_tool(reference, trace),
        "short": reference and len(reference.split()) <= 5,
        "bare": reference and len(output) <= 2 * len(reference) + 10,
    }


def _is_json(text: str) -> bool:
    try:
        return text.startswith(("{", "[")) and parse_json(text.encode()) is not None
    except UnreadableError:
        return False


def _names_a_tool(reference: str, trace: Trace) -> bool:
    """Whether it is JSON that has the name of a tool which was offered or called."""
    offered = ((function_of(tool) or tool).get("name") for tool in declarations(trace.tools))
    names = {*(name for name in offered if isinstance(name, str)), *(call.name for call in trace.tool_calls)}
    return _is_json(reference) and any(f'"{name}"' in reference for name in names)
