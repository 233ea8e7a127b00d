"""Public scores from a file, and where their order differs from ours."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from driftline.errors import InputError
from driftline.evalsets.compare.results import Leaderboard, Pair, Reversal
from driftline.sources.rows import listing
from driftline.sources.tables import plain, read_rows

_NAMES = ("model", "modelname", "fullname", "name")
_SCORES = ("score", "average", "overall", "accuracy", "rating", "elo", "arenascore")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")
_GROUPED = re.compile(r"\d{1,3}([.,])\d{3}(?!\1)[.,]\d+")  # with both marks, the first groups the digits
_NO_SCORE = ("", "-", "–", "—", "n/a", "na", "null", "none", "nan")


def read_scores(path: Path) -> dict[str, float]:
    """From a table with a model and a score in each row, or one JSON object of scores. Higher is better."""
    scores: dict[str, float] = {}
    unclear, decimal_comma = None, False
    for position, name, value in _entries(path):
        text = "".join(str(value).split()).removesuffix("%").replace("−", "-")
        if not name or text.lower() in _NO_SCORE:
            continue
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        if not _NUMBER.fullmatch(text):
            raise InputError(f"{position}: the score {str(value)[:20]!r} is not a plain number")
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            unclear = f"{position}: {text} may have a decimal or a thousands comma; write it without one"
        else:
            decimal_comma |= "," in text
        if scores.setdefault(name, score := float(text.replace(",", "."))) != score:
            raise InputError(f"{position}: {name} has two different scores; keep one row for each model")
    if unclear and not decimal_comma:
        raise InputError(unclear)
    if not scores:
        raise InputError(f"{path}: it has no scores; expected the columns model and score")
    return scores


def _entries(path: Path) -> Iterator[tuple[str, str, Any]]:
    for row in read_rows(path, (*_NAMES, *_SCORES)):
        if not isinstance(row.data, dict):
            raise InputError(f"{row.position}: expected a row with a model and a score")
        cells = {plain(str(key)): value for key, value in row.data.items()}
        name = next((key for key in _NAMES if key in cells), None)
        others = [key for key in cells if key and key not in (name, "rank")]
        score = next((key for key in _SCORES if key in cells), others[0] if len(others) == 1 else None)
        if name and score:
            yield row.position, str(cells[name] or "").strip(), cells[score]
        elif not name and not row.cells and all(isinstance(v, int | float) for v in row.data.values()):
            yield from ((row.position, key, value) for key, value in row.data.items())
        elif row.cells or not name:
            raise InputError(
                f"{row.position}: expected the columns model and score; found {listing(row.data)}"
            )


def hold_against(
    public: Mapping[str, float], aliases: Mapping[str, Sequence[str]], pairs: Sequence[Pair]
) -> Leaderboard:
    """`aliases` has the names that each of our models may go by, the surest first."""
    known = {_key(name.rpartition("/")[2]): score for name, score in public.items()}
    known |= {_key(name): score for name, score in public.items()}
    scores = {}
    for model, names in aliases.items():
        keys = [_key(spelling) for name in names for spelling in (name, name.rpartition("/")[2])]
        if found := [known[key] for key in keys if key in known]:
            scores[model] = found[0]
    reversals = [
        Reversal(*((pair.a, pair.b) if pair.difference > 0 else (pair.b, pair.a)), pair.better is not None)
        for pair in pairs
        if pair.a in scores
        and pair.b in scores
        and pair.difference
        and pair.difference * (scores[pair.b] - scores[pair.a]) < 0
    ]
    return Leaderboard(scores, [model for model in aliases if model not in scores], reversals)


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", name.strip().casefold())
