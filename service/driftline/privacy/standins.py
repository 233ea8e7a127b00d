"""Stand-ins: values of the same kind and shape that belong to nobody, so that a prompt still makes sense."""

import re
from collections import Counter

from driftline.privacy.addresses import iban_remainder
from driftline.privacy.cards import luhn_remainder

_PHONE = re.compile(r"(\+1|\+7|\+\d\d|\(?0)?([\d ().+/-]{7,}?)( ?(?:x|ext\.? ?)\d+)?")
_FORMS = {
    "EMAIL_ADDRESS": re.compile(r"person\d+@redacted\.example"),
    "IP_ADDRESS": re.compile(r"198\.19\.\d+\.\d+|2001:db8:5afe::[\da-f]+"),
    "CREDIT_CARD": re.compile(r"\d09900+\d{5}"),
    "US_SSN": re.compile(r"90000\d{4}"),
    "ACCOUNT_NUMBER": re.compile(r"9900+\d{4}"),
    "PHONE_NUMBER": re.compile(r"(?:0{2}|0?)55500\d\d|00555\d{4}"),
    "IBAN_CODE": re.compile(r"[a-z]{2}\d\d[x0]{7,}[x\d]{4}"),
}
_NO_DIGIT = re.compile(r"\D+")
MARKER = re.compile(r"<[A-Z][A-Z\d_]*(?:_\d+|:[\da-f]{8})>")


def identity(entity: str, value: str) -> str:
    """What the spellings of one value share."""
    if entity == "PHONE_NUMBER" and (match := _PHONE.fullmatch(value)):
        return _NO_DIGIT.sub("", (match[1] or "") + match[2])[-9:]  # with or without the country's code
    if entity in ("CREDIT_CARD", "US_SSN", "IBAN_CODE", "ACCOUNT_NUMBER"):
        return re.sub(r"[\W_]", "", value).lower()
    return value if entity in ("API_KEY", "PASSWORD") else value.casefold()


def is_stand_in(entity: str, value: str) -> bool:
    form = _FORMS.get(entity)
    return bool(MARKER.fullmatch(value) or (form and form.fullmatch(identity(entity, value))))


class StandIns:
    """The stand-ins of one trace, numbered by first appearance."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, str], int] = {}
        self._last: dict[str, int] = {}
        self._present: set[str] = set()

    @property
    def counts(self) -> Counter[str]:
        """Distinct values, by entity."""
        return Counter(entity for entity, _ in self._numbers)

    def reserve(self, entity: str, value: str) -> None:
        """Keep new stand-ins apart from one that the text holds already."""
        self._present.add(identity(entity, value))

    def of(self, entity: str, value: str) -> str:
        key = entity, identity(entity, value)
        if not (number := self._numbers.get(key)):
            number = self._last.get(entity, 0) + 1
            while self._present and identity(entity, _shaped(entity, value, number)) in self._present:
                number += 1
            self._numbers[key] = self._last[entity] = number
        return _shaped(entity, value, number)


def _shaped(entity: str, value: str, n: int) -> str:
    digits = "" if entity in ("EMAIL_ADDRESS", "IP_ADDRESS") else _NO_DIGIT.sub("", value)
    match entity if n < 9900 else None:
        case "EMAIL_ADDRESS":
            return f"person{n}@redacted.example"
        case "IP_ADDRESS":
            return f"2001:db8:5afe::{n:x}" if ":" in value else f"198.19.{n // 250}.{n % 250}"
        case "US_SSN" if re.fullmatch(r"(?:\d\W?){9}", value):
            return _fill(value, f"90000{n:04}")
        case "ACCOUNT_NUMBER" if re.fullmatch(r"(?:\d[ -]?){8,}", value):
            return _fill(value, f"99{n:0{len(digits) - 2}}")
        case "CREDIT_CARD" if re.fullmatch(r"(?:\d[ ._-]*){12,19}", value):
            body = f"{digits[0]}0990{n:0{len(digits) - 6}}"  # the first digit tells the network
            return _fill(value, f"{body}{-luhn_remainder(body + '0') % 10}")
        case "PHONE_NUMBER" if (match := _PHONE.fullmatch(value)) and len(digits) >= 7:
            kept = match[1] if match[1] and sum(map(str.isdigit, match[2])) >= 7 else ""
            rest = value[len(kept) : match.end(2)]
            size = sum(map(str.isdigit, rest))
            area = {0: "", 1: "0", 2: "00"}.get(size - 7) if kept and size < 10 else None
            area = "2".ljust(size - 7, "0")[: size - 7] if area is None else area
            return kept + _fill(rest, f"{area}555{n:04}") + re.sub(r"\d", "0", match[3] or "")
        case "IBAN_CODE" if re.fullmatch(r"[A-Za-z]{2}\d\d(?:[ -]?[A-Za-z\d]){11,30}", value):
            code = re.sub(r"\W", "", value).upper()
            account = re.sub(r"\d", "0", re.sub(r"[A-Z]", "X", code[4:-4])) + f"{n:04}"
            check = 98 - iban_remainder(f"{code[:2]}00{account}")
            return _fill(value, f"{code[:2]}{check:02}{account}")
    return f"<{entity}_{n}>"


def _fill(shape: str, characters: str) -> str:
    """`shape` with its letters and digits replaced in turn."""
    supply = iter(characters)
    return "".join([next(supply) if character.isalnum() else character for character in shape])
