"""The ranking of tasks, for a person."""

import io

from rich.console import Console
from rich.table import Table
from rich.text import Text

from driftline.tasks import Ranking, Task

_ROWS = 20
_TEMPLATE_CHARS = 160


def print_ranking(out: Console, ranking: Ranking) -> None:
    if isinstance(out.file, io.TextIOWrapper):
        out.file.reconfigure(errors="backslashreplace")  # in a narrow locale; YAML reads these escapes
    tasks = ranking.tasks[:_ROWS]
    traces = "1 trace" if ranking.traces == 1 else f"{ranking.traces:,} traces"
    groups = "1 group" if len(ranking.tasks) == 1 else f"{len(ranking.tasks):,} groups"
    out.print(f"{traces} in {groups}" + f"; {ranking.ungrouped:,} in none" * bool(ranking.ungrouped))
    if ranking.estimated:
        out.print("The figures are from a sample, since a pipe can be read only once.", style="dim")
    table = Table(box=None, pad_edge=False, header_style="dim", collapse_padding=True)
    table.add_column("task", overflow="fold")
    table.add_column("kind", no_wrap=True)
    for header in ("traces", "regularity", "complexity", "spread", "score"):
        table.add_column(header, justify="right", no_wrap=True)
    for task in tasks:
        figures = (task.regularity, task.complexity, task.spread, task.score)
        name = Text(task.name, "yellow" if task.too_broad else "bold")
        table.add_row(
            name, task.kind, f"{task.traces:,}", *("-" if f is None else f"{f:.2f}" for f in figures)
        )
    out.print()
    out.print(table)
    if len(ranking.tasks) > _ROWS:
        out.print(f"and {len(ranking.tasks) - _ROWS:,} more, which --json lists", style="dim")
    if any(task.regularity is None for task in tasks):
        out.print("Regularity needs traces with different times.", style="dim")
    if any(task.spread is None for task in tasks):
        out.print("Spread needs traces with a user or a conversation.", style="dim")
    for task in tasks:
        _print_details(out, task)
    out.print("\n# For driftline.yaml; --yaml prints this alone.", style="dim")
    out.print(ranking.config, end="", soft_wrap=True)


def _print_details(out: Console, task: Task) -> None:
    lines = [Text(f"  {role}: {_one_line(text)}") for role, text in (task.template or {}).items() if text]
    if task.too_broad:
        lines.append(Text(f"  warning: too broad for a micro-benchmark: {task.too_broad}", "yellow"))
    if task.match is None:
        lines.append(
            Text("  warning: no selector is printed, since the task's name holds personal data", "yellow")
        )
    if lines:
        out.print(Text(f"\n{task.name}", "bold"), *lines, sep="\n")


def _one_line(text: str) -> str:
    text = "".join(c if c.isprintable() else " " for c in text.replace("\n", "\\n"))
    half = _TEMPLATE_CHARS // 2
    return text if len(text) <= _TEMPLATE_CHARS else f"{text[:half]} [...] {text[-half:]}"
