"""JSON as real logs hold it: with a BOM, NaN, control characters or half a surrogate pair."""

import ast
import json
import math
import re
from typing import Any

import msgspec

from driftline.errors import UnreadableError
from driftline.traces.limits import MAX_DEPTH

_decode = msgspec.json.Decoder().decode
_OPENS = re.compile(r'\s*"?(?:\[\s*){0,2}(?:\{\s*\\?"|\[\s*(?:"|$)|\[\s*\{\s*$)')
_NUMPY = re.compile(
    r"""(?P<text>'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?)"""
    r"|(?P<gap>(?<=\})\n *+(?=\{))|array(?=\()|,\s*+dtype=\w+"
)
_LONGEST_LITERAL = 2**20


def parse_json(payload: bytes) -> Any:
    """Decode one JSON value into something that can be encoded again, or raise UnreadableError."""
    try:
        try:
            value = _decode(payload)
        except ValueError:
            value = _mend(json.loads(payload, strict=False, parse_int=_integer))
    except UnicodeDecodeError:
        raise UnreadableError("invalid_encoding", "not UTF-8") from None
    except ValueError:
        raise UnreadableError("invalid_json", "not valid JSON") from None
    except RecursionError:
        raise _too_deep() from None
    # Counting brackets is far cheaper than walking, and clears nearly every record. It is done with
    # replace(), which unlike count() skips ahead with memchr, and can stop early.
    rest = payload.replace(b"{", b"", MAX_DEPTH + 1).replace(b"[", b"", MAX_DEPTH + 1)
    if len(payload) - len(rest) > MAX_DEPTH and _deeper_than(value, MAX_DEPTH):
        raise _too_deep()
    return value


def embedded(value: Any) -> Any:
    """The object or array that a string holds. Any other string or value comes back as it is."""
    if isinstance(value, str) and value[:20].lstrip()[:1] in ("{", "["):
        try:
            return parse_json(value.encode())
        except UnreadableError:
            return value
    return value


def literal(value: Any, openings: tuple[str, ...] = ("{'", "[{'", "[[{'")) -> Any:
    """As `embedded`, and also as Python prints a dict or a list, which is how pandas writes one to a cell."""
    value = embedded(value)
    if isinstance(value, str) and value.startswith(openings) and len(value) <= _LONGEST_LITERAL:
        try:
            return parse_json(json.dumps(ast.literal_eval(_without_numpy(value))).encode())
        except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError, UnreadableError):
            return value
    return value


def _without_numpy(text: str) -> str:
    """NumPy prints a list without commas, and inside a dict as `array([...], dtype=object)`."""
    if "}\n" not in text and "array(" not in text:
        return text
    return _NUMPY.sub(lambda found: found["text"] or ("," if found["gap"] else ""), text)


def unquoted(value: Any) -> Any:
    """The text in a string of JSON, for emitters that encode every value, or encode twice."""
    if isinstance(value, str) and value.startswith('"'):
        try:
            return parse_json(value.encode())
        except UnreadableError:
            return value
    return value


def runs_out(value: Any) -> bool:
    """Whether this is JSON that is right until it stops, as a limit on its length leaves it."""
    if not isinstance(value, str) or not _OPENS.match(value):
        return False
    try:
        json.JSONDecoder(strict=False).raw_decode(value.strip())
    except json.JSONDecodeError as error:
        # A cut may fall inside `false`, or inside an escape such as \u00e9.
        return error.msg.startswith("Unterminated") or error.pos >= len(value.strip()) - len("\\u00e9")
    except (ValueError, RecursionError):
        return False
    return False


def _too_deep() -> UnreadableError:
    return UnreadableError("too_deep", f"nested over {MAX_DEPTH} levels deep")


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) < 100 else digits


def _mend(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {_mend(key): _mend(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_mend(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _deeper_than(value: Any, limit: int) -> bool:
    level = [value]
    for _ in range(limit + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [
            child for item in containers for child in (item.values() if isinstance(item, dict) else item)
        ]
    return True
