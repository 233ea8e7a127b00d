"""Reads a judge's reply. Anything doubtful is unscored, because a misread verdict looks like drift."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import regex

from driftline_evaluators.core import Answer, Score
from driftline_evaluators.reasoning import CLOSES, OPENS, closes

MAX_REASON_CHARS = 1000
_MOST_BROKEN_OBJECTS = 200  # each costs a pass over the reply

_Pairs = tuple[tuple[str, Any], ...]

_DECODER = json.JSONDecoder(object_pairs_hook=tuple, strict=False)
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Cs}\p{Default_Ignorable_Code_Point}\x00-\x08\x0e-\x1f]")
_ODD_SPACE = regex.compile(r"[\p{Zs}\p{Zl}\p{Zp}]")
_NEXT = re.compile(rf'(?P<object>\{{\s*")|(?P<opens>{OPENS})|(?P<closes>{CLOSES})', re.IGNORECASE)
_STRAY = re.compile(
    r"""verdict(?P<quoted>\\?["'])?[ *]{0,4}(?:[:=]|is\b(?! (?-i:a) \w)"""  # "is a close call" names no A
    r"""|\r?\n(?=[\s*`]{0,8}[\w-]+[ *`.\r]*$))"""  # a heading, and one word below it
    r"""[\s*"'`\\]{0,8}(?P<word>[\w-]*)""",
    re.IGNORECASE | re.MULTILINE,
)

WITHOUT_VERDICT = frozenset(
    {"judge_failed", "cut_off", "judge_refused", "empty_reply", "repeated_key", "no_verdict"}
    | {"conflicting_verdicts", "unknown_verdict", "copied_verdict"}
)
"""The reasons for which a judge's reply gives no score."""


@dataclass
class _Said:
    """What a reply holds outside its reasoning: JSON objects, and the text around them."""

    objects: list[_Pairs] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)


def label(value: object) -> str:
    """A verdict or a key in the one spelling in which they are compared."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return _visible(str(value)).strip().casefold()


def read_verdict(reply: Answer, choices: Mapping[str, float], graded: Iterable[str] = ()) -> Score:
    """The score that `choices` gives the reply's verdict, with the judge's reason.

    `graded` are the texts that the judge was shown. A verdict that it only copied from one doesn't count.
    """
    if reply.error is not None:
        return Score.unscored("judge_failed")
    if reply.finish_reason in ("length", "content_filter"):
        return Score.unscored("cut_off" if reply.finish_reason == "length" else "judge_refused")
    if not (text := _visible(reply.text or "").strip()):
        return Score.unscored("empty_reply")
    said = _read(text)
    stated = [pairs for pairs in said.objects if any(label(key) == "verdict" for key, _ in pairs)]
    objects = [{label(key): value for key, value in pairs} for pairs in stated]
    if any(len(fields) < len(pairs) for fields, pairs in zip(objects, stated, strict=True)):
        return Score.unscored("repeated_key")
    if all(fields["verdict"] is None for fields in objects):
        return Score.unscored("no_verdict")
    known = {label(name): value for name, value in choices.items()}
    verdicts = {label(fields["verdict"]) for fields in objects}
    # Broken JSON around a quoted object would otherwise leave the quotation as the only verdict.
    strays = (match for prose in said.prose for match in _STRAY.finditer(prose))
    verdicts.update(label(m["word"]) for m in strays if m["quoted"] or label(m["word"]) in known)
    if len(verdicts) > 1:
        return Score.unscored("conflicting_verdicts")
    if (verdict := verdicts.pop()) not in known:
        return Score.unscored("unknown_verdict")
    planted = [pairs for text in graded if "{" in text for pairs in _read(_visible(text), True).objects]
    if not (own := [fields for fields, pairs in zip(objects, stated, strict=True) if pairs not in planted]):
        return Score.unscored("copied_verdict")
    reason = own[-1].get("reason")
    return Score(known[verdict], _visible(reason)[:MAX_REASON_CHARS] if isinstance(reason, str) else "")


def _visible(text: str) -> str:
    return _ODD_SPACE.sub(" ", _INVISIBLE.sub("", text))


def _read(text: str, with_reasoning: bool = False) -> _Said:
    """Left to right, so that a tag inside a JSON string is only text."""
    said, hidden = _Said(), _Said()
    into, position, prose_from, broken, opened = said, 0, 0, 0, None
    while match := _NEXT.search(text, position):
        position = match.end()
        if match.lastgroup == "object":
            try:
                pairs, position = _DECODER.raw_decode(text, match.start())
            except (ValueError, RecursionError):
                if (broken := broken + 1) > _MOST_BROKEN_OBJECTS:
                    return _Said()
                continue
            _add(into, pairs)
        elif with_reasoning or (match.lastgroup == "closes" and not closes(match, opened)):
            continue
        into.prose.append(text[prose_from : match.start()])
        prose_from = position
        if match.lastgroup == "opens":
            into, opened = hidden, opened or match
        elif match.lastgroup == "closes":
            # With no opening tag, all that came before was reasoning.
            into = said = said if opened else _Said()
            opened = None
    into.prose.append(text[prose_from:])
    return said


def _add(said: _Said, pairs: _Pairs) -> None:
    fields = dict(pairs)
    if fields.get("type") in ("text", "output_text") and isinstance(fields.get("text"), str):
        block = _read(fields["text"])  # a content block that a gateway wrote out as JSON
        said.objects += block.objects
        said.prose += block.prose
    else:
        said.objects.append(pairs)
