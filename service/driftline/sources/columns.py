"""Decides which of a table's columns holds which field of a trace."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from driftline.config.base import nearest
from driftline.errors import InputError
from driftline.sources.cells import Order
from driftline.sources.rows import listing, plain
from driftline.traces.native import ALSO_ATTRIBUTES
from driftline.traces.trace import FIELDS, Trace

# For each field, the usual names of its column, best first. Names in one string are equally good.
_USUAL = {
    "messages": ["messages", "input_messages"],
    "input": [
        "input",
        "prompt question query user_input user_message user_prompt input_text",
        "inputs request",
    ],
    "output": [
        "output",
        "response completion model_output model_response output_text generated_text actual_output",
        "outputs prediction reply",
        "generated_answer model_answer predicted_answer llm_answer llm_output llm_response",
        "answer",
    ],
    "reference": [
        "reference",
        "expected expected_output expected_answer ground_truth ref_answer reference_answer",
    ],
    "system": ["system_prompt", "system_message"],
    "id": ["id", "request_id", "trace_id"],
    "time": ["time", "timestamp", "created_at", "start_time", "datetime", "created", "ts", "date"],
    "task": ["task"],
    "model": ["model", "model_name", "model_id"],
    "conversation": ["conversation", "conversation_id", "session_id", "thread_id"],
    "user": ["user", "user_id"],
    "tools": ["tools"],
    "tool_calls": ["tool_calls"],
    "finish_reason": ["finish_reason", "stop_reason"],
    "error": ["error", "error_message"],
    "latency_s": ["latency_s", "latency_seconds", "latency", "duration_s", "duration"],
    "latency_ms": ["latency_ms", "duration_ms", "response_time_ms"],
    "input_tokens": ["input_tokens", "prompt_tokens"],
    "output_tokens": ["output_tokens", "completion_tokens"],
    "output_truncated": ["output_truncated"],
    "other_ids": ["other_ids"],
    "attributes": ["attributes"],
}
FEEDBACK_COLUMNS = {
    "feedback_for": ["feedback_for"],
    "value": ["value", "score", "rating", "vote"],
    "name": ["name"],
    "label": ["label"],
    "comment": ["comment", "comments"],
    **{name: " ".join(_USUAL[name]).split() for name in ("reference", "time")},
}
_TIERS = {name: [set(map(plain, tier.split())) for tier in tiers] for name, tiers in _USUAL.items()}
_EXCLUSIVE = (("messages", "input"), ("latency_s", "latency_ms"))


@dataclass(frozen=True, slots=True)
class ColumnMap:
    """What `--map` says. A field mapped to "" takes no column.

    `attributes` are the names that the config uses: a column that differs only in spelling takes that name.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    order: Order | None = None
    attributes: tuple[str, ...] = ()
    of_feedback: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, options: Iterable[str], attributes: Iterable[str] = ()) -> "ColumnMap":
        columns: dict[str, str] = {}
        order: Order | None = None
        for option in options:
            name, equals, column = (part.strip() for part in option.partition("="))
            if not equals:
                raise InputError(f"--map {option}: expected FIELD=COLUMN, such as output=answer")
            if name.lower() in ALSO_ATTRIBUTES:
                name = f"attributes.{name.lower()}"
            if not name.startswith("attributes."):
                name = "latency_s" if name.lower() == "latency" else name.lower()
                if name not in _USUAL and name not in FEEDBACK_COLUMNS:
                    raise InputError(f"--map {option}: the field comes first; {nearest(name, _USUAL)}")
            if name in columns:
                raise InputError(f"--map {option}: {name} is mapped twice")
            if name == "time" and column.endswith((":dmy", ":mdy")):
                column, order = column[:-4], "dmy" if column.endswith("dmy") else "mdy"
            columns[name] = column
        of_feedback = {
            name: columns.pop(name) for name in (FEEDBACK_COLUMNS.keys() - _USUAL) & columns.keys()
        }
        return cls(
            columns, order, tuple(name.removeprefix("attributes.") for name in attributes), of_feedback
        )

    def wish(self, name: str) -> str:
        """The column that `--map` names for a field of a trace or of feedback, if any."""
        return self.of_feedback.get(name) or self.columns.get(name, "")

    def leaves_native_alone(self) -> bool:
        """Whether a row that has only the native format's keys is read as it stands."""
        spelled = {plain(name) for name in self.attributes if name not in FIELDS}
        return not self.columns and spelled.isdisjoint(map(plain, (*Trace.__struct_fields__, "input")))

    def inputs(self) -> list[str]:
        """The names by which a header is known."""
        return [*self.trace_inputs(), "feedback_for", self.wish("feedback_for")]

    def trace_inputs(self) -> list[str]:
        mapped = [self.columns[name] for name in ("messages", "input") if self.columns.get(name)]
        usual = [name for key in ("messages", "input") for tier in _TIERS[key] for name in tier]
        return mapped or [*usual, "span_kind"]  # a table of spans has its input among their attributes

    def assign(self, columns: Sequence[str]) -> dict[str, tuple[str, ...]]:
        """For each field that has one, its column, followed by any keys that lead into it."""
        found = {name: path for name, wish in self.columns.items() if (path := _path(wish, columns))}
        taken = {path[0] for path in found.values() if len(path) == 1}
        free = [(column, plain(column)) for column in columns if column not in taken]
        for name, tiers in _TIERS.items():
            rivals = next((group for group in _EXCLUSIVE if name in group), ())
            if name in self.columns or any(self.columns.get(rival) for rival in rivals):
                continue
            for tier in tiers:
                fitting = (
                    [name] if name in tier and (name, name) in free else [c for c, p in free if p in tier]
                )
                if len(fitting) > 1 and name in ("input", "output", "reference"):
                    if name == "input" and "messages" in found:
                        break
                    raise InputError(
                        f"more than one column could be the {name} ({listing(fitting)}); "
                        f"choose with --map {name}=COLUMN"
                    )
                if fitting:
                    found[name] = (fitting[0],)
                    break
        return found


def _path(wish: str, columns: Sequence[str]) -> tuple[str, ...] | None:
    if not wish:
        return None
    for column, *keys in ([wish], wish.split(".")):
        if column in columns:
            return column, *keys
        if found := next((other for other in columns if plain(other) == plain(column)), None):
            return found, *keys
    return None


def follow(value: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value
