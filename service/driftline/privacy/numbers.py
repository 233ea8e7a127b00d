"""What the surroundings of a number tell: that it is part of an id, a sum, a measurement or an order.

`loosely` takes weaker signs too. It is for a number that has little but its digits to make it personal.
"""

import re

from driftline.privacy.detector import Text

DIGITS = re.compile(r"[0-9]+")

_HEX_ID = re.compile(r"(?i)(?<![0-9a-f])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32,})")
_MAY_BE_HEX = re.compile(r"[0a-f-]{32}")
_DUMP = re.compile(r"(?<![0a-z])(?:(?:[0a-f]{2}\s{1,2}){8,}+|(?:[0a-f]{4}\s){7,}+|(?:[0a-f]{8}\s){4,}+)")
_ORDER = (
    r"(?<![a-z])(?<!to )(?:order|invoice|isbn|issn|tracking|sku|serial|ean|upc|gtin|imei|commande|facture"
    r"|bestellung|rechnung|pedido)|(?:bestell|rechnungs|auftrags)n\w+|заказ\w{0,2}|订单号?"
)
# "Booking: 020 7946 0958" is a phone, so these count only before a word such as "number".
_RECORD = (
    r"(?<![a-z])(?:shipment|parcel|package|ticket|part|item|product|booking|confirmation|reservation|receipt"
    r"|transaction|po|ref|reference|batch|lot|patent|policy|claim|case|job)"
)
_NUMBERED = r"[\W_]{0,3}(?:number|num|no|nr|n°|id|code|#)"
_UP_TO_IT = r"(?: is| was)?[^\w\n]{0,4}$"
_REFERENCE = re.compile(rf"(?:(?:{_ORDER})(?:{_NUMBERED})?|{_RECORD}{_NUMBERED}){_UP_TO_IT}")
_LOOSE_REFERENCE = re.compile(rf"(?:{_ORDER}|{_RECORD}|(?<![a-z])account)s?(?:{_NUMBERED})?{_UP_TO_IT}")

_MEASURED = (
    "sum|mean|median|average|sort|multiply|compute|calculate|sequence|series|timings|latenc(?:y|ies)|scores"
    "|sizes|counts|readings|measurements|measured|prices|weights|lengths|heights|widths|dimensions|durations"
    "|distances|totals|coordinates|revenue|profit|population|worth"
)
_COUNTED = "were|totall?(?:ed)?|values|times|results|samples|amounts|sales|users|subscribers|costs?|sold|took"
_OF_IT = r"(?![a-z])(?:[^.?!\n]{0,16}[^\w.?!])?\s*$|[$€£¥₹] ?$"
_QUANTITY = re.compile(rf"(?<![a-z])(?:{_MEASURED}){_OF_IT}")
_LOOSE_QUANTITY = re.compile(rf"(?<![a-z])(?:{_MEASURED}|{_COUNTED}){_OF_IT}")
_UNITS = (
    "[mµun]s|sec|[kmgt]i?b|[kmc]m|[km]g|[kmg]?hz|px|rpm|kwh?|ml|lbs?|[qr]ps|people"
    "|(?:(?:milli)?second|minute|byte|bit|token|dollar|euro|pound|unit|point|user|row|item|request"
    "|met(?:er|re)|mile|gram|pixel|base|time|subscriber|cell|vote|view)s"
)
_UNIT = re.compile(rf" ?°| (?!Ms\b)(?i:{_UNITS})\b")
_LOOSE_UNIT = re.compile(rf"{_UNIT.pattern}|(?: ?[€£]| USD| EUR| GBP)(?! ?\d)")

_OPERATOR = r" ?[×÷^] ?| [+*] "
_LOOSE_OPERATOR = rf"{_OPERATOR}|[+*]| (?:[-/x=]|plus|minus|times|divided by|multiplied by|mod) "
_OPERAND = re.compile(rf"(?:\b\d+|\))(?:{_OPERATOR})$"), re.compile(rf"(?:{_OPERATOR})[\d(]")
_LOOSE_OPERAND = (
    re.compile(rf"(?:\b\d+|\))(?:{_LOOSE_OPERATOR})$"),
    re.compile(rf"(?! - \d{{1,4}} [A-Za-z])(?:{_LOOSE_OPERATOR})[\d(?]"),  # a dash, as in " - 12 High St"
)
_NUMBER_AFTER = re.compile(r"\s{1,8}-?\d")


def in_id(text: Text, place: int) -> bool:
    """Whether a digit is part of a UUID or a hash, where now and then a few of them pass any check."""
    if not _MAY_BE_HEX.search(text.folded, max(0, place - 31), place + 32):
        return False
    around = _HEX_ID.finditer(text.plain, max(0, place - 64), place + 64)
    return any(found.start() <= place < found.end() and not found[0].isdigit() for found in around)


def in_dump(text: Text, start: int, end: int) -> bool:
    """Whether this stretch is among the bytes or words of a hex dump, or is the offset before them."""
    if not text.folded[start:end].count(" "):
        return False
    for row in _DUMP.finditer(text.folded, max(0, start - 48), end + 48):
        if row.start() < end <= row.end() + 4 and re.search("[a-f]", row[0]):
            return True
    return False


def is_reference(text: Text, start: int, *, loosely: bool = False) -> bool:
    """Whether it is called the number of an order, a book or the like."""
    isbn = "isbn-00" in text.folded[max(0, start - 10) : start]  # a lead stops at the digits of ISBN-10
    return isbn or text.follows(_LOOSE_REFERENCE if loosely else _REFERENCE, start)


def is_quantity(text: Text, start: int, end: int, *, loosely: bool = False) -> bool:
    unit, words = (_LOOSE_UNIT, _LOOSE_QUANTITY) if loosely else (_UNIT, _QUANTITY)
    return bool(unit.match(text.plain, end)) or text.follows(words, start)


def is_operand(text: Text, start: int, end: int, *, loosely: bool = False) -> bool:
    left, right = _LOOSE_OPERAND if loosely else _OPERAND
    if right.match(text.plain, end):
        return True
    return bool(text.lead(start).strip()) and bool(left.search(text.plain, max(0, start - 36), start))


def among_numbers(text: Text, start: int, end: int) -> bool:
    """Whether only white space parts it from the numbers on both sides, as in a table."""
    lead = text.folded[max(0, start - 9) : start]
    return lead[-1:].isspace() and lead.rstrip().endswith("0") and bool(_NUMBER_AFTER.match(text.plain, end))
