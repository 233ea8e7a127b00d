"""Cards, US social security numbers and phones, told apart from the other numbers in a prompt."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from driftline.privacy import presidio
from driftline.privacy.detector import Detector, Span, before

_DIGITS = re.compile(r"[0-9]+")
_ISSUED = re.compile(
    r"4(?:\d{12}|\d{15}|\d{18})"  # Visa
    r"|(?:5[1-5]|2[2-7])\d{14}|220\d{14,16}"  # Mastercard, Mir
    r"|3[47]\d{13}|3[0689]\d{12}(?:\d\d)?"  # American Express, Diners Club
    r"|35\d{14,17}|(?:2131|1800)\d{11}"  # JCB
    r"|(?:5[06-8]|6\d)\d{10,17}|0604\d{8,15}"  # Maestro, Discover, UnionPay
    r"|(?:8[126]|9[78])\d{14}"  # RuPay, Troy and other national schemes
)
_CARD_WORD = re.compile(r"(?i)(?:card|carte|karte|tarjeta|карт|卡|\b(?:cc|pan|visa|amex)\b)[^\d\n]{0,24}$")
_HEX_ID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32,}")
_SSN_WORD = re.compile(r"(?i)(?:(?<![a-z])ssn|social.security)[^\d]{0,24}$")

_PHONE_WORD = re.compile(
    r"(?i)(?:(?<!i)(?<!smart|micro)(?<!head)phone|(?<!auto)mobil"
    r"|whatsapp|msisdn|t[eé]l[eé]fon|portable|телефон|电话|手机|電話"
    r"|(?<![^\W_])(?:t[eé]l|cell|fax|dial|тел|моб)(?![^\W_])|my number|звон|appel)[^\d]{0,24}$"
    r"|\b(?:call|text|sms|ring|reach|contact|messag|answer)(?:e|e?s|ed|ing)?"
    r"(?:[^\d.\n]{0,24} (?:at|on)| me| us| back)?:? $"
    r"(?<!answer )(?<!answer: )(?<!text: )|\b(?:calls|texts|messages|sms) to $"
)
_PHONE_WORD_AFTER = re.compile(r"(?i)[ (-]{1,3}(?:office|mobile|cell|fax|home|work)\b")
_NORTH_AMERICAN = re.compile(
    r"(?<!\d)(?:(?:00)?1[ .-]?)?(?:\(\d{3}\) ?\d{3}[ .-]|\d{3}([.-])\d{3}\1)\d{4}(?!\d)"
)
_NO_PHONE = re.compile(
    r"(?:19|20)\d\d([.-])[01]?\d\1[0-3]?\d(?: \d\d)?"
    r"|[0-3]?\d([.-])[0-3]?\d\2(?:19|20)\d\d(?: \d\d)?"  # a date
    r"|\d+\.\d+|[1-9]\d{0,2}(?:[ .]?\d{3})*[ .]?000"  # a fraction, a round amount
    r"|(?:1\d|20)\d\d ?- ?(?:1\d|20)\d\d|\d+\.\d+(?:[ -]+\d+\.\d+)+"  # years, a list of fractions
)
_HEX_GOES_ON = re.compile(r"[a-f][a-f\d]*\b")
_APART = re.compile(r"\d+(?:[.-]\d+)+|\(\d+\) ?\d+[.-]\d+|\+?\d{10,}")


def _in_id(text: str, place: int) -> bool:
    """Whether a digit is part of a UUID or a hash, where now and then a few of them pass any check."""
    around = _HEX_ID.finditer(text, max(0, place - 64), place + 64)
    return any(found.start() <= place < found.end() and not found[0].isdigit() for found in around)


def _cards(match: re.Match[str]) -> Iterator[Span]:
    """A run of digits may hold an expiry date or a second card too, so each stretch of groups is tried."""
    text, (start, end) = match.string, match.span()
    groups = list(_DIGITS.finditer(text, start, end))
    named, free = before(match, _CARD_WORD), start
    for n, first in enumerate(groups):
        fraction = n and text[first.start() - 1] == "." and len(groups[n - 1][0]) < 12 and len(first[0]) > 4
        if first.start() < free or fraction or not (len(first[0]) >= 4 or (named and not n)):
            continue
        for stretch in _stretches(groups[n : n + 19], named and not n):
            digits = "".join(group[0] for group in stretch)
            possible = (named and not n) or _ISSUED.fullmatch(digits)
            if (
                not possible
                or (len(stretch) == 2 and text[first.end()] == ".")
                or _in_id(text, first.start())
            ):
                continue
            if presidio.recognizer("CreditCardRecognizer").validate_result(digits):
                yield first.start(), (free := stretch[-1].end())
                break
    # A card with one digit mistyped is still nearly all of a card.
    digits = "".join(group[0] for group in groups[:5])
    if named and free == start and len(groups) < 5 and len(digits) in (15, 16):
        yield start, end


def _stretches(groups: Sequence[re.Match[str]], any_grouping: bool) -> list[Sequence[re.Match[str]]]:
    """The leading groups that make 12 to 19 digits, the likeliest length first."""
    found, size = [], 0
    for count, group in enumerate(groups, 1):
        size += len(group[0])
        if 12 <= size <= 19:
            found.append((size != 16, -size, groups[:count]))
        if size > 19 or (len(group[0]) < 4 and not any_grouping):
            break
    return [stretch for *_, stretch in sorted(found, key=lambda entry: entry[:2])]


def _ssn(match: re.Match[str]) -> Iterator[Span]:
    # Presidio passes over numbers never issued; with dashes or a label, they are still meant as one.
    meant = match[1] == "-" or before(match, _SSN_WORD)
    if meant or (match[1] == " " and not presidio.recognizer("UsSsnRecognizer").invalidate_result(match[0])):
        yield match.span()


def _phones(regions: tuple[str, ...], match: re.Match[str]) -> Iterator[Span]:
    start, text = match.start(), match[1]
    if text.startswith("(") and ")" not in text:
        start, text = start + 1, text[1:]
    digits = "".join(_DIGITS.findall(text))
    named = before(match, _PHONE_WORD) or bool(_PHONE_WORD_AFTER.match(match.string, match.end()))
    in_id = _in_id(match.string, start) or (not named and _HEX_GOES_ON.match(match.string, match.end()))
    if len(digits) <= 15 and not in_id and _is_phone(text, digits, named, regions):
        yield start, match.end()
    elif len(digits) > 10:  # a phone beside another number
        if text.startswith("+"):
            ends = [group.end() for group in _DIGITS.finditer(text, 0, 24) if group.end() > 8]
            if end := next((end for end in ends[::-1] if _fits(text[:end], regions, 1)), 0):
                yield start, start + end
        for part in (*_APART.finditer(text), *_NORTH_AMERICAN.finditer(text)):
            own = "".join(_DIGITS.findall(part[0]))
            fits = 10 <= len(own) <= 15 and part[0] != text and not _in_id(match.string, start + part.start())
            if fits and _is_phone(part[0], own, named, regions):
                yield start + part.start(), start + part.end()


def _is_phone(text: str, digits: str, named: bool, regions: tuple[str, ...]) -> bool:
    if text.startswith("+"):
        return not re.fullmatch(r"\+\d+\.\d{1,8}", text) and (
            named or len(digits) >= 10 or _fits(text, regions, 1)
        )
    if _NORTH_AMERICAN.fullmatch(text):
        return True
    if _NO_PHONE.fullmatch(text):
        return False
    if named or not 9 <= len(digits) <= 14 or len(set(digits)) < 3:
        return named
    if text == digits:  # most likely a time, an id or an amount
        return bool(re.fullmatch(r"0[1-9]\d{8,9}|89\d{9}", text)) and _fits(text, regions, 1)
    if not re.search(r"\d\d\D+\d\d+$", text):
        return False
    return _fits(text, regions, 1 if text[0] in "0(8" else 3)


def _fits(text: str, regions: tuple[str, ...], leniency: int) -> bool:
    """Leniency 1 takes any valid number, and 3 only one that is grouped as its country writes it."""
    return any(
        (0, len(text))
        in presidio.spans("PhoneRecognizer", text, supported_regions=(region,), leniency=leniency)
        for region in (("US",) if text.startswith("+") else regions)  # a country's code overrides the region
    )


_CARD = r"[0-9](?:(?: - |  |[ ._\n-])?[0-9]){11,}+"
_SSN = r"(?<!\d)\d{3}([ .-]?)\d\d\1\d{4}(?!\d)"
_PHONE = (
    r"(?=[\d(+])(?<![A-Za-z\d])(?<!\d[.,:])"
    r"((?:\+ ?\(?|\(\+?)?\d(?:[ ().-]{0,3}\d){6,}+)(?: ?(?:x|ext\.? ?)\d{1,6})?"
)
CARD = Detector("CREDIT_CARD", ("0",), re.compile(_CARD), _cards, digits=12)
SSN = Detector("US_SSN", ("0000",), re.compile(_SSN, re.ASCII), _ssn, digits=9)


def phone(regions: Sequence[str]) -> Detector:
    confirm = partial(_phones, tuple(regions))
    return Detector("PHONE_NUMBER", ("0",), re.compile(_PHONE, re.ASCII), confirm, digits=7)
