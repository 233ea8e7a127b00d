"""Phones: by a word beside them, a country's code, or a national format."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from driftline.privacy import numbers
from driftline.privacy.detector import Detector, Span, Text, at_words
from driftline.privacy.dialling import can_be_dialled
from driftline.privacy.numbers import DIGITS

_WORD = re.compile(
    r"(?s)(?:(?<!i)(?<!smart|micro)(?<!head)phone|(?<!auto)mobil"
    r"|whatsapp|msisdn|t[eé]l[eé]fon|portable|телефон|电话|手机|電話|전화|휴대폰"
    r"|(?<![^\W_])(?:t[eé]l|(?<!j\.)cell|fax|dial|тел|моб)(?![^\W_])"
    r"|my number|contact.?(?:number|no\b)|звон|appel).{0,24}$"
    r"|\b(?:call|text|sms|ring|reach|contact|messag|answer)(?:e|e?s|ed|ing)?"
    r"(?:[^.\n]{0,24} (?:at|on)| me| us| back)?:? $"
    r"(?<!answer )(?<!answer: )(?<!text: )|\b(?:calls|texts|messages|sms) to $"
)
# Each of `_WORD` holds one of these, which are far quicker to look for.
_STEM = re.compile(r"phone|mobil|whats|msisdn|t[eé]l|port|ell|fax|dial|numb|appel|call|text|sms|ring|reach"
    r"|contact|messag|answer|тел|моб|звон|电话|手机|電話|전화|휴대폰")  # fmt: skip
_WORD_AFTER = re.compile(r"(?i)[ (-]{1,3}(?:office|mobile|cell|fax|home|work)\b")
_JUST_NAMED = re.compile(r"(?:phone|number|tel|mobile|cell|fax|call|\bat|\bon)(?: is| was)?\W*$")
_HOLDS = re.compile(
    r"(?<![a-z])(?:ha[sd]|have|contains?|holds?|of|about|around|nearly|over|by|reached|grew to|rose to) $"
)
_NORTH_AMERICAN = re.compile(
    r"(?<!\d)(?:(?:00)?1[ .-]?)?(?:\(\d{3}\) ?\d{3}[ .-]|\d{3}([.-])\d{3}\1|\d{3}/\d{3}-)\d{4}(?!\d)"
)
_NO_PHONE = re.compile(
    r"(?:19|20)\d\d([.-])[01]?\d\1[0-3]?\d(?: \d\d)?"
    r"|[0-3]?\d([.-])[0-3]?\d\2(?:19|20)\d\d(?: \d\d)?"  # a date
    r"|\d+\.\d+|[1-9]\d{0,2}(?:[ .]?\d{3})*[ .]?000"  # a fraction, a round amount
    r"|(?:1\d|20)\d\d ?- ?(?:1\d|20)\d\d|\d+\.\d+(?:[ -]+\d+\.\d+)+"  # years, a list of fractions
)
# With no word beside it, a number is looked at only if it is a short row, or has a phone's start or signs.
_ROW = re.compile(r"(?=(?: *+\d){9,14}$)(?!0\d)(?:\d{1,6}+ ++)++\d++|(?=[\d ]{11,14}$)\d{1,3} \d{10}")
_MAY_HOLD_ONE = re.compile(r"^[+08]|[()./-]| (?:0[1-9]|89)\d{8}")
_NEVER = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}|(?:\d++\.\d++[ -]*+)++|(?!\+)(?:\D*+\d){0,8}")
_SIGNED = re.compile(r"\+\d+\.\d{1,8}(?: +-?\d+\.\d+)*")
_SUM = re.compile(r"(?:[\d)\]]|\b[A-Za-z]) $")
_HEX_GOES_ON = re.compile(r"[a-f][a-f\d]*\b")
_DIALLED = re.compile(r"0[1-9]\d{8,9}|89\d{9}")
_ENDS_IN_GROUPS = re.compile(r"\d\d\D+\d\d+$")
_PART = re.compile(
    r"(?<!\d)(?:(?<!\d[.-])(?=(?:[.-]?\d){10})(?!\d+\.\d+(?![.-]?\d))\d++(?:[.-]\d++)++"
    r"|\(\d++\) ?\d++[.-]\d++|\+?\d{10,15}+(?!\d|\.\d))"
)
_NUMBER = re.compile(
    r"[\d(+](?<![A-Za-z\d].)(?<!\d\..)(?<!:\d\d,.)(?!(?<=\d:\d)\d?(?:[ .]|$))(?:"
    r"(?:(?<=\+)\d{1,3} ?(?:\(0\) ?)?|(?<=0)(?<!/.)|(?<=\()0)[1-9]\d{0,4}\)? ?/ ?(?!0\d+[ /-])"
    r"\d(?:[ -]?\d){4,8}+(?![ -]?\d|/)|(?<=\d)\d\d/\d{3}-\d{4}(?!\d)"  # a slash after the area's code
    r"|(?:(?<=\d)|(?<=\+) ?\(?\d|(?<=\()\+?\d)(?:[ ().-]{0,3}+\d){6,}+"
    r")()(?: ?(?:x|ext\.? ?)\d{1,6})?",
    re.ASCII,
)
_BROKEN = re.compile(
    r"[\d(+](?<![A-Za-z\d].)(?<!\d[\s.,:-].)[\d ().-]{1,14}+(?:(?:\t|\r?\n *+)\d[\d ().-]{0,12}+){1,4}",
    re.ASCII,
)
_ROWS_OF_A_TABLE = 8
_LINKS = (
    *("wa.me/", "wa.me/c/", "zalo.me/", "viber.click/", "/send?phone=", "chat?number=", "add?number="),
    *("tel:", "sms:", "smsto:", "callto:", "facetime:", "facetime-audio:", "skype:", "whatsapp:"),
)
IN_LINK = at_words(
    "PHONE_NUMBER", _LINKS, rf"(?ai)\b(?:{'|'.join(map(re.escape, _LINKS))})/*(\+?\d{{7,15}})(?!\w)"
)


class _Search:
    def __init__(self, text: Text, regions: Sequence[str]) -> None:
        self._text, self._regions = text, regions
        # Numbers with only spaces between their groups, which may be the rows of a table.
        self._rows: defaultdict[tuple[int, str], list[Span]] = defaultdict(list)

    def spans(self) -> Iterator[Span]:
        text, plain = self._text, self._text.plain
        for match in _NUMBER.finditer(plain):
            start, end = match.span()
            number = plain[start : match.end(1)]  # without an extension
            if number[0] == "(" and ")" not in number:
                start, number = start + 1, number[1:]
            named = text.follows(_STEM, start) and text.follows(_WORD, start)
            if named or _WORD_AFTER.match(plain, end):
                yield from self._in_run(start, end, number, True)
            elif _ROW.fullmatch(number) and not _DIALLED.fullmatch(number.rpartition(" ")[2]):
                self._rows[number.count(" "), text.folded[max(0, start - 2) : start]].append((start, end))
            elif _MAY_HOLD_ONE.search(number) and not _NEVER.fullmatch(number):
                yield from self._in_run(start, end, number, False)
        for rows in self._rows.values():
            first = rows[:_ROWS_OF_A_TABLE]
            if len(first) < _ROWS_OF_A_TABLE or sum(map(self._is_row, first)) >= _ROWS_OF_A_TABLE - 1:
                yield from filter(self._is_row, rows)
        if "0\t" in text.folded or "\n" in plain:
            yield from filter(None, map(self._broken, _BROKEN.finditer(plain)))

    def _in_run(self, start: int, end: int, number: str, named: bool) -> Iterator[Span]:
        folded = self._text.folded
        size = folded.count("0", start, start + len(number))
        if size <= 15 and self._is_phone(start, end, number, named):
            yield start, end
        elif size > 10:  # a phone beside another number
            if number[0] == "+" and not _SIGNED.fullmatch(number):
                yield from self._leading(start, number)
            for part in (*_PART.finditer(number), *_NORTH_AMERICAN.finditer(number)):
                first, last = start + part.start(), start + part.end()
                fits = part[0] != number and 10 <= folded.count("0", first, last) <= 15
                if fits and self._is_phone(first, last, part[0], named):
                    yield first, last

    def _leading(self, start: int, number: str) -> Iterator[Span]:
        """The longest valid phone that the number starts with."""
        for end in reversed([group.end() for group in DIGITS.finditer(number, 0, 24) if group.end() > 8]):
            if self._fits(number[:end]) and not self._is_sum(start, number):
                yield start, start + end
                return

    def _is_phone(self, start: int, end: int, number: str, named: bool) -> bool:
        if number[0] == "+":
            found = self._is_international(start, number, named)
        elif number.isdigit():  # most likely a time, an id or an amount
            found = self._is_unbroken(start, end, number, named)
        elif _NORTH_AMERICAN.fullmatch(number):
            found = True
        else:
            found = not _NO_PHONE.fullmatch(number) and (named or self._is_national(start, end, number))
        return found and not self._is_other(start, end, number, named)

    def _is_international(self, start: int, number: str, named: bool) -> bool:
        if _SIGNED.fullmatch(number) or (not named and self._is_sum(start, number)):
            return False
        return named or (sum(map(str.isdigit, number)) >= 10 and number[1] != "0") or self._fits(number)

    def _is_sum(self, start: int, number: str) -> bool:
        if number[1] != " " or not _SUM.search(self._text.plain, max(0, start - 3), start):
            return False
        return len(number.split()[1]) > 3 or not self._fits(number)

    def _is_unbroken(self, start: int, end: int, number: str, named: bool) -> bool:
        if not named and not _DIALLED.fullmatch(number):
            return False
        text = self._text
        if text.folded.endswith(("0,", "0:"), 0, start) and not _is_cell(text, start, end):
            return False
        if number[0] != "0" and (_NO_PHONE.fullmatch(number) or _is_amount(text, start, end, named)):
            return False
        return named or (len(set(number)) > 2 and self._fits(number))

    def _is_national(self, start: int, end: int, number: str) -> bool:
        text, digits = self._text, "".join(DIGITS.findall(number))
        if not 9 <= len(digits) <= 14 or len(set(digits)) < 3 or not _ENDS_IN_GROUPS.search(number):
            return False
        if numbers.in_id(text, start):
            return False
        return not numbers.in_dump(text, start, end) and self._fits(number, number[0] not in "0(8")

    def _is_row(self, span: Span) -> bool:
        return self._is_phone(*span, self._text.plain[span[0] : span[1]].split("x")[0].rstrip(" e"), False)

    def _is_other(self, start: int, end: int, number: str, named: bool) -> bool:
        text = self._text
        if numbers.in_id(text, start):
            return True
        if number[0] == "+":
            return not named and bool(_HEX_GOES_ON.match(text.plain, end))
        unbroken, trunk = number.isdigit(), number[0] == "0"
        if numbers.is_reference(text, start, loosely=unbroken and not named):
            return True
        if named:
            return False
        if unbroken and numbers.is_operand(text, start, end, loosely=not trunk):
            return True
        spaced = not trunk and number.replace(" ", "").isdigit()
        return bool(_HEX_GOES_ON.match(text.plain, end)) or (
            spaced and numbers.is_quantity(text, start, end, loosely=True)
        )

    def _broken(self, match: re.Match[str]) -> Span | None:
        """A phone that goes on after a tab, or on the next line."""
        start = match.start()
        named = self._text.follows(_STEM, start) and self._text.follows(_WORD, start)
        if not (named or match[0][0] in "+(" or "-\n" in match[0] or "-\r" in match[0]):
            return None
        number = ""
        for piece in re.finditer(r"[^\t\n]+", match[0]):
            so_far, number = sum(map(str.isdigit, number)), match[0][: piece.end()].rstrip(" ().-\r")
            digits = "".join(DIGITS.findall(number))
            joined = re.sub(r"(?<=-)\s+", "", number)
            if not so_far or not 10 <= len(digits) <= 15:
                continue
            if number[0] in "+0":
                found = so_far < (10 if number[0] == "+" else 9) and self._fits(" ".join(joined.split()))
            else:
                found = bool(_NORTH_AMERICAN.fullmatch(" ".join(joined.split()))) or (named and so_far < 7)
            if found:
                return start, start + len(number)
        return None

    def _fits(self, number: str, grouped: bool = False) -> bool:
        return can_be_dialled(number, self._regions, self._text.asked, grouped=grouped)


def _is_amount(text: Text, start: int, end: int, named: bool) -> bool:
    """As in "mobile revenue was 12345678". Straight after a word such as "phone", a number is none."""
    if named and text.follows(_JUST_NAMED, start):
        return False
    short = end - start < 10
    return numbers.is_quantity(text, start, end, loosely=short) or (short and text.follows(_HOLDS, start))


def _is_cell(text: Text, start: int, end: int) -> bool:
    """Whether digits after a number and a comma are the next cell of a row, and not a fraction."""
    earlier = text.folded[max(0, start - 24) : start - 1].rstrip("0")
    return text.plain[start - 1] == "," and (text.plain.startswith(",", end) or earlier[-1:] in ",\n-")


def detector(regions: Sequence[str]) -> Detector:
    return Detector("PHONE_NUMBER", ("0",), lambda text: _Search(text, regions).spans(), digits=7)
