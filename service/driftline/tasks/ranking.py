"""Finds the groups in a sample, counts all traces through the groups' own selectors, and ranks them."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Literal

from msgspec import Struct

from driftline.config import PrivacyConfig
from driftline.ingest.selectors import Selectors
from driftline.privacy import Hasher, Redactor, load_key
from driftline.tasks.calls import Call, call_of, draw
from driftline.tasks.criteria import Calendar, Tally
from driftline.tasks.groups import Group, Redact, named_group, template_groups
from driftline.traces import Trace
from driftline_evaluators import Message

MAX_TASK_NAMES = 200


class Task(Struct, frozen=True):
    """`source` is `task`, `template` or `rest`. A criterion is None when no trace has what it needs."""

    name: str
    source: str
    kind: Literal["conversational", "automated"]
    traces: int
    share: float
    users: int | None
    score: float
    regularity: float | None
    complexity: float
    spread: float | None
    too_broad: str | None
    template: dict[str, str] | None
    match: dict[str, list[str]] | None


class Ranking(Struct, frozen=True):
    """`estimated` says that the figures come from a sample, since the input could be read only once."""

    traces: int
    ungrouped: int
    estimated: bool
    tasks: list[Task]
    config: str


def rank_tasks(
    traces: Iterable[Trace], again: Callable[[], Iterable[Trace]] | None, privacy: PrivacyConfig, top: int
) -> Ranking:
    """`again` reads the traces a second time, where that can be done. The config has the `top` tasks."""
    drawn, redact = draw(traces), _redactor(privacy)
    groups = _groups(drawn.calls, redact)
    selectors, calendar = Selectors({name: g.match for name, g in groups.items()}), Calendar(drawn.calls)
    counted: Iterable[tuple[Trace, Call]] = ((call.as_trace(), call) for call in drawn.calls)
    if again and not drawn.whole:
        counted = ((trace, call_of(trace)) for trace in again())
    tallies: dict[str, Tally] = defaultdict(Tally)
    everything, ungrouped = Tally(), 0
    for trace, call in counted:
        period, names = calendar.period(call.time), selectors.matching(trace)
        ungrouped += not names
        for tally in (everything, *(tallies[name] for name in names)):
            tally.add(call, period)
    scale = drawn.traces / max(1, everything.calls)
    tasks = [_task(name, groups[name], tally, everything, scale, redact) for name, tally in tallies.items()]
    tasks.sort(key=lambda task: (task.too_broad is not None, -task.score, -task.traces, task.name))
    estimated = not (drawn.whole or again)
    chosen = [task for task in tasks if task.match is not None][:top]
    return Ranking(drawn.traces, round(ungrouped * scale), estimated, tasks, _config(chosen))


def _redactor(privacy: PrivacyConfig) -> Redact:
    redactor = Redactor(privacy.model_copy(update={"action": "redact"}), Hasher(load_key({}, None)))

    def redact(text: str) -> str:
        redacted = redactor.trace(Trace((Message("user", text),)))
        return redacted.messages[0].text if redacted else ""

    return redact


def _groups(calls: Sequence[Call], redact: Redact) -> dict[str, Group]:
    by_task: dict[str, list[Call]] = defaultdict(list)
    for call in calls:
        by_task[call.task].append(call)
    groups: dict[str, Group] = {}
    for task, own in sorted(by_task.items(), key=lambda item: -len(item[1]))[:MAX_TASK_NAMES]:
        named = any(call.named for call in own)
        for group in [named_group(task, own, redact)] if named else template_groups(own, redact):
            if len(by_task) > 1:
                group.match = {"task": [task]} | group.match
            stem = re.sub(r"[^\w.-]+", "-", redact(group.title)).strip(".-")[:48] or "task"
            names = (stem if n == 1 else f"{stem}-{n}" for n in range(1, len(groups) + 2))
            groups[next(name for name in names if name not in groups)] = group
    return groups


def _task(name: str, group: Group, tally: Tally, everything: Tally, scale: float, redact: Redact) -> Task:
    regularity, complexity, spread = (
        tally.regularity(everything),
        tally.complexity(),
        tally.spread(everything),
    )
    typed = not group.framed and tally.prose > tally.calls / 2
    conversational = group.source == "rest" or tally.has_dialogue() or typed
    too_broad = None
    if group.source == "rest":
        too_broad = "its prompts share no wording, so it may hold any number of tasks"
    elif group.mixes > 1:
        too_broad = f"it mixes {group.mixes} prompt templates"
    elif group.source == "template" and conversational and not group.framed:
        too_broad = "only the system prompt is fixed, and users may ask anything"
    # A selector has to spell the task's name, so one that holds personal data gets none.
    printable = all(redact(task) == task for task in group.match.get("task", ()))
    return Task(
        name=name,
        source=group.source,
        kind="conversational" if conversational else "automated",
        traces=round(tally.calls * scale),
        share=tally.calls / everything.calls,
        users=tally.users.count() or None,
        score=fmean(value for value in (regularity, complexity, spread) if value is not None),
        regularity=regularity,
        complexity=complexity,
        spread=spread,
        too_broad=too_broad,
        template=group.template._asdict() if group.template else None,
        match=group.match if printable else None,
    )


def _config(tasks: Sequence[Task]) -> str:
    lines = ["benchmarks:"]
    for task in tasks:
        note = f"{task.kind}, {task.share:.0%} of traces" + ("; too broad" if task.too_broad else "")
        lines += [f"  {_quoted(task.name)}:  # {note}", "    match:" if task.match else "    match: {}"]
        for key, values in (task.match or {}).items():
            if len(values) == 1:
                lines.append(f"      {key}: {_quoted(values[0])}")
            else:
                lines += [f"      {key}:", *(f"        - {_quoted(value)}" for value in values)]
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    """A YAML string that holds nothing which a terminal would act on."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in quoted)
