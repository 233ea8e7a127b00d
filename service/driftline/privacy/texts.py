"""Visits every text in a value, those inside JSON that is held in a string included."""

import json
import re
from collections.abc import Callable
from typing import Any

from driftline.errors import UnreadableError
from driftline.traces.jsontext import parse_json

Change = Callable[[str, str | None], str]
"""Takes a text and the key that it stands under, which is None for a key itself."""

_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*:)?|-?\d[\d.eE+-]*|[{}]', re.DOTALL)
_INTEGER = re.compile(r"-?[1-9]\d{0,98}")


def rewrite(value: Any, change: Change, key: str = "") -> Any:
    """`value` with each text changed. What is JSON stays JSON, laid out as it was."""
    if isinstance(value, str):
        return _json(value, change, key) if _is_json(value) else change(value, key)
    if isinstance(value, dict):
        return {change(name, None): rewrite(item, change, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [rewrite(item, change, key) for item in value]
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) >= 100:
        # A table with gaps holds its cards and phones as floats.
        text = str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
        if (changed := change(text, key)) != text:
            return int(changed) if _INTEGER.fullmatch(changed) else changed
    return value


def _is_json(text: str) -> bool:
    if not text[:16].lstrip().startswith(("{", "[", '"')):
        return False
    try:
        parse_json(text.encode())
    except UnreadableError:
        return False
    return True


def _json(text: str, change: Change, outer_key: str) -> str:
    keys = [outer_key]

    def token(match: re.Match[str]) -> str:
        if match[0] == "{":
            keys.append("")
        elif match[0] == "}":
            keys.pop()
        else:
            old = parse_json((match[1] or match[0]).encode())
            if match[2]:
                keys[-1] = old
            new = change(old, None) if match[2] else rewrite(old, change, keys[-1])
            if new != old:
                return json.dumps(new, ensure_ascii=False) + (match[2] or "")
        return match[0]

    return _TOKEN.sub(token, text)
