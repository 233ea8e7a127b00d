"""The report as Markdown, and as one HTML file that loads nothing."""

import re
from collections.abc import Sequence
from importlib.resources import files

from driftline.evalsets.compare.report import plots, words
from driftline.evalsets.compare.report.layout import chapters
from driftline.evalsets.compare.results import Report

_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$!#@]|(?<![^\W_])_|_(?![^\W_])")


def markdown(report: Report) -> str:
    blocks = []
    for chapter in chapters(report):
        blocks += [f"# {_text(chapter.title)}", _text(chapter.subtitle)]
        blocks += [f"> **{_text(alert)}**" for alert in chapter.alerts]
        for table in chapter.tables:
            ruler = "|" + "".join("--:|" if n in table.figures else "---|" for n in range(len(table.header)))
            blocks += [f"## {table.title}", "\n".join([_row(table.header), ruler, *map(_row, table.rows)])]
            blocks += map(_text, table.notes)
    return "\n\n".join(blocks) + "\n"


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _text(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", words.printable(text))


def html(report: Report) -> str:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    return template.render(chapters=chapters(report), width=plots.WIDTH)
