"""Undoes the spellings that hide a value from a pattern: escapes, look-alike characters, invisible ones."""

import re
from bisect import bisect_right

_ESCAPE = re.compile(
    r"\\(?<!\\\\)\\*+(?:u([0-9a-fA-F]{4})|([nrt\"/@]))|%(40|2[0BbFf]|3[AaDd])|&#(\d\d);|[\0\xad\u200b-\u200f\u2060\ufeff]"
)
_CONTROLS = {"n": "\n", "r": "\n", "t": "\t"}
_ALIKE = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},  # full-width forms
    **{zero + n: ord("0") + n for zero in (0x660, 0x6F0, 0x966) for n in range(10)},  # Arabic, Persian, Hindi
    **dict.fromkeys((0xA0, 0x2007, 0x2009, 0x202F, 0x3000), ord(" ")),
    **dict.fromkeys((0x2010, 0x2011, 0x2012, 0x2013, 0x2212), ord("-")),
}
_ANY_ALIKE = re.compile(f"[{''.join(map(chr, _ALIKE))}]")


class Spelling:
    """`text` is the plain form. `original` turns a place in it back into a place in what was given."""

    __slots__ = ("_places", "_shifts", "text")

    def __init__(self, text: str) -> None:
        self._places, self._shifts = [0], [0]
        simple = text.isascii()
        if not simple or "\\" in text or "%" in text or "&#" in text or "\0" in text:
            text = _ESCAPE.sub(self._unescape, text)
        self.text = text.translate(_ALIKE) if not text.isascii() and _ANY_ALIKE.search(text) else text

    def _unescape(self, match: re.Match[str]) -> str:
        if code := match[1] or match[3]:
            plain = "\ufffd" if 0xD800 <= (number := int(code, 16)) <= 0xDFFF else chr(number)
        else:
            plain = chr(int(match[4])) if match[4] else _CONTROLS.get(match[2], match[2] or "")
        self._shifts.append(self._shifts[-1] + len(match[0]) - len(plain))
        self._places.append(match.end() - self._shifts[-1])
        return plain

    def original(self, place: int) -> int:
        return place + self._shifts[bisect_right(self._places, place) - 1]
