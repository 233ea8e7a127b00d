"""Reads a judge's reply. Anything doubtful is unscored, because a misread verdict looks like drift."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from driftline_evaluators.core import Answer, Score

_PAIRS = json.JSONDecoder(object_pairs_hook=tuple, strict=False)


def read_verdict(reply: Answer, choices: Mapping[str, float]) -> Score:
    if reply.finish_reason == "length":
        return Score.unscored("cut_off")
    text = (reply.text or "").rpartition("</think>")[2].partition("<think>")[0]
    known = {label.casefold(): value for label, value in choices.items()}
    reasons: dict[str, str] = {}
    for pairs in _objects(text):
        fields = {key.casefold(): value for key, value in pairs}
        if "verdict" not in fields:
            continue
        if len(fields) < len(pairs):
            return Score.unscored("repeated_key")
        reasons[str(fields["verdict"]).strip().casefold()] = str(fields.get("reason", ""))
    if len(reasons) != 1:
        return Score.unscored("conflicting_verdicts" if reasons else "no_verdict")
    verdict, reason = reasons.popitem()
    return Score(known[verdict], reason) if verdict in known else Score.unscored("unknown_verdict")


def _objects(text: str) -> Iterator[tuple[tuple[str, Any], ...]]:
    start = text.find("{")
    while start >= 0:
        try:
            pairs, end = _PAIRS.raw_decode(text, start)
        except ValueError:
            end = start + 1
        else:
            yield pairs
        start = text.find("{", end)
